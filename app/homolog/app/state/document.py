"""Everything that the window shows, as one immutable value."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from homolog.app.state.camera import Camera
from homolog.app.state.fits import Loss, Party, Still
from homolog.app.state.geometry import Drawable, Geometry
from homolog.app.state.items import SHAPE_COLOURS, Item
from homolog.engine.arrays import Floats
from homolog.engine.settings import CompressionSettings, RegistrationSettings
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.settings import SearchSettings

if TYPE_CHECKING:
    from homolog.engine.compression import Compression

Colouring: TypeAlias = Literal["distance", "displacement", "area", "plain"]

SPECK = 0.05
"""A shape with a radius under this share of the camera's span is hard to find."""


@dataclass(frozen=True, kw_only=True)
class View:
    """What is drawn besides the shapes. A session stores it."""

    axes: bool = False
    control_points: bool = False
    compare_samplers: bool = False
    landmarks: bool = True
    labels: bool = True
    orthographic: bool = False
    side_by_side: bool = False
    marker: bool = True
    scale_bar: bool = True
    faint_target: bool = True
    time: float = 1.0
    colouring: Colouring = "distance"
    include_scale: bool = True
    local_range: bool = False
    arrows: bool = False
    grid: bool = False


@dataclass(frozen=True, eq=False)
class ControlPoints:
    shape: Shape
    settings: CompressionSettings
    compression: "Compression"


@dataclass(frozen=True, eq=False)
class LiveFit:
    """A registration under way."""

    source: Party
    target: Party
    replaces: str | None = None
    """The key of the result that it continues."""
    geometry: Geometry | None = None
    losses: tuple[Loss, ...] = ()
    stopping: bool = False


