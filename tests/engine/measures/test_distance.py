import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from homolog.engine.errors import InputError
from homolog.engine.kernels.direct import DirectSum
from homolog.engine.measures.distance import distance
from homolog.engine.measures.representations import NormalCycle, measure_of
from homolog.engine.progress import silent
from homolog.engine.shapes.shape import Shape
from tests.shapes import helix, opened, pebble, placed, sphere

CPU = torch.device("cpu")
CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, -1, 0]]
TRIANGLE = Shape.from_arrays(CORNERS, [[0, 1, 2]])
PAIRS = {
    "closed": (pebble(60), pebble(70, 0.2)),
    "open": (opened(pebble(60)), opened(pebble(70, 0.2))),
    "curve": (helix(30), helix(40, 0.3)),
}
some_pairs = given(st.sampled_from(sorted(PAIRS)), st.integers(0, 1_000))
quickly = settings(max_examples=15, deadline=None, derandomize=True)


@pytest.mark.parametrize(
    ("triangles", "segments", "squared_norm", "product"),
    [
        ([[0, 1, 2]], [], 26.524868, 26.524868),
        ([[0, 1, 4], [0, 4, 2]], [], 33.212308, 23.457196),
        ([[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]], [], 51.575261, 9.215149),
        ([[0, 1, 2], [0, 1, 3], [0, 1, 5]], [], 53.330540, 18.201345),
        ([], [[0, 1], [0, 2], [0, 3]], 51.203392, 23.918839),
    ],
    ids=["triangle", "square", "tetrahedron", "three on an edge", "three segments"],
)
def test_check_values(triangles, segments, squared_norm, product):
    result = distance(Shape.from_arrays(CORNERS, triangles, segments), TRIANGLE, sigma=0.5)
    assert result.norm_a**2 == pytest.approx(squared_norm, abs=1e-6)
    assert (result.norm_a**2 + result.norm_b**2 - result.distance**2) / 2 == pytest.approx(product, abs=1e-6)


@quickly
@some_pairs
def test_winding_and_numbering_change_nothing(kind, seed):
    a, b = PAIRS[kind]
    random = np.random.default_rng(seed)
    order = random.permutation(len(a.vertices))
    cells = (random.permuted(np.argsort(order)[cells], axis=1) for cells in (a.triangles, a.segments))
    shuffled = Shape.from_arrays(a.vertices[order], *cells)
    for metric in ("normal-cycle", "varifold"):
        expected = distance(a, b, sigma=0.3, metric=metric).distance
        assert distance(shuffled, b, sigma=0.3, metric=metric).distance == pytest.approx(expected, rel=1e-6)


@quickly
@some_pairs
def test_a_rigid_motion_changes_nothing_and_units_scale_it(kind, seed):
    scale = 10.0 ** (seed % 7 - 3)
    moved = [placed(shape, seed, scale, shift=(5.6e6 * scale, 0, 0)) for shape in PAIRS[kind]]
    for metric, power in (("normal-cycle", 1), ("varifold", 1 if kind == "curve" else 2)):
        expected = distance(*PAIRS[kind], sigma=0.3, metric=metric).distance * scale**power
        assert distance(*moved, sigma=0.3 * scale, metric=metric).distance == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("bend", "sigma"), [(0.2, 0.3), (0.001, 0.3), (0.2, 20.0)])
def test_large_shapes_are_right_to_a_thousandth_even_when_close(bend, sigma):
    a, b = pebble(2_500), pebble(2_600, bend)
    first, second = (measure_of(shape, "normal-cycle", sigma, np.zeros(3), CPU) for shape in (a, b))
    exact = [DirectSum(sigma).squared_norm(*measure, silent) ** 0.5 for measure in (first.minus(second), first)]
    result = distance(a, b, sigma=sigma)
    assert [result.distance, result.norm_a] == pytest.approx(exact, rel=1e-3)


def test_shapes_far_apart_are_orthogonal():
    result = distance(pebble(), placed(pebble(), shift=(1e5, 0, 0)), sigma=0.3)
    assert result.distance == pytest.approx(np.hypot(result.norm_a, result.norm_b))


def test_a_current_sees_the_winding():
    ball = sphere(100)
    result = distance(ball, (ball.vertices, ball.triangles[:, ::-1]), sigma=0.5, metric="current")
    assert result.distance == pytest.approx(2 * result.norm_a)


def test_a_cloud_is_close_to_its_own_surface_as_a_varifold():
    surface = pebble(3_000)
    result = distance(surface.vertices, surface, sigma=0.3)
    assert result.metric == "varifold"
    assert result.distance < 0.05 * result.norm_b
    with pytest.raises(InputError, match="cloud has no normal cycle"):
        distance(surface.vertices, surface, metric="normal-cycle")


@pytest.mark.parametrize(
    ("sigma", "cause"), [(1e-12, "too small"), (1e9, "too large"), (-1, "above zero"), ("x", "not a")]
)
def test_a_senseless_sigma_is_refused(sigma, cause):
    with pytest.raises(InputError, match=cause):
        distance(TRIANGLE, TRIANGLE, sigma=sigma)


def test_the_normal_cycle_passes_a_finite_difference_check():
    shape = opened(pebble(20))
    cycle = NormalCycle(shape, 0.3, CPU, boundary_weight=0.5)
    vertices = torch.tensor(shape.vertices.T, requires_grad=True)
    assert torch.autograd.gradcheck(lambda moved: tuple(tensor for part in cycle(moved) for tensor in part), [vertices])


def test_a_boundary_of_no_weight_leaves_a_flat_shape_with_nothing():
    square = Shape.from_arrays(CORNERS, [[0, 1, 4], [0, 4, 2]])
    parts = NormalCycle(square, 0.3, CPU, boundary_weight=0)(torch.tensor(square.vertices.T))
    assert not any(part.weights.any() for part in parts)
