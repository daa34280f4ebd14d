"""`homolog [FILE ...]` and `homolog demo`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from homolog.app.cli.common import DeviceOption, Force, Json, check_output, emit, progress_bar
from homolog.app.cli.segments import Labels, Threshold
from homolog.app.scene.graphics import has_display
from homolog.engine.errors import HomologError, InputError
from homolog.engine.settings import Device

DEMO_FOLDER = Path("homolog-demo")


def open_files(
    files: Annotated[list[Path] | None, typer.Argument(help="Shapes, landmarks, folders or a session.")] = None,
    labels: Labels = None,
    threshold: Threshold = None,
    device: DeviceOption = "auto",
) -> None:
    """Open the window. This is what runs when no command is named."""
    for path in files or ():
        if not path.exists():
            raise InputError(f"{path}: no such file, folder or command; `homolog --help` lists the commands")
    if not has_display():
        raise HomologError(
            "there is no display for the window; `homolog render` and `homolog demo --out DIR` need none"
        )
    _launch(files or [], False, device, labels, threshold)


def _launch(
    files: list[Path], samples: bool, device: Device, labels: Labels = None, threshold: Threshold = None
) -> None:
    gc.disable()  # The imports make no garbage, and looking for some delays the window.
    from homolog.app.widgets.launch import launch
    from homolog.engine.formats import SegmentChoice

    launch(files, samples, device, SegmentChoice.of(labels, threshold))


def demo(
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write pictures here instead of opening.")] = None,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Open the window on the shipped samples, or with --out or no display, write pictures of the same work."""
    if out is None and has_display() and not as_json:
        _launch([], True, device)
        return
    folder = out or DEMO_FOLDER
    check_output(folder, [], force)
    from homolog.app.scene.demo import write_demo

    with progress_bar() as progress:
        result = write_demo(folder, device, progress)
    emit(result, as_json)
