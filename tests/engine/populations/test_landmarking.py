import csv
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from homolog.engine import Review, Study, Workers, load_landmarks, register, run_batch, save, save_landmarks
from homolog.engine.errors import InputError
from homolog.engine.formats import load_specimens
from homolog.engine.populations.analysis.calibration import calibrate
from homolog.engine.populations.cohort import find_members
from homolog.engine.populations.landmarking.known import match_known
from homolog.engine.populations.landmarking.placement import Placed, Placement
from homolog.engine.populations.landmarking.tables import write_landmarks
from homolog.engine.populations.settings import StudyOptions
from homolog.engine.populations.specimen import Specimen
from homolog.engine.populations.templates import Template
from homolog.engine.shapes.landmarks import Detail, Group, Landmarks
from tests.engine.populations.family import MARKED, QUICK, gap, marks_of, relative, rows_of, write_family
from tests.shapes import pebble

TEMPLATE = pebble(300)
SLIPPED = replace(marks_of(TEMPLATE), points=marks_of(TEMPLATE).points + np.diag([0.15, 0, 0, 0])[:, :3])


def batch(lab, **options):
    return run_batch(
        TEMPLATE, lab / "in", lab / "out", QUICK, **{"landmarks": SLIPPED, "workers": Workers(count=1), **options}
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    lab = tmp_path_factory.mktemp("landmarks")
    shapes = write_family(lab / "in", [0.03, -0.03, 0.05])
    batch(lab)
    return lab, shapes


@pytest.fixture
def lab(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "lab")


def first_error(lab, shapes, name):
    return np.linalg.norm(
        load_landmarks(lab / "out" / name / "landmarks.csv").points[0] - shapes[name].vertices[MARKED[0]]
    )


def test_landmarked_specimens_calibrate_the_others_without_a_fit(lab, finished):
    shapes, before = finished[1], first_error(lab, finished[1], "s2")
    for name in ("s0", "s1"):
        save_landmarks(marks_of(shapes[name]), lab / "hand" / f"{name}.mrk.json")
    study = batch(lab, calibration=lab / "hand")
    assert study.reused == 3
    assert first_error(lab, shapes, "s2") < 0.6 * before
    review = Review.of(study)
    assert review.landmarks("s0").statuses == ("corrected",) * 4
    assert gap(review.landmarks("s0"), shapes["s0"]) < 1e-6
    assert max(review.errors(), key=lambda row: row[2])[:2] == ("a", 3)
    assert (review.queue()[0][:2], study.suggested) == (("s2", "a"), ("s2",))
    points = review.landmarks("s2").points
    assert study.named("s2").centroid_size == pytest.approx(np.linalg.norm(points - points.mean(axis=0)))
    with pytest.raises(InputError, match="named like a specimen"):
        batch(lab, calibration=lab / "out" / "template_landmarks.csv")


def edit(path, change):
    rows = rows_of(path)
    change(rows)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_edits_in_any_file_survive_every_rerun_and_reach_all_tables(lab):
    out = lab / "out"
    written = load_specimens(out / "landmarks.csv")
    edit(out / "s0" / "landmarks.csv", lambda rows: (rows[1].update(x=7), rows.pop(3), rows.reverse()))
    edit(out / "landmarks.csv", lambda rows: [row.update({k: f"{float(row[k]):.2f}" for k in "xyz"}) for row in rows])
    edit(out / "landmarks.csv", lambda rows: (rows[1].update(x=6), rows[6].update(y=1.5)))
    os.utime(out / "landmarks.csv", (0, 0))
    in_slicer = load_landmarks(out / "s2" / "landmarks.mrk.json")
    in_slicer.points[3] += 0.01
    save_landmarks(in_slicer, out / "s2" / "landmarks.mrk.json")
    batch(lab, landmarks=None)
    batch(lab, snap=True)
    for file in ("landmarks.csv", "landmarks.tps", "landmarks_wide.csv"):
        a, b, c = load_specimens(out / file)
        assert (a.points[1, 0], [row for row, _ in a.missing], b.points[2, 1]) == (7, [3], 1.5)
        assert c.points[3] == pytest.approx(written[2].points[3] + 0.01)
    assert [row["status"] for row in rows_of(out / "landmarks.csv")].count("corrected") == 3
    assert gap(load_landmarks(out / "s2" / "landmarks.csv"), relative(2, 0.05)) < 0.03  # The wild edit misled no other.
    (out / "s1" / "landmarks.csv").write_text("half saved")
    with pytest.raises(InputError, match="may hold your corrections"):
        batch(lab)


def test_a_review_updates_the_tables_improves_the_others_and_can_be_undone(lab, finished):
    shapes, review = finished[1], Review.of(Study.load(lab / "out"))
    before, untouched, truth = first_error(lab, shapes, "s2"), review.landmarks("s1"), shapes["s0"].vertices[MARKED[0]]
    assert len(review.queue()) == 12
    review = review.decide("s0", "a", truth).decide("s0", "b", "accept").decide("s1", "c", "missing")
    assert len(review.queue()) == 9
    a, b, _ = load_specimens(lab / "out" / "landmarks.tps")
    assert (a.points[0], b.missing[0][0]) == (pytest.approx(truth), 2)
    assert review.study.named("s1").centroid_size is None
    review = review.decide("s1", "c", "undo")
    assert np.array_equal(review.landmarks("s1").points, untouched.points)
    review.recalibrate()
    assert first_error(lab, shapes, "s2") < 0.8 * before
    (lab / "in" / "s0.ply").rename(lab / "in" / "renamed.ply")
    assert Review.of(batch(lab)).landmarks("renamed").statuses[:2] == ("corrected", "corrected")
    save(relative(0, 0.04), lab / "in" / "renamed.ply")
    assert Review.of(batch(lab)).queue()[0][:4] == ("renamed", "a", 0, "doubtful")
    with pytest.raises(InputError, match="three numbers"):
        review.decide("s1", "a", [1, 2])


def test_a_renamed_specimen_keeps_its_latest_corrections_only(lab):
    def renamed(old, new):
        (lab / "in" / f"{old}.ply").rename(lab / "in" / f"{new}.ply")
        return Review.of(batch(lab))

    Review.of(Study.load(lab / "out")).decide("s0", "a", "missing")
    renamed("s0", "second").decide("second", "b", "accept")
    review = renamed("second", "third")
    assert review.landmarks("third").statuses[:2] == ("missing", "corrected")
    review.decide("third", "a", "undo").decide("third", "b", "undo")
    assert Review.of(batch(lab)).landmarks("third").statuses == ("found",) * 4


def test_landmarks_go_to_the_namesake_beside_them_and_are_never_guessed(tmp_path):
    for visit in ("before", "after"):
        save(TEMPLATE, tmp_path / visit / "a.ply")
    for folder in ("before", "elsewhere"):
        save_landmarks(SLIPPED, tmp_path / folder / "a.mrk.json")
    members = find_members([tmp_path / "before", tmp_path / "after"], StudyOptions(parts=False))
    assert match_known(tmp_path / "before" / "a.mrk.json", members, SLIPPED).keys() == {"before-a"}
    for known in (tmp_path / "elsewhere", {"a": SLIPPED}):
        with pytest.raises(InputError, match="before-a or after-a"):
            match_known(known, members, SLIPPED)


def test_a_ready_template_takes_the_landmarks_that_are_given_with_it(lab):
    study = run_batch(Template.of(TEMPLATE), lab / "in", lab / "out", QUICK, landmarks=SLIPPED)
    assert Review.of(study).template.labels == SLIPPED.labels


def test_curves_of_semilandmarks_keep_their_structure_and_a_doubt_on_the_template_is_passed_on(lab):
    ring = Detail(group=Group("ClosedCurve", "rim"))
    marks = Landmarks(
        tuple("abcde"), TEMPLATE.vertices[[*MARKED, 30]], details=(Detail("doubtful"), Detail(), *[ring] * 3)
    )
    assert batch(lab, landmarks=marks).reused == 3
    for file in ("landmarks.csv", "landmarks.mrk.json"):
        assert load_landmarks(lab / "out" / "s1" / file).curves() == [(range(2, 5), True)]
    assert ["".join(row.values()) for row in rows_of(lab / "out" / "curve_sliders.csv")] == ["534", "345", "453"]
    assert Review.of(Study.load(lab / "out")).landmarks("s1").statuses[:2] == ("doubtful", "found")


def test_calibration_follows_the_most_alike_and_knows_its_error():
    random, places = np.random.default_rng(0), TEMPLATE.vertices
    bends, noise = random.uniform(-0.3, 0.3, 60), np.geomspace(0.002, 0.03, 12)
    shapes = np.array([pebble(300, bend).vertices for bend in bends])
    truth = places[::25] + 0.15 * bends[:, None, None] + random.normal(size=(60, 12, 3)) * noise[:, None]
    found = calibrate(TEMPLATE, places, np.full(300, 1 / 300), truth[:20], shapes[:20], shapes[20:])
    errors = np.linalg.norm(found.points - truth[20:], axis=2)
    assert errors.mean() < 0.6 * np.linalg.norm(truth[:20].mean(axis=0) - truth[20:], axis=2).mean()
    assert spearmanr(errors.ravel(), found.uncertainties.ravel())[0] > 0.6
    assert found.errors.mean() == pytest.approx(errors.mean(), rel=0.25)


@pytest.mark.parametrize(
    "labels", [None, ["a", "a", "b", "b"], ["total", "#1", "=x", "left eye_x"], ["3", "1", "0", "2"]]
)
def test_files_that_are_saved_again_unchanged_correct_nothing(labels, tmp_path):
    points, unknown = np.random.default_rng(0).normal(size=(4, 3)), np.full(4, np.nan)
    points[2], names = np.nan, ["007", "#1", "my skull", "=a"]
    common = {"uncertainties": unknown, "distances": unknown, "disagreements": unknown, "given": points * np.nan}
    common |= {"statuses": ["found", "doubtful", "missing", "estimated"], "convention": "RAS", "geometry": ""}
    placed = {
        name: Placed(points=points * (1 + k), scanner_offset=np.ones(3), **common) for k, name in enumerate(names)
    }
    specimens = [Specimen(name=name, mirrored=name == "007") for name in names]
    write_landmarks(tmp_path, Placement(Landmarks.from_rows(labels, points), placed), {}, specimens)
    files = [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("landmarks*")]
    for file in (tmp_path / name for name in files if not name.endswith("npz")):
        file.write_bytes(file.read_bytes() + b"\n")
    assert Review.of(Study(folder=tmp_path, kind="batch", specimens=specimens, files=files)).corrections == {}


def test_a_single_registration_is_more_uncertain_where_it_deforms_more():
    near, far = (register(TEMPLATE, relative(1, bend), QUICK, source_landmarks=SLIPPED) for bend in (0.01, 0.12))
    assert 0 < 2 * near.landmarks.uncertainties.mean() < far.landmarks.uncertainties.mean() < 0.1 * TEMPLATE.size
