"""A study as a model: its template, each specimen's scores and momenta, and the modes in which they vary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.errors import InputError
from homolog.engine.formats import shape_from_arrays, shape_to_arrays
from homolog.engine.populations.analysis.points import TemplatePoints
from homolog.engine.populations.settings import ScoreKind
from homolog.engine.progress import Progress, silent
from homolog.engine.registration import DeformationModel, Warp
from homolog.engine.settings import Device
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, open_archive, save_archive

FORMAT, FORMAT_VERSION = "atlas", 2
_TEMPLATE = "template_"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Atlas:
    """All lengths are in the template's frame and units."""

    template: Shape
    model: DeformationModel
    """The deformation points and the kernel that all specimens share."""
    points: TemplatePoints | None
    """Those by which shapes are laid on the template. Version 1 had none."""
    names: tuple[str, ...]
    sizes: Floats
    """Each specimen's `Specimen.size`, in its own units."""
    momenta: Floats
    """(specimens, points, 3)."""
    scores: Floats
    """(specimens, modes), by falling variance."""
    scored_by: ScoreKind
    """By points, a distance between two rows of scores is the root mean square gap between the superimposed shapes."""
    counted: Mask
    """Which specimens the modes were found from. The others fitted poorly, and are only placed among them."""
    device: Device = "auto"

    def __repr__(self) -> str:
        return f"<Atlas: {len(self.names):,} specimens, {len(self.model.points):,} deformation points>"

    @cached_property
    def variances(self) -> Floats:
        return np.asarray(self.scores[self.counted].var(axis=0, ddof=1))

    @property
    def shares(self) -> Floats:
        """Of the total variance, for each mode."""
        return np.asarray(self.variances / (self.variances.sum() or 1))

    def warp_at(self, deviations: Sequence[float]) -> Warp:
        """The warp from the template to so many standard deviations along each of the first modes.

        Its momenta are those that a regression on the scores predicts.
        """
        count, specimens = len(deviations), int(self.counted.sum())
        if count > len(self.variances):
            raise InputError(f"this atlas has only {len(self.variances)} modes, not {count}")
        spreads = np.sqrt(self.variances[:count]) * (specimens - 1)
        steps = np.divide(deviations, spreads, out=np.zeros(count), where=spreads > 1e-6 * spreads.max(initial=0))
        mixture = (1 / specimens + (self.scores[:, :count] * steps).sum(axis=1)) * self.counted
        warp = Warp.of(self.model, np.einsum("s,spk->pk", mixture, self.momenta), self.device)
        return replace(warp, conventions=(self.template.original.convention,) * 2)

    def shape_at(self, deviations: Sequence[float], progress: Progress = silent) -> Shape:
        """The template, with its own vertices and faces, shot along `warp_at` and laid back on itself."""
        shot = self.warp_at(deviations).carry(self.template, progress=progress)
        return shot.transformed(self.points.superimposing(shot.vertices, self.template).matrix) if self.points else shot

    def save(self, path: PathLike) -> None:
        arrays = {_TEMPLATE + name: array for name, array in shape_to_arrays(self.template).items()}
        arrays |= self.warp_at([]).to_arrays() | (self.points.to_arrays() if self.points else {})
        own = {name: getattr(self, name) for name in ("names", "sizes", "scores", "scored_by", "counted")}
        save_archive(path, FORMAT, FORMAT_VERSION, arrays | own | {"subject_momenta": self.momenta})

    @classmethod
    def load(cls, path: PathLike, device: Device = "auto") -> "Atlas":
        with open_archive(path, FORMAT, FORMAT_VERSION) as arrays:
            template = {name.removeprefix(_TEMPLATE): arrays[name] for name in arrays if name.startswith(_TEMPLATE)}
            model, names = Warp.from_arrays(arrays).model, tuple(map(str, arrays["names"]))
            sizes, momenta, scores = (np.asarray(arrays[k], np.float64) for k in ("sizes", "subject_momenta", "scores"))
            count = len(names)
            counted = np.asarray(arrays.get("counted", np.ones(count)), bool)
            wanted = (count,), (count,), (count, *model.points.shape), (count, count - 1)
            if (sizes.shape, counted.shape, momenta.shape, scores.shape) != wanted:
                raise ValueError("its arrays do not make an atlas")
            return cls(
                template=shape_from_arrays(template),
                model=model,
                points=TemplatePoints.from_arrays(arrays) if "removed" in arrays else None,
                names=names,
                sizes=sizes,
                momenta=momenta,
                scores=scores,
                scored_by="points" if str(arrays.get("scored_by")) == "points" else "momenta",
                counted=counted,
                device=device,
            )
