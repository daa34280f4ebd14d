from dataclasses import replace

import numpy as np
import pytest

from homolog.engine import Landmarks, RegistrationSettings, Warp, register
from homolog.engine.alignment import find_start
from homolog.engine.alignment.choice import choose
from homolog.engine.alignment.skin import Skin
from homolog.engine.shapes.subject import Subject
from tests.shapes import helix, pebble, placed, sample, sphere

FAST = RegistrationSettings(preset="fast")
SOURCE, TARGET = pebble(600), placed(pebble(600, 0.1), 1)


def mirrored(shape):
    return shape.moved_to(shape.original.vertices * [-1, 1, 1], mirrored=True)


def marks(shape, rows):
    return Landmarks(tuple("abcdefgh"[: len(rows)]), shape.vertices[rows])


def test_the_other_side_is_mirrored_and_said_so():
    result = register(SOURCE, mirrored(TARGET), FAST)
    assert (result.report.mirrored, result.report.good_fit) == (True, True)
    assert "mirrored" in result.report.notes[0]
    assert np.linalg.det(result.moved.vertices[result.moved.triangles] - result.moved.vertices.mean(axis=0)).sum() > 0


def test_a_forbidden_mirror_image_is_no_good_fit():
    report = register(SOURCE, mirrored(TARGET), replace(FAST, mirror="never", iterations=0)).report
    assert (report.mirrored, report.mirror_fits_better, report.good_fit) == (False, True, False)
    assert report.findings[0]["remedy"] == {"mirror": "auto"}


def test_a_nearly_symmetric_shape_is_not_mirrored_even_onto_its_own_mirror_image():
    skull = sample("skull-fox")
    crooked = skull.moved_to(skull.vertices + 0.02 * skull.vertices[:, [2]] ** 2 / skull.size * [1, 0, 0])
    assert not find_start(crooked, placed(mirrored(crooked))).similarity.mirrored


@pytest.mark.parametrize(
    ("source", "target", "other_side"),
    [
        ("femur-01-left", "femur-02-left", False),
        ("femur-01-right", "femur-02-left", True),
        ("skull-fox", "skull-wolf", False),
    ],
)
def test_bones_are_neither_bent_nor_turned_end_for_end_nor_taken_for_fragments(source, target, other_side):
    source, target = sample(source), sample(target)
    start = find_start(source, placed(target, 5))
    assert (start.bending, start.partial, start.findings, start.similarity.mirrored) == (None, False, (), other_side)
    along = np.eye(3)[np.ptp(source.bounds, axis=0).argmax()]
    ends = placed(target.moved_to(target.vertices * 0 + along), 5, shift=0).vertices[0]
    assert start.similarity.apply_to_vectors(along) @ ends > 0.9 * start.similarity.scale


def test_a_second_position_that_fits_as_well_is_said_unless_the_files_settle_it():
    egg = sphere(600).moved_to(sphere(600).vertices * [2, 1.3, 1])
    assert [finding.cause for finding in find_start(egg, placed(egg, 4)).findings] == ["ambiguous"]
    assert not find_start(egg, egg.moved_to(egg.vertices * [1, 1.1, 1])).findings


def test_swapped_landmarks_contradict_the_surfaces_also_when_the_fit_goes_on(tmp_path):
    guides = {"source_landmarks": marks(SOURCE, [5, 290, 590]), "target_landmarks": marks(TARGET, [590, 290, 5])}
    result = register(SOURCE, TARGET, replace(FAST, iterations=0), **guides)
    assert (result.report.good_fit, result.report.findings[0]["cause"]) == (False, "landmarks")
    assert set(result.landmarks.statuses) == {"doubtful"}
    result.save(tmp_path)
    resumed = register(SOURCE, TARGET, replace(FAST, iterations=0), resume=Warp.load(tmp_path / "warp.npz"), **guides)
    assert resumed.report.warnings == result.report.warnings


def test_one_misplaced_pair_is_named_and_does_not_drag_the_fit():
    rows = [3, 80, 170, 255, 340, 420, 510, 595]
    guides = {"source_landmarks": marks(SOURCE, rows), "target_landmarks": marks(TARGET, [*rows[:2], 400, *rows[3:]])}
    result = register(SOURCE, TARGET, FAST, **guides)
    assert (result.report.good_fit, [each["landmarks"] for each in result.report.findings]) == (True, [("c",)])
    assert np.linalg.norm(result.moved.vertices - TARGET.vertices, axis=1)[170] < 0.02 * TARGET.size


def test_a_crushed_source_is_no_good_fit_however_close_it_ends():
    ball = sphere(700)
    spikes = np.exp(-30 * ((ball.vertices[:, None] - sphere(5).vertices) ** 2).sum(axis=2)).sum(axis=1)
    spiky = ball.moved_to(ball.vertices * (1 + 1.2 * spikes[:, None]))
    report = register(spiky, ball, replace(FAST, align="none", overlap="whole", iterations=40)).report
    assert "distorted" in [finding["cause"] for finding in report.findings]


def test_parts_meet_only_their_partners_and_a_curve_is_fitted_beside_a_surface():
    def subject(swapped, pitch):
        balls = [pebble(200).moved_to(pebble(200).vertices + shift) for shift in ([0, 2.5, 0], [0, -2.5, 0])]
        wire = helix(60, pitch).moved_to(helix(60, pitch).vertices + np.array([0, 0, 2]))
        return Subject.of_shapes(dict(zip("ba" if swapped else "ab", balls, strict=True)) | {"wire": wire})

    report = register(subject(False, 0.2), subject(False, 0.24), replace(FAST, align="none")).report
    assert list(report.parts) == ["a", "b", "wire"]
    assert report.parts["wire"]["mean_distance"] < 0.03
    start = find_start(subject(False, 0.2), subject(True, 0.2), replace(FAST, overlap="whole"))
    assert start.apply(np.array([[0, 2.5, 0]]))[0, 1] < 0


@pytest.mark.parametrize(("shape", "ambiguous"), [(SOURCE, True), (sphere(600), False)])
def test_a_tie_between_the_sides_is_doubted_only_where_there_are_sides(shape, ambiguous):
    skin, both = Skin.of([shape], 0), np.array([np.eye(4), np.diag([-1.0, 1, 1, 1])])
    assert choose(both, np.array([0.03, 0.0305]), skin, skin, "auto").ambiguous == ambiguous
    assert not choose(both, np.array([0.03, 0.04]), skin, skin, "auto").ambiguous
