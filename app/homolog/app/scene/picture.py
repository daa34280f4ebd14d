"""What to draw, as plain values: the meeting point of `compose`, which decides, and `Scene`, which draws."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from homolog.app.state.geometry import Geometry
from homolog.app.state.items import Mode
from homolog.engine.arrays import Floats

Colours: TypeAlias = NDArray[np.uint8]

AXIS_COLOURS = ("#e0483e", "#2fa860", "#3a7fe0")


@dataclass(frozen=True)
class Backdrop:
    top: str
    bottom: str
    ink: str
    ghost: str


LIGHT = Backdrop(top="#fcfdfe", bottom="#dfe4ea", ink="#232a33", ghost="#55606e")
DARK = Backdrop(top="#2b323c", bottom="#14171c", ink="#e6eaf0", ghost="#c5ceda")


@dataclass(frozen=True)
class Legend:
    title: str
    note: str
    colour_map: str
    low: float
    high: float
    ticks: tuple[str, ...]
    """Evenly spaced from `low` to `high`."""

    def colours(self, values: Floats) -> Colours:
        shares = np.clip((values - self.low) / ((self.high - self.low) or 1), 0, 1)
        return np.ascontiguousarray(colormaps[self.colour_map](shares, bytes=True)[..., :3])


@dataclass(frozen=True, eq=False)
class Layer:
    geometry: Geometry
    colour: str | Colours
    """One for all, or (points, 3)."""
    draft: Geometry | None = None
    draft_colour: Colours | None = None
    opacity: float = 1.0
    mode: Mode = "surface"
    width: float = 2.0
    """Of lines and points, in pixels at ordinary density."""
    depth: Literal["front", "true", "back"] = "true"
    """In front of or behind all else, or where it truly lies."""
    item: str | None = None
    """The key of the shape that a click on this layer picks."""


@dataclass(frozen=True, eq=False)
class Label:
    text: str
    point: Floats


@dataclass
class Pane:
    """One of the two views."""

    layers: dict[str, Layer] = field(default_factory=dict)
    labels: list[Label] = field(default_factory=list)
    caption: str = ""


@dataclass
class Picture:
    backdrop: Backdrop
    left: Pane = field(default_factory=Pane)
    right: Pane = field(default_factory=Pane)
    legend: Legend | None = None
