"""A fitted deformation of all space, which outlives the fit and depends on no grid."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, cast, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.alignment import Similarity
from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape
from homolog.engine.kernels.devices import choose_device, many_small_steps, plain_memory_errors
from homolog.engine.progress import Progress, silent
from homolog.engine.registration.flow import Flow
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.shooting import Scheme
from homolog.engine.settings import Device, check_range
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.mesh import Convention
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, open_archive, save_archive

FORMAT, FORMAT_VERSION = "warp", 1
_STORED = ("points", "momenta", "widths", "weights", "steps", "scheme", "conventions")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Warp:
    """An alignment, then the geodesic that `momenta` at `points` start. All lengths are in the target's units."""

    alignment: Similarity
    points: Floats
    """(m, 3) deformation points, on the aligned source."""
    momenta: Floats
    widths: tuple[float, ...]
    """The kernel is the sum of Gaussians of these sigmas, narrowest first, times `weights`."""
    weights: tuple[float, ...]
    steps: int
    scheme: Scheme = "midpoint"
    conventions: tuple[Convention, Convention] = ("LPS", "LPS")
    """Of the source and of the target."""
    device: Device = "auto"

    @classmethod
    def of(cls, model: DeformationModel, momenta: Floats, device: Device = "auto") -> "Warp":
        """The geodesic alone, in the model's own frame."""
        return cls(alignment=Similarity(), momenta=momenta, device=device, **vars(model))

    @property
    def model(self) -> DeformationModel:
        """In the target's frame."""
        return DeformationModel(**{each.name: getattr(self, each.name) for each in fields(DeformationModel)})

    def __repr__(self) -> str:
        return f"<Warp: {len(self.points):,} deformation points, {self.steps} {self.scheme} steps>"

    @plain_memory_errors()
    @many_small_steps()
    def apply(
        self, points: ArrayLike, time: float = 1.0, inverse: bool = False, *, progress: Progress = silent
    ) -> Floats:
        """Carry (n, 3) points. Time 0 is the alignment alone, 1 the whole warp. NaN stays NaN."""
        check_range("time", time, 0, 1)
        points = _as_points(points)
        start = points if inverse else self.alignment.apply(points)
        moved = self._flow.carry(start, time, inverse, progress)
        return self.alignment.inverse().apply(moved) if inverse else moved

    @overload
    def carry(
        self, item: Landmarks, time: float = ..., inverse: bool = ..., *, progress: Progress = ...
    ) -> Landmarks: ...
    @overload
    def carry(self, item: ShapeLike, time: float = ..., inverse: bool = ..., *, progress: Progress = ...) -> Shape: ...
    def carry(
        self, item: ShapeLike | Landmarks, time: float = 1.0, inverse: bool = False, *, progress: Progress = silent
    ) -> Shape | Landmarks:
        """A moved copy of a shape or of landmarks, in the convention of the frame that it arrives in."""
        before, after = self.conventions[::-1] if inverse else self.conventions
        if isinstance(item, Landmarks):
            return replace(item, points=self.apply(item.converted(before).points, time, inverse), convention=after)
        shape = as_shape(item)
        return shape.moved_to(self.apply(shape.original.vertices, time, inverse, progress=progress), after)

    @plain_memory_errors()
    @many_small_steps()
    def trajectory(self, points: ArrayLike, frames: int, *, progress: Progress = silent) -> Floats:
        """(frames, n, 3): the points at even times from 0 to 1."""
        return self._flow.trajectory(self.alignment.apply(_as_points(points)), np.linspace(0, 1, frames), progress)

    @plain_memory_errors()
    @many_small_steps()
    def probe(self, points: ArrayLike, *, progress: Progress = silent) -> tuple[Floats, Floats]:
        """Where (n, 3) source points go, and the local change of volume at each, without the alignment's scale."""
        return self._flow.probe(self.alignment.apply(_as_points(points)), progress)

    def to_arrays(self) -> dict[str, Any]:
        stored = {name: np.asarray(getattr(self, name)) for name in _STORED}
        return {"transform": self.alignment.matrix, **stored}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], device: Device = "auto") -> "Warp":
        numbers = [
            np.asarray(arrays[name], np.float64) for name in ("transform", "points", "momenta", "widths", "weights")
        ]
        matrix, points, momenta, widths, weights = numbers
        steps, scheme, (before, after) = int(arrays["steps"]), str(arrays["scheme"]), map(str, arrays["conventions"])
        if not (
            all(np.isfinite(array).all() and array.size for array in numbers)
            and matrix.shape == (4, 4)
            and np.linalg.det(matrix)
            and points.shape == momenta.shape == (len(points), 3)
            and widths.shape == weights.shape == (len(widths),)
            and widths.min() > 0
            and 0 < steps <= 1_000
            and scheme in get_args(Scheme)
            and {before, after} <= {*get_args(Convention)}
        ):
            raise ValueError("its arrays do not make a warp")
        return cls(
            alignment=Similarity(matrix),
            points=points,
            momenta=momenta,
            widths=tuple(widths.tolist()),
            weights=tuple(weights.tolist()),
            steps=steps,
            scheme=cast(Scheme, scheme),
            conventions=cast(tuple[Convention, Convention], (before, after)),
            device=device,
        )

    def save(self, path: PathLike) -> None:
        save_archive(path, FORMAT, FORMAT_VERSION, self.to_arrays())

    @classmethod
    def load(cls, path: PathLike, device: Device = "auto") -> "Warp":
        with open_archive(path, FORMAT, FORMAT_VERSION) as arrays:
            return cls.from_arrays(arrays, device)

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self.model, self.momenta, choose_device(self.device))


def _as_points(points: ArrayLike) -> Floats:
    array = np.asarray(points, np.float64)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"points must have the shape (n, 3), not {array.shape}")
    return array
