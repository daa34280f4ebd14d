"""Both sides of each size at which the sums, compression, signatures and geometry change their method.

Where the true size would be slow, the threshold is lowered. Packs and the registration have their own tests.
"""

import importlib.util
import sys
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from homolog.engine import CompressionSettings, InputError, Shape, compress, distance, rank_control_points, signature
from homolog.engine.compression import leverage, ranking, samplers
from homolog.engine.descriptors import surfels
from homolog.engine.kernels import direct, direct_cpu, grid_cpu, sums
from homolog.engine.kernels.direct import DirectSum
from homolog.engine.kernels.grid import GridSum
from homolog.engine.measures import measure
from homolog.engine.progress import silent
from homolog.engine.settings import Sampler
from homolog.engine.shapes import clouds, mesh, repair, sampling
from homolog.engine.shapes.decimation import decimate_with_indices
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.signatures.settings import Architecture, TrainingSettings
from homolog.engine.signatures.training import augmentation, fitting
from homolog.engine.signatures.training.datasets import Item
from tests.engine.kernels.test_sums import BOX, SIGMA, all_pairs, draw, relative
from tests.shapes import helix, pebble, sphere

PEBBLE = pebble()


@pytest.mark.parametrize("count", [1, 16, 17, 63, 64, 65])
def test_direct_sums_fill_their_last_tile(count):
    queries, centres, weights = draw(3, count), draw(3, count, seed=1), draw(2, count, seed=2)
    found = sums.gaussian_sum(DirectSum(0.5), queries, centres, weights)
    assert relative(found, all_pairs(queries, centres, weights, 0.5)) < 1e-9


@pytest.mark.parametrize("pairs", [1, 10**9])
def test_direct_sums_in_parts(monkeypatch, pairs):
    monkeypatch.setattr(direct, "_PAIRS_AT_ONCE", pairs)
    queries, centres, weights = draw(3, 600), draw(3, 900, seed=1), draw(2, 900, seed=2)
    found = DirectSum(SIGMA).values(centres, weights, queries, silent)
    assert relative(found, all_pairs(queries, centres, weights)) < 1e-9


@pytest.mark.parametrize("channels", [1, 4, 5])
@pytest.mark.parametrize("grain", [500, 10**9])
def test_grids_in_groups_and_shared_among_the_cores(monkeypatch, channels, grain):
    monkeypatch.setattr(grid_cpu, "_POINT_GRAIN", grain)
    monkeypatch.setattr(grid_cpu, "_VALUE_GRAIN", 10 * grain)
    points, weights, grid = draw(3, 1_501), draw(channels, 1_501, seed=1), GridSum(SIGMA, BOX, 3)
    expected = all_pairs(points, points, weights)
    assert relative(sums.gaussian_sum(grid, points, points, weights), expected) < 1e-4
    assert grid.squared_norm(points, weights, silent) == pytest.approx(float((expected * weights).sum()), rel=1e-4)


def test_a_grid_that_would_be_too_large_gives_way_to_direct_sums(monkeypatch):
    shapes, chosen, results = (pebble(1_500), pebble(1_600, 0.2)), [], []

    def choose(*arguments, **options):
        chosen.append(sums.choose_summation(*arguments, **options))
        return chosen[-1]

    monkeypatch.setattr(measure, "choose_summation", choose)
    for most, method in ((sums._MOST_GRID_VALUES, GridSum), (1_000, DirectSum)):
        monkeypatch.setattr(sums, "_MOST_GRID_VALUES", most)
        results.append(distance(*shapes, sigma=0.5, device="cpu").distance)
        assert isinstance(chosen[-1], method)
    assert_allclose(*results, rtol=1e-3)


