"""The segments of a volume, whatever its format, and their surfaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.formats.catalogue import format_of, is_volume, naming, reading, stem_of
from homolog.engine.formats.choice import ChoiceNeeded, Segment, SegmentChoice, ThresholdNeeded
from homolog.engine.formats.volume import Declared, Volume
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.shapes.mesh import COLOURS, UNIT
from homolog.engine.shapes.runs import Runs
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike

MOST_SEGMENTS = 500
"""Unless its header names them or the user gives their numbers, a volume of more values is a grey-level scan."""
FEW_VALUES, SHORTEST_MEAN_RUN = 8, 1.7
"""So is one of more than a few values, of which the typical one comes in runs of fewer voxels than this."""
RUNS_BETWEEN_CHECKS = 1 << 20
MOST_RUNS = 100_000_000
SAMPLED_VOXELS = 1 << 20


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A volume that has been read, from which any number of surfaces can be made."""

    path: Path
    volume: Volume
    voxels: dict[Segment, Runs]

    @property
    def segments(self) -> list[Segment]:
        return list(self.voxels)

    def chosen(self, choice: SegmentChoice, *, each: bool = False) -> list[Segment]:
        """The segments that make one shape. If `each` is to be a shape of its own, no choice means all."""
        with naming(self.path):
            if not self.voxels:
                what = "background" if choice.threshold is None else f"darker than the threshold {choice.threshold:g}"
                raise InputError(f"holds no shape: every voxel is {what}")
            if choice.labels:
                return choice.among(self.segments)
            if len(self.voxels) > 1 and not each:
                raise ChoiceNeeded(self.segments)
        return self.segments

    def shape(self, segments: Sequence[Segment], progress: Progress = silent) -> Shape:
        """The surface of their union, in LPS."""
        from homolog.engine.shapes.voxel_surface import surface_of

        with reading(self.path):
            voxels = Runs.union(self.voxels[each] for each in segments)
            mesh = surface_of(voxels, self.volume.to_world, _as_reading(self.path, progress))
            colour = segments[0].colour if len(segments) == 1 else None
            mesh = replace(
                mesh,
                point_data={COLOURS[3]: np.full((len(mesh.vertices), 3), colour, np.uint8)} if colour else {},
                field_data={UNIT: np.array([self.volume.unit])} if self.volume.unit else {},
            )
            return Shape.from_mesh(mesh, stem_of(self.path))


def read_segmentation(path: PathLike, choice: SegmentChoice, progress: Progress = silent) -> Segmentation:
    """Read a volume's segments, or with a threshold the one segment of all that is as bright."""
    path = Path(path)
    with reading(path):
        if not is_volume(path):
            raise InputError("is no volume: those are NIfTI, NRRD, MGZ and MetaImage files")
        volume = _opened(path)
        layers = _layers(volume, choice, _as_reading(path, progress))
        if layers is None:
            raise _threshold_needed(_opened(path), _as_reading(path, progress))
        if choice.threshold is not None:
            layers = [Runs.joined(layers)]
            volume = replace(volume, declared=[Declared(1, stem_of(path), None)])
        return Segmentation(path, volume, _segments(volume, layers))


def list_segments(path: PathLike, *, progress: Progress = silent) -> list[Segment]:
    """The segments that hold any voxel. A grey-level scan raises `ThresholdNeeded`."""
    return read_segmentation(path, SegmentChoice(), progress).segments


def load_volume(path: PathLike, choice: SegmentChoice, progress: Progress) -> Shape:
    segmentation = read_segmentation(path, choice, portion(progress, 0, 0.4))
    return segmentation.shape(segmentation.chosen(choice), portion(progress, 0.4, 1))


def _as_reading(path: Path, progress: Progress) -> Progress:
    return lambda fraction, _: progress(fraction, f"Reading {path.name}")


def _opened(path: Path) -> Volume:
    volume: Volume = format_of(path).reader().open_volume(path)
    return volume


