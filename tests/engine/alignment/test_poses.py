from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from homolog.engine import InputError, Landmarks, RegistrationSettings, Shape, Warp, register
from homolog.engine.alignment import find_start
from homolog.engine.shapes.sampling import sample_points
from tests.shapes import cut, helix, placed, sample, sphere, together

FAST = RegistrationSettings(preset="fast")
SOURCE, OTHER_POSE = sample("horse-trotting"), sample("horse-rearing")
TARGET = placed(OTHER_POSE, 2, 7)
SIZE = TARGET.area**0.5


def error(places):
    """In percent of the root of the area, as the field counts."""
    return 100 * np.linalg.norm(places - TARGET.vertices, axis=1).mean() / SIZE


def lengths(points):
    return np.linalg.norm(np.diff(points[SOURCE.edges.ends], axis=1)[:, 0], axis=1)


@pytest.fixture(scope="module")
def fitted():
    return register(SOURCE, TARGET, FAST)


def test_each_point_reaches_its_homologue_in_another_pose(fitted):
    report = fitted.report
    assert error(fitted.moved.vertices) < 1.2
    assert (report.alignment, report.mirrored, report.good_fit) == ("pose", False, True)
    assert report.scale == pytest.approx(7, rel=0.05)
    assert "bent" in report.notes[0]


def test_time_zero_is_the_similarity_and_limbs_keep_their_length_on_the_way(fitted):
    path = fitted.warp.trajectory(SOURCE.vertices, 9)
    np.testing.assert_allclose(path[0], fitted.warp.alignment.apply(SOURCE.vertices), atol=1e-5 * SIZE)
    np.testing.assert_allclose(path[2], fitted.warp.apply(SOURCE.vertices, 0.25), atol=1e-5 * SIZE)
    np.testing.assert_allclose(path[-1], fitted.moved.vertices, atol=1e-4 * SIZE)
    for frame in path[1:5]:
        assert np.quantile(np.abs(np.log(lengths(frame) / lengths(path[0]))), 0.9) < 0.2


@pytest.mark.parametrize("time", [0.3, 1])
def test_the_inverse_undoes_a_bent_warp(fitted, time):
    points = np.vstack([SOURCE.vertices[::5], [np.nan] * 3])
    back = fitted.warp.apply(fitted.warp.apply(points, time), time, inverse=True)
    assert np.quantile(np.linalg.norm(back - points, axis=1)[:-1], 0.99) < 1e-3 * SOURCE.size
    assert np.isnan(back[-1]).all()


def test_pose_can_be_taken_out_of_a_result(fitted):
    left = np.linalg.norm(fitted.warp.unposed(SOURCE) - SOURCE.vertices, axis=1).mean()
    posed = np.linalg.norm(fitted.warp.alignment.inverse().apply(TARGET.vertices) - SOURCE.vertices, axis=1).mean()
    assert left < 0.3 * posed


def test_a_saved_warp_keeps_its_bending(fitted, tmp_path):
    fitted.warp.save(tmp_path / "warp.npz")
    places = Warp.load(tmp_path / "warp.npz").apply(SOURCE.vertices)
    np.testing.assert_allclose(places, fitted.moved.vertices, atol=1e-5 * SIZE)


def test_format_2_still_opens():
    warp = Warp.load(Path(__file__).with_name("warp-2.npz"))
    points = np.array([[-1.0, 0, 0], [1, 0, 0]])
    np.testing.assert_allclose(warp.start.apply(points), [[-2, 0, 0], [0, 2, 0]], atol=1e-6)
    assert (warp.seen(points).tolist(), warp.trusted, len(warp.outline.vertices)) == ([True, False], False, 5)


def test_clouds_can_be_posed_and_loose_pieces_ride_along():
    tip = SOURCE.vertices[:, 2].argmax()
    bead = sphere(30).moved_to(SOURCE.vertices[tip] + SOURCE.size * (0.004 * sphere(30).vertices + [0, 0, 0.008]))
    start = find_start(together(SOURCE, bead), Shape.from_arrays(sample_points(TARGET, 12_000)))
    assert error(start.apply(SOURCE.vertices)) < 2.5
    assert np.linalg.norm(start.apply(bead.vertices) - TARGET.vertices[tip], axis=1).max() < 0.05 * SIZE


def test_a_hand_that_rests_on_a_thigh_leaves_it_whole():
    seated = sample("body-02-seated")
    bend, corners = find_start(seated, sample("body-02-arms-out")).bending.apply, seated.triangles
    strayed = bend(seated.vertices[corners].mean(axis=1)) - bend(seated.vertices)[corners].mean(axis=1)
    assert (np.linalg.norm(strayed, axis=1) > 0.03 * seated.size).mean() < 0.003


def test_a_symmetric_animal_is_not_mirrored_even_where_that_would_spare_a_change_of_pose():
    cat = sample("cat-turning")
    start = find_start(cat, placed(cat.moved_to(cat.vertices * [-1, 1, 1], mirrored=True)))
    assert (start.similarity.mirrored, start.bending is not None) == (False, True)


def test_a_similarity_forced_on_another_pose_is_no_good_fit():
    legs_up = register(
        sample("body-01-arms-out"), sample("body-01-seated"), replace(FAST, align="similarity", iterations=6)
    )
    assert not legs_up.report.good_fit
    assert legs_up.report.findings[0]["remedy"] == {"align": "auto"}


def test_a_misplaced_landmark_is_named_and_the_others_guide_the_pose():
    rows = np.linspace(0, len(SOURCE.vertices) - 1, 8).astype(int)
    goals = TARGET.vertices[rows]
    goals[3] = TARGET.vertices[np.linalg.norm(TARGET.vertices - goals[3], axis=1).argmax()]
    marks = {"source_landmarks": SOURCE.vertices[rows], "target_landmarks": goals}
    marks = {side: Landmarks(tuple("abcdefgh"), points) for side, points in marks.items()}
    result = register(SOURCE, TARGET, replace(FAST, iterations=0), **marks)
    assert result.report.findings[0]["landmarks"] == ("d",)
    assert error(result.moved.vertices) < 1.5


def test_a_broken_shape_in_another_pose_says_so():
    front = cut(OTHER_POSE, SOURCE.vertices[:, 2] > np.quantile(SOURCE.vertices[:, 2], 0.4))
    assert any(finding.spoils_the_fit for finding in find_start(SOURCE, placed(front)).findings)


def test_curves_cannot_be_posed():
    with pytest.raises(InputError, match="can be posed"):
        find_start(helix(), helix(), RegistrationSettings(align="pose"))