@pytest.mark.parametrize(
    ("queries", "scratch", "launches"),
    [(50, 2**28, ["GPU_1D"]), (49, 2**28, ["GPU_2D"]), (49, 8 * 49 * 2 * 4, ["GPU_2D"] * 4)],
)
def test_keops_splits_its_sources_to_bound_its_scratch_memory(monkeypatch, queries, scratch, launches):
    """Each launch is done by the CPU's kernel, so only the splitting is tested."""
    monkeypatch.setitem(sys.modules, "pykeops.torch", SimpleNamespace(LazyTensor=None))
    spec = importlib.util.find_spec("homolog.engine.kernels.direct_keops")
    spec.loader.exec_module(keops := importlib.util.module_from_spec(spec))
    points, jets, at, schemes = draw(3, 1_000), draw(1, 2, 1_000, seed=1), draw(3, queries, seed=2), []

    def launch(_, scaled, sources, terms, scheme):
        schemes.append(scheme)
        return direct_cpu.Sources(points[:, sources], jets[..., sources], SIGMA).sum_at(SIGMA * scaled.T, terms)

    keops._MOST_SCRATCH_BYTES, keops.Sources._sum = scratch, launch
    assert relative(keops.Sources(points, jets, SIGMA).sum_at(at, 1)[0], all_pairs(at, points, jets[0])) < 1e-9
    assert schemes == launches


@pytest.mark.parametrize("count", [249, 251, 1_000, 1_001, 3_001])
def test_leverage_scores_are_exact_in_one_block_and_alike_in_more(count):
    points = torch.tensor(sphere(count).vertices.T * [[2], [1], [0.2]])
    scores = leverage.block_scores(points, 0.3, np.random.default_rng(0)).numpy()
    block = np.random.default_rng(0).permutation(count)[:1_000]
    matrix = sums.gram(points[:, block], points[:, block], 0.3).numpy()
    exact = np.linalg.solve(matrix + 0.1 * np.eye(len(block)), matrix).diagonal()
    assert_allclose(scores[block], exact, atol=1e-3)
    assert scores.mean() == pytest.approx(exact.mean(), rel=0.1)


@pytest.mark.parametrize("sampler", get_args(Sampler))
@pytest.mark.parametrize(("pool", "m"), [(1_194, 60), (300, 60), (100, 90)], ids=["all", "a pool", "twice m"])
def test_control_points_drawn_from_a_pool_report_their_true_error(monkeypatch, sampler, pool, m):
    monkeypatch.setattr(samplers, "_POOL", pool)
    monkeypatch.setattr(samplers, "_MOST_GREEDY", 70)
    monkeypatch.setattr(leverage, "_ROWS_AT_ONCE", 200)
    result = compress(PEBBLE, CompressionSettings(sigma=0.4, m=m, sampler=sampler))
    check = distance(result, PEBBLE)
    assert len(np.unique(result.centres, axis=0)) == m
    assert result.relative_error == pytest.approx(check.distance / check.norm_b, rel=0.01)


def test_the_trace_bound_in_parts(monkeypatch):
    ranked = rank_control_points(PEBBLE, CompressionSettings(sigma=0.4, m=50))
    whole = ranked.trace_bounds()
    monkeypatch.setattr(ranking, "_COLUMNS_AT_ONCE", 500)
    assert_allclose(ranked.trace_bounds(), whole)


def test_the_search_for_an_error_widens_up_to_the_most_control_points(monkeypatch):
    monkeypatch.setattr(ranking, "_ERROR_SEARCH", (20, 80))
    monkeypatch.setattr(ranking, "MAX_CONTROL_POINTS", 80)
    errors = rank_control_points(PEBBLE, CompressionSettings(sigma=0.4, m=80)).errors
    for m in (20, 21, 80):
        assert compress(PEBBLE, CompressionSettings(sigma=0.4, error=(errors[m - 2] + errors[m - 1]) / 2)).m == m
    with pytest.raises(InputError, match="the most allowed"):
        compress(PEBBLE, CompressionSettings(sigma=0.4, error=errors[-1] / 2))
    with pytest.raises(InputError, match="at most 80"):
        compress(PEBBLE, CompressionSettings(m=81))


def test_a_cloud_has_a_signature_from_its_hundredth_point():
    assert np.linalg.norm(signature(pebble(surfels.MIN_CLOUD_POINTS).vertices)) == pytest.approx(1, abs=1e-3)
    with pytest.raises(InputError, match="too few"):
        signature(pebble(surfels.MIN_CLOUD_POINTS - 1).vertices)


