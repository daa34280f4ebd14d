"""Carrying any points along a geodesic that has been fitted, forwards or backwards."""

import math

import numpy as np
import torch
from torch import Tensor

from homolog.engine.alignment import Similarity
from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.kernels.jets import GROUP, Source
from homolog.engine.kernels.sums import as_columns, as_rows, box_around, choose_summation
from homolog.engine.progress import Progress
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.shooting import FlowKernel, Rate, Scheme, Step, shoot

_REACH = 6.0
_CELLS, _CELLS_PER_UNIT = (2.0, 4.0), 70
"""For each width. The narrow ones have the costly grids, and move points least."""
_INVERSE_TOLERANCE, _INVERSE_ITERATIONS = 2e-5, 30


class Flow:
    """Takes and gives (n, 3) points in the deformation points' own units. Its grids follow what is asked of it."""

    def __init__(self, model: DeformationModel, momenta: Floats, device: torch.device) -> None:
        points, widths = model.points, model.widths
        # Grids are smallest along the points' principal axes.
        middle = points.mean(axis=0)
        axes = np.linalg.eigh(np.einsum("ni,nj->ij", points - middle, points - middle))[1].T
        self._frame = Similarity.between(middle, axes / max(np.ptp(points, axis=0).max(), *widths), np.zeros(3))
        self._widths, self._weights = np.multiply(widths, self._frame.scale), model.weights
        self._steps, self._device, self._count = model.steps, device, len(points)
        pushes = as_columns(self._frame.apply_to_vectors(momenta), device)
        self._sources = self._shoot(self._to_unit(points)[0], pushes, model.scheme)

    def carry(self, start: Floats, time: float, inverse: bool, progress: Progress) -> Floats:
        state = first = self._to_unit(start)
        indices = range(math.ceil(time * self._steps))
        for done, index in enumerate(reversed(indices) if inverse else indices):
            progress(done / len(indices), "Moving the points")
            part = min(time * self._steps - index, 1)
            state = self._undo(state, index, part) if inverse else self._step(state, index).at(part)
        return start + self._from_unit(state - first)

    def trajectory(self, start: Floats, times: Floats, progress: Progress) -> Floats:
        """(times, n, 3)."""
        state = first = self._to_unit(start)
        times, path = times * self._steps, np.empty((len(times), *start.shape))
        for index in range(self._steps):
            progress(index / self._steps, "Following the geodesic")
            step = self._step(state, index)
            for frame in np.flatnonzero((index <= times) & (times <= index + 1)):
                path[frame] = start + self._from_unit(step.at(float(times[frame] - index)) - first)
            state = step.at()
        return path

    def probe(self, start: Floats, progress: Progress) -> tuple[Floats, Floats]:
        """Where the points end, and the Jacobian determinant at each."""
        first = self._to_unit(start)
        state = _with_tangents(first)
        for index in range(self._steps):
            progress(index / self._steps, "Checking for folds")
            state = self._step(state, index).at()
        determinants = (state[1] * torch.linalg.cross(state[2], state[3], dim=0)).sum(0, keepdim=True)
        return start + self._from_unit(state[:1] - first), as_rows(determinants)[:, 0]

    def _to_unit(self, points: Floats) -> Tensor:
        """(1, 3, n). A point that is NaN or too far for float32 is parked out of every kernel's reach."""
        return as_columns(np.nan_to_num(self._frame.apply(points), nan=1e3).clip(-1e3, 1e3), self._device)[None]

    def _from_unit(self, displacements: Tensor) -> Floats:
        return self._frame.inverse().apply_to_vectors(as_rows(displacements[0]))

    def _kernel(self, sources: Floats, wanted: Floats, count: int) -> FlowKernel:
        """For `count` points in the box `wanted`. Grids stop where the kernel has died away."""
        summations, pairs = [], 10 * count * self._count
        for width in self._widths:
            cells = np.clip(_CELLS_PER_UNIT * width, *_CELLS)
            reached = wanted.clip(sources[0] - _REACH * width, sources[1] + _REACH * width)
            box = np.array([np.minimum(reached[0], sources[0]), np.maximum(reached[1], sources[1])])
            summations.append(choose_summation(width, box, pairs, channels=GROUP, device=self._device, cells=cells))
        return FlowKernel(summations, self._weights)

    def _shoot(self, points: Tensor, momenta: Tensor, scheme: Scheme) -> list[Source]:
        """The points and momenta behind each evaluation of the field."""
        box, margin = box_around(points), np.array([[-0.03], [0.03]])
        for _ in range(12):
            box += margin
            kernel = self._kernel(box, box, self._count)
            visited = shoot(kernel, points, momenta, points[:, :0], self._steps, scheme).visited
            reached = box_around(*(q for q, _, _ in visited))
            if (reached[0] >= box[0]).all() and (reached[1] <= box[1]).all():
                return [(q, p[None]) for q, p, _ in visited]
            box = np.array([np.minimum(reached[0], box[0]), np.maximum(reached[1], box[1])]) + margin
        raise InputError("this warp's momenta are too large to follow")

    def _rates(self, index: int) -> list[Rate]:
        stages = len(self._sources) // self._steps
        return [self._rate(source) for source in self._sources[index * stages : (index + 1) * stages]]

    def _rate(self, source: Source) -> Rate:
        """For a state of places, (1, 3, n), perhaps followed by three tangent vectors."""

        def rate(state: Tensor) -> Tensor:
            kernel = self._kernel(box_around(source[0]), box_around(source[0], state[0]), state.shape[2])
            [jets] = kernel.jets([source], [(state[0], int(len(state) > 1))])
            return torch.cat([jets[:1], (state[1:, :, None] * jets[1:]).sum(1)]) if len(state) > 1 else jets

        return rate

    def _step(self, state: Tensor, index: int) -> Step:
        first, *second = self._rates(index)
        return Step(state, first, second[0] if second else None, 1 / self._steps)

    def _undo(self, state: Tensor, index: int, part: float) -> Tensor:
        """Solve for what that part of a step takes to `state`, by Newton's method from a step backwards."""
        rate = self._rates(index)[-1]
        guess = Step(state, rate, rate, -part / self._steps).at()
        longest = float(self._widths.min()) / 2  # Beyond that, the Jacobian says little.
        for _ in range(_INVERSE_ITERATIONS if state.numel() else 0):
            place, a, b, c = self._step(_with_tangents(guess), index).at(part)
            adjugate = torch.linalg.cross(torch.stack([b, c, a]), torch.stack([c, a, b]), dim=1)
            correction = (adjugate * (state - place)).sum(1) / (adjugate[0] * a).sum(0).clamp(min=1e-6)
            lengths = correction.square().sum(0).sqrt()
            guess = guess + correction * (longest / lengths.clamp(min=longest))
            if lengths.max() < _INVERSE_TOLERANCE:
                break
        return guess


def _with_tangents(places: Tensor) -> Tensor:
    """The state from which a flow also gives its Jacobian's columns."""
    return torch.cat([places, torch.eye(3, device=places.device)[..., None].expand(3, 3, places.shape[2])])
