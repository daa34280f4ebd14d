"""Every feature on the GPU, against the CPU: on a real card where there is one, and everywhere on a pretended one."""

import pytest
import torch

from homolog.engine.kernels import devices
from homolog.engine.kernels.replay import replayed
from tests.gpu_checks import CHECKS
from tests.pretend_gpu import pretend_gpu


@pytest.fixture(params=["pretended", "real"])
def gpu(request, monkeypatch):
    if request.param == "pretended":
        with pretend_gpu(monkeypatch):
            yield
    elif torch.cuda.is_available():
        yield
    else:
        pytest.skip("there is no GPU")


def test_the_pretended_gpu_is_strict(monkeypatch):
    with pretend_gpu(monkeypatch):
        there = torch.ones(3, device="cuda")
        with pytest.raises(AssertionError, match="mixes"):
            there + torch.ones(3)
        with pytest.raises(AssertionError, match="numpy"):
            (2 * there).numpy()
        with pytest.raises(AssertionError, match="cannot record"):
            replayed(lambda value: (value * float(value.sum()),), there)


@pytest.mark.parametrize("check", CHECKS)
def test_the_gpu_agrees_with_the_cpu(gpu, check):
    CHECKS[check]()
    assert not devices.faults
