from dataclasses import replace

import numpy as np
import pytest

from homolog.engine import Landmarks, RegistrationSettings, Shape, Warp, load, load_landmarks, register
from homolog.engine.alignment import find_start
from homolog.engine.shapes.subject import Subject
from homolog.engine.shapes.vertex_arrays import with_arrays
from tests.shapes import cut, knobbly, placed, sample, sphere, together

FAST = RegistrationSettings(preset="fast")
WHOLE, RELATIVE = knobbly(), knobbly(bend=0.04)
HEIGHTS = WHOLE.vertices @ [0.8, 0.5, 0.3]
REMAINS, GONE = HEIGHTS < -0.1, HEIGHTS > 0.3
HALF, TRUTH = placed(cut(RELATIVE, HEIGHTS < 0.1), 3), placed(RELATIVE, 3).vertices
MARKS = Landmarks(tuple(map(str, range(50))), WHOLE.vertices[::40])


def error(places, truth=TRUTH, where=REMAINS):
    return np.linalg.norm(places - truth, axis=1)[where].mean() / WHOLE.size


@pytest.fixture(scope="module")
def fitted():
    return register(WHOLE, HALF, FAST, source_landmarks=MARKS)


def test_what_remains_is_fitted_and_the_rest_carried_along_uncrushed(fitted):
    report = fitted.report
    assert report.good_fit
    assert error(fitted.moved.vertices) < 0.004
    assert error(fitted.moved.vertices, where=GONE) < 0.03
    assert report.hausdorff < 0.03 * WHOLE.size
    assert report.scale == pytest.approx(1, abs=0.03)
    assert report.overlap == pytest.approx({"source": HALF.area / WHOLE.area, "target": 1}, abs=0.08)


def test_lost_landmarks_are_missing_unless_estimated(fitted):
    statuses = np.array(fitted.landmarks.statuses)
    assert (set(statuses[REMAINS[::40]]), set(statuses[GONE[::40]])) == ({"found"}, {"missing"})
    estimated = fitted.warp.carry(MARKS, estimate_missing=True)
    assert set(np.array(estimated.statuses)[GONE[::40]]) == {"estimated"}
    assert len(estimated.points) == 50


def test_the_files_say_what_was_seen(fitted, tmp_path):
    fitted.save(tmp_path)
    seen = load(tmp_path / "moved.ply").original.point_data["seen"]
    assert (seen[REMAINS].mean(), seen[GONE].mean()) == pytest.approx((1, 0), abs=0.01)
    assert load_landmarks(tmp_path / "landmarks.csv").statuses == fitted.landmarks.statuses
    assert Warp.load(tmp_path / "warp.npz").carry(MARKS).statuses == fitted.landmarks.statuses


def capped():
    flattened = RELATIVE.vertices - np.maximum(HEIGHTS - 0.1, 0)[:, None] * np.array([0.8, 0.5, 0.3]) / 0.98
    return placed(RELATIVE.moved_to(flattened), 3)


def cluttered():
    ball = sphere(500)
    return placed(together(RELATIVE, ball.moved_to(0.6 * ball.vertices + [0, 0, 1.2])), 3)


@pytest.mark.parametrize(
    ("target", "factors"),
    [
        (HALF.moved_to(1_000 * HALF.original.vertices), 1_000),
        (HALF.moved_to(HALF.original.vertices * [1, 1, -1]), [1, 1, -1]),
        (Shape.from_arrays(HALF.vertices), 1),
        (capped(), 1),
        (cluttered(), 1),
    ],
    ids=["other units", "other side", "cloud", "capped", "putty"],
)
def test_any_damage_is_recognised_and_placed(target, factors):
    start = find_start(WHOLE, target)
    assert (start.partial, start.findings) == (True, ())
    assert error(start.apply(WHOLE.vertices) / factors) < 0.02


def test_the_source_may_be_the_fragment_or_both_may():
    start = find_start(HALF, WHOLE)
    assert start.partial
    assert error(start.apply(TRUTH), WHOLE.vertices) < 0.02
    start = find_start(cut(WHOLE, HEIGHTS > -0.9), HALF)
    assert start.partial
    assert error(start.apply(WHOLE.vertices)) < 0.02


def test_a_longer_snout_is_growth_and_not_a_break():
    snout = WHOLE.vertices + np.maximum(WHOLE.vertices[:, :1] - 0.8, 0) * [0.6, 0, 0]
    assert not find_start(WHOLE, placed(WHOLE.moved_to(snout))).partial


def test_a_piece_of_shaft_is_ambiguous():
    femur = sample("femur-01-left")
    along = femur.vertices[:, 1] - femur.bounds[:, 1].mean()
    start = find_start(sample("femur-02-left"), placed(cut(femur, np.abs(along) < 0.12 * femur.size)))
    assert [finding.cause for finding in start.findings] == ["ambiguous"]


def test_a_masked_region_takes_no_part():
    lump = np.exp(-4 * ((WHOLE.vertices - WHOLE.vertices[HEIGHTS.argmin()]) ** 2).sum(axis=1))
    swollen = with_arrays(WHOLE.moved_to(WHOLE.vertices * (1 + 0.4 * lump[:, None])), {"lump": 1 * (lump > 0.02)})
    result = register(WHOLE, swollen, replace(FAST, mask="lump"))
    assert np.abs(result.moved.vertices - WHOLE.vertices).max() < 0.2 * np.abs(swollen.vertices - WHOLE.vertices).max()
    assert not result.seen[lump > 0.3].any()


def test_the_landmarks_of_an_absent_part_are_missing():
    ball = sphere(100).moved_to(sphere(100).vertices / 2 + [0, 0, 3])
    marks = Landmarks(("on the stone", "on the ball"), np.array([WHOLE.vertices[0], ball.vertices[0]]))
    both, one = Subject.of_shapes({"stone": WHOLE, "ball": ball}), Subject.of_shapes({"stone": WHOLE})
    assert register(both, one, FAST, source_landmarks=marks).landmarks.statuses == ("found", "missing")
