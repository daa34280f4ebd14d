import subprocess
import sys

import homolog.engine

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
