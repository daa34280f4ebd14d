from dataclasses import replace

import numpy as np
import pytest
import torch

from homolog.engine.kernels.sums import as_columns
from homolog.engine.registration import DeformationModel, Warp, fitting, register
from homolog.engine.registration.plan import PRESETS, Stage
from homolog.engine.registration.proxies import make_proxies
from homolog.engine.registration.solver import Solver
from homolog.engine.registration.terms import Matches
from homolog.engine.registration.terms.misfit import Misfit, Side
from homolog.engine.registration.terms.springs import Springs
from homolog.engine.registration.terms.strain import Strain
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.shape import Shape
from tests.shapes import pebble, sphere

CPU, BALL = torch.device("cpu"), sphere(500)


def test_strain_is_the_squared_log_of_a_stretch():
    strain = Strain(BALL, CPU)
    assert float(strain(as_columns(BALL.vertices + 3, CPU))) == pytest.approx(0, abs=1e-8)
    assert float(strain(as_columns(2 * BALL.vertices, CPU))) == pytest.approx(np.log(2) ** 2, rel=1e-3)


@pytest.mark.parametrize(("spike", "pulled"), [(0.15, [7]), (0.5, [])])
def test_springs_pull_at_a_spike_unless_it_is_out_of_reach(spike, pulled):
    springs, goals = Springs(CPU), 1.001 * BALL.vertices
    goals[7] *= 1 + spike
    springs.attach(BALL, BALL.vertices, goals, 0.1)
    vertices = as_columns(BALL.vertices, CPU).requires_grad_()
    springs(vertices).backward()
    assert vertices.grad.norm(dim=0).nonzero().flatten().tolist() == pulled


def test_what_is_absent_does_not_count_in_the_misfit():
    lumpy = BALL.moved_to(BALL.vertices * np.where(BALL.vertices[:, 2:] > 0.6, 1.3, 1))
    present, box = 1.0 * (BALL.vertices[:, 2] < 0.2), np.array([[-1.5] * 3, [1.5] * 3])

    def misfit(presence):
        sides = Side(BALL, presence), Side(lumpy, presence)
        return float(Misfit(*sides, PRESETS["fast"], 0.2, box, 0, CPU)(as_columns(BALL.vertices, CPU)))

    assert abs(misfit(present)) < 1e-3 * misfit(None)


def test_a_term_is_met_at_its_own_time():
    points = sphere(40).vertices / 2
    model = DeformationModel(points=points, widths=(0.4,), weights=(1.0,), steps=2)
    matches = Matches(points, 1.1 * points)
    matches.time = 0.3
    plan = replace(PRESETS["fast"], stages=(Stage(0.1, 40, 0, 2.0),))
    *_, last = Solver(model, 20, 0, CPU).solve([lambda _: matches], plan, 0 * points)
    np.testing.assert_allclose(Warp.of(model, last.momenta).apply(points, 0.3), 1.1 * points, atol=3e-3)


def test_a_fit_that_folds_goes_on_with_more_steps(monkeypatch):
    answers = iter([(-0.1, 0.0), (0.4, 0.0)])
    monkeypatch.setattr(fitting.Fitting, "_probe", lambda *_: next(answers))
    result = register(pebble(300), pebble(300, 0.1), RegistrationSettings(preset="fast", iterations=6))
    assert (result.warp.steps, result.report.min_jacobian, result.report.iterations) == (2, 0.4, 12)


@pytest.mark.parametrize("count", [900, 1_100])
@pytest.mark.parametrize("kind", ["surface", "points"])
def test_proxies_on_both_sides_of_their_size_are_shapes_of_their_own(kind, count):
    shape = sphere(count // 2) if kind == "surface" else Shape.from_arrays(sphere(count // 3).vertices)
    [proxy] = make_proxies(shape, [Stage(0.5, 1, 1_000, 1)], 1).values()
    assert 0.7 < len(proxy.vertices) / len(shape.vertices) <= 1
    np.testing.assert_array_equal(proxy.moved_to(2 * proxy.original.vertices).vertices, 2 * proxy.vertices)
