"""What reading needs from the process that it runs in, and what it must not do to it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from homolog.engine.errors import InputError
from homolog.engine.formats import load, prepare_to_load, save, vtk

UNGUARDED_SCRIPT = """
import multiprocessing, sys
from homolog.engine.formats import as_shape, load, save

def count(path):
    return len(load(path).triangles)

save(load(sys.argv[1]), sys.argv[1] + ".ply")
print(count(sys.argv[1] + ".ply"), len(as_shape([[0, 0, 0], [1, 2, 3]]).vertices))
print(sorted({"torch", "vtkmodules", "trimesh", "numba", "scipy"} & sys.modules.keys()))
if sys.platform == "linux":
    with multiprocessing.get_context("fork").Pool(2) as daemons:
        assert daemons.map(count, [sys.argv[1]] * 4) == [6] * 4
print(count(sys.argv[1]))
"""


@pytest.fixture
def path(pyramid, tmp_path):
    save(pyramid, tmp_path / "a.vtk")
    return tmp_path / "a.vtk"


def test_a_plain_script_and_its_daemonic_workers_read_vtk_without_importing_it(path, write):
    run = subprocess.run([sys.executable, write("a.py", UNGUARDED_SCRIPT), path], capture_output=True, text=True)
    assert (run.stdout.splitlines(), run.stderr) == (["6 2", "[]", "6"], "")


def test_threads_read_at_once(path, pyramid):
    with ThreadPoolExecutor(2) as pool:
        assert [shape.area for shape in pool.map(load, [path] * 6)] == [pyramid.area] * 6


def test_a_crash_of_the_reader_is_a_refusal_and_the_next_file_opens(path, pyramid):
    prepare_to_load([path])
    child = vtk._idle[-1]
    exchange = child._exchange
    # It dies before it is asked, or a warm one could answer first.
    child._exchange = lambda *request: (child._process.kill(), child._process.wait(), exchange(*request))
    with pytest.raises(InputError, match=r"a\.vtk: .*crashed"):
        load(path)
    assert load(path).area == pyramid.area


def test_a_reader_that_never_answers_is_ended(path, monkeypatch):
    stuck = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=-1, stdout=-1)
    monkeypatch.setattr(vtk, "_idle", type(vtk._idle)())
    monkeypatch.setattr(vtk.subprocess, "Popen", lambda *_, **__: stuck)
    monkeypatch.setattr(vtk, "PATIENCE_SECONDS", 0.2)
    with pytest.raises(InputError, match="never finished"):
        load(path)
    assert stuck.poll() is not None
