"""The process in which a GPU is tried: small whole pieces of work, each done there and on the CPU."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from homolog.engine import CompressionSettings, RegistrationSettings, Shape, compress, distance, register
from homolog.engine.errors import DeviceError, first_line
from homolog.engine.kernels import back_ends, devices, trial
from homolog.engine.settings import Device
from homolog.engine.signatures.encoders.models import Model
from homolog.engine.signatures.encoders.networks import build_network
from homolog.engine.signatures.encoding import encode
from homolog.engine.signatures.settings import Architecture
from homolog.engine.storage import atomic_write

_VERTICES = 600


@cache
def _bean(bend: float) -> Shape:
    heights = np.linspace(-1, 1, _VERTICES + 2)[1:-1]
    rings, turns = np.sqrt(1 - heights**2), np.pi * (1 + 5**0.5) * np.arange(_VERTICES)
    ball = np.column_stack([heights, rings * np.cos(turns), rings * np.sin(turns)])
    triangles = ConvexHull(ball).simplices
    triangles = np.where(np.linalg.det(ball[triangles])[:, None] < 0, triangles[:, ::-1], triangles)
    return Shape.from_arrays(ball * [1.5, 1, 0.7] + bend * ball[:, :1] ** 2 * [0, 1, 0.5], triangles)


def _fit(device: Device) -> ArrayLike:
    settings = RegistrationSettings(preset="fast", align="none", sigma="6%", iterations=16, device=device)
    return register(_bean(0.1), _bean(0.5), settings).moved.vertices - _bean(0.1).vertices


def _distance(device: Device) -> ArrayLike:
    """The wide sigma is summed on a grid, and the narrow one pair by pair."""
    return [distance(_bean(0.1), _bean(0.5), sigma=sigma, device=device).distance for sigma in ("10%", "0.1%")]


def _compression(device: Device) -> ArrayLike:
    """Its sampler is the one whose choice no rounding can change."""
    settings = CompressionSettings(sigma="10%", m=100, sampler="uniform", device=device)
    return compress(_bean(0.5), settings).weights


def _signature(device: Device) -> ArrayLike:
    torch.manual_seed(0)
    network = build_network(Architecture(width=0.5, detail=64)).eval().requires_grad_(False)
    return encode(_bean(0.5), Model(network, None, "", device), 0).signature


WORK: dict[str, tuple[Callable[[Device], ArrayLike], float]] = {
    "fit": (_fit, 0.15),
    "distance": (_distance, 2e-3),
    "compression": (_compression, 1e-3),
    "signature": (_signature, 1e-3),
}
"""With the relative difference that is allowed. Rounding sends two descents along slightly different paths."""


def compare(name: str) -> dict[str, float]:
    """Both times for that work, or an error if the GPU fails or disagrees."""
    work, tolerance = WORK[name]
    results, seconds = {}, {}
    places: dict[str, Device] = {"cpu": "cpu", "gpu": "cuda"}
    for place, device in places.items():
        for _ in range(2):  # The first run compiles.
            began = time.perf_counter()
            results[place] = np.asarray(work(device))
            seconds[place] = round(time.perf_counter() - began, 3)
    if devices.faults:
        raise DeviceError(devices.faults[0])
    difference = np.linalg.norm(results["gpu"] - results["cpu"]) / np.linalg.norm(results["cpu"])
    if not difference <= tolerance:
        raise DeviceError(f"its result differs from the CPU's by {difference:.1%}")
    return seconds


def run(note: Callable[[trial.Outcome], None]) -> None:
    """`note` hears each outcome that would stand if the process died. KeOps comes last: the GPU can do without it."""
    seconds: dict[str, dict[str, float]] = {}

    def fault_in(*names: str) -> str | None:
        for name in names:
            try:
                seconds[name] = compare(name)
            except Exception as error:
                return f"the trial {name} failed: {error if isinstance(error, DeviceError) else first_line(error)}"
        return None

    note(trial.Outcome("its trial crashed or hung"))
    trial.settle(trial.Outcome(keops_fault="it is not tried yet"))
    fault = back_ends.triton_fault() or fault_in(*WORK)
    passed = trial.Outcome(fault, "KeOps crashed or hung in its trial", seconds)
    note(passed)
    if not fault:
        trial.settle(trial.Outcome())
        note(replace(passed, keops_fault=back_ends.keops_fault() or fault_in("distance", "compression")))


def main(report: Path) -> None:
    def note(outcome: trial.Outcome) -> None:
        with atomic_write(report) as draft:
            draft.write_text(json.dumps(asdict(outcome)))

    run(note)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
