"""The guard: faults of the pretended card, a full memory, and jobs that want the card at once."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import typer

from homolog.app.cli.main import app
from homolog.engine import (
    Cancelled,
    CompressionSettings,
    DeviceError,
    InputError,
    compress,
    distance,
    register,
    run_batch,
    save,
    signature,
)
from homolog.engine.compiled import in_helper_thread, run_together
from homolog.engine.kernels import devices, replay, trial
from homolog.engine.kernels.devices import choose_device, guarded
from homolog.engine.signatures.encoders.models import open_model
from homolog.engine.signatures.settings import Architecture, TrainingSettings
from homolog.engine.signatures.training.datasets import Item
from homolog.engine.signatures.training.fitting import train_model
from tests.gpu_checks import BRIEF, SOURCE, TARGET
from tests.pretend_gpu import pretend_gpu
from tests.shapes import pebble

BRIEFER = replace(BRIEF, iterations=4)
FAULTS = {
    "capture": RuntimeError("CUDA error: operation failed due to a previous error during capture\nCompile with ..."),
    "cuBLAS": RuntimeError("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED"),
    "KeOps": ValueError("[KeOps] Error : Error compiling formula."),
    "memory": torch.OutOfMemoryError("CUDA out of memory."),
}


@pytest.fixture
def card(monkeypatch):
    with pretend_gpu(monkeypatch) as pretended:
        yield pretended


@pytest.fixture
def sound_gpu(monkeypatch):
    """For jobs that only ask where to compute."""
    monkeypatch.setattr(trial, "_outcome", trial.Outcome())
    monkeypatch.setattr(devices, "faults", [])


def test_every_command_takes_a_device():
    commands = list(typer.main.get_command(app).commands.values())
    commands = [each for command in commands for each in getattr(command, "commands", {"": command}).values()]
    assert [each.name for each in commands if not any("--device" in option.opts for option in each.params)] == []


def test_a_missing_gpu_is_explained_and_auto_goes_on_without_it(monkeypatch):
    monkeypatch.setattr(trial, "_outcome", trial.Outcome("no driver"))
    assert choose_device("auto").type == "cpu"
    with pytest.raises(DeviceError, match="no driver"):
        choose_device("cuda")


@pytest.mark.parametrize(("fault", "after"), [("cuBLAS", 5), ("capture", 1_500)], ids=["at once", "in mid-fit"])
def test_a_fit_is_done_again_on_the_cpu_and_the_user_is_told_once(card, caplog, fault, after):
    card.fail(FAULTS[fault], after)
    first, second = (register(SOURCE, TARGET, replace(BRIEFER, device="cuda")) for _ in range(2))
    assert first.report.device.startswith("CPU")
    np.testing.assert_array_equal(first.moved.vertices, second.moved.vertices)
    [notice] = caplog.messages
    assert str(FAULTS[fault]).splitlines()[0] in notice
    assert "\n" not in notice


def test_a_warp_that_was_fitted_on_a_card_outlives_it(card):
    result = register(SOURCE, TARGET, BRIEFER)
    assert not replay._graphs
    card.fail(FAULTS["cuBLAS"])
    np.testing.assert_allclose(result.warp.apply(SOURCE.vertices), result.moved.vertices, atol=1e-4)


@pytest.mark.parametrize(
    "work",
    [
        lambda device: distance(SOURCE, TARGET, device=device).distance,
        lambda device: compress(SOURCE, CompressionSettings(m=50, device=device)).weights,
        lambda device: signature(SOURCE, device=device),
    ],
    ids=["distance", "compression", "signature"],
)
def test_other_work_survives_a_fault_too(card, caplog, work):
    card.fail(FAULTS["KeOps"], 5)
    np.testing.assert_array_equal(work("auto"), work("cpu"))
    assert len(caplog.messages) == 1


def test_training_ends_on_the_cpu_if_the_card_fails(card, caplog, tmp_path):
    items = [Item(str(bend), clip, clip, partial(pebble, 200, bend)) for bend in (0, 0.3) for clip in "ab"]
    architecture, settings = Architecture(encoder="pointnet", width=0.05), TrainingSettings(steps=4)
    card.fail(FAULTS["cuBLAS"], 400)
    for device in ("cuda", "cpu"):
        train_model(items, tmp_path / device, architecture, replace(settings, device=device), copies=0)
    assert open_model(tmp_path / "cuda", "cpu").fingerprint == open_model(tmp_path / "cpu", "cpu").fingerprint
    assert len(caplog.messages) == 1


def test_the_rest_of_a_batch_goes_on(card, caplog, tmp_path):
    for number in range(2):
        save(pebble(300, 0.1 * number), tmp_path / f"in/{number}.ply")
    card.fail(FAULTS["capture"], 500)
    assert len(run_batch(pebble(300), tmp_path / "in", tmp_path / "out", BRIEFER).fitted) == 2
    assert len(caplog.messages) == 1


def test_a_full_card_is_tried_again_for_the_next_job(sound_gpu, caplog):
    @guarded
    def job(large):
        if (place := choose_device().type) == "cuda" and large:
            raise FAULTS["memory"]
        return place

    assert [job(True), job(False), job(True)] == ["cpu", "cuda", "cpu"]
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("error", [InputError("no good"), Cancelled()])
def test_a_refusal_is_no_fault_of_the_card(sound_gpu, error):
    @guarded
    def job():
        choose_device()
        raise error

    with pytest.raises(type(error)):
        job()
    assert guarded(choose_device)().type == "cuda"


@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_computers_own_full_memory_is_a_plain_message(sound_gpu, allocate, device):
    with pytest.raises(DeviceError, match="the computer ran out of memory"):
        guarded(lambda: (choose_device(device), allocate(2**55)))()
    assert not devices.faults


def test_jobs_take_turns_on_the_card_and_can_be_cancelled_while_they_wait(sound_gpu):
    waiting = threading.Event()

    @guarded
    def job(device, progress):
        return choose_device(device).type

    def cancel(*_):
        raise Cancelled

    @guarded
    def first(pool):
        choose_device()
        assert pool.submit(job, "cpu", progress=cancel).result() == "cpu"
        assert isinstance(pool.submit(job, "auto", progress=cancel).exception(), Cancelled)
        patient = pool.submit(job, "auto", progress=lambda *_: waiting.set())
        assert waiting.wait(60)
        assert not patient.done()
        return patient

    with ThreadPoolExecutor(2) as pool:
        assert first(pool).result() == "cuda"


def test_a_jobs_helper_threads_do_not_wait_for_its_card(sound_gpu):
    @guarded
    def part():
        threading.Event().wait(0.05)
        return choose_device().type == ("cpu" if in_helper_thread() else "cuda")

    assert all(guarded(lambda: (choose_device(), run_together([part] * 4)))()[1])


def test_tf32_is_off_while_a_job_has_the_card(sound_gpu):
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "tf32"
    try:
        assert guarded(lambda: (choose_device(), products.fp32_precision))()[1] == "ieee"
        assert products.fp32_precision == "tf32"
    finally:
        products.fp32_precision = before


@pytest.mark.parametrize(
    ("idle", "free", "released"), [(1.0, 60, False), (3.0, 60, True), (1.0, 5, False), (1.0, 3, True)]
)
def test_idle_memory_is_released_before_a_recording_where_it_is_much(card, monkeypatch, idle, free, released):
    calls = []
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: idle * 2**30)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free * 2**30, 80 * 2**30))
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: calls.append(card.graph))
    replay.replayed(lambda value: (2 * value,), torch.zeros(2, device="cuda"))
    assert calls == [None] * released
