import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from homolog.engine.errors import Cancelled, HomologError, InputError
from homolog.engine.formats import load, load_landmarks, load_specimens, save
from homolog.engine.populations.batch import run_batch
from homolog.engine.populations.running.folder import locked
from homolog.engine.populations.settings import Workers
from homolog.engine.populations.study import Study, what_would_change
from homolog.engine.populations.templates import Template
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.vertex_arrays import with_arrays
from tests.engine.populations.family import QUICK, gap, marks_of, relative, rows_of, write_family
from tests.shapes import helix, pebble

TEMPLATE = pebble(300)
UNFITTED = replace(QUICK, iterations=0, align="none")


def batch(folder, settings=QUICK, **options):
    options = {"landmarks": marks_of(TEMPLATE), "workers": Workers(count=1), **options}
    return run_batch(TEMPLATE, folder / "in", folder / "out", settings, **options)


def test_landmarks_are_carried_and_a_bad_file_fails_alone(tmp_path):
    shapes = write_family(tmp_path / "in", [0.08, -0.08])
    (tmp_path / "in" / "broken.ply").write_text("ply\nnonsense")
    save(helix(), tmp_path / "in" / "wire.vtp")
    study = batch(tmp_path)
    errors = {specimen.name: specimen.error for specimen in study.specimens}
    assert "broken.ply" in errors["broken"]
    assert "curve" in errors["wire"]
    assert [row["name"] for row in rows_of(tmp_path / "out" / "summary.csv") if not row["error"]] == ["s0", "s1"]
    for combined in ("landmarks.csv", "landmarks.tps", "landmarks_wide.csv"):
        specimens = load_specimens(tmp_path / "out" / combined)
        assert [each.name for each in specimens] == list(shapes)
        assert max(gap(each, shapes[each.name]) for each in specimens) < 0.02
    reported = [float(row["distance"]) for row in rows_of(tmp_path / "out" / "landmark_distances.csv")]
    carried = load_landmarks(tmp_path / "out" / "s0" / "landmarks.csv")
    assert reported[:4] == pytest.approx(distances_to(carried.points, shapes["s0"]), abs=1e-6)
    assert max(reported) > 1e-4
    assert np.array_equal(load(tmp_path / "out" / "s0" / "moved.ply").triangles, TEMPLATE.triangles)
    assert Study.load(tmp_path / "out").specimens == study.specimens
    again = study.load_registration(study.fitted[0])
    assert again.moved.vertices == pytest.approx(load(tmp_path / "out" / "s0" / "moved.ply").vertices, abs=1e-4)


def test_a_second_run_redoes_only_what_is_missing_or_changed(tmp_path):
    write_family(tmp_path / "in", [0, 0.1, 0.2, 0.3])

    def stop_after_two(_, message):
        if "2 of 4" in message:
            raise Cancelled

    with pytest.raises(Cancelled):
        batch(tmp_path, UNFITTED, progress=stop_after_two)
    with pytest.raises(InputError, match="unfinished"):
        Study.load(tmp_path / "out")
    assert batch(tmp_path, UNFITTED).reused == 2
    assert batch(tmp_path, UNFITTED).reused == 4
    save(relative(0, 0.05), tmp_path / "in" / "s0.ply")
    (tmp_path / "out" / "s1" / "warp.npz").unlink()
    assert batch(tmp_path, UNFITTED).reused == 2
    assert batch(tmp_path, replace(UNFITTED, seed=1)).reused == 0
    assert batch(tmp_path, replace(UNFITTED, seed=1, estimate_missing=True), snap=True).reused == 4
    assert batch(tmp_path, replace(UNFITTED, seed=1), landmarks=None).reused == 4
    assert not list((tmp_path / "out").rglob("landmark*"))


def test_several_templates_outvote_a_misplaced_landmark_and_snapping_is_on_request(tmp_path):
    shape = write_family(tmp_path / "in", [0.05])["s0"]
    wrong = marks_of(TEMPLATE)
    wrong.points[0] = TEMPLATE.vertices[200]
    others = [relative(7, 0.1), relative(8, -0.05)]
    reordered = [replace(m, labels=m.labels[::-1], points=m.points[::-1]) for m in map(marks_of, others)]
    batch(tmp_path, landmarks=wrong, more_templates=list(map(Template.of, others, reordered)), snap=True)
    carried = load_landmarks(tmp_path / "out" / "s0" / "landmarks.csv")
    assert gap(carried, shape) < 0.02
    assert distances_to(carried.points, shape).max() < 1e-5
    errors = [float(row["mean_error"]) for row in rows_of(tmp_path / "out" / "calibration.csv")]
    assert errors[0] > 5 * max(errors[1:])


def test_the_other_side_is_flagged_and_mirroring_mends_it(tmp_path):
    left = relative(1, 0.03, mirrored=True)
    save(left, tmp_path / "in" / "left.ply")
    assert "other side" in batch(tmp_path, replace(QUICK, mirror="never")).specimens[0].flags
    [mended] = batch(tmp_path).specimens
    assert (mended.mirrored, mended.flags) == (True, ())
    assert gap(load_landmarks(tmp_path / "out" / "landmarks.tps"), left) < 0.02
    same_side = load_landmarks(tmp_path / "out" / "landmarks_same_side.tps").points
    volumes = [np.linalg.det(points[1:] - points[0]) for points in (same_side, marks_of(TEMPLATE).points)]
    assert volumes[0] * volumes[1] > 0


