"""The same points on every specimen of a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.populations.analysis.outliers import trusted
from homolog.engine.populations.analysis.points import TemplatePoints
from homolog.engine.populations.analysis.procrustes import Sample, superimpose, superimpose_on
from homolog.engine.populations.layout import CORRESPONDENCE
from homolog.engine.populations.specimen import Specimen
from homolog.engine.populations.study import Study
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import open_archive, save_archive

_ONE, _ALL, _VERSION = "corresponding points", "correspondence", 1


class Corresponding(NamedTuple):
    """One specimen in the template's frame and pose."""

    points: Floats
    present: Mask
    momenta: Floats

    def save(self, path: Path) -> None:
        save_archive(path, _ONE, _VERSION, self._asdict())

    @classmethod
    def load(cls, path: Path) -> "Corresponding":
        with open_archive(path, _ONE, _VERSION) as arrays:
            return cls(*(arrays[name] for name in cls._fields))


@dataclass(frozen=True, eq=False)
class Correspondence:
    """The same points on every fitted specimen, superimposed in the template's frame and completed."""

    names: tuple[str, ...]
    points: TemplatePoints
    sample: Sample

    @classmethod
    def of(
        cls, specimens: Sequence[Specimen], fits: Sequence[Corresponding], points: TemplatePoints, template: Shape
    ) -> "Correspondence":
        present, counted = np.array([each.present for each in fits]), trusted([each.good_fit for each in specimens])
        raw = Sample(np.array([each.points for each in fits]), points.weights, present, counted, points.removed)
        aligned = superimpose(raw, template.vertices[points.indices])
        names = tuple(each.name for each in specimens)
        return cls(names, points, Sample(aligned, points.weights, present, counted, points.removed))

    def among(self, specimens: Sequence[Specimen], fits: Sequence[Corresponding]) -> "Correspondence":
        """Of further specimens, superimposed on these."""
        points, present = self.points, np.array([each.present for each in fits])
        aligned = superimpose_on(self.sample, np.array([each.points for each in fits]), present)
        sample = Sample(
            aligned, points.weights, present, trusted([each.good_fit for each in specimens]), points.removed
        )
        return Correspondence(tuple(each.name for each in specimens), points, sample)

    def save(self, path: Path) -> None:
        own = {name: getattr(self.sample, name) for name in ("points", "present", "counted")}
        save_archive(path, _ALL, _VERSION, own | self.points.to_arrays() | {"names": self.names})

    @classmethod
    def load(cls, study: Study, progress: Progress = silent) -> "Correspondence":
        if CORRESPONDENCE not in study.files:
            return cls._from_warps(study, progress)
        with open_archive(study.folder / CORRESPONDENCE, _ALL, _VERSION) as arrays:
            points = TemplatePoints.from_arrays(arrays)
            sample = Sample(arrays["points"], points.weights, arrays["present"], arrays["counted"], points.removed)
            return cls(tuple(map(str, arrays["names"])), points, sample)

    @classmethod
    def _from_warps(cls, study: Study, progress: Progress) -> "Correspondence":
        """Version 1 did not store them."""
        from homolog.engine.populations.fitting import own_device, points_for  # Only this needs torch.
        from homolog.engine.registration import Warp

        template, fits = study.load_template(), list[Corresponding]()
        points = points_for(template, study.settings)
        chosen = Shape.from_clean(template.vertices[points.indices], template.triangles[:0], template.segments[:0])
        for specimen in study.fitted:
            progress(len(fits) / len(study.fitted), "Reading the fits")
            warp = Warp.load(study.folder / specimen.name / "warp.npz", own_device(study.settings))
            fits.append(Corresponding(warp.unposed(chosen), warp.seen(chosen.vertices), warp.momenta))
        return cls.of(study.fitted, fits, points, template)
