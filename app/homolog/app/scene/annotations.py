"""Labels, the legend, the scale bar and the orientation marker, painted as small images at any pixel density.

VTK's own text would read a user's `$` or `|` as markup, and does not enlarge faithfully.
"""

import math
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from homolog.app.scene.picture import AXIS_COLOURS, Backdrop, Legend
from homolog.app.state.numbers import short
from homolog.engine.arrays import Floats

FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
MAX_CHARACTERS = 48


@lru_cache(maxsize=16)
def _font(pixels: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT, max(pixels, 1))


def _canvas(width: float, height: float, ink: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (math.ceil(width), math.ceil(height)), f"{ink}00")
    return image, ImageDraw.Draw(image)


def tag(text: str, size: float, backdrop: Backdrop, ratio: float) -> Image.Image:
    """Text on a rounded plate, legible over any surface."""
    text = " ".join(text.split())
    text = text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - 1] + "…"
    font = _font(size * ratio)
    image, draw = _canvas(font.getlength(text) + 0.8 * size * ratio, 1.45 * size * ratio, backdrop.top)
    draw.rounded_rectangle((0, 0, image.width - 1, image.height - 1), 4 * ratio, f"{backdrop.top}d0")
    draw.text((image.width / 2, image.height / 2), text, backdrop.ink, font, "mm")
    return image


def legend(legend: Legend, backdrop: Backdrop, ratio: float) -> Image.Image:
    """Two lines along the top and a bar down the side, which leaves the middle of the view clear."""
    lines = tag(legend.title, 12, backdrop, ratio), tag(legend.note, 10.5, replace(backdrop, ink=backdrop.ghost), ratio)
    ticks = [tag(text, 10.5, backdrop, ratio) for text in legend.ticks]
    left, top, width, height = (round(length * ratio) for length in (5, 44, 11, 120))
    image, _ = _canvas(max(line.width for line in lines), top + height + ticks[0].height, backdrop.top)
    image.paste(lines[0], (0, 0))
    image.paste(lines[1], (0, lines[0].height))
    colours = legend.colours(np.linspace(legend.high, legend.low, height))
    image.paste(Image.fromarray(np.repeat(colours[:, None], width, axis=1)), (left, top))
    for tick, share in zip(ticks, np.linspace(1, 0, len(ticks)), strict=True):
        image.paste(tick, (left + width + round(ratio), top + round(share * height) - tick.height // 2))
    return image


def scale_bar(units_per_pixel: float, backdrop: Backdrop, ratio: float) -> Image.Image:
    """A round length of at most 110 pixels, true at the depth of the centre of rotation."""
    longest = 110 * ratio * units_per_pixel
    decade = 10.0 ** math.floor(math.log10(longest))
    length = max((step * decade for step in (2, 5) if step * decade <= longest), default=decade)
    pixels, font, stroke = round(length / units_per_pixel), _font(11 * ratio), max(1, round(1.5 * ratio))
    text = f"{short(length)} unit{'' if length == 1 else 's'}"
    image, draw = _canvas(max(pixels, font.getlength(text)), 24 * ratio, backdrop.ink)
    left, right, bottom = image.width - pixels, image.width - 1, image.height - 1
    draw.text((image.width, 0), text, backdrop.ink, font, "ra")
    draw.rectangle((left, bottom - stroke + 1, right, bottom), backdrop.ink)
    for x in (left, right - stroke + 1):
        draw.rectangle((x, bottom - 6 * ratio, x + stroke - 1, bottom), backdrop.ink)
    return image


def marker(basis: Floats, ratio: float) -> Image.Image:
    """The file's X, Y and Z as the camera sees them. Painted twice as large and reduced, to smooth its lines."""
    unit = 2 * ratio
    image, draw = _canvas(72 * unit, 72 * unit, "#808080")
    middle = image.width / 2
    for axis in np.argsort(basis[2]):
        x, y = middle + 26 * unit * basis[0, axis], middle - 26 * unit * basis[1, axis]
        draw.line((middle, middle, x, y), AXIS_COLOURS[axis], max(1, round(2 * unit)))
        draw.circle((x, y), 8 * unit, AXIS_COLOURS[axis])
        draw.text((x, y), "XYZ"[axis], "white", _font(10 * unit), "mm", stroke_width=0.2 * unit)
    return image.reduce(2)