def test_files_with_one_stem_keep_their_own_results_and_results_are_no_specimens(tmp_path):
    for number, name in enumerate(["x/a.ply", "y/A.ply", "y/summary.csv.ply"]):
        save(relative(number, 0), tmp_path / name)
    for _ in range(2):
        study = run_batch(TEMPLATE, tmp_path, tmp_path / "out", UNFITTED)
        assert [specimen.name for specimen in study.fitted] == ["x-a", "y-A", "y-summary.csv"]
    assert len({specimen.size for specimen in study.fitted}) == 3


def test_a_folder_that_is_not_the_runs_own_is_refused(tmp_path):
    write_family(tmp_path / "in", [0])
    notes = tmp_path / "out" / "landmarks.csv"
    notes.parent.mkdir()
    notes.write_text("mine")
    with pytest.raises(InputError, match="--force"):
        batch(tmp_path, UNFITTED)
    for force in (True, False):
        batch(tmp_path, UNFITTED, landmarks=None, force=force)
    assert notes.read_text() == "mine"
    with pytest.raises(InputError, match="never replaced"):
        run_batch(tmp_path / "out" / "template.ply", tmp_path / "in", tmp_path / "out", force=True)
    with pytest.raises(InputError, match="never replaced"):
        run_batch(TEMPLATE, tmp_path / "in", tmp_path / "in", force=True)
    (tmp_path / "out" / "link").symlink_to(tmp_path / "in")
    with pytest.raises(InputError, match="never replaced"):
        batch(tmp_path, UNFITTED, force=True)
    (tmp_path / "out" / "link").unlink()
    with locked(tmp_path / "out"), pytest.raises(InputError, match="another run"):
        batch(tmp_path, UNFITTED)
    for manifest, refusal in (({"kind": "atlas"}, "homolog atlas"), ({"format_version": 99}, "newer")):
        (tmp_path / "out" / "homolog-study.json").write_text(json.dumps({"format_version": 1} | manifest))
        with pytest.raises(InputError, match=refusal):
            batch(tmp_path, UNFITTED)


def test_a_run_in_which_nothing_fits_says_why(tmp_path):
    (tmp_path / "in").mkdir()
    with pytest.raises(InputError, match="no shape"):
        batch(tmp_path)
    (tmp_path / "in" / "empty.stl").touch()
    with pytest.raises(InputError, match=r"no specimen could be fitted.*empty\.stl"):
        batch(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".work" not in path.parts}


def test_a_rerun_that_is_stopped_or_cannot_write_leaves_the_finished_study_whole(tmp_path, monkeypatch):
    write_family(tmp_path / "in", [0, 0.1])
    batch(tmp_path, UNFITTED)
    before, other = contents(tmp_path / "out"), replace(UNFITTED, seed=1)
    assert what_would_change(tmp_path / "out", "batch", UNFITTED, Template.of(TEMPLATE)) is None
    assert "seed, template" in what_would_change(tmp_path / "out", "batch", other, Template.of(pebble(200)))

    def stop_after_one(_, message):
        if "1 of 2" in message:
            raise Cancelled

    def full(*_):
        raise OSError(28, "No space left on device")

    with pytest.raises(Cancelled):
        batch(tmp_path, other, progress=stop_after_one)
    with monkeypatch.context() as patch:
        patch.setattr("homolog.engine.populations.publishing.write_study_report", full)
        with pytest.raises(HomologError, match="No space"):
            batch(tmp_path, other)
    assert contents(tmp_path / "out") == before
    assert batch(tmp_path, other).reused == 2
    assert json.loads((tmp_path / "out" / "s0" / "report.json").read_bytes())["settings"]["seed"] == 1


def test_a_study_finds_its_data_after_a_move_and_notices_a_changed_file(tmp_path):
    write_family(tmp_path / "lab" / "in", [0, 0.1])
    batch(tmp_path / "lab", UNFITTED)
    alone = Study.load(shutil.copytree(tmp_path / "lab" / "out", tmp_path / "alone"))
    assert alone.load_registration(alone.fitted[0]).target.name == "s0"
    moved = (tmp_path / "lab").rename(tmp_path / "moved")
    save(relative(1, 0.2), moved / "in" / "s1.ply")
    (moved / "in" / "s0.ply").touch()
    study = Study.load(moved / "out")
    assert study.load_registration(study.fitted[0]).target.name == "s0"
    assert [(each.good_fit is None, "file changed" in each.flags) for each in study.fitted] == [
        (False, False),
        (True, True),
    ]
    with pytest.raises(InputError, match="has changed"):
        study.load_registration(study.fitted[1])
    (moved / "in" / "s1.ply").write_text("broken")
    assert batch(moved, UNFITTED).reused == 1
    assert not list((moved / "out" / "s1").glob("landmarks*"))


def test_arrays_travel_both_ways_without_a_refit_and_a_changed_mask_refits(tmp_path):
    def painted(shape, **arrays):
        return with_arrays(shape, {name: values.astype(np.int32) for name, values in arrays.items()})

    top, front, own = TEMPLATE.vertices[:, 2] > 0, TEMPLATE.vertices[:, 0] > 0, pebble(300, 0.01)
    save(painted(own, front=front, putty=np.arange(300) < 3), tmp_path / "in" / "own.ply")
    run = partial(
        run_batch, painted(TEMPLATE, top=top), tmp_path / "in", tmp_path / "out", replace(UNFITTED, mask="putty")
    )
    with pytest.raises(InputError, match="no vertex array 'tip'"):
        run(carry="tip")
    run()
    assert run(carry="top", carry_back=["front"]).reused == 1
    there, back = (
        load(tmp_path / "out" / "own" / f"on_{side}.ply").original.point_data for side in ("target", "source")
    )
    assert min((there["top"] == top).mean(), (back["front"] == front).mean()) > 0.9
    save(painted(own, front=front, putty=np.arange(300) < 6), tmp_path / "in" / "own.ply")
    assert run().reused == 0