def _slabs(volume: Volume, progress: Progress) -> Iterator[tuple[int, NDArray[Any]]]:
    z = 0
    for slab in volume.slabs:
        if slab.dtype.kind not in "iuf":
            raise InputError("holds colours or complex numbers; save it with one number for each voxel")
        progress(z / volume.size[2], "")
        yield z, slab
        z += len(slab)


def _layers(volume: Volume, choice: SegmentChoice, progress: Progress) -> list[Runs] | None:
    """The runs of each layer, or None as soon as the volume shows itself to be a grey-level scan."""
    pieces: list[list[Runs]] = []
    total, next_check = 0, RUNS_BETWEEN_CHECKS
    may_be_grey = choice.threshold is None and not volume.declared
    for z, slab in _slabs(volume, progress):
        if choice.threshold is not None:
            slab = slab >= choice.threshold
        elif slab.dtype.kind == "f":
            exact = np.nan_to_num(slab, posinf=0, neginf=0)
            slab = np.rint(exact)
            if np.abs(slab - exact).max() > 0.01:  # Labels that were stored scaled are not quite whole.
                return None
        pieces.append([Runs.of(slab[..., layer], z) for layer in range(slab.shape[3])])
        total += sum(len(runs.starts) for runs in pieces[-1])
        if total > MOST_RUNS:
            raise InputError("is too speckled to make a surface of; smooth it, crop it, or choose another threshold")
        if may_be_grey and total > next_check:
            next_check *= 4
            if _is_grey(Runs.joined([layers[0] for layers in pieces]), choice):
                return None
    layers = [Runs.joined(layer) for layer in zip(*pieces, strict=True)]
    return None if may_be_grey and _is_grey(layers[0], choice) else layers


def _is_grey(runs: Runs, choice: SegmentChoice) -> bool:
    values, which, counts = np.unique(runs.values, return_inverse=True, return_counts=True)
    if len(values) <= FEW_VALUES:
        return False
    too_many = len(values) > MOST_SEGMENTS and not any(map(str.isdecimal, choice.labels))
    return too_many or bool(np.median(np.bincount(which, runs.lengths) / counts) < SHORTEST_MEAN_RUN)


def _threshold_needed(volume: Volume, progress: Progress) -> ThresholdNeeded:
    from skimage.filters import threshold_otsu

    step = max(1, round((np.prod(volume.size, dtype=float) / SAMPLED_VOXELS) ** 0.5))
    sample = np.concatenate([slab[:, ::step, ::step].flatten() for _, slab in _slabs(volume, progress)], dtype=float)
    sample = np.append(sample[np.isfinite(sample)], [] if np.isfinite(sample).any() else [0])
    middle = threshold_otsu(sample)
    sides = [side.mean() for side in (sample[sample <= middle], sample[sample > middle]) if len(side)]
    return ThresholdNeeded(float(sample.min()), float(sample.max()), float(f"{np.mean(sides):.3g}"))


def _segments(volume: Volume, layers: list[Runs]) -> dict[Segment, Runs]:
    found: dict[tuple[int, int], Runs] = {}
    for layer, runs in enumerate(layers):
        values = np.unique(runs.values).tolist()
        # Masks from CT software may have air, and not zero, for their background.
        is_filled = values and values[0] < 0 and runs.voxels == np.prod(volume.size)
        found |= {(layer, int(value)): runs.where(runs.values == value) for value in values[bool(is_filled) :]}
    declared = {(each.layer, each.value): each for each in volume.declared}
    # Layers may use the same values. A segment's number and name must not depend on which others are empty.
    entries = declared | {key: Declared(key[1], "", None) for key in found if key not in declared}
    spare = count(max((value for _, value in entries), default=0) + 1)
    labels: set[int] = set()
    names: set[str] = set()
    segments, each_voxel = {}, abs(float(np.linalg.det(volume.to_world[:3, :3])))
    for key, entry in entries.items():
        label = next(spare) if entry.value in labels else entry.value
        name = f"{entry.name} {label}" if entry.name.casefold() in names else entry.name or str(label)
        labels.add(label)
        names.add(name.casefold())
        if key in found:
            voxels = found[key].voxels
            segments[Segment(label, name, entry.colour, voxels, voxels * each_voxel)] = found[key]
    return segments
