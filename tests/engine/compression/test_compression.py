from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from homolog.engine.compression import Compression, compress, rank_control_points
from homolog.engine.errors import Cancelled, InputError
from homolog.engine.formats import load
from homolog.engine.measures.distance import distance
from homolog.engine.settings import CompressionSettings, Sampler
from homolog.engine.storage import save_archive
from tests.shapes import helix, opened, pebble, placed

SHAPES = {"closed": pebble(), "open": opened(pebble()), "curve": helix(), "cloud": pebble().vertices}


@pytest.mark.parametrize("sampler", get_args(Sampler))
@pytest.mark.parametrize("kind", SHAPES)
def test_the_reported_error_is_the_true_one(kind, sampler):
    result = compress(SHAPES[kind], CompressionSettings(sigma=0.3, m=30, sampler=sampler))
    check = distance(result, SHAPES[kind])
    assert result.relative_error == pytest.approx(check.distance / check.norm_b, rel=0.01)
    assert len(np.unique(result.centres, axis=0)) == 30
    assert result.weights.shape == (30, 6 if kind == "cloud" else 12)


@pytest.mark.parametrize("sampler", ["rls", "uniform", "greedy"])
def test_a_prefix_of_the_ranking_is_the_smaller_compression(sampler):
    prefix = rank_control_points(pebble(), CompressionSettings(sigma=0.3, m=200, sampler=sampler)).at(50)
    alone = compress(pebble(), CompressionSettings(sigma=0.3, m=50, sampler=sampler))
    np.testing.assert_allclose(prefix.centres, alone.centres)
    np.testing.assert_allclose(prefix.weights, alone.weights, atol=1e-8)


def test_errors_fall_and_stay_under_the_trace_bound():
    ranking = rank_control_points(pebble(), CompressionSettings(sigma=0.4, m=300))
    assert (np.diff(ranking.errors) <= 0).all()
    assert (ranking.errors <= ranking.trace_bounds()).all()


def test_a_small_error_is_still_the_true_one():
    shape = pebble(3_000)
    result = compress(shape, CompressionSettings(sigma=0.5, m=400, sampler="greedy"))
    check = distance(result, shape)
    assert result.relative_error < 2e-3
    assert result.relative_error == pytest.approx(check.distance / check.norm_b, rel=0.1)


def test_an_error_picks_the_smallest_m_that_meets_it():
    result = compress(pebble(), CompressionSettings(sigma=0.3, error=0.1))
    assert (
        result.relative_error <= 0.1 < compress(pebble(), CompressionSettings(sigma=0.3, m=result.m - 1)).relative_error
    )


def test_m_above_n_keeps_everything():
    result = compress(helix(), CompressionSettings(m=10**6))
    assert (result.m, result.n, result.relative_error) == (200, 200, 0)
    assert distance(result, helix()).distance < 1e-5


def test_far_coordinates_and_other_units_give_the_same_error():
    near = compress(pebble(), CompressionSettings(sigma=0.3, m=80, sampler="uniform"))
    far = compress(placed(pebble(), 1, 10, (5.6e6, 0, 0)), CompressionSettings(sigma=3, m=80, sampler="uniform"))
    assert far.relative_error == pytest.approx(near.relative_error, rel=0.01)


def test_progress_can_cancel():
    def cancel_late(fraction, message):
        if fraction > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        compress(pebble(), progress=cancel_late)


def test_a_compression_holds_only_at_its_own_sigma():
    with pytest.raises(InputError, match="its own sigma"):
        distance(compress(pebble(), CompressionSettings(sigma=0.3, m=20)), pebble(), sigma=0.2)


def test_format_1_still_opens():
    stored = Compression.load(Path(__file__).with_name("compression-1.npz"))
    check = distance(stored, opened(pebble()))
    assert (stored.m, stored.sigma) == (40, 0.4)
    assert stored.relative_error == pytest.approx(check.distance / check.norm_b, rel=0.01)


def test_a_newer_or_damaged_file_is_refused(tmp_path):
    save_archive(tmp_path / "newer.npz", "compression", 99, {})
    with pytest.raises(InputError, match="version 99"):
        distance(tmp_path / "newer.npz", pebble())
    save_archive(tmp_path / "hollow.npz", "compression", 1, {})
    with pytest.raises(InputError, match="damaged"):
        distance(tmp_path / "hollow.npz", pebble())


@pytest.mark.parametrize(
    ("name", "sigma", "published"),
    [("poses/cat/cat-reference.ply", 0.3, [0.18, 0.0054]), ("large/head-reference.ply", 0.5, [0.18, 0.0057])],
)
def test_samplers_on_the_papers_shapes(shared_data, name, sigma, published):
    shape = load(shared_data / name)
    uniform, rls, greedy = (
        rank_control_points(shape, CompressionSettings(sigma=sigma * shape.size / 5.3, sampler=sampler)).errors[249:]
        for sampler in ("uniform", "rls", "greedy")
    )
    assert (rls[[0, -1]] < 1.1 * np.array(published)).all()
    assert (rls < uniform).all()
    assert (greedy < rls / 2).all()
