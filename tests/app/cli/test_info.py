import importlib
import subprocess
import sys

import pytest

from homolog.app.cli.common import check_output, progress_bar
from homolog.engine.errors import InputError

IMPORTS_OF_A_COMMAND = """
import sys
from homolog.app.cli.main import main

try:
    main(sys.argv[1:])
except SystemExit as stop:
    print(stop.code, sorted({"torch", "vtkmodules", "PySide6", "numba"} & sys.modules.keys()))
"""


@pytest.fixture
def rectangle(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 2 0 0\nv 2 6 0\nv 0 6 0\nv 9 9 9\nf 1 2 3 4\n")
    return tmp_path / "a.obj"


def test_info_describes_the_repaired_shape(homolog, rectangle):
    info = homolog("info", rectangle, "--json").json
    assert [info[key] for key in ("kind", "vertices", "triangles", "segments")] == ["surface", 4, 2, 0]
    assert (info["boundary_edges"], info["area"], info["bounds"]) == (4, 12, [[0, 0, 0], [2, 6, 0]])
    assert info["centroid"] == pytest.approx([1, 3, 0])
    assert info["axes"][0] == pytest.approx([0, 1, 0])
    assert info["variances"] == pytest.approx([3, 1 / 3, 0])
    assert info["repairs"] == ["Removed 1 unused vertex."]
    assert "area: 12\n" in homolog("info", rectangle).out


def test_a_single_landmark_is_points_with_no_meaningful_axes(homolog, tmp_path):
    (tmp_path / "a.tps").write_text("LM3=1\n1 2 3\n")
    info = homolog("info", tmp_path / "a.tps", "--json").json
    assert (info["kind"], info["centroid"], info["ambiguous_axes"]) == ("points", [1, 2, 3], [1, 2, 3])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["absent.ply", "--json"], "absent.ply: "), ([], "Missing argument"), (["a.ply", "--jsno"], "--jsno")],
)
def test_a_refusal_is_one_line_and_status_2(arguments, cause, homolog):
    run = homolog("info", *arguments)
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert cause in run.err


def test_an_error_of_the_system_is_one_line_too(homolog, monkeypatch):
    def deny(*_, **__):
        raise PermissionError(13, "Permission denied", "cache")

    monkeypatch.setattr("homolog.engine.formats.load", deny)
    run = homolog("info", "a.ply")
    assert (run.code, run.err) == (2, "homolog: cache: Permission denied\n")


def test_a_first_compilation_is_announced_once_the_inputs_are_accepted(capsys):
    import numba

    importlib.import_module("homolog.engine.compiled")
    with progress_bar() as progress:
        progress(0.5, "Reading a.ply")
        numba.njit(lambda: 1)()
        assert capsys.readouterr().err == ""
        progress(0.6, "Fitting")
        assert capsys.readouterr().err.startswith("Compiling kernels")


def test_help_and_info_import_nothing_heavy(rectangle):
    for arguments in (["--help"], ["info", rectangle]):
        run = subprocess.run([sys.executable, "-c", IMPORTS_OF_A_COMMAND, *arguments], capture_output=True, text=True)
        assert run.stdout.splitlines()[-1] == "0 []"


def test_an_output_replaces_no_input_and_nothing_else_unless_forced(rectangle):
    check_output(rectangle, [], force=True)
    for output, inputs, force, cause in [
        (rectangle, [rectangle], True, "also an input"),
        (rectangle, [], False, "--force"),
        (rectangle.parent, [], False, "--force"),
        (rectangle / "b.ply", [], True, "cannot be written"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_output(output, inputs, force)