@dataclass(frozen=True, kw_only=True)
class Document:
    items: tuple[Item, ...] = ()
    selected: tuple[str, ...] = ()
    """Keys; the first is the current shape."""
    source_key: str | None = None
    target_key: str | None = None
    view: View = field(default_factory=View)
    camera: Camera = field(default_factory=Camera, compare=False)
    """Left out of comparisons, so that the scene is not composed again for every turn of the camera."""
    compression: CompressionSettings = field(default_factory=CompressionSettings)
    registration: RegistrationSettings = field(default_factory=RegistrationSettings)
    compressed_matching: bool = False
    search: SearchSettings = field(default_factory=SearchSettings)

    # What follows is passing, and no session stores it.
    dark: bool = False
    aspect: float = 4 / 3
    """The viewport's width over its height."""
    control_points: ControlPoints | None = None
    sigma_ball: bool = False
    live: LiveFit | None = None
    still: Still | None = None
    playing: bool = False
    placing: bool = False
    landmark: int | None = None
    """The selected landmark of the current shape."""
    beside: Item | None = None
    """A shape from outside the list, shown next to the current one."""
    spotlight: Item | None = None
    """A shape from outside the list, shown in place of all others."""

    def find(self, key: str | None) -> Item | None:
        return next((item for item in self.items if item.key == key), None)

    @property
    def current(self) -> Item | None:
        return self.find(self.selected[0]) if self.selected else None

    @property
    def source(self) -> Item | None:
        return self.find(self.source_key)

    @property
    def target(self) -> Item | None:
        return self.find(self.target_key)

    @property
    def result(self) -> Item | None:
        """The visible registration that the timeline plays: the current shape, or else the latest."""
        if self.live:
            return None
        candidates = [self.spotlight] if self.spotlight else [self.current, *reversed(self.items)]
        return next((item for item in candidates if item and item.fit and item.visible), None)

    @property
    def split(self) -> tuple[Drawable, Item] | None:
        """When there are two views: what the left one is centred on, and the shape in the right one."""
        if self.beside and (query := self.spotlight or self.current):
            return query.drawable, self.beside
        if self.spotlight or not (self.view.side_by_side and self.source and self.target):
            return None
        in_target_frame = self.result or (self.live and self.live.geometry)
        return (self.target if in_target_frame else self.source).drawable, self.target

    def with_view(self, **changes: Any) -> "Document":
        return replace(self, view=replace(self.view, **changes))

    def with_items(self, keys: Iterable[str | None], **changes: Any) -> "Document":
        chosen = set(keys)
        return replace(self, items=tuple(replace(i, **changes) if i.key in chosen else i for i in self.items))

    def showing_only(self, keys: Iterable[str | None]) -> "Document":
        chosen = set(keys)
        return self.with_items(chosen, visible=True).with_items({i.key for i in self.items} - chosen, visible=False)

    def adding(self, item: Item) -> "Document":
        """Append and select a shape, with a colour and a name of its own and the first role that is free."""
        used = [other.colour for other in self.items]
        names = {other.name for other in self.items}
        options = (item.name if n == 1 else f"{item.name} ({n})" for n in range(1, len(names) + 2))
        item = replace(item, colour=min(SHAPE_COLOURS, key=used.count), name=next(n for n in options if n not in names))
        added = replace(self, items=(*self.items, item), selected=(item.key,))
        if item.fit or (self.source and self.target):
            return added
        return added.with_role("target" if self.source else "source", item.key)

    def without(self, keys: Iterable[str]) -> "Document":
        gone = set(keys)
        items = tuple(item for item in self.items if item.key not in gone)
        selected = tuple(key for key in self.selected if key not in gone)
        fallback = [item.key for item in items if item.visible] or [item.key for item in items]
        return replace(self, items=items, selected=selected or tuple(fallback[-1:]))

    def with_role(self, role: Literal["source", "target"], key: str | None) -> "Document":
        """Giving a shape the other's role swaps the two."""
        source, target = self.source_key, self.target_key
        if role == "source":
            return replace(self, source_key=key, target_key=source if key == target else target)
        return replace(self, target_key=key, source_key=target if key == source else source)

    def fitted(self) -> "Document":
        """With the camera on all that is visible."""
        clouds = self._clouds()
        if not clouds:
            return self
        aspect = self.aspect / 2 if self.split else self.aspect
        return replace(self, camera=self.camera.framing(np.concatenate(clouds), aspect))

    def presented(self) -> "Document":
        """Fitted, unless shapes lie so far apart, or differ so in their units, that this would show only specks.

        The source and the target then go side by side; otherwise the camera goes to the current shape.
        """
        fitted = self.fitted()
        visible = [item for item in self.items if item.visible]
        if self.split or all(item.drawable.radius > SPECK * fitted.camera.span for item in visible):
            return fitted
        if {item.key for item in visible} == {self.source_key, self.target_key}:
            return self.with_view(side_by_side=True).fitted()
        return replace(self, camera=self.showing_only(self.selected[:1]).fitted().camera)

    @property
    def in_view(self) -> bool:
        """Whether some visible shape is near enough to the camera's centre, and large enough, to be seen."""
        camera = self.camera
        return any(
            np.linalg.norm(cloud - camera.centre, axis=1).min() < 2 * camera.span < 20 * np.ptp(cloud, axis=0).max()
            for cloud in self._clouds()
        )

    def _clouds(self) -> list[Floats]:
        """Points that outline each visible thing, in the left view's coordinates."""
        items = [self.spotlight] if self.spotlight else [item for item in self.items if item.visible]
        if split := self.split:
            left, right = split[0], split[1].drawable
            clouds = [left.draft.points, left.centre + (right.draft.points - right.centre) * left.radius / right.radius]
        elif self.live and self.live.geometry:
            clouds = [self.live.target.drawable.draft.points, self.live.geometry.points]
        else:
            clouds = [item.drawable.draft.points for item in items]
        if self.result and self.result.fit and not self.beside:
            clouds.append(self.result.fit.motion.draft[0])
        if self.view.axes and self.current in items and self.current:
            clouds.append(self.current.drawable.axis_ends.reshape(-1, 3))
        return clouds
