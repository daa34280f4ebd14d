from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from homolog.engine import Growth, InputError, RegistrationSettings, Warp, Workers, regress, transport
from homolog.engine.growth import Clock
from homolog.engine.growth.clock import fit_lines
from homolog.engine.growth.parallel import carry_along
from homolog.engine.progress import silent
from homolog.engine.registration import DeformationModel
from homolog.engine.shapes.subject import Subject, crop
from tests.engine.growth.series import HORN, gap, grown
from tests.shapes import pebble, placed, sphere

FAST, HERE = RegistrationSettings(preset="fast"), Workers(count=1)


@pytest.fixture(scope="module")
def fitted():
    """The visit at 12 is left out. All lie in one frame."""
    years = 4, 0, 1
    return regress([grown(t, 1_000 + 20 * t) for t in years], np.add(years, 10), FAST, unit="age", workers=HERE)


def test_a_visit_left_out_is_predicted_far_better_than_by_the_nearest(fitted):
    assert gap(fitted.growth.at(12), grown(2)) < 0.1 * gap(grown(1), grown(2))
    assert gap(fitted.growth.at(15), grown(5)) < 0.2 * gap(grown(4), grown(5))
    assert gap(fitted.growth.at(9), grown(-1)) < 0.2 * gap(grown(0), grown(-1))
    assert [visit.time for visit in fitted.visits] == [10, 11, 14]
    assert (fitted.good_fit, fitted.explained > 0.98) == (True, True)


def test_the_change_is_found_where_it_was_planted(fitted):
    change = fitted.growth.at(14).original.point_data["shape_change"]
    from_horn = np.linalg.norm(fitted.growth.baseline.whole.vertices - HORN, axis=1)
    assert from_horn[change.argmax()] < 0.2
    assert change[from_horn > 1].mean() < 0.1 * change.max()


def test_a_trajectory_passes_through_the_shapes(fitted):
    path = fitted.growth.trajectory(fitted.growth.baseline.whole.vertices, 5)
    np.testing.assert_allclose(path[[0, 3]], [fitted.growth.at(age).vertices for age in (10, 13)], atol=1e-3)
    for age in (19, 5, np.nan, np.inf):
        with pytest.raises(InputError, match="too far outside the series, 10 to 14"):
            fitted.growth.at(age)


def test_a_growth_that_slows_is_followed_in_any_pose():
    ages = np.array([0, 1, 2, 3, 5.0])
    years = 4 * Clock(0, 5, slowing=2).phase(ages)
    result = regress([placed(grown(t), seed) for seed, t in enumerate(years)], ages, FAST, workers=HERE)
    assert result.growth.clock.slowing == pytest.approx(2, abs=0.3)
    assert max(gap(visit.shape, result.growth.at(visit.time)) for visit in result.visits) < 0.015
    assert [visit.fitted_size for visit in result.visits] == pytest.approx([v.size for v in result.visits], rel=0.01)


def test_a_series_with_a_broken_visit_is_fitted_on_a_cluster(scheduler):
    visits = [grown(years, 1_500) for years in (0, 1, 2, 4)]
    visits[1] = crop(visits[1], visits[1].vertices[:, 0] < 0.5)
    result = regress(visits, [0, 1, 2, 4], FAST, workers=Workers(scheduler=scheduler.address))
    assert scheduler.tasks_done() == 3
    assert any("overlap is partial" in note for note in result.notes)
    assert gap(result.growth.at(1), grown(1, 1_500)) < 0.15 * gap(grown(2), grown(1))


def test_noise_is_not_taken_for_a_change_of_pace():
    times, random = np.arange(6.0), np.random.default_rng(0)
    for _ in range(20):
        values = times[:, None] * random.normal(size=30) + random.normal(size=(6, 30))
        assert Clock(0, 5).paced_by(times, values).slowing == 0


def test_what_was_not_seen_does_not_bend_a_line():
    values, weights = np.array([1.0, 99, 5])[:, None, None], np.array([[1], [0], [1.0]])
    assert np.ravel(fit_lines(np.array([0, 0.5, 1]), values, weights)) == pytest.approx([1, 4])


@pytest.mark.parametrize("years", [0, 2])
def test_transport_predicts_another_subject(fitted, years):
    def other(years):
        return placed(grown(years, 450, bend=0.15), seed=1, scale=3)

    result = transport(fitted.growth, other(years), FAST, time=10 + years)
    assert result.norm_ratio == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(result.growth.at(10 + years).vertices, other(years).vertices)
    assert gap(result.growth.at(14), other(4)) < 0.25 * gap(other(years), other(4))


def test_transport_keeps_inner_products():
    random, points = np.random.default_rng(0), sphere(60).vertices
    along, one, other = random.normal(0, 0.06, (3, 60, 3))
    geodesic = Warp.of(DeformationModel(points=points, widths=(0.3, 0.8), weights=(1.0, 1.0), steps=4), along)
    carried = [carry_along(geodesic, momenta, 0, progress=silent) for momenta in (along, one, other)]

    def products(points, momenta):
        squares = ((points[:, None] - points) ** 2).sum(axis=2)
        kernel = sum(np.exp(-squares / (2 * width**2)) for width in geodesic.widths)
        return np.einsum("aic,ij,bjc->ab", momenta, kernel, momenta)

    before = products(points, np.array([along, one, other]))
    after = products(carried[0].points, np.array([each.momenta for each in carried]))
    assert np.abs(after - before).max() < 0.01 * before.max()
    assert np.abs(products(carried[0].points, np.array([along, one, other])) - before).max() > 0.05 * before.max()


def test_parts_drift_apart_and_are_stored_apart(tmp_path):
    def subject(height):
        return Subject.of_shapes({"bone": pebble(150), "cap": placed(sphere(80), scale=0.5, shift=(0, 0, height))})

    settings = replace(FAST, align="none", overlap="whole")
    regress([subject(1.8), subject(2.2)], [0, 2], settings, workers=HERE).growth.save(tmp_path / "g.npz")
    growth = Growth.load(tmp_path / "g.npz")
    for part, true in zip(growth.baseline.moved_like(growth.at(1)).parts, subject(2).parts, strict=True):
        assert part.name == true.name
        assert gap(part.shape, true.shape) < 0.02


def test_the_stored_first_version_opens():
    growth = Growth.load(Path(__file__).with_name("growth-1.npz"))
    assert (growth.span, growth.unit) == ((1, 3), "age")
    assert gap(growth.at(2), grown(1, 80)) < 0.2 * gap(grown(0, 80), grown(1, 80))


@pytest.mark.parametrize(
    ("times", "options", "cause"),
    [
        ([1, 1], {}, "at least two different"),
        ([1, 2, 3], {}, "one for each"),
        ([1, np.nan], {}, "finite"),
        ([1, 2], {"settings": RegistrationSettings(preset="paper")}, "paper's preset"),
        ([1, 2], {"settings": RegistrationSettings(align="rigid"), "keep_size": False}, "does not measure it"),
    ],
)
def test_refusals(times, options, cause):
    with pytest.raises(InputError, match=cause):
        regress([pebble(50)] * 2, times, **options)


def test_a_visit_in_other_units_is_named():
    shapes = [grown(0, 100), placed(grown(1, 100), scale=10), grown(2, 100)]
    with pytest.raises(InputError, match=r"at 1 is .* times the usual size"):
        regress(shapes, [0, 1, 2], replace(FAST, iterations=0), workers=HERE)
