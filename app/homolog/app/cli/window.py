"""`homolog [FILE ...]`, `homolog demo` and `homolog render`."""

import gc
import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from homolog.app.cli.common import Force, Json, check_output, emit, progress_bar
from homolog.app.scene.graphics import has_display
from homolog.engine.errors import HomologError, InputError

DEMO_FOLDER = Path("homolog-demo")

Side = Literal["front", "back", "left", "right", "top", "bottom"]


def open_files(
    files: Annotated[list[Path] | None, typer.Argument(help="Shapes, landmarks, folders or a session.")] = None,
) -> None:
    """Open the window. This is what runs when no command is named."""
    for path in files or ():
        if not path.exists():
            raise InputError(f"{path}: no such file, folder or command; `homolog --help` lists the commands")
    if not has_display():
        raise HomologError(
            "there is no display for the window; `homolog render` and `homolog demo --out DIR` need none"
        )
    _launch(files or [], samples=False)


def _launch(files: list[Path], samples: bool) -> None:
    gc.disable()  # The imports make no garbage, and looking for some delays the window.
    from homolog.app.widgets.launch import launch

    launch(files, samples)


def demo(
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write pictures here instead of opening.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Open the window on the shipped samples, or with --out or no display, write pictures of the same work."""
    if out is None and has_display() and not as_json:
        _launch([], samples=True)
        return
    folder = out or DEMO_FOLDER
    check_output(folder, [], force)
    from homolog.app.scene.demo import write_demo

    with progress_bar() as progress:
        result = write_demo(folder, progress)
    emit(result, as_json)


def render(
    files: Annotated[list[Path], typer.Argument(help="Shapes, landmarks and folders, or one session.")],
    output: Annotated[Path, typer.Option("--output", "-o", help=".png, .tif or .jpg; .gif or .mp4 plays a result.")],
    size: Annotated[str, typer.Option(help="Width and height in pixels.")] = "1280x960",
    view: Annotated[Side | None, typer.Option(help="Look from a standard side, with everything in view.")] = None,
    time: Annotated[float | None, typer.Option(min=0, max=1, help="The moment of a session's timeline.")] = None,
    axes: Annotated[bool, typer.Option("--axes", help="Draw the first shape's principal axes.")] = False,
    control_points: Annotated[bool, typer.Option("--control-points", help="Draw its control points.")] = False,
    side_by_side: Annotated[bool, typer.Option("--side-by-side", help="Give the second shape its own view.")] = False,
    orthographic: Annotated[bool, typer.Option("--orthographic", help="Draw without perspective.")] = False,
    plain: Annotated[bool, typer.Option("--plain", help="Leave out the scale bar and the orientation marker.")] = False,
    dark: Annotated[bool, typer.Option("--dark", help="Use the dark backdrop.")] = False,
    transparent: Annotated[bool, typer.Option("--transparent", help="Leave out the backdrop.")] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make the picture that the window would show, with no display."""
    check_output(output, files, force)
    if not (sides := re.fullmatch(r"(\d{1,6})x(\d{1,6})", size.lower())):
        raise InputError(f"--size must be a width and a height in pixels, such as 1920x1080, not {size!r}")
    from dataclasses import replace

    from homolog.app.scene.offscreen import write_picture
    from homolog.app.state.opening import open_document
    from homolog.app.state.session import is_session

    pixels = int(sides[1]), int(sides[2])
    asked = {"axes": axes, "control_points": control_points, "side_by_side": side_by_side, "orthographic": orthographic}
    with progress_bar() as progress:
        document = replace(open_document(files, progress), dark=dark, aspect=max(pixels[0], 1) / max(pixels[1], 1))
        document = document.with_view(**{name: True for name, wanted in asked.items() if wanted})
        if plain:
            document = document.with_view(marker=False, scale_bar=False)
        if time is not None:
            document = document.with_view(time=time)
        if view:
            document = replace(document, camera=document.camera.facing(view))
        if view or side_by_side or not is_session(files[0]):
            document = document.presented()
        write_picture(output, document, pixels, transparent, progress)
    emit({"output": str(output), "width": pixels[0], "height": pixels[1]}, as_json)
