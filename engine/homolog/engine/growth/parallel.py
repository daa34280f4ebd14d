"""Parallel transport of momenta along a geodesic, by its differential equation (Younes 2007).

Along dq/dt = v = K p, momenta w with the velocity u = K w stay parallel if
dw/dt = (K^-1 (dK[u] p - dK[v] w) - grad_q (p . K w)) / 2, where dK[a] is the change of K as the points move by a.
K^-1 is approximate, but is made exact along w, which is what keeps the norm. Any drift of it comes from the steps.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator, cg
from torch import Tensor

from homolog.engine.alignment import Similarity
from homolog.engine.arrays import Floats
from homolog.engine.kernels.devices import choose_device, guarded, many_small_steps
from homolog.engine.kernels.jets import GROUP
from homolog.engine.kernels.sums import as_columns, as_rows, box_around, choose_summation
from homolog.engine.progress import Progress
from homolog.engine.registration import DeformationModel, Warp
from homolog.engine.registration.preconditioner import Preconditioner
from homolog.engine.registration.shooting import FlowKernel, Rate, Step

_STEPS = 6, 12, 24, 48
"""Tried in turn, until the norm is kept within `_DRIFT`."""
_DRIFT = 0.01
_RANK, _TOLERANCE, _MOST_ITERATIONS = 400, 1e-2, 60
_RIDGE = 0.05
"""Added to K where it is inverted. Without it, points that are close together get huge momenta that nearly cancel."""
_CELLS = 2.0
"""Of the grids, for each width."""


class Carried(NamedTuple):
    points: Floats
    momenta: Floats
    norm_ratio: float


@guarded
@many_small_steps()
def carry_along(geodesic: Warp, momenta: Floats, seed: int, *, progress: Progress) -> Carried:
    """Momenta at the geodesic's first points, carried to its last."""
    middle = geodesic.points.mean(axis=0)
    frame = Similarity.between(middle, np.eye(3) / geodesic.widths[-1], np.zeros(3))
    model, device = geodesic.model.placed(frame), choose_device(geodesic.device)
    vectors = (frame.apply_to_vectors(each) for each in (geodesic.momenta, momenta))
    start = torch.stack([as_columns(rows, device) for rows in (model.points, *vectors)])
    equation = _Equation(model, start[0], seed)
    for steps in _STEPS:
        state = start
        for index in range(steps):
            progress(index / steps, "Carrying the change over")
            state = Step(state, equation, equation, 1 / steps).at()
        before, after = (equation.energy(each) for each in (start, state))
        ratio = (after / before) ** 0.5 if before > 0 else 1.0
        if abs(ratio - 1) < _DRIFT:
            break
    return Carried(frame.inverse().apply(as_rows(state[0])), frame.inverse().apply_to_vectors(as_rows(state[2])), ratio)


class _Equation:
    """The rate of a state (3, 3, m): the points q, the geodesic's momenta p, and the carried momenta w."""

    def __init__(self, model: DeformationModel, points: Tensor, seed: int) -> None:
        self._model, self._halfway = model, Preconditioner(points, model.widths, model.weights, _RANK, seed)
        self._solution = _flat(torch.zeros_like(points))

    def __call__(self, state: Tensor) -> Tensor:
        q, p, w = state
        kernel = self._kernel(q)
        [v], [u] = (kernel.jets([(q, momenta[None])], [(q, 1)]) for momenta in (p, w))
        poles = torch.cat([torch.zeros_like(p)[None], u[0][:, None] * p - v[0][:, None] * w])
        [at_sources] = kernel.jets([(q, poles)], [(q, 0)])
        twist = at_sources[0] + (v[1:] * u[0][:, None] - u[1:] * v[0][:, None]).sum(0)
        gradient = (u[1:] * p + v[1:] * w).sum(1)
        turn = self._momenta_of(twist, kernel, q)
        turn = turn + w * ((w * twist).sum() - (u[0] * turn).sum()) / (u[0] * w).sum().clamp(min=1e-30)
        return torch.stack([v[0], -(v[1:] * p).sum(1), (turn - gradient) / 2])

    def energy(self, state: Tensor) -> float:
        q, _, w = state
        return float((self._kernel(q).jets([(q, w[None])], [(q, 0)])[0] * w).sum())

    def _kernel(self, points: Tensor) -> FlowKernel:
        box, pairs = box_around(points), points.shape[1] ** 2
        summations = [
            choose_summation(width, box, pairs, channels=GROUP, device=points.device, cells=_CELLS)
            for width in self._model.widths
        ]
        return FlowKernel(summations, self._model.weights)

    def _momenta_of(self, velocities: Tensor, kernel: FlowKernel, points: Tensor) -> Tensor:
        """K^-1 times them, by conjugate gradients from the last solution."""

        def operator(multiply: Rate) -> LinearOperator:
            return LinearOperator((points.numel(),) * 2, lambda flat: _flat(multiply(columns(flat))), dtype=np.float32)

        def columns(flat: Floats) -> Tensor:
            return points.new_tensor(flat).view(3, -1)

        matrix = operator(lambda momenta: kernel.jets([(points, momenta[None])], [(points, 0)])[0] + _RIDGE * momenta)
        inverse = operator(lambda residuals: self._halfway(self._halfway(residuals)))
        self._solution = cg(
            matrix, _flat(velocities), self._solution, rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS, M=inverse
        )[0]
        return columns(self._solution)


def _flat(columns: Tensor) -> Floats:
    return columns.flatten().cpu().numpy()
