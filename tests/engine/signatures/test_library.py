import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from homolog.engine.errors import Cancelled, InputError
from homolog.engine.formats import save
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.library import AddReport, Library
from homolog.engine.signatures.poses import for_poses, rerank, same_pose_first
from homolog.engine.signatures.search import find_neighbours
from homolog.engine.signatures.settings import SearchSettings
from homolog.engine.signatures.training.augmentation import turned
from homolog.resources import SAMPLES

QUICK = SearchSettings(model="pointnet")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shapes").mkdir()
    for name in ("shell-snail", "perch", "molar-human"):
        shutil.copy(SAMPLES / f"{name}.ply", tmp_path / "shapes")
    return tmp_path / "shapes"


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "data" / "library.sqlite")


def names(found):
    return [each.name for each in found.neighbours]


def test_reading_makes_no_file(library, sample):
    assert (len(library), library.entries(), library.remove(["x.ply"])) == (0, [], 0)
    assert not library.search(sample("shell-snail"), QUICK).close
    assert not library.path.parent.exists()


def test_indexing_is_incremental_by_content(library, folder, sample, monkeypatch):
    assert library.add([folder], QUICK) == AddReport(3, 0, ())
    shutil.copy(SAMPLES / "femur-01-left.ply", folder / "shell-snail.ply")
    assert library.add([folder], QUICK) == AddReport(1, 2, ())
    assert names(library.search(sample("femur-01-left"), QUICK))[0] == "shell-snail"
    (folder / "perch.ply").rename(folder / "renamed.ply")
    monkeypatch.setattr("homolog.engine.signatures.library.indexing.load", None)
    assert library.add([folder], QUICK) == AddReport(1, 2, ())
    assert [entry.name for entry in library.entries() if entry.missing] == ["perch"]


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("scan.mhd", "DimSize = 20 20 20\r\nElementType = MET_UCHAR\r\nElementDataFile = scan.raw\r\n"),
        ("scan.nhdr", "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 20 20 20\nencoding: raw\ndata file: scan.raw\n"),
    ],
    ids=["MetaImage", "NRRD"],
)
def test_volumes_with_equal_headers_are_told_apart_by_their_voxels(library, tmp_path, name, header):
    for radius in (5, 8):
        (folder := tmp_path / str(radius)).mkdir()
        (folder / name).write_bytes(header.encode())
        (np.linalg.norm(np.indices((20, 20, 20)) - 10, axis=0) < radius).tofile(folder / "scan.raw")
        library.add([folder / name], QUICK)
    small, large = (entry.size for entry in library.entries())
    assert large / small == pytest.approx(8 / 5, rel=0.15)


def test_a_bad_file_is_reported_and_the_rest_are_kept(library, folder):
    (folder / "broken.ply").write_text("ply\nformat ascii 1.0\nelement vertex 9")
    save(Shape.from_arrays(np.eye(3), segments=[[0, 1], [1, 2]]), folder / "wire.obj")
    report = library.add([folder, folder / "absent.ply"], QUICK)
    assert report.added == len(library) == 3
    assert [line.split(": ")[0] for line in report.failed] == [
        str(folder / name) for name in ("broken.ply", "wire.obj", "absent.ply")
    ]


def test_names_stay_text_and_removal_takes_only_what_was_named(library, folder):
    odd = folder.with_name("shapes%") / "Zähne'); DROP TABLE files; --.ply"
    odd.parent.mkdir()
    shutil.copy(folder / "shell-snail.ply", odd)
    library.add([folder, odd], QUICK)
    assert library.remove([folder]) == 3
    (found,) = library.search(odd, QUICK).neighbours
    assert (found.path, found.thumbnail[:4]) == (odd, b"\x89PNG")
    assert (folder / "shell-snail.ply").exists()


def test_another_model_recomputes_entries_or_lists_them_as_stale(library, folder, sample):
    library.add([folder], QUICK)
    (folder / "perch.ply").unlink()
    found = library.search(sample("shell-snail"))
    assert names(found) == ["shell-snail", "molar-human"]
    assert found.neighbours[0].similarity == pytest.approx(1)
    assert found.notes[0].startswith("Stale")
    assert "perch.ply" in found.notes[0]
    assert "perch" in names(library.search(sample("shell-snail"), QUICK))


