"""`homolog doctor`: what really works on this computer, and how to mend the rest."""

import platform
import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec
from typing import TYPE_CHECKING

from homolog.app.cli.common import DeviceOption, Json, Seed, emit, progress_bar
from homolog.engine import __version__
from homolog.engine.errors import HomologError, needs_extra
from homolog.engine.settings import DEFAULT_SEED

if TYPE_CHECKING:
    from homolog.engine.kernels.trial import Outcome

_LIBRARIES = (
    "torch",
    "numpy",
    "scipy",
    "numba",
    "triton",
    "pykeops",
    "vtk",
    "pyvista",
    "pyvistaqt",
    "PySide6-Essentials",
)
_EXTRAS = {"distributed": ("cluster", "--scheduler"), "imageio_ffmpeg": ("video", "MP4 export")}


def doctor(seed: Seed = DEFAULT_SEED, device: DeviceOption = "auto", as_json: Json = False) -> None:
    """Check the device, the kernel back ends and OpenGL. A GPU that failed its trial is tried again."""
    from homolog.app.scene.graphics import has_display, opengl_renderer
    from homolog.engine.kernels import back_ends, devices, trial

    with progress_bar() as progress:
        gpu = trial.retried_outcome(progress)
    faults = {"numba": back_ends.numba_fault(), "triton": gpu.fault, "keops": gpu.keops_fault}
    advice = ["Nothing can be computed without numba: reinstall it with pip."] * bool(faults["numba"])
    advice += _gpu_advice(gpu)
    try:
        opengl = opengl_renderer()
    except HomologError as error:
        opengl = "unavailable"
        advice.append(f"{error}.")
    advice += [needs_extra(use, extra) for name, (extra, use) in _EXTRAS.items() if not find_spec(name)]
    installed = {
        name: next((each.version for each in metadata.distributions(name=name)), "absent") for name in _LIBRARIES
    }
    report = {
        "versions": {"homolog": __version__, "python": platform.python_version(), **installed},
        "platform": platform.platform(),
        "device": devices.describe_device(device),
        "gpu": f"not used: {gpu.fault}" if gpu.fault else "agrees with the CPU",
        **({"trial_seconds": gpu.seconds} if gpu.seconds else {}),
        **{name: f"unavailable: {fault}" if fault else "works" for name, fault in faults.items()},
        "opengl": opengl,
        "display": has_display(),
        "advice": advice,
    }
    emit(report, as_json)


def _gpu_advice(gpu: "Outcome") -> list[str]:
    import torch

    from homolog.engine.kernels.trial import cuda_fault

    if not gpu.fault:
        keops = "Direct sums run on the CPU until KeOps works: it needs g++, the CUDA toolkit and CUDA_PATH set."
        return [keops] * bool(gpu.keops_fault)
    if not cuda_fault() and "no kernel image" not in gpu.fault:
        if gpu.fault.startswith("Triton"):
            return ["The GPU is unused until Triton works: it needs Linux, gcc and Python's headers (python3-dev)."]
        return ["The GPU failed its trial, so it is not used. Close whatever else uses it, or update its driver."]
    if not (card := _nvidia_card()):
        return ["Everything runs on the CPU. To use an NVIDIA GPU on Linux, install its driver."]
    return [
        f"Everything runs on the CPU, since torch {torch.__version__} cannot use your card and driver ({card}). "
        f"To install the best build for them, run in your clone: sh resources/install_torch.sh {sys.executable}"
    ]


def _nvidia_card() -> str:
    """Its name and its driver's version, if the driver is there."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "--id=0"]
    try:
        return subprocess.run(query, capture_output=True, text=True, check=True, timeout=30).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""
