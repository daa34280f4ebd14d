"""A card's first use: the child's comparisons on the pretended card, and what the parent makes of any child."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

from homolog.engine import Cancelled, DeviceError, trial_child
from homolog.engine.kernels import back_ends, devices, grid_cpu, trial
from tests.pretend_gpu import pretend_gpu

PASSES = '{"seconds": {"fit": {"cpu": 0.5, "gpu": 0.25}}}'


@pytest.fixture
def new_process(monkeypatch, tmp_path):
    """Forget all that is not on disk, and have the next child write `report` and then do `afterwards`."""

    def start(report, afterwards="pass", card="A card"):
        code = f"import os, sys, time; open(sys.argv[1], 'w').write({report!r}); {afterwards}"
        monkeypatch.setattr(trial, "_CHILD", ("-c", code))
        monkeypatch.setattr(trial, "_outcome", None)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: card)

    monkeypatch.setenv("HOMOLOG_HOME", str(tmp_path))
    monkeypatch.setattr(trial, "cuda_fault", lambda: None)
    return start


def test_an_outcome_is_remembered_for_one_card_and_driver(new_process, monkeypatch):
    new_process(PASSES)
    assert devices.describe_device() == "A card"
    new_process('{"fault": "wrong"}')
    assert devices.describe_device() == "A card"
    new_process('{"fault": "wrong"}', card="Another")
    assert devices.describe_device().startswith("CPU")
    new_process('{"fault": "wrong"}')
    monkeypatch.setattr(trial, "_driver", lambda: "newer")
    with pytest.raises(DeviceError, match="wrong"):
        devices.choose_device("cuda")


def test_a_crash_is_told_once_and_doctor_tries_again(new_process, caplog, homolog):
    new_process('{"fault": "its trial crashed"}', "os.kill(os.getpid(), 9)")
    assert devices.choose_device().type == "cpu"
    new_process(PASSES)
    assert devices.choose_device().type == "cpu"
    assert len(caplog.messages) == 1
    report = homolog("doctor", "--json").json
    assert (report["device"], report["gpu"]) == ("A card", "agrees with the CPU")
    assert report["trial_seconds"] == {"fit": {"cpu": 0.5, "gpu": 0.25}}


def test_a_card_that_another_program_fills_is_tried_again(new_process):
    new_process('{"fault": "CUDA error: out of memory"}')
    assert trial.outcome().fault
    new_process(PASSES)
    assert not trial.outcome().fault


def test_a_trial_that_hangs_can_be_cancelled_and_is_given_up(new_process, monkeypatch):
    def cancel(*_):
        raise Cancelled

    before = psutil.Process().children()
    new_process('{"fault": "hung"}', "time.sleep(600)")
    with pytest.raises(Cancelled):
        trial.outcome(cancel)
    monkeypatch.setattr(trial, "_PATIENCE_SECONDS", 0.3)
    assert trial.outcome().fault
    assert psutil.Process().children() == before


def test_the_real_child_says_why_there_is_no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert trial._run_child(lambda *_: None).fault.startswith("Triton failed: ")


def test_a_sound_card_passes_even_if_keops_does_not(monkeypatch):
    notes = []
    with pretend_gpu(monkeypatch):
        trial_child.run(notes.append)
    assert [bool(each.fault) for each in notes] == [True, False, False]
    assert notes[-1].keops_fault.startswith("KeOps failed")
    assert {name: set(times) for name, times in notes[-1].seconds.items()} == {
        name: {"cpu", "gpu"} for name in ("fit", "distance", "compression", "signature")
    }


@pytest.mark.parametrize("flaw", ["differs from the CPU's", "launch failure"])
def test_a_card_that_errs_or_fails_does_not_pass(monkeypatch, flaw):
    monkeypatch.setattr(trial_child, "WORK", {"distance": trial_child.WORK["distance"]})
    notes = []
    with pretend_gpu(monkeypatch) as card:
        if flaw == "launch failure":
            card.fail(RuntimeError(flaw), 50)
        else:
            kernels = back_ends.grid_back_end(torch.device("cuda"))
            kernels.blur = lambda nodes, taps: card.launch(grid_cpu.blur, nodes, taps) or 1.02 * nodes
        trial_child.run(notes.append)
    assert flaw in notes[-1].fault


def test_the_checks_need_only_torch_numba_and_scipy():
    absent = "PIL", "PySide6", "h5py", "loky", "platformdirs", "psutil", "pytest", "rich", "safetensors", "typer", "vtk"
    script = Path(__file__).parents[2] / "gpu_checks.py"
    code = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({absent})); checks = runpy.run_path({str(script)!r}); "
        "checks['register'](*checks['PAIRS']['curve'][:2], checks['replace'](checks['BRIEF'], device='cpu'))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
