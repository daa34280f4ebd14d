"""A fitted deformation of all space, which outlives the fit and depends on no grid."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast, get_args, overload

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape
from homolog.engine.kernels.devices import choose_device, many_small_steps, plain_memory_errors
from homolog.engine.kernels.jets import GROUP, Source
from homolog.engine.kernels.sums import as_columns, as_rows, box_around, choose_summation
from homolog.engine.progress import Progress, silent
from homolog.engine.registration.shooting import FlowKernel, Rate, Scheme, advance, shoot
from homolog.engine.registration.similarity import Similarity
from homolog.engine.settings import Device, check_range
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.mesh import Convention
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, open_archive, save_archive

FORMAT, FORMAT_VERSION = "warp", 1
_REACH = 6.0
_CELLS, _CELLS_PER_UNIT = (2.0, 4.0), 70
"""For each width. The narrow ones have the costly grids, and move points least."""
_INVERSE_TOLERANCE, _INVERSE_ITERATIONS = 2e-5, 30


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
        state = first = self._to_unit(start)
        for index in reversed(range(math.ceil(time * self.steps))) if inverse else range(math.ceil(time * self.steps)):
            progress(1 - index / self.steps if inverse else index / self.steps, "Moving the points")
            part = min(time * self.steps - index, 1)
            state = self._undo(state, index, part) if inverse else self._advance(state, index, part)
        moved = start + self._from_unit(state - first)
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
        start = self.alignment.apply(_as_points(points))
        state = first = self._to_unit(start)
        times, path = np.linspace(0, self.steps, frames), np.empty((frames, *start.shape))
        for index in range(self.steps):
            progress(index / self.steps, "Following the geodesic")
            rates = [_remembering(rate) for rate in self._rates(index)]
            for frame in np.flatnonzero((index <= times) & (times <= index + 1)):
                between = advance(state, rates[0], _second(rates), 1 / self.steps, float(times[frame] - index))
                path[frame] = start + self._from_unit(between - first)
            state = advance(state, rates[0], _second(rates), 1 / self.steps)
        return path

    @plain_memory_errors()
    @many_small_steps()
    def probe(self, points: ArrayLike, *, progress: Progress = silent) -> tuple[Floats, Floats]:
        """Where (n, 3) source points go, and the local change of volume at each, without the alignment's scale."""
        start = self.alignment.apply(_as_points(points))
        first = self._to_unit(start)
        state = _with_tangents(first)
        for index in range(self.steps):
            progress(index / self.steps, "Checking for folds")
            state = self._advance(state, index)
        determinants = (state[1] * torch.linalg.cross(state[2], state[3], dim=0)).sum(0, keepdim=True)
        return start + self._from_unit(state[:1] - first), as_rows(determinants)[:, 0]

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
    def _frame(self) -> Similarity:
        """To unit-sized coordinates along the points' principal axes, where grids are smallest."""
        middle = self.points.mean(axis=0)
        axes = np.linalg.eigh(np.einsum("ni,nj->ij", self.points - middle, self.points - middle))[1].T
        return Similarity.between(middle, axes / max(np.ptp(self.points, axis=0).max(), *self.widths), np.zeros(3))

    def _to_unit(self, points: Floats) -> Tensor:
        """(1, 3, n). A point that is NaN or too far for float32 is parked out of every kernel's reach."""
        parked = np.nan_to_num(self._frame.apply(points), nan=1e3).clip(-1e3, 1e3)
        return as_columns(parked, choose_device(self.device))[None]

    def _from_unit(self, displacements: Tensor) -> Floats:
        return self._frame.inverse().apply_to_vectors(as_rows(displacements[0]))

    def _kernel(self, sources: Floats, wanted: Floats, count: int) -> FlowKernel:
        """For `count` points in the box `wanted`. Grids stop where the kernel has died away."""
        summations = []
        for width in np.multiply(self.widths, self._frame.scale):
            cells = np.clip(_CELLS_PER_UNIT * width, *_CELLS)
            reached = wanted.clip(sources[0] - _REACH * width, sources[1] + _REACH * width)
            box = np.array([np.minimum(reached[0], sources[0]), np.maximum(reached[1], sources[1])])
            pairs = 10 * count * len(self.points)
            summations.append(
                choose_summation(width, box, pairs, channels=GROUP, device=choose_device(self.device), cells=cells)
            )
        return FlowKernel(summations, self.weights)

    @cached_property
    def _sources(self) -> list[Source]:
        """The points and momenta behind each evaluation of the field."""
        points = self._to_unit(self.points)[0]
        momenta = as_columns(self._frame.apply_to_vectors(self.momenta), points.device)
        box, margin = box_around(points), np.array([[-0.03], [0.03]])
        for _ in range(12):
            box += margin
            kernel = self._kernel(box, box, len(self.points))
            visited = shoot(kernel, points, momenta, points[:, :0], self.steps, self.scheme).visited
            reached = box_around(*(q for q, _, _ in visited))
            if (reached[0] >= box[0]).all() and (reached[1] <= box[1]).all():
                return [(q, p[None]) for q, p, _ in visited]
            box = np.array([np.minimum(reached[0], box[0]), np.maximum(reached[1], box[1])]) + margin
        raise InputError("this warp's momenta are too large to follow")

    def _rates(self, index: int) -> list[Rate]:
        stages = len(self._sources) // self.steps
        return [self._rate(source) for source in self._sources[index * stages : (index + 1) * stages]]

    def _rate(self, source: Source) -> Rate:
        """For a state of places, (1, 3, n), perhaps followed by three tangent vectors."""

        def rate(state: Tensor) -> Tensor:
            kernel = self._kernel(box_around(source[0]), box_around(source[0], state[0]), state.shape[2])
            [jets] = kernel.jets([source], [(state[0], int(len(state) > 1))])
            return torch.cat([jets[:1], (state[1:, :, None] * jets[1:]).sum(1)]) if len(state) > 1 else jets

        return rate

    def _advance(self, state: Tensor, index: int, part: float = 1.0) -> Tensor:
        rates = self._rates(index)
        return advance(state, rates[0], _second(rates), 1 / self.steps, part)

    def _undo(self, state: Tensor, index: int, part: float) -> Tensor:
        """Solve for what `_advance` takes to `state`, by Newton's method from a step backwards."""
        rate = self._rates(index)[-1]
        guess = advance(state, rate, rate, -part / self.steps)
        longest = min(self.widths) * self._frame.scale / 2  # Beyond that, the Jacobian says little.
        for _ in range(_INVERSE_ITERATIONS if state.numel() else 0):
            place, a, b, c = self._advance(_with_tangents(guess), index, part)
            adjugate = torch.linalg.cross(torch.stack([b, c, a]), torch.stack([c, a, b]), dim=1)
            correction = (adjugate * (state - place)).sum(1) / (adjugate[0] * a).sum(0).clamp(min=1e-6)
            lengths = correction.square().sum(0).sqrt()
            guess = guess + correction * (longest / lengths.clamp(min=longest))
            if lengths.max() < _INVERSE_TOLERANCE:
                break
        return guess


_STORED = ("points", "momenta", "widths", "weights", "steps", "scheme", "conventions")


def _as_points(points: ArrayLike) -> Floats:
    array = np.asarray(points, np.float64)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"points must have the shape (n, 3), not {array.shape}")
    return array


def _with_tangents(places: Tensor) -> Tensor:
    """The state from which a flow also gives its Jacobian's columns."""
    return torch.cat([places, torch.eye(3, device=places.device)[..., None].expand(3, 3, places.shape[2])])


def _second(rates: list[Rate]) -> Rate | None:
    return rates[1] if len(rates) > 1 else None


def _remembering(rate: Rate) -> Rate:
    """For a rate that is asked again and again about one state."""
    answers: list[Tensor] = []

    def remembered(state: Tensor) -> Tensor:
        if not answers:
            answers.append(rate(state))
        return answers[0]

    return remembered
