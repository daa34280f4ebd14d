"""Colour maps, and the legends that explain them."""

import math
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from homolog.app.state.numbers import short
from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError

Colours: TypeAlias = NDArray[np.uint8]

COLOUR_MAPS = {
    "heat": ("YlOrRd", 0.0, 0.8),
    "cool": ("YlGnBu", 0.0, 0.72),
    "viridis": ("viridis", 0.1, 1.0),
    "plasma": ("plasma", 0.1, 0.95),
    "grey": ("gray", 0.25, 1.0),
    "blue-red": ("RdBu_r", 0.08, 0.92),
    "purple-orange": ("PuOr_r", 0.1, 0.9),
}
"""Matplotlib's, less the ends that would be lost on a dark backdrop. All are safe for colour-blind readers."""
UNDEFINED = "#9aa1a9"
LEVELS = 256


@dataclass(frozen=True)
class Legend:
    title: str
    note: str = ""
    colour_map: str = ""
    """Empty where there is only a key."""
    low: float = 0.0
    high: float = 1.0
    ratios: bool = False
    """Whether equal factors, and not equal differences, are equally far apart."""
    clipped: tuple[bool, bool] = (False, False)
    """Whether there are values beyond each end."""
    second_map: str = ""
    """Drawn next to the first, with the same range."""
    key: tuple[tuple[str, str], ...] = ()
    """Single colours, each after what it means."""

    def shares(self, values: Floats) -> Floats:
        """From 0 at the low end to 1 at the high one."""
        if self.ratios and self.low > 0:
            return np.asarray(np.log(np.maximum(values, 1e-300) / self.low) / math.log(self.high / self.low))
        return (values - self.low) / (self.high - self.low)

    def colours(self, values: Floats, second: bool = False) -> Colours:
        levels = np.nan_to_num(np.clip(self.shares(values), 0, 1) * (LEVELS - 1) + 0.5, nan=LEVELS)
        return colour_table(self.second_map if second else self.colour_map).take(levels.astype(np.intp), axis=0)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each with its share of the way up the bar.

        >>> [text for _, text in Legend("", low=0, high=0.15, clipped=(False, True)).ticks()]
        ['0', '0.05', '0.1', '≥0.15']
        """
        if self.ratios and self.low > 0:
            values = np.array([self.low, *[1] * bool(0.1 < self.shares(np.array(1.0)) < 0.9), self.high])
            texts = [f"\N{MULTIPLICATION SIGN}{short(value, 2 + (0.9 < value < 1.5))}" for value in values]
        else:
            values = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
            values = values[np.abs(self.shares(values) - 0.5) < 0.5 + 1e-9]
            # Round ends are worth a tick of their own, even off the steps.
            for end in (end for end in (self.low, self.high) if float(f"{end:.2g}") == end):
                values = np.append(values[np.abs(values - end) > 0.12 * (self.high - self.low)], end)
            values = np.sort(values)
            digits = max(3, 2 + math.ceil(math.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low))))
            texts = [short(value + 0.0, min(digits, 15)).replace("-", "\N{MINUS SIGN}") for value in values]
        shares = self.shares(values).tolist()
        for end, sign in ((0, "\N{LESS-THAN OR EQUAL TO}"), (-1, "\N{GREATER-THAN OR EQUAL TO}")):
            if self.clipped[end] and abs(shares[end] + end) < 1e-6:
                texts[end] = sign + texts[end]
        return list(zip(shares, texts, strict=True))


@cache
def colour_table(name: str) -> Colours:
    """The levels of one of `COLOUR_MAPS` or of any of Matplotlib's, and last the colour of NaN."""
    source, start, end = COLOUR_MAPS.get(name, (name, 0, 1))
    if source not in colormaps:
        raise InputError(f"{name!r} is no colour map: use {', '.join(COLOUR_MAPS)}, or any of Matplotlib's")
    levels = colormaps[source](np.linspace(start, end, LEVELS), bytes=True)[:, :3]
    return np.vstack([levels, as_colours(UNDEFINED)])


def as_colours(*names: str) -> Colours:
    return np.asarray(np.round(255 * np.array([to_rgb(name) for name in names])), np.uint8)