@pytest.mark.parametrize("count", [3_000, surfels._CLOUD_POINTS, surfels._CLOUD_POINTS + 1_000])
def test_thinning_a_cloud_keeps_its_signature(count):
    surface = pebble(3_000)
    assert signature(sampling.sample_points(surface, count)) @ signature(surface) > 0.9


@pytest.mark.parametrize("vertices", [1_002, 1_010, 3_000])
def test_damage_for_training_leaves_small_and_large_meshes_their_form(vertices):
    shape, random = pebble(vertices), np.random.default_rng(0)
    for _ in range(12):
        damaged = augmentation.degrade(shape, random)
        assert len(damaged.vertices) > 700
        assert distances_to(damaged.vertices[::50], shape).max() < 0.03 * shape.size


def test_training_holds_only_so_many_examples(monkeypatch, tmp_path):
    items = [Item(name, clip, clip, lambda: PEBBLE) for name in "ab" for clip in "xy"]
    arguments = tmp_path / "model", Architecture(encoder="pointnet", width=0.05), TrainingSettings(steps=1)
    held = []
    monkeypatch.setattr(fitting, "train", lambda _, examples, *__, **___: held.append(examples.count))
    for most in (4, 11, 12):
        monkeypatch.setattr(fitting, "MAX_EXAMPLES", most)
        fitting.train_model(items, *arguments, copies=2)
    assert held == [4, 8, 12]
    monkeypatch.setattr(fitting, "MAX_EXAMPLES", 3)
    with pytest.raises(InputError, match="more than the 3"):
        fitting.train_model(items, *arguments)


def test_a_clouds_surface_is_the_same_in_chunks(monkeypatch):
    whole = clouds.estimate_surface(PEBBLE.vertices)
    monkeypatch.setattr(clouds, "_CHUNK", 133)
    for part, expected in zip(clouds.estimate_surface(PEBBLE.vertices), whole, strict=True):
        assert_allclose(part, expected)


@pytest.mark.parametrize("count", [sampling._CLOUD_POINTS, sampling._CLOUD_POINTS + 5_000])
def test_a_large_cloud_is_sampled_all_over(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    points = points[np.argsort(points[:, 2])]
    cloud = Shape.from_arrays(points / np.linalg.norm(points, axis=1, keepdims=True))
    assert_allclose(sampling.sample_points(cloud, 500).mean(axis=0), 0, atol=0.03)


@pytest.mark.parametrize("count", [1, 4, 5, 8, 9, 33])
def test_the_tree_of_distances_holds_every_cell(count):
    points, queries = np.random.default_rng(0).normal(size=(2, 40, 3))
    assert_allclose(
        distances_to(queries, Shape.from_arrays(points[:count])), cdist(queries, points[:count]).min(axis=1)
    )


@pytest.mark.parametrize("shape", [PEBBLE, helix(), Shape.from_arrays(PEBBLE.vertices)], ids=lambda shape: shape.kind)
def test_decimation_begins_just_above_its_count(shape):
    cells = len(shape.simplices()[0])
    for count in (cells, cells - 2, cells // 10):
        coarse, kept = decimate_with_indices(shape, count)
        assert (coarse.vertices == shape.vertices[kept]).all()
        assert count / 2 < len(coarse.simplices()[0]) <= (cells if count == cells else 1.5 * count)


@pytest.mark.parametrize("block", [100, 10**6])
def test_a_flat_triangle_is_found_in_any_block(monkeypatch, block):
    monkeypatch.setattr(repair, "BLOCK", block)
    vertices = np.vstack([PEBBLE.vertices, PEBBLE.vertices[:2].mean(axis=0)])
    assert len(Shape.from_arrays(vertices, [*PEBBLE.triangles, [0, 1, 400]]).triangles) == len(PEBBLE.triangles)


def test_the_largest_mesh_is_taken_and_a_larger_refused():
    mesh.check_size(vertices=mesh.MAX_VERTICES, triangles=mesh.MAX_TRIANGLES)
    for size in ({"vertices": mesh.MAX_VERTICES + 1}, {"triangles": mesh.MAX_TRIANGLES + 1}):
        with pytest.raises(InputError):
            mesh.check_size(**size)
