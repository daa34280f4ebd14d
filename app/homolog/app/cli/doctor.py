"""`homolog doctor`: what really works on this computer, and how to mend the rest."""

import platform
from importlib import metadata
from importlib.util import find_spec

from homolog.app.cli.common import DeviceOption, Json, Seed, emit
from homolog.engine import __version__
from homolog.engine.errors import HomologError
from homolog.engine.settings import DEFAULT_SEED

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
    """Check the device, the kernel back ends and OpenGL."""
    from homolog.app.scene.graphics import has_display, opengl_renderer
    from homolog.engine.kernels import devices

    faults = {"numba": devices.numba_fault(), "triton": devices.triton_fault(), "keops": devices.keops_fault()}
    advice = []
    if faults["numba"]:
        advice.append("Nothing can be computed without numba: reinstall it with pip.")
    if devices.cuda_fault():
        advice.append(
            "Everything runs on the CPU. To use an NVIDIA GPU on Linux, install its driver and a CUDA build of torch."
        )
    elif faults["triton"]:
        advice.append("The GPU is unused until Triton works: it needs Linux, a C compiler and Python's headers.")
    elif faults["keops"]:
        advice.append("Direct sums run on the CPU until KeOps works: it needs g++, the CUDA toolkit and CUDA_PATH set.")
    try:
        opengl = opengl_renderer()
    except HomologError as error:
        opengl = "unavailable"
        advice.append(f"{error}.")
    advice += [
        f"For {use}, install the '{extra}' extra." for name, (extra, use) in _EXTRAS.items() if not find_spec(name)
    ]
    installed = {
        name: next((each.version for each in metadata.distributions(name=name)), "absent") for name in _LIBRARIES
    }
    report = {
        "versions": {"homolog": __version__, "python": platform.python_version(), **installed},
        "platform": platform.platform(),
        "device": devices.describe_device(device),
        **{name: f"unavailable: {fault}" if fault else "works" for name, fault in faults.items()},
        "opengl": opengl,
        "display": has_display(),
        "advice": advice,
    }
    emit(report, as_json)
