import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import torch

import homolog.engine
from homolog.engine.compiled import kernel
from homolog.engine.kernels.devices import many_small_steps

FROM_ARRAYS = """
import sys
sys.modules.update(dict.fromkeys(["vtk", "vtkmodules", "pyvista", "PySide6", "trimesh", "nibabel", "pykeops"]))
from homolog.engine import CompressionSettings, RegistrationSettings, compress, register
from tests.shapes import pebble
source, target = ((shape.vertices, shape.triangles) for shape in (pebble(), pebble(400, 0.1)))
report = register(source, target, RegistrationSettings(preset="fast")).report
print(compress(source, CompressionSettings(m=20)).m, report.good_fit)
"""


def test_every_public_name_can_be_imported():
    assert [getattr(homolog.engine, name).__name__ for name in homolog.engine.__all__] == homolog.engine.__all__


def test_a_whole_fit_runs_from_arrays_without_vtk_or_qt(pytestconfig):
    run = subprocess.run([sys.executable, "-c", FROM_ARRAYS], capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert run.stdout == "20 True\n", run.stderr


def test_overlapping_fits_give_torch_its_threads_back():
    def in_new_thread(work):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()

    usual = torch.get_num_threads()
    first, second = many_small_steps(), many_small_steps()
    torch.set_num_threads(3)
    with ThreadPoolExecutor(1) as other:
        with first:
            other.submit(second.__enter__).result()
            with many_small_steps():
                pass
            assert torch.get_num_threads() == 1
        other.submit(second.__exit__, None, None, None).result()
    assert (torch.get_num_threads(), in_new_thread(torch.get_num_threads)) == (3, 3)
    torch.set_num_threads(usual)


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel(lambda x: 2 * x)(21) == 42
