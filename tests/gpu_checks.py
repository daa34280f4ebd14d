"""Every feature on the GPU against the CPU, then the GPU's timings, as a table.

    python tests/gpu_checks.py [[SOURCE] TARGET]

It needs only torch, Triton, numba and scipy, and no installed Homolog. The meshes are timed, and may be .npz files with
`vertices` and `faces`. The source is by default a sphere, and the target a pebble of as many triangles as Igea.
`tests/engine/test_gpu.py` runs the same checks on the pretended card.
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import get_args

sys.path += [str(Path(__file__).resolve().parents[1] / folder) for folder in ("", "engine", "resources")]

import numpy as np
import torch
from numpy.testing import assert_allclose

from homolog import engine
from homolog.engine import CompressionSettings, Landmarks, RegistrationSettings, Shape, distance, register, trial_child
from homolog.engine.errors import first_line
from homolog.engine.kernels import back_ends, devices, trial
from homolog.engine.kernels.direct import DirectSum
from homolog.engine.kernels.grid import GridSum
from homolog.engine.kernels.jets import evaluate
from homolog.engine.kernels.replay import replayed
from homolog.engine.settings import Sampler
from homolog.engine.signatures.encoders.inputs import prepare
from homolog.engine.signatures.encoders.networks import build_network
from homolog.engine.signatures.settings import MODELS, Architecture, TrainingSettings
from homolog.engine.signatures.training.examples import Examples
from homolog.engine.signatures.training.siamese import train
from tests.shapes import helix, opened, pebble, sphere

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
IGEA_VERTICES = 134_345


def sums(summation, dtype, tolerance):
    """Sources with and without dipoles, read with up to two derivatives at few points and at many."""
    random = torch.Generator().manual_seed(0)
    points = 2 * torch.rand(3, 3_001, dtype=dtype, generator=random) - 0.5
    for poles, order, queries in ((1, 0, 50), (1, 2, 3_001), (4, 1, 3_001)):
        jets = torch.randn(poles, 6, 3_001, dtype=dtype, generator=random)
        cpu, card = (
            evaluate(summation.field([(points.to(place), jets.to(place))]), points[:, :queries].to(place), 6, order)
            for place in ("cpu", "cuda")
        )
        assert_allclose(card.cpu(), cpu, atol=tolerance * float(cpu.abs().max()))


def recordings():
    doubled, tripled = (
        replayed(partial(lambda factor, value: (factor * value,), factor), torch.zeros(2, device="cuda"))
        for factor in (2, 3)
    )
    for recording, factor in ((tripled, 3), (doubled, 2), (tripled, 3)):
        assert recording(torch.ones(2, device="cuda"))[0].tolist() == [factor, factor]


def registration(source, target, settings):
    cpu, card = (register(source, target, replace(settings, device=device)) for device in ("cpu", "auto"))
    assert not card.report.device.startswith("CPU")
    assert_allclose(card.losses[0], cpu.losses[0], rtol=0.05)
    assert_allclose(card.report.mean_distance, cpu.report.mean_distance, rtol=0.25)
    on_cpu = replace(card.warp, device="cpu")
    assert_allclose(card.warp.trajectory(source.vertices, 3)[2], on_cpu.apply(source.vertices), atol=2e-3)
    assert_allclose(card.warp.apply(card.moved.vertices, inverse=True), source.vertices, atol=1e-3)


def registration_led_by_landmarks():
    bent = pebble(500, 0.3)
    ours, theirs = (Landmarks(tuple("abcd"), shape.vertices[[5, 240, 260, 490]]) for shape in (SOURCE, bent))
    result = register(SOURCE, bent, replace(BRIEF, iterations=30), source_landmarks=ours, target_landmarks=theirs)
    assert_allclose(result.landmarks.points, theirs.points, atol=0.05)


def compression(sampler):
    shape, settings = opened(SOURCE), CompressionSettings(sigma="15%", m=100, sampler=sampler)
    cpu, card = (engine.rank_control_points(shape, replace(settings, device=device)) for device in ("cpu", "cuda"))
    assert_allclose(card.errors[-1], cpu.errors[-1], rtol=0.2)
    assert card.trace_bounds()[-1] > card.errors[-1]
    measured = distance(card.at(100), shape, device="cuda")
    assert_allclose(measured.distance / measured.norm_b, card.errors[-1], rtol=0.02)


def distances(sigma):
    cpu, card = (distance(SOURCE, TARGET, sigma=sigma, device=device) for device in ("cpu", "cuda"))
    assert_allclose(card.distance, cpu.distance, rtol=1e-3)


def signatures(model):
    cpu, card = (engine.signature(SOURCE, model=model, device=device) for device in ("cpu", "cuda"))
    assert cpu @ card > 0.999


def training(encoder):
    architecture, random, losses = Architecture(encoder=encoder, width=0.1), np.random.default_rng(0), []
    identities = [np.array([prepare(pebble(200, bend), architecture, random).rows] * 2) for bend in (0, 0.3)]
    for place in ("cpu", "cuda"):
        torch.manual_seed(0)
        examples = Examples(4, torch.device(place))
        examples.add(identities)
        losses.append(train(build_network(architecture), examples, TrainingSettings(steps=3, poses=2)))
    assert_allclose(*losses, rtol=0.2, atol=0.05)


def atlas():
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.ply") for number in range(3)]
        for file, bend in zip(files, (-0.1, 0, 0.1), strict=True):
            engine.save(pebble(300, bend), file)
        study = engine.build_atlas(files, Path(folder, "atlas"), replace(BRIEF, device="cuda"), rounds=0)
        assert len(study.fitted) == 3
        assert study.load_atlas().shares[0] > 0.8


GRID = GridSum(0.12, np.array([[0.0, 0, 0], [1, 1, 1]]), 2)
CHECKS = {
    "grid sums, float32": partial(sums, GRID, torch.float32, 1e-4),
    "grid sums, float64": partial(sums, GRID, torch.float64, 1e-12),
    "direct sums": partial(sums, DirectSum(0.12), torch.float64, 1e-8),
    "recordings": recordings,
    **{f"registration, {name}": partial(registration, *pair) for name, pair in PAIRS.items()},
    "registration, landmarks": registration_led_by_landmarks,
    **{f"compression, {sampler}": partial(compression, sampler) for sampler in get_args(Sampler)},
    "distance, direct": partial(distances, "0.1%"),
    "distance, grid": partial(distances, "10%"),
    **{f"signature, {model}": partial(signatures, model) for model in MODELS},
    **{f"training, {encoder}": partial(training, encoder) for encoder in MODELS},
    "atlas": atlas,
}


def prove(fault_of):
    fault = fault_of()
    assert not fault, fault


def first_use(name):
    return ", ".join(f"{place.upper()} {seconds} s" for place, seconds in trial_child.compare(name).items())


def timed_shapes(paths):
    target = engine.load(paths[-1]) if paths else pebble(IGEA_VERTICES, 0.15)
    if len(paths) == 2:
        return engine.load(paths[0]), target
    centre, ball = target.bounds.mean(axis=0), sphere(len(target.vertices))
    return ball.moved_to(centre + ball.vertices * np.linalg.norm(target.vertices - centre, axis=1).mean()), target


def timing(work, paths, goal):
    """The median of three, after a run that compiles. Shapes are loaded anew, since they remember what is found out."""
    times = []
    for _ in range(4):
        shapes, began = timed_shapes(paths), time.perf_counter()
        quality = work(*shapes)
        times.append(time.perf_counter() - began)
    median = statistics.median(times[1:])
    return f"{median:.3f} s, {'within' if median <= goal else 'OVER'} {goal} s; first {times[0]:.1f} s; {quality}"


def timed_fit(preset, source, target):
    report = register(source, target, RegistrationSettings(preset=preset, align="none", device="cuda")).report
    return f"mean distance {report.mean_distance:.3g}, Hausdorff {report.hausdorff:.3g}"


def timed_compression(_, target):
    return f"error {engine.compress(target, CompressionSettings(device='cuda')).relative_error:.3g}"


def attempt(check, keops_works):
    """In a child, with no trial in the way. Work that was saved by the CPU has failed."""
    trial.settle(trial.Outcome(keops_fault=None if keops_works else "it failed its check"))
    try:
        detail = check()
    except ModuleNotFoundError as error:
        return "skipped", f"needs {error.name}"
    except AssertionError as error:
        return "FAILED", " ".join(str(error).split())[:200]
    return ("FAILED", devices.faults[0]) if devices.faults else ("ok", detail or "")


def main(paths):
    if fault := trial.cuda_fault():
        sys.exit(f"There is no GPU to check: {fault}.")
    rows = {
        "Triton": partial(prove, back_ends.triton_fault),
        "KeOps": partial(prove, back_ends.keops_fault),
        **{f"trial, {name}": partial(first_use, name) for name in trial_child.WORK},
        **CHECKS,
        "time, fit": partial(timing, partial(timed_fit, "default"), paths, 2),
        "time, fine fit": partial(timing, partial(timed_fit, "fine"), paths, 10),
        "time, compression": partial(timing, timed_compression, paths, 0.1),
    }
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n\n| Check | Result | |\n|---|---|---|")
    results, child = {}, None
    for name, check in rows.items():
        child = child or ProcessPoolExecutor(1, get_context("spawn"))
        try:
            results[name], detail = child.submit(attempt, check, results.get("KeOps") == "ok").result()
        except Exception as error:
            results[name], detail = "FAILED", first_line(error)
        if name == "KeOps" and "ModuleNotFoundError" in detail:
            results[name], detail = "skipped", "needs pykeops; direct sums are done on the CPU"
        print(f"| {name} | {results[name]} | {detail} |", flush=True)
        if results[name] == "FAILED":  # A fault can spoil the GPU for the rest of its process.
            child = child.shutdown()
    sys.exit("FAILED" in results.values())


if __name__ == "__main__":
    main(sys.argv[1:])
