"""What to draw, as plain values: the meeting point of `compose`, which decides, and `Scene`, which draws."""

from dataclasses import dataclass, field
from typing import Literal

from homolog.app.scene.legends import Colours, Legend
from homolog.app.state.geometry import Geometry
from homolog.app.state.items import Mode
from homolog.app.state.skins import Skin
from homolog.app.state.split import Linkage
from homolog.app.state.viewing import Section, View
from homolog.engine.arrays import Floats

AXIS_COLOURS = ("#e0483e", "#2fa860", "#3a7fe0")


@dataclass(frozen=True)
class Backdrop:
    top: str
    bottom: str
    ink: str
    ghost: str


LIGHT = Backdrop(top="#fcfdfe", bottom="#dfe4ea", ink="#232a33", ghost="#55606e")
DARK = Backdrop(top="#2b323c", bottom="#14171c", ink="#e6eaf0", ghost="#c5ceda")
PAPER = Backdrop(top="#ffffff", bottom="#ffffff", ink="#111111", ghost="#444b54")


@dataclass(frozen=True, eq=False)
class Coat:
    """A geometry with its colours."""

    geometry: Geometry
    colour: str | Colours
    """One for all, or (points, 3)."""
    checks: Floats | None = None
    """(points, 3): the colour darkens in every other unit cube of these coordinates."""
    skin: Skin | None = None


@dataclass(frozen=True, eq=False)
class Layer:
    detail: Coat
    draft: Coat | None = None
    opacity: float = 1.0
    mode: Mode = "surface"
    width: float = 2.0
    """Of lines and points, in pixels at ordinary density."""
    depth: Literal["front", "true", "back"] = "true"
    """In front of or behind all else, or where it truly lies."""
    item: str | None = None
    """The key of the shape that the pointer finds on this layer."""
    is_shape: bool = False
    """Only shapes are cut by a section, show back faces, and hide landmarks."""
    flat: bool = False
    """Unlit."""

    def coat(self, draft: bool) -> Coat:
        return self.draft if draft and self.draft else self.detail


@dataclass(frozen=True, eq=False)
class Cut:
    """A shape's section: its outline, and unless `fill` is None its inside."""

    detail: Geometry
    draft: Geometry
    outline: str
    fill: str | None


@dataclass(frozen=True, eq=False)
class Label:
    text: str
    point: Floats


@dataclass(frozen=True, eq=False)
class Marks:
    """One shape's landmarks. Which of them can be seen depends on the camera."""

    item: str
    rows: tuple[int, ...]
    points: Floats
    colours: Colours
    labels: tuple[str, ...]
    """Empty for none."""
    chosen: int | None
    """An index among `points`."""
    see_through: bool
    """Whether those on the far side show, as faint dots."""


@dataclass(eq=False)
class Pane:
    """One of the two views."""

    layers: dict[str, Layer] = field(default_factory=dict)
    cuts: dict[str, Cut] = field(default_factory=dict)
    section: Section | None = None
    marks: list[Marks] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    legends: list[Legend] = field(default_factory=list)
    caption: str = ""
    unit: str = ""


@dataclass(eq=False)
class Picture:
    backdrop: Backdrop
    view: View = field(default_factory=View)
    left: Pane = field(default_factory=Pane)
    right: Pane = field(default_factory=Pane)
    linkage: Linkage | None = None
    """None while there is only one view."""
