"""An atlas as a model: the mean template, each subject's momenta, and their principal components."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import shape_from_arrays, shape_to_arrays, write_csv
from homolog.engine.progress import Progress, silent
from homolog.engine.registration import Warp
from homolog.engine.settings import Device
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, open_archive, save_archive

FORMAT, FORMAT_VERSION = "atlas", 1
_TEMPLATE = "template_"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Atlas:
    """All lengths are in the template's frame and units."""

    template: Shape
    rest: Warp
    """The deformation points and the kernel that all subjects share, with no momentum."""
    names: tuple[str, ...]
    sizes: Floats
    """Each subject's centroid size, in its own units."""
    momenta: Floats
    """(subjects, points, 3)."""
    scores: Floats
    """(subjects, modes), by falling variance. Distances between rows are those of the kernel's metric."""

    def __repr__(self) -> str:
        return f"<Atlas: {len(self.names):,} subjects, {len(self.rest.points):,} deformation points>"

    @cached_property
    def variances(self) -> Floats:
        return np.asarray(self.scores.var(axis=0, ddof=1))

    @property
    def shares(self) -> Floats:
        """Of the total variance, for each mode."""
        return np.asarray(self.variances / (self.variances.sum() or 1))

    def warp_at(self, deviations: Sequence[float]) -> Warp:
        """The warp from the template to so many standard deviations along each of the first modes."""
        count = len(deviations)
        if count > len(self.variances):
            raise InputError(f"this atlas has only {len(self.variances)} modes, not {count}")
        spreads = np.sqrt(self.variances[:count]) * (len(self.names) - 1)
        steps = np.divide(deviations, spreads, out=np.zeros(count), where=spreads > 0)
        mixture = 1 / len(self.names) + (self.scores[:, :count] * steps).sum(axis=1)
        return replace(self.rest, momenta=np.einsum("s,spk->pk", mixture, self.momenta))

    def shape_at(self, deviations: Sequence[float], progress: Progress = silent) -> Shape:
        """The template, with its own vertices and faces, shot along `warp_at`."""
        return self.warp_at(deviations).carry(self.template, progress=progress)

    def save_scores(self, path: PathLike) -> None:
        header = ["name", "size", *(f"pc{number + 1}" for number in range(len(self.variances)))]
        rows = np.column_stack([self.sizes, self.scores]).tolist()
        write_csv(path, header, ([name, *row] for name, row in zip(self.names, rows, strict=True)))

    def save_variances(self, path: PathLike) -> None:
        rows = np.column_stack([self.variances, self.shares, self.shares.cumsum()]).tolist()
        header = "mode", "variance", "share", "cumulative_share"
        write_csv(path, header, ([f"pc{number}", *row] for number, row in enumerate(rows, 1)))

    def save(self, path: PathLike) -> None:
        template = {_TEMPLATE + name: array for name, array in shape_to_arrays(self.template).items()}
        own = {"names": self.names, "sizes": self.sizes, "subject_momenta": self.momenta, "scores": self.scores}
        save_archive(path, FORMAT, FORMAT_VERSION, template | self.rest.to_arrays() | own)

    @classmethod
    def load(cls, path: PathLike, device: Device = "auto") -> "Atlas":
        with open_archive(path, FORMAT, FORMAT_VERSION) as arrays:
            template = {name.removeprefix(_TEMPLATE): arrays[name] for name in arrays if name.startswith(_TEMPLATE)}
            rest, names = Warp.from_arrays(arrays, device), tuple(map(str, arrays["names"]))
            sizes, momenta, scores = (np.asarray(arrays[k], np.float64) for k in ("sizes", "subject_momenta", "scores"))
            count = len(names)
            if (sizes.shape, momenta.shape, scores.shape) != (
                (count,),
                (count, *rest.points.shape),
                (count, count - 1),
            ):
                raise ValueError("its arrays do not make an atlas")
            shape = shape_from_arrays(template)
            return cls(template=shape, rest=rest, names=names, sizes=sizes, momenta=momenta, scores=scores)
