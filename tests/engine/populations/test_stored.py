"""Studies as earlier releases wrote them. Never write their files again."""

import shutil

import numpy as np
import pytest

from homolog.engine import Review, Study, analyse, load, load_landmarks, project, run_batch, save, save_landmarks
from homolog.engine.errors import InputError
from homolog.engine.formats import load_specimens
from tests.engine.populations.family import STORED, rows_of
from tests.shapes import pebble


def test_an_atlas_of_version_1_opens_with_its_registrations():
    study = Study.load(STORED)
    atlas = study.load_atlas()
    assert [specimen.name for specimen in study.fitted] == list(atlas.names) == ["s0", "s1", "s2"]
    assert (atlas.scored_by, study.settings.preset, study.settings.mirror) == ("momenta", "fast", "never")
    shot = atlas.shape_at(atlas.scores[0] / np.sqrt(atlas.variances))
    assert shot.vertices == pytest.approx(load(STORED / "s0" / "aligned.ply").vertices, abs=2e-3)
    result = study.load_registration(study.fitted[1])
    assert result.distances.max() <= 1.01 * result.report.hausdorff == 1.01 * study.fitted[1].hausdorff


@pytest.mark.parametrize("version", ["version-1-batch", "version-2"])
def test_a_moved_study_opens_whole_is_tested_and_keeps_an_edit(version, tmp_path):
    lab = shutil.copytree(STORED.with_name(version), tmp_path / "lab")
    study = Study.load(lab / "batch")
    assert all(study.load_registration(each).report.good_fit for each in study.fitted)
    assert analyse(study, None, "size", permutations=9).table[0].df == 1
    own = load_landmarks(lab / "batch" / "s1" / "landmarks.csv")
    own.points[2] += 0.05
    save_landmarks(own, lab / "batch" / "s1" / "landmarks.csv")
    marks = Review.of(study).decide("s0", "a", "missing").recalibrate().template
    run_batch(pebble(60), lab / "shapes", lab / "batch", study.settings, landmarks=marks)
    first, second, *_ = load_specimens(lab / "batch" / "landmarks.csv")
    assert (first.statuses[0], second.statuses[2]) == ("missing", "corrected")
    assert second.points[2] == pytest.approx(own.points[2])


def test_a_changed_file_of_version_1_is_noticed(tmp_path):
    lab = shutil.copytree(STORED.with_name("version-1-batch"), tmp_path / "lab")
    save(pebble(60), lab / "shapes" / "s0.ply")
    study = Study.load(lab / "batch")
    with pytest.raises(InputError, match="has changed"):
        study.load_registration(study.fitted[0])


def test_a_stored_study_takes_new_specimens(tmp_path):
    lab = STORED.with_name("version-2")
    project(lab / "batch", lab / "shapes" / "s0.ply", tmp_path)
    new, old = (float(rows_of(folder / "scores.csv")[0]["pc1"]) for folder in (tmp_path, lab / "batch"))
    assert new == pytest.approx(old, rel=0.2)
