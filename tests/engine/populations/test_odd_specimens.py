"""Studies of specimens that are broken, mirrored or posed."""

from dataclasses import replace

import numpy as np
import pytest

from homolog.engine import Landmarks, RegistrationSettings, Review, Workers, align, build_atlas, load, run_batch, save
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.subject import crop
from homolog.resources import SAMPLES
from tests.shapes import pebble, placed

FAST, ALONE = RegistrationSettings(preset="fast", device="cpu"), Workers(count=1)


def typical_gap(a, b):
    return np.sqrt(((a - b) ** 2).sum(axis=1).mean())


def test_a_broken_or_mirrored_specimen_scores_like_its_whole_self(tmp_path):
    template, twin = pebble(800), pebble(800, 0.05)
    shapes = {
        "a": pebble(800, -0.05),
        "b": twin,
        "broken": crop(twin, twin.vertices[:, 0] > -0.6),
        "c": pebble(800, 0.01),
        "mirrored": twin.transformed(np.diag([-1.0, 1, 1, 1])),
    }
    for number, (name, shape) in enumerate(shapes.items()):
        save(placed(shape, number), tmp_path / "in" / f"{name}.ply")
    marks = Landmarks(
        ("lost", "kept"), template.vertices[[template.vertices[:, 0].argmin(), template.vertices[:, 0].argmax()]]
    )
    settings = replace(FAST, widths=("12%", "30%"), iterations=20)
    study = build_atlas(
        tmp_path / "in", tmp_path / "out", settings, start=template, landmarks=marks, rounds=1, workers=ALONE
    )
    atlas, (_, whole, broken, _, mirrored) = study.load_atlas(), study.specimens
    assert (broken.overlap < 0.85, whole.overlap, mirrored.mirrored) == (True, 1, True)
    assert broken.size == pytest.approx(whole.size, rel=0.03)
    distances = np.linalg.norm(atlas.scores - atlas.scores[1], axis=1)
    assert max(distances[2], distances[4]) < 0.5 * distances[0]
    assert atlas.template.size == pytest.approx(template.size, rel=0.03)
    assert Review.of(study).landmarks("broken").statuses == ("missing", "found")


def test_a_change_of_pose_reaches_neither_scores_nor_sizes_nor_modes(tmp_path):
    template, posed = (load(SAMPLES / f"horse-{pose}.ply") for pose in ("trotting", "rearing"))
    for name, shape in {"as-template": template, "posed": posed}.items():
        save(decimate(shape, 5_000), tmp_path / "in" / f"{name}.ply")
    study = run_batch(decimate(template, 5_000), tmp_path / "in", tmp_path / "out", FAST, workers=ALONE)
    atlas, (plain, bent) = study.load_atlas(), study.specimens
    with_pose = typical_gap(
        align(template, posed, replace(FAST, align="rigid")).apply(template.vertices), posed.vertices
    )
    assert bent.alignment == "pose"
    assert np.ptp(atlas.scores) < 0.33 * with_pose
    assert bent.size == pytest.approx(plain.size, rel=0.03)
    shot, unposed = (
        atlas.shape_at(atlas.scores[1] / atlas.variances**0.5),
        load(tmp_path / "out" / "posed" / "aligned.ply"),
    )
    assert typical_gap(shot.vertices, unposed.vertices) < 0.33 * with_pose