def test_true_size_counts_only_on_request(library, tmp_path, sample):
    snail, random = sample("shell-snail"), np.random.default_rng(0)
    for name, scale in (("small", 1), ("large", 1.5)):
        save(turned(snail, random, scale), tmp_path / f"{name}.ply")
        library.add([tmp_path / f"{name}.ply"])
    assert [each.close for each in library.search(snail).neighbours] == [True, True]
    found = library.search(snail, SearchSettings(match_size=True))
    assert [(each.name, each.close) for each in found.neighbours] == [("small", True), ("large", False)]


def test_cancelling_keeps_what_was_done(library, folder):
    def stop_at_the_last(fraction, message):
        if "shell-snail" in message:
            raise Cancelled

    with pytest.raises(Cancelled):
        library.add([folder], QUICK, progress=stop_at_the_last)
    assert library.add([folder], QUICK) == AddReport(1, 2, ())


def test_a_search_works_during_another_process_write_and_after_its_kill(library, folder, sample):
    library.add([folder], QUICK)
    code = (
        "import sys, pathlib; from homolog.engine.signatures.library.database import transaction\n"
        "with transaction(pathlib.Path(sys.argv[1]), write=True) as database:\n"
        "    database.execute('DELETE FROM files'); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code, library.path], stdin=-1, stdout=-1) as writer:
        assert writer.stdout.readline()
        assert len(library.search(sample("shell-snail"), QUICK).neighbours) == 3
        writer.kill()
    assert Library(library.path).remove([folder / "shell-snail.ply"]) == 1
    assert sorted(names(library.search(sample("shell-snail"), QUICK))) == ["molar-human", "perch"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 99", "version 99 is newer"),
        ("PRAGMA application_id = 0", "not a Homolog"),
        (None, "damaged"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_and_left_alone(stored, tmp_path, folder, change, cause):
    library = Library(shutil.copy(stored / "library-1.sqlite", tmp_path))
    if change:
        with closing(sqlite3.connect(library.path)) as database:
            database.execute(change)
    else:
        library.path.write_text("my notes " * 50)
    before = library.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        library.add([folder], QUICK)
    found = find_neighbours(folder / "shell-snail.ply", QUICK, library=library)
    assert found.neighbours
    assert cause in found.notes[0]
    assert library.path.read_bytes() == before


def test_one_search_merges_loaded_shapes_the_library_and_the_samples(library, sample):
    query, twin = sample("body-02-seated"), sample("body-02-running")
    wire = Shape.from_arrays(np.eye(3), segments=[[0, 1]])
    library.add([SAMPLES / f"body-02-{pose}.ply" for pose in ("seated", "running", "arms-out")])
    found = find_neighbours(query, SearchSettings(k=3), loaded=[query, twin, wire], library=library)
    assert {each.name: each.origin for each in found.neighbours} == {
        "body-02-running": "loaded",
        "body-02-arms-out": "library",
        "body-02-arms-overhead": "sample",
    }
    assert all(each.close and each.thumbnail for each in found.neighbours)


def test_a_stranger_is_close_to_nothing(egg):
    found = find_neighbours(egg())
    assert len(found.neighbours) == SearchSettings().k
    assert not found.close


def test_reranking_puts_the_same_pose_first_and_a_lost_file_last(sample, tmp_path):
    query = turned(sample("body-03-seated"), np.random.default_rng(0), 10)
    others = [sample("body-03-arms-out"), sample("body-01-seated")]
    found = find_neighbours(query, SearchSettings(samples=False), loaded=others)
    assert names(found) == ["body-03-arms-out", "body-01-seated"]
    lost = replace(found.neighbours[0], name="lost", shape=None, path=tmp_path / "lost.ply")
    reranked = rerank(query, replace(found, neighbours=(lost, *found.neighbours)))
    assert names(reranked) == ["body-01-seated", "body-03-arms-out", "lost"]
    assert "lost.ply" in reranked.notes[0]


def test_the_same_pose_is_found_below_the_listed_neighbours(sample):
    query, settings = turned(sample("body-03-seated"), np.random.default_rng(0), 10), SearchSettings(k=1, samples=False)
    others = list(map(sample, ("body-03-arms-out", "body-03-running", "body-01-running", "body-01-seated")))
    assert names(find_neighbours(query, settings, loaded=others))[0].startswith("body-03")
    found = find_neighbours(query, for_poses(settings), loaded=others)
    assert names(same_pose_first(query, found, settings)) == ["body-01-seated"]
