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

from homolog.app.scene.legends import Legend, colour_table
from homolog.app.scene.picture import AXIS_COLOURS, Backdrop
from homolog.app.state.numbers import short
from homolog.engine.arrays import Floats

FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
MAX_CHARACTERS = 64
MAX_KEY_ROWS = 12
RING_COLOUR = "#ffd400"


@lru_cache(maxsize=16)
def _font(pixels: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT, max(pixels, 1))


def _canvas(width: float, height: float, ink: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (math.ceil(width), math.ceil(height)), f"{ink}00")
    return image, ImageDraw.Draw(image)


def shortened(text: str, characters: int) -> str:
    """On one line, without its middle if need be: labels often differ only at their ends."""
    text = " ".join(text.split())
    return text if len(text) <= characters else f"{text[: 2 * characters // 3]}…{text[1 - (characters + 2) // 3 :]}"


@lru_cache(maxsize=1024)
def tag_size(text: str, size: float, ratio: float) -> tuple[float, float]:
    return _font(size * ratio).getlength(shortened(text, MAX_CHARACTERS)) + 0.8 * size * ratio, 1.45 * size * ratio


def tag(text: str, size: float, backdrop: Backdrop, ratio: float, width: float = math.inf) -> Image.Image:
    """Text on a rounded plate, legible over any surface, and no wider than `width`."""
    options = (shortened(text, characters) for characters in range(MAX_CHARACTERS, 8, -2))
    text = next((each for each in options if tag_size(each, size, ratio)[0] <= width), shortened(text, 8))
    image, draw = _canvas(*tag_size(text, size, ratio), backdrop.top)
    draw.rounded_rectangle((0, 0, image.width - 1, image.height - 1), 4 * ratio, f"{backdrop.top}d0")
    draw.text((image.width / 2, image.height / 2), text, backdrop.ink, _font(size * ratio), "mm")
    return image


def paragraph(text: str, size: float, width: int, ink: str, ratio: float) -> Image.Image:
    """Text broken into lines."""
    font, lines = _font(size * ratio), []
    for given in text.splitlines():
        lines.append("")
        for word in given.split():
            if lines[-1] and font.getlength(f"{lines[-1]} {word}") > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".lstrip()
    image, draw = _canvas(max(width, *map(font.getlength, lines)), 1.4 * size * ratio * len(lines), ink)
    for number, line in enumerate(lines):
        draw.text((0, 1.4 * size * ratio * number), line, ink, font)
    return image


def legend(legend: Legend, backdrop: Backdrop, ratio: float, words_wide: int | None = None) -> Image.Image:
    """Its words along the top, or broken to a width, and a bar down the side. That leaves the view's middle clear."""
    left, width, height = (round(length * ratio) for length in (5, 11, 120))
    parts, y = [], 0
    for text, size, ink in ((legend.title, 12, backdrop.ink), (legend.note, 10.5, backdrop.ghost)):
        if text and words_wide:
            parts.append((paragraph(text, size, round(words_wide * ratio), ink, ratio), left, y))
        elif text:
            parts.append((tag(text, size, replace(backdrop, ink=ink), ratio), 0, y))
        y += parts[-1][0].height if text else 0
    if legend.colour_map:
        y += round(9 * ratio)
        maps = [name for name in (legend.colour_map, legend.second_map) if name]
        for index, name in enumerate(maps):
            bar = Image.fromarray(colour_table(name)[-2::-1, None]).resize((width, height)).convert("RGBA")
            parts.append((_framed(bar, backdrop, ratio), left + index * width, y))
        for share, text in legend.ticks():
            tick = tag(text, 10.5, backdrop, ratio)
            parts.append(
                (tick, left + len(maps) * width + round(ratio), y + round((1 - share) * height - tick.height / 2))
            )
        y += height + round(10 * ratio)
    for text, colour in legend.key[:MAX_KEY_ROWS]:
        words = tag(text, 10.5, backdrop, ratio)
        swatch = _framed(Image.new("RGBA", (width, width), colour), backdrop, ratio)
        parts += [(swatch, left, y + (words.height - width) // 2), (words, left + width + round(ratio), y)]
        y += words.height
    image, _ = _canvas(max(x + part.width for part, x, _ in parts), y, backdrop.top)
    for part, x, y in parts:
        image.alpha_composite(part, (x, y))
    return image


def _framed(image: Image.Image, backdrop: Backdrop, ratio: float) -> Image.Image:
    """Or a pale colour would run into the page."""
    box = 0, 0, image.width - 1, image.height - 1
    ImageDraw.Draw(image).rectangle(box, outline=backdrop.ghost, width=max(1, round(0.5 * ratio)))
    return image


def ring(size: float, broken: bool, ratio: float) -> Image.Image:
    """Around the selected landmark; `broken` for one on the far side."""
    unit = 2 * ratio
    image, draw = _canvas((size + 12) * unit, (size + 12) * unit, RING_COLOUR)
    for colour, inset, width in (("#202020", 0.5, 4.2), (RING_COLOUR, 1.3, 2.6)):
        box = inset * unit, inset * unit, image.width - 1 - inset * unit, image.height - 1 - inset * unit
        for start in range(0, 360, 60):
            draw.arc(box, start, start + (30 if broken else 61), colour, max(1, round(width * unit)))
    return image.reduce(2)


def scale_bar(units_per_pixel: float, unit: str, backdrop: Backdrop, ratio: float) -> Image.Image:
    """A round length of at most 110 pixels, true at the depth of the centre of rotation."""
    longest = 110 * ratio * units_per_pixel
    decade = 10.0 ** math.floor(math.log10(longest))
    length = max((step * decade for step in (2, 5) if step * decade <= longest), default=decade)
    pixels, font, stroke = round(length / units_per_pixel), _font(11 * ratio), max(1, round(1.5 * ratio))
    text = f"{short(length)} {unit or ('unit' if length == 1 else 'units')}"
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
