"""Every feature on the GPU, against the CPU: on a real card where there is one, and everywhere on a pretended one."""

from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
import pytest
import torch

from homolog.engine import (
    CompressionSettings,
    Landmarks,
    RegistrationSettings,
    Shape,
    build_atlas,
    distance,
    rank_control_points,
    register,
    signature,
)
from homolog.engine.kernels.replay import replayed
from homolog.engine.settings import Sampler
from homolog.engine.signatures.datasets import Item
from homolog.engine.signatures.fitting import train_model
from homolog.engine.signatures.settings import MODELS, Architecture, TrainingSettings
from tests.engine.populations.family import QUICK, write_family
from tests.pretend_gpu import pretend_gpu
from tests.shapes import helix, opened, pebble

SOURCE, TARGET = pebble(500), pebble(600, 0.15)
BRIEF = RegistrationSettings(preset="fast", align="none", widths=("10%", "25%"), sigma="6%", iterations=12)
PAIRS = {
    "closed": (SOURCE, TARGET, BRIEF),
    "open": (opened(SOURCE), opened(TARGET), BRIEF),
    "cloud": (SOURCE, Shape.from_arrays(TARGET.vertices), BRIEF),
    "curve": (helix(), helix(pitch=0.23), BRIEF),
    "compressed": (SOURCE, TARGET, replace(BRIEF, m=300)),
    "paper": (SOURCE, TARGET, RegistrationSettings(preset="paper", widths=(0.5, 1), sigma=0.4, m=300, iterations=4)),
}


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


def test_a_recording_follows_its_argument(gpu):
    doubled = replayed(lambda value: (2 * value,), torch.zeros(2, device="cuda"))
    assert doubled(torch.ones(2, device="cuda"))[0].tolist() == [2, 2]


@pytest.mark.parametrize("case", PAIRS)
def test_registration(gpu, case):
    source, target, settings = PAIRS[case]
    cpu, card = (register(source, target, replace(settings, device=device)) for device in ("cpu", "auto"))
    assert not card.report.device.startswith("CPU")
    assert card.losses[0] == pytest.approx(cpu.losses[0], rel=0.05)
    assert card.report.mean_distance == pytest.approx(cpu.report.mean_distance, rel=0.25)
    on_cpu = replace(card.warp, device="cpu")
    np.testing.assert_allclose(card.warp.trajectory(source.vertices, 3)[2], on_cpu.apply(source.vertices), atol=2e-3)
    np.testing.assert_allclose(card.warp.apply(card.moved.vertices, inverse=True), source.vertices, atol=1e-3)


def test_registration_led_by_landmarks(gpu):
    bent = pebble(500, 0.3)
    ours, theirs = (Landmarks(tuple("abcd"), shape.vertices[[5, 240, 260, 490]]) for shape in (SOURCE, bent))
    result = register(SOURCE, bent, replace(BRIEF, iterations=30), source_landmarks=ours, target_landmarks=theirs)
    np.testing.assert_allclose(result.landmarks.points, theirs.points, atol=0.05)


@pytest.mark.parametrize("sampler", get_args(Sampler))
def test_compression(gpu, sampler):
    settings = CompressionSettings(sigma="15%", m=100, sampler=sampler)
    cpu, card = (rank_control_points(opened(SOURCE), replace(settings, device=device)) for device in ("cpu", "cuda"))
    assert card.errors[-1] == pytest.approx(cpu.errors[-1], rel=0.2)
    assert card.trace_bounds()[-1] > card.errors[-1]
    measured = distance(card.at(100), opened(SOURCE), device="cuda")
    assert measured.distance / measured.norm_b == pytest.approx(card.errors[-1], rel=0.02)


@pytest.mark.parametrize("sigma", ["0.1%", "10%"], ids=["direct", "grid"])
def test_distance(gpu, sigma):
    cpu, card = (distance(SOURCE, TARGET, sigma=sigma, device=device) for device in ("cpu", "cuda"))
    assert card.distance == pytest.approx(cpu.distance, rel=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_signatures(gpu, model):
    cpu, card = (signature(SOURCE, model=model, device=device) for device in ("cpu", "cuda"))
    assert cpu @ card > 0.999


@pytest.mark.parametrize("encoder", MODELS)
def test_training(gpu, encoder, tmp_path):
    items = [Item(str(k // 2), str(k % 2), None, partial(pebble, 200, k // 2 / 3)) for k in range(4)]
    settings, architecture = TrainingSettings(steps=3, poses=2, device="cuda"), Architecture(encoder=encoder, width=0.1)
    assert train_model(items, tmp_path / "model", architecture, settings, copies=0)["loss"] > 0
    assert np.linalg.norm(signature(SOURCE, model=tmp_path / "model")) == pytest.approx(1)


def test_atlas(gpu, tmp_path):
    write_family(tmp_path / "in", [-0.1, 0, 0.1])
    study = build_atlas(tmp_path / "in", tmp_path / "out", replace(QUICK, device="cuda"), rounds=0)
    assert len(study.fitted) == 3
    assert study.load_atlas().shares[0] > 0.8
