import numpy as np
import pytest
import torch

from homolog.engine.kernels.direct import DirectSum
from homolog.engine.kernels.grid import GridSum
from homolog.engine.registration.optimiser import descend
from homolog.engine.registration.shooting import FlowKernel, shoot

WIDTHS, WEIGHTS = (0.3, 0.8), (0.4, 1.0)
DIRECT = FlowKernel([DirectSum(width) for width in WIDTHS], WEIGHTS)
GRID = FlowKernel([GridSum(width, np.array([[-1.0] * 3, [2.0] * 3]), 2) for width in WIDTHS], WEIGHTS)
POINTS, MOMENTA, PASSENGERS = torch.tensor(np.random.default_rng(0).random((3, 3, 5)) - [[[0]], [[0.5]], [[0]]])


def velocity(at, points, momenta):
    squared = (points[:, :, None] - at[:, None]).square().sum(0)
    return momenta @ sum(
        weight * torch.exp(-squared / (2 * width**2)) for width, weight in zip(WIDTHS, WEIGHTS, strict=True)
    )


def test_euler_steps_follow_hamiltons_equations():
    q, p, x = POINTS.clone().requires_grad_(), MOMENTA.clone().requires_grad_(), PASSENGERS
    for _ in range(5):
        force, speed = torch.autograd.grad((p * velocity(q, q, p)).sum() / 2, (q, p))
        q, p, x = q + speed / 5, p - force / 5, x + velocity(x, q, p) / 5
    geodesic = shoot(DIRECT, POINTS, MOMENTA, PASSENGERS, 5, "euler")
    torch.testing.assert_close(geodesic.passengers[0], x.detach())
    torch.testing.assert_close(geodesic.energy, (MOMENTA * velocity(POINTS, POINTS, MOMENTA)).sum() / 2)


def test_midpoint_steps_are_second_order():
    coarse, fine, exact = (
        shoot(DIRECT, POINTS, MOMENTA, PASSENGERS, steps, "midpoint").passengers[0] for steps in (4, 8, 64)
    )
    assert (coarse - exact).norm() / (fine - exact).norm() == pytest.approx(4, abs=0.6)


@pytest.mark.parametrize("scheme", ["euler", "midpoint"])
@pytest.mark.parametrize("kernel", [DIRECT, GRID], ids=["direct", "grid"])
def test_the_adjoint_passes_a_finite_difference_check(kernel, scheme):
    def outcome(momenta):
        geodesic = shoot(kernel, POINTS, momenta, PASSENGERS, 2, scheme)
        return geodesic.passengers[0], geodesic.energy

    assert torch.autograd.gradcheck(outcome, [MOMENTA.clone().requires_grad_()])


def test_the_optimiser_solves_a_stiff_problem_and_backs_away_from_infinity():
    stiffness = torch.logspace(0, 3, 20, dtype=torch.float64)

    def evaluate(point):
        loss = 1e4 + float(stiffness @ (point - 1) ** 2)
        return (loss if point.abs().max() < 1.5 else np.inf), 2 * stiffness * (point - 1)

    *_, (best, _) = descend(evaluate, torch.zeros(20, dtype=torch.float64))
    torch.testing.assert_close(best, torch.ones_like(best), atol=1e-4, rtol=0)
