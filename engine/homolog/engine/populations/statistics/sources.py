"""The shapes that a test is made on: a study's corresponding points, or the landmarks in some files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.errors import InputError
from homolog.engine.formats import load_specimens, stem_of
from homolog.engine.populations.analysis.points import TemplatePoints
from homolog.engine.populations.analysis.procrustes import Sample, fitted, superimpose
from homolog.engine.populations.cohort import Paths, as_paths
from homolog.engine.populations.correspondence import Correspondence
from homolog.engine.populations.landmarking.known import known_files
from homolog.engine.populations.landmarking.tables import VARIANCE_NOTE
from homolog.engine.populations.layout import MANIFEST
from homolog.engine.populations.study import Study
from homolog.engine.progress import Progress
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.pairing import pair
from homolog.engine.shapes.shape import Shape

_FEWEST_LANDMARKS = 3
_OTHER_SIDE = 0.6
"""A specimen is mirrored if that leaves less than this share of its distance from the first."""


@dataclass(frozen=True, eq=False)
class Surface:
    study: Study
    template: Shape
    points: TemplatePoints


@dataclass(frozen=True, eq=False, kw_only=True)
class Shapes:
    names: tuple[str, ...]
    sizes: Floats
    sample: Sample
    reference: Floats
    """What the specimens are laid on, which sets the units."""
    on: Surface | Landmarks
    """What the points belong to."""
    notes: tuple[str, ...] = ()

    def superimposed(self, kept: Mask) -> Sample:
        """Those that are kept, among themselves alone."""
        whole, counted = self.sample, np.ones(int(kept.sum()), bool)
        own = Sample(whole.points[kept], whole.weights, whole.present[kept], counted, whole.removed)
        return Sample(superimpose(own, self.reference), own.weights, own.present, counted, own.removed)


def read_shapes(source: Study | Paths, mirror: bool, progress: Progress) -> Shapes:
    paths = [source.folder] if isinstance(source, Study) else as_paths(source)
    folders = [path.parent if path.name == MANIFEST else path for path in paths]
    if not any((folder / MANIFEST).is_file() for folder in folders):
        return _of_landmarks(known_files(paths), paths, mirror)
    if len(paths) > 1:
        raise InputError(f"{paths[0]}: give one study, or any number of landmark files")
    return _of_study(Study.load(folders[0]), progress)


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + f" and {len(names) - 20:,} more" * (len(names) > 20)


def _of_study(study: Study, progress: Progress) -> Shapes:
    if changed := [each for each in study.fitted if "file changed" in each.flags]:
        raise changed[0].changed()
    found, template = Correspondence.load(study, progress), study.load_template()
    sample, fitted = found.sample, study.fitted
    said = {
        "Left out, as they could not be fitted": [each.name for each in study.specimens if each.error],
        "Left out, as their fits are poor": [
            e.name for e, kept in zip(fitted, sample.counted, strict=True) if not kept
        ],
        "Used although their fits are poor, as too few are good": [
            each.name for each, kept in zip(fitted, sample.counted, strict=True) if kept and not each.good_fit
        ],
        "Incomplete, and completed from the others": np.compress(
            sample.counted & ~sample.present[:, sample.weights > 0].all(axis=1), found.names
        ).tolist(),
    }
    return Shapes(
        names=found.names,
        sizes=np.array([each.size for each in fitted]),
        sample=sample,
        reference=template.vertices[found.points.indices],
        on=Surface(study, template, found.points),
        notes=tuple(f"{text}: {listed(names)}." for text, names in said.items() if names),
    )


def _of_landmarks(files: Sequence[Path], given: Sequence[Path], mirror: bool) -> Shapes:
    """At unit centroid size, as geomorph has them."""
    sets, names = list[Landmarks](), list[str]()
    for file in files:
        sets += (own := load_specimens(file))
        names += [stem_of(file)] if len(own) == 1 and len(files) > 1 else [each.name for each in own]
    if not sets:
        raise InputError(f"{given[0]}: holds neither a study nor landmark files")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{given[0]}: several specimens are named {twice[0]!r}; give each a name of its own")
    first = max(sets, key=lambda each: len(each.points))
    points = np.array([_rows(first, each) for each in sets])[:, first.placed_rows]
    present, reference = np.isfinite(points).all(axis=2), first.points - first.points.mean(axis=0)
    if len(reference) < _FEWEST_LANDMARKS or not reference.any():
        raise InputError(f"{given[0]}: a shape needs at least {_FEWEST_LANDMARKS} different landmarks")
    reference, points = reference / np.linalg.norm(reference), np.nan_to_num(points)
    misfits = [
        (((fitted(points, reference, present, hand=h) - reference) ** 2).sum(2) * present).sum(1) for h in (1, -1)
    ]
    other_side = mirror & (misfits[1] < _OTHER_SIDE**2 * misfits[0] - 1e-12)
    points[other_side, :, 0] *= -1
    counted = present.sum(axis=1) >= max(_FEWEST_LANDMARKS, present.shape[1] / 2)
    sample = Sample(points, np.ones(len(reference)), present, counted)
    # An incomplete specimen's size is what it would be if it were whole.
    completed = fitted(superimpose(sample, reference), reference, sample.weights)
    sizes = np.array(
        [_centroid_size(a[has]) / _centroid_size(b[has]) for a, b, has in zip(points, completed, present, strict=True)]
    )
    said = {
        f"Mirrored, as they are of the other side than {names[sets.index(first)]}": other_side,
        "Left out, as they lack over half of the landmarks": ~counted,
        "Missing landmarks were estimated from the other specimens for": counted & ~present.all(axis=1),
    }
    notes = [f"{text}: {listed(np.compress(rows, names).tolist())}." for text, rows in said.items() if rows.any()]
    notes += [VARIANCE_NOTE] * any(each.carried for each in sets)
    return Shapes(names=tuple(names), sizes=sizes, sample=sample, reference=reference, on=first, notes=tuple(notes))


def _rows(first: Landmarks, other: Landmarks) -> Floats:
    (labels, points), own_labels = other.rows(), first.rows()[0]
    if labels == own_labels or not len(other.points):
        return points if labels == own_labels else np.full((len(own_labels), 3), np.nan)
    partners = pair(first, other).partners
    return np.where(partners[:, None] < 0, np.nan, points[partners])


def _centroid_size(points: Floats) -> float:
    return float(np.linalg.norm(points - points.mean(axis=0))) or np.nan if len(points) else np.nan
