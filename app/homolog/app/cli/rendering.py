"""`homolog render`."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from homolog.app.cli.common import DeviceOption, Force, Json, check_output, emit, progress_bar, tell
from homolog.app.cli.segments import Labels, Threshold
from homolog.engine.errors import InputError

if TYPE_CHECKING:
    from homolog.app.state.document import Document
    from homolog.app.state.quantities import Colouring

Side = Literal["front", "back", "left", "right", "top", "bottom"]
Unit = Literal["nm", "um", "mm", "cm", "m", "in"]
ORDINARY_SIDE = 640
"""The shorter side at which text and lines have their ordinary size, about that of the window's viewport."""


def render(
    files: Annotated[list[Path], typer.Argument(help="Shapes, landmarks and folders, or one session.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help=".png, .tif, .jpg or .pdf; .gif or .mp4 plays a result.")
    ],
    size: Annotated[str, typer.Option(help="Width and height in pixels; for print, such as 170x120mm.")] = "1280x960",
    dpi: Annotated[float, typer.Option(min=36, help="Dots for each inch, with a size in millimetres.")] = 300,
    view: Annotated[Side | None, typer.Option(help="Look from a standard side, with everything in view.")] = None,
    plate: Annotated[bool, typer.Option("--plate", help="Draw the six standard views in one picture.")] = False,
    time: Annotated[float | None, typer.Option(min=0, max=1, help="The moment of a session's timeline.")] = None,
    array: Annotated[str | None, typer.Option("--array", help="Colour by this array, such as signed_distance.")] = None,
    colour_map: Annotated[str | None, typer.Option("--map", help="Such as heat, viridis or blue-red.")] = None,
    ends: Annotated[tuple[float, float] | None, typer.Option("--range", help="The values at the map's ends.")] = None,
    centre: Annotated[bool, typer.Option("--centre", help="Put zero in the middle of the colour map.")] = False,
    unit: Annotated[Unit | None, typer.Option(help="The unit of the shapes, for the scale bar.")] = None,
    legend: Annotated[str, typer.Option(help="Your own words above the colour bar.")] = "",
    caption: Annotated[str, typer.Option(help="Written under the picture.")] = "",
    axes: Annotated[bool, typer.Option("--axes", help="Draw the first shape's principal axes.")] = False,
    control_points: Annotated[bool, typer.Option("--control-points", help="Draw its control points.")] = False,
    side_by_side: Annotated[bool, typer.Option("--side-by-side", help="Give the second shape its own view.")] = False,
    orthographic: Annotated[bool, typer.Option("--orthographic", help="Draw without perspective.")] = False,
    plain: Annotated[bool, typer.Option("--plain", help="Leave out the scale bar and the orientation marker.")] = False,
    dark: Annotated[bool, typer.Option("--dark", help="Use the dark backdrop.")] = False,
    white: Annotated[bool, typer.Option("--white", help="Use a white ground, as any size for print does.")] = False,
    transparent: Annotated[bool, typer.Option("--transparent", help="Leave out the backdrop.")] = False,
    labels: Labels = None,
    threshold: Threshold = None,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make the picture that the window would show, with no display."""
    check_output(output, files, force)
    if not (sides := re.fullmatch(r"(\d{1,6})x(\d{1,6})(mm)?", size.lower())):
        raise InputError(f"--size must be a width and a height, such as 1920x1080 or 170x120mm, not {size!r}")
    if ends and not -math.inf < ends[0] < ends[1] < math.inf:
        raise InputError(f"--range must be a low and then a high value, not {ends[0]:g} and {ends[1]:g}")
    from homolog.app.scene.figures import Figure, print_size
    from homolog.app.scene.offscreen import write_picture
    from homolog.app.state.opening import open_document
    from homolog.app.state.quantities import Colouring
    from homolog.app.state.session import is_session
    from homolog.engine.formats import SegmentChoice

    pixels, printed = (int(sides[1]), int(sides[2])), bool(sides[3])
    pixels, ratio = print_size(pixels, dpi) if printed else (pixels, min(pixels) / ORDINARY_SIDE)
    figure = Figure(
        size=pixels,
        pixel_ratio=ratio,
        ground="transparent" if transparent else "white" if white or (printed and not dark) else "theme",
        dpi=dpi if printed else None,
        caption=caption,
        legend_title=legend,
        plate=plate,
    )
    asked = {"axes": axes, "control_points": control_points, "side_by_side": side_by_side, "orthographic": orthographic}
    with progress_bar() as progress:
        document = open_document(
            files, progress, device, SegmentChoice.of(labels, threshold), lambda note: tell([note])
        )
        document = replace(document, dark=dark, aspect=pixels[0] / pixels[1])
        document = document.with_view(**{name: True for name, wanted in asked.items() if wanted})
        if array or colour_map or ends or centre:
            low, high = ends or (None, None)
            document = _coloured(document, Colouring(array or "", colour_map, low, high, centre or None))
        if unit:
            document = document.with_unit([item.key for item in document.items], unit.replace("u", "µ"))
        if plain:
            document = document.with_view(marker=False, scale_bar=False)
        if time is not None:
            document = document.with_view(time=time)
        if view:
            document = replace(document, camera=document.camera.facing(view))
        if view or side_by_side or not is_session(files[0]):
            document = document.presented()
        write_picture(output, document, figure, progress)
    emit({"output": str(output), "width": pixels[0], "height": pixels[1]}, as_json)


def _coloured(document: "Document", colouring: "Colouring") -> "Document":
    """Every shape on show that has the array. With none named, those that a measurement colours already."""
    from homolog.app.state.quantities import FROM_FILE
    from homolog.app.state.readings import choices

    before, known = document, [name for item in document.shown for name in choices(item) if name]
    for item in before.shown:
        names = (colouring.by, FROM_FILE + colouring.by) if colouring.by else (item.colouring.by,)
        if by := next((name for name in names if name in (choices(item) if colouring.by else item.all_quantities)), ""):
            document = document.with_items([item.key], colouring=replace(colouring, by=by))
    if document is before:
        names_known = ", ".join(dict.fromkeys(name.removeprefix(FROM_FILE) for name in known)) or "none"
        cause = f"no shape has an array named {colouring.by!r}" if colouring.by else "name the array with --array"
        raise InputError(f"{cause}; the arrays are: {names_known}")
    return document
