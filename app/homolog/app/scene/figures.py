"""A still picture of a document: for the screen or for print, of one view or of a plate of the standard ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from PIL import Image

from homolog.app.scene import annotations
from homolog.app.scene.compose import compose
from homolog.app.scene.picture import DARK, LIGHT, PAPER, Picture
from homolog.app.scene.scene import MIN_PICTURE_SIDE, Shot, check_sides
from homolog.app.state.camera import STANDARD_VIEWS
from homolog.app.state.document import Document
from homolog.engine.errors import InputError

Ground: TypeAlias = Literal["theme", "white", "transparent"]
Take: TypeAlias = Callable[[Sequence[Shot]], list[Image.Image]]

MILLIMETRES_PER_INCH = 25.4
PRINT_PIXELS_PER_INCH = 104
"""At this density text has its ordinary size in pixels, which prints as 7 to 8 points."""
PLATE = (("front", "left", "top"), ("back", "right", "bottom"))
PLATE_DROP = 0.1
"""How far each shape is moved down, clear of its title, in halves of the view's height."""
CAPTION_SIZE = 12


@dataclass(frozen=True, kw_only=True)
class Figure:
    size: tuple[int, int]
    """In pixels, with the caption."""
    pixel_ratio: float
    """How many times their ordinary size text and lines are."""
    ground: Ground = "theme"
    """On white or on nothing, annotations are dark whatever the theme."""
    dpi: float | None = None
    caption: str = ""
    legend_title: str = ""
    """In place of the first legend's own words."""
    plate: bool = False
    moving: bool = False
    """A frame of an animation has a flat backdrop, since a GIF would break a gradient into bands."""

    def __post_init__(self) -> None:
        check_sides(self.size)


def print_size(millimetres: tuple[float, float], dpi: float) -> tuple[tuple[int, int], float]:
    """The size in pixels, and the pixel ratio.

    >>> print_size((127, 254), 104)
    ((520, 1040), 1.0)
    """
    width, height = (round(side / MILLIMETRES_PER_INCH * dpi) for side in millimetres)
    return (width, height), dpi / PRINT_PIXELS_PER_INCH


def make_figure(document: Document, figure: Figure, take: Take) -> Image.Image:
    """It holds all that the document's view does, whatever its own proportions."""
    (width, height), ratio, clear = figure.size, figure.pixel_ratio, figure.ground == "transparent"
    backdrop = PAPER if figure.ground != "theme" else DARK if document.dark else LIGHT
    backdrop = replace(backdrop, bottom=backdrop.top) if figure.moving else backdrop
    document = replace(document, landmark=None)
    picture = compose(document.with_view(orthographic=True) if figure.plate else document, backdrop)
    legends = next((pane.legends for pane in (picture.left, picture.right) if pane.legends), [])
    if legends and figure.legend_title:
        legends[0] = replace(legends[0], title=figure.legend_title, note="")
    sheet = Image.new("RGBA", (1, 1), picture.backdrop.bottom + ("00" if clear else "ff"))
    parts, margin = [], round(6 * ratio)
    if figure.caption.strip():
        words = annotations.paragraph(figure.caption, CAPTION_SIZE, width - 2 * margin, picture.backdrop.ink, ratio)
        height -= words.height + 2 * margin
        if height < MIN_PICTURE_SIDE:
            raise InputError("the caption leaves no room for the picture: shorten it, or make the figure larger")
        parts.append((words, (margin, height + margin)))
    if figure.plate:
        parts += _plate(document, picture, (width, height), figure, take)
    else:
        camera = document.camera.zoomed(min(1.0, width / height / document.aspect))
        (view,) = take([Shot(picture, camera, (width, height), ratio, clear)])
        if not parts:
            return view
        parts.append((view, (0, 0)))
    sheet = sheet.resize(figure.size)
    for image, corner in parts:
        sheet.alpha_composite(image.convert("RGBA"), corner)
    return sheet if clear else sheet.convert("RGB")


def _plate(
    document: Document, picture: Picture, size: tuple[int, int], figure: Figure, take: Take
) -> list[tuple[Image.Image, tuple[int, int]]]:
    """The six standard views of what the left view shows, at one scale, with the legends once at their side."""
    ratio, parts, top = figure.pixel_ratio, [], round(8 * figure.pixel_ratio)
    backdrop = replace(picture.backdrop, top=picture.backdrop.bottom)
    for legend in picture.left.legends:
        parts.append((annotations.legend(legend, backdrop, ratio, words_wide=110), (0, top)))
        top += parts[-1][0].height + round(8 * ratio)
    left = max((image.width for image, _ in parts), default=0)
    tile = (size[0] - left) // len(PLATE[0]), size[1] // len(PLATE)
    points = document.outline(left_only=True)
    cameras = {name: document.camera.facing(name).framing(points, tile[0] / tile[1]) for name in STANDARD_VIEWS}
    span = max(camera.span for camera in cameras.values())
    # The views are small, and would disappear under labels and balls of the usual size.
    marks, balls = [replace(each, labels=()) for each in picture.left.marks], 0.4 * picture.view.landmark_size
    shots, corners = [], []
    for row, names in enumerate(PLATE):
        for column, name in enumerate(names):
            pane = replace(picture.left, legends=[], marks=marks, caption=name.title())
            scale_bar = picture.view.scale_bar and name == PLATE[-1][-1]
            view = replace(picture.view, marker=False, scale_bar=scale_bar, landmark_size=balls)
            camera = replace(cameras[name], span=span).panned(0, -PLATE_DROP)
            shots.append(Shot(Picture(backdrop, view, pane), camera, tile, ratio, figure.ground == "transparent"))
            corners.append((left + column * tile[0], row * tile[1]))
    return [*parts, *zip(take(shots), corners, strict=True)]
