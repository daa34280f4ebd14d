"""What can be known of the Triton kernels without a GPU: their results when interpreted, and that they compile."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch

from homolog.engine.kernels import grid_cpu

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


def test_interpreted_kernels_agree_with_numba(tmp_path):
    # Triton reads the variable once, as it is imported.
    subprocess.run([sys.executable, __file__, tmp_path / "out"], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)
    torch.testing.assert_close(torch.load(tmp_path / "out"), results_of(grid_cpu), rtol=0, atol=1e-12)


@pytest.mark.parametrize("number", ["fp32", "fp64"])
def test_kernels_compile_for_an_h100(number, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from homolog.engine.kernels import grid_triton

    def assembly(kernel, pointers, **constants):
        kinds = [f"*{number}"] * pointers + ["i32"] * (len(kernel.arg_names) - pointers)
        signature = dict(zip(kernel.arg_names, kinds, strict=True)) | dict.fromkeys(constants, "constexpr")
        return triton.compile(ASTSource(kernel, signature, constants), target=GPUTarget("cuda", 90, 32)).asm["ptx"]

    for terms, spreading in ((4, True), (10, False)):
        code = assembly(grid_triton._stencils, 4, TERMS=terms, SPREADING=spreading, BLOCK=grid_triton._POINTS)
        assert bool(re.search(r"\b(atom|red)\.", code)) == spreading  # Only spreading adds atomically.
    assert "st.global" in assembly(grid_triton._blur, 3, BLOCK=grid_triton._VALUES)


if __name__ == "__main__":
    from homolog.engine.kernels import grid_triton

    torch.save(results_of(grid_triton), sys.argv[1])
