import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from homolog.engine.errors import HomologError, InputError
from homolog.engine.storage import atomic_files, atomic_write, open_archive, save_archive

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and links")

SAVE_PAST_A_LIMIT = """
import resource, sys
import numpy as np
from homolog.engine.errors import HomologError
from homolog.engine.formats import as_shape, save

random = np.random.default_rng(0)
shape = as_shape((random.random((3000, 3)), random.integers(0, 3000, (3000, 3))))
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
for path in sys.argv[1:]:
    try:
        save(shape, path)
    except HomologError as error:
        print(error)
"""
DIE_WHILE_WRITING = """
import os, sys
from homolog.engine.storage import atomic_write

with atomic_write(sys.argv[1]) as draft:
    draft.write_text("half")
    os._exit(9)
"""


@posix_only
def test_running_out_of_room_leaves_the_old_file_whole(tmp_path):
    paths = [tmp_path / f"a.{suffix}" for suffix in ("npz", "obj", "ply", "stl", "vtk", "vtp")]
    for path in paths:
        path.write_text("old")
    run = subprocess.run([sys.executable, "-c", SAVE_PAST_A_LIMIT, *paths], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines() == [f"{path}: cannot be written: File too large" for path in paths]
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(paths, "old")


def test_dying_in_a_write_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "a.ply").write_text("old")
    assert subprocess.run([sys.executable, "-c", DIE_WHILE_WRITING, tmp_path / "a.ply"]).returncode == 9
    assert (tmp_path / "a.ply").read_text() == "old"


@posix_only
def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    (tmp_path / "private.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("private.csv")
    with atomic_write(tmp_path / "link.csv") as draft:
        draft.write_text("new")
    assert (tmp_path / "private.csv").read_text() == "new"
    assert (tmp_path / "private.csv").stat().st_mode & 0o777 == 0o600


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(HomologError, match="is a folder"), atomic_write(tmp_path):
        pass


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_set_of_files_is_replaced_together_and_others_stay(tmp_path):
    for name in ("a", "gone", "mine"):
        (tmp_path / name).write_text("old")
    with atomic_files(tmp_path, obsolete=["gone", "never there"]) as draft:
        for name in ("a", "sub/b"):
            with atomic_write(draft / name) as file:
                file.write_text("new")
    assert contents(tmp_path) == {"a": "new", "sub/b": "new", "mine": "old"}


@pytest.mark.parametrize("failing", ["writing", "renaming"])
def test_a_failure_leaves_the_whole_old_set(tmp_path, monkeypatch, failing):
    def replace(source, destination, real=Path.replace):
        if source.parts[-2:] == ("new", "b"):
            raise OSError(28, "No space left on device")
        return real(source, destination)

    def write():
        with atomic_files(tmp_path, obsolete=["c"]) as draft:
            for name in "ab":
                (draft / name).write_text("new")
            if failing == "writing":
                with atomic_write(draft / "b"):
                    raise OSError(28, "No space left on device")

    for name in "abc":
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(HomologError) as error:
        write()
    named = tmp_path / "b" if failing == "writing" else tmp_path
    assert str(error.value) == f"{named}: cannot be written: No space left on device"
    assert contents(tmp_path) == dict.fromkeys("abc", "old")


@posix_only
def test_a_link_among_a_set_is_not_written_through(tmp_path):
    (tmp_path / "input").write_text("old")
    (tmp_path / "link").symlink_to("input")
    with atomic_files(tmp_path) as draft:
        (draft / "link").write_text("new")
    assert contents(tmp_path) == {"input": "old", "link": "new"}


def test_an_archive_is_refused_if_newer_foreign_or_damaged(tmp_path):
    def read(kind, version):
        with open_archive(tmp_path / "a.npz", kind, version) as archive:
            return archive["values"].tolist()

    save_archive(tmp_path / "a.npz", "warp", 2, {"values": np.arange(3)})
    assert read("warp", 3) == [0, 1, 2]
    with pytest.raises(InputError, match="warp format version 2 is newer"):
        read("warp", 1)
    with pytest.raises(InputError, match="not a Homolog session"):
        read("session", 2)
    (tmp_path / "a.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        read("warp", 2)
