"""What can be known of the Triton kernels without a GPU: their results when interpreted, and that they compile."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch

from homolog.engine.kernels import back_ends, grid_cpu

pytestmark = pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed")

FRAME = (-1.0, -1.0, -1.0), 0.9


def results_of(back_end):
    """Some of the points lie off the grid, and six channels leave its second group half empty."""
    torch.manual_seed(0)
    points, results = torch.rand(3, 37, dtype=torch.float64) * 9 - 0.5, []
    for poles in (1, 4):
        results.append(grid := points.new_zeros(2, 9, 10, 12, 4))
        back_end.spread(grid, *FRAME, points, torch.randn(poles, 6, 37, dtype=torch.float64))
    for terms in (1, 4, 10):
        results.append(points.new_ones(terms, 6, 37))
        back_end.gather(grid, *FRAME, points, results[-1])
    return [*results, back_end.blur(grid.clone(), points.new_tensor([0.1, 0.5, 1, 0.5, 0.1]))]


def in_new_process(*arguments, **variables):
    subprocess.run([sys.executable, __file__, *arguments], env=os.environ | variables, check=True)


def interpret(path):
    from homolog.engine.kernels import grid_triton

    torch.save(results_of(grid_triton), path)


def test_interpreted_kernels_agree_with_numba(tmp_path):
    in_new_process("interpret", tmp_path / "results", TRITON_INTERPRET="1")
    torch.testing.assert_close(torch.load(tmp_path / "results"), results_of(grid_cpu), rtol=0, atol=1e-12)


def compile_after_drawing(path):
    import pyvista

    pyvista.Plotter(off_screen=True).screenshot()
    back_ends.shield_triton()
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from homolog.engine.kernels.grid_triton import _POINTS, _VALUES, _blur, _stencils

    def assembly(kernel, pointers, **constants):
        kinds = pointers + ["i32"] * (len(kernel.arg_names) - len(pointers))
        signature = dict(zip(kernel.arg_names, kinds, strict=True)) | dict.fromkeys(constants, "constexpr")
        return triton.compile(ASTSource(kernel, signature, constants), target=GPUTarget("cuda", 90, 32)).asm["ptx"]

    spread = assembly(_stencils, ["*fp32"] * 4, TERMS=4, SPREADING=True, BLOCK=_POINTS)
    gather = assembly(_stencils, ["*fp64"] * 4, TERMS=10, SPREADING=False, BLOCK=_POINTS)
    torch.save([spread, gather, assembly(_blur, ["*fp32"] * 3, BLOCK=_VALUES)], path)


@pytest.mark.skipif(not find_spec("pyvista"), reason="VTK is not installed")
def test_kernels_compile_for_an_h100_in_a_process_that_uses_opengl(tmp_path):
    in_new_process("compile_after_drawing", tmp_path / "code", TRITON_CACHE_DIR=str(tmp_path))
    adds_atomically = [bool(re.search(r"\b(atom|red)\.", code)) for code in torch.load(tmp_path / "code")]
    assert adds_atomically == [True, False, False]


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
