"""Everything that the window shows, as one immutable value."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from homolog.app.state import framing
from homolog.app.state.camera import Camera
from homolog.app.state.exhibit import Exhibit
from homolog.app.state.fits import Loss, Party
from homolog.app.state.geometry import Geometry
from homolog.app.state.items import Item
from homolog.app.state.morphs import Course, Still
from homolog.app.state.quantities import SHAPE_COLOURS
from homolog.app.state.split import Linkage, Split
from homolog.app.state.viewing import Nudge, Ruler, Tool, View
from homolog.engine.settings import CompressionSettings, Device, RegistrationSettings
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.settings import SearchSettings

if TYPE_CHECKING:
    from homolog.engine.compression import Compression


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
    """Every method that changes the list, its selection or its roles also puts the list back on show."""

    items: tuple[Item, ...] = ()
    selected: tuple[str, ...] = ()
    """Keys of the list; the first is its current shape."""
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
    exhibit: Exhibit | None = None
    """What is on show, if not the list's visible shapes."""
    dark: bool = False
    aspect: float = 4 / 3
    """The viewport's width over its height."""
    control_points: ControlPoints | None = None
    sigma_ball: bool = False
    live: LiveFit | None = None
    still: Still | None = None
    playing: bool = False
    tool: Tool | None = None
    brush: float = 0.04
    """Its radius, as a share of the shape's longest side."""
    erasing: bool = False
    ruler: Ruler | None = None
    nudge: Nudge | None = None
    landmark: int | None = None
    """The row of the current shape's selected landmark."""

    def find(self, key: str | None) -> Item | None:
        """In the list."""
        return next((item for item in self.items if item.key == key), None)

    def find_shown(self, key: str | None) -> Item | None:
        return next((item for item in self.shown if item.key == key), None)

    @cached_property
    def shown(self) -> tuple[Item, ...]:
        if self.exhibit:
            return self.exhibit.items
        visible = tuple(item for item in self.items if item.visible)
        return visible if not self.split or self.split.right in visible else (*visible, self.split.right)

    @property
    def current(self) -> Item | None:
        if self.exhibit:
            return self.exhibit.current
        return self.find(self.selected[0]) if self.selected else None

    @property
    def chosen(self) -> tuple[Item, ...]:
        """The shapes that a change of style applies to."""
        return (self.exhibit.current,) if self.exhibit else tuple(i for i in self.items if i.key in self.selected)

    @property
    def source(self) -> Item | None:
        return self.find(self.source_key)

    @property
    def target(self) -> Item | None:
        return self.find(self.target_key)

    @cached_property
    def outcome(self) -> Item | None:
        """The registration or comparison on show: the current shape, or else the latest of the source and target."""
        if self.exhibit:
            return self.exhibit.item if self.exhibit.item.origin else None
        roles = self.source_key, self.target_key
        for item in () if self.live else (self.current, *reversed(self.items)):
            if not (item and item.origin and item.visible and item.key not in roles):
                continue
            if item is self.current or (item.origin.source.key, item.origin.target.key) == roles:
                return item
        return None

    @property
    def result(self) -> Item | None:
        """The registration on show."""
        return self.outcome if self.outcome and self.outcome.fit else None

    @property
    def running(self) -> Item | None:
        """The shape that the timeline plays: the result on show, or else a morph."""
        if self.result or self.live:
            return self.result
        return next((item for item in (self.current, *self.shown) if item and item.morph and item in self.shown), None)

    @property
    def course(self) -> Course | None:
        return self.running.course if self.running else None

    @property
    def comparison(self) -> Item | None:
        return self.outcome if self.outcome and self.outcome.compared else None

    @cached_property
    def counterpart(self) -> Item | None:
        """The target of the outcome on show, even if it has left the list."""
        if not (self.outcome and self.outcome.origin):
            return None
        party = self.outcome.origin.target
        candidates = (*self.exhibit.items, *self.items) if self.exhibit else self.items
        return next((i for i in candidates if i.key == party.key), None) or Item.of_party(party, visible=False)

    @cached_property
    def split(self) -> Split | None:
        """When there are two views."""
        if exhibit := self.exhibit:
            if exhibit.beside is None:
                return None
            same_frame = exhibit.same_frame or exhibit.beside is self.counterpart
            return Split(exhibit.beside, Linkage() if same_frame else Linkage.between(exhibit.item, exhibit.beside))
        if not self.view.side_by_side:
            return None
        if self.counterpart:
            return Split(self.counterpart, Linkage())
        if not (self.source and self.target):
            return None
        moving = self.live and self.live.geometry
        return Split(self.target, Linkage() if moving else Linkage.between(self.source, self.target))

    def with_view(self, **changes: Any) -> "Document":
        return replace(self, view=replace(self.view, **changes))

    def on_device(self, device: Device) -> "Document":
        parts = ("compression", "registration", "search")
        return replace(self, **{name: replace(getattr(self, name), device=device) for name in parts})

    def with_items(self, keys: Iterable[str | None], **changes: Any) -> "Document":
        """Change shapes of the list and of the exhibit alike."""
        chosen = set(keys)
        exhibit = self.exhibit
        every = (*self.items, *(exhibit.items if exhibit else ()))
        new = {item: replace(item, **changes) for item in every if item.key in chosen}
        if exhibit and any(item in new for item in exhibit.items):
            beside = exhibit.beside and new.get(exhibit.beside, exhibit.beside)
            exhibit = replace(exhibit, item=new.get(exhibit.item, exhibit.item), beside=beside)
        return replace(self, items=tuple(new.get(item, item) for item in self.items), exhibit=exhibit)

    def with_unit(self, keys: Iterable[str], unit: str) -> "Document":
        """A result lies in its target's coordinates, so the two keep one unit."""
        chosen = set(keys)
        every = (*self.items, *self.shown)
        chosen |= {item.origin.target.key for item in every if item.origin and item.key in chosen}
        chosen |= {item.key for item in every if item.origin and item.origin.target.key in chosen}
        return self.with_items(chosen, unit=unit)

    def exhibiting(self, exhibit: Exhibit) -> "Document":
        """Put an exhibit on show. If it follows one of the same kind, it keeps the style and the unit of that."""
        before, new = self.exhibit, exhibit.item
        if before and before.owner == exhibit.owner and before.item.all_quantities.keys() == new.all_quantities.keys():
            style = {name: getattr(before.item, name) for name in ("colouring", "mode", "opacity")}
            exhibit = replace(exhibit, item=replace(new, **style))
        if before and before.owner == exhibit.owner and not (exhibit.item.unit or self.find(new.key)):
            beside = exhibit.beside and replace(exhibit.beside, unit=exhibit.beside.unit or before.item.unit)
            exhibit = replace(exhibit, item=replace(exhibit.item, unit=before.item.unit), beside=beside)
        shown = replace(self, exhibit=exhibit, playing=False, tool=None, landmark=None, ruler=None, nudge=None)
        return shown.with_view(time=1.0, axes=False, control_points=False)

    def listing(self) -> "Document":
        """With the list on show again, and in view."""
        return replace(self, exhibit=None, landmark=None, ruler=None).presented() if self.exhibit else self

    def keeping_exhibit(self) -> "Document":
        """With the exhibit's shapes in the list, and alone in view."""
        assert self.exhibit is not None
        items, document = list(self.exhibit.items), self
        for index, item in reversed(list(enumerate(items))):
            listed = document.find(item.key)
            if listed and listed.drawable is not item.drawable:  # Another pose of a shape that was kept before.
                items[index], listed = replace(item, key=uuid.uuid4().hex), None
            document = document if listed else document.adding(items[index])
        return document.showing_only(item.key for item in items).selecting([items[0].key]).presented()

    def selecting(self, keys: Iterable[str]) -> "Document":
        """Shapes of the list, or one of the exhibit's."""
        keys, exhibit = tuple(keys), self.exhibit
        if exhibit and len(keys) == 1 and self.find_shown(keys[0]):
            if keys[0] == exhibit.current.key:
                return self
            return replace(self, exhibit=replace(exhibit, beside_is_current=keys[0] != exhibit.item.key), landmark=None)
        landmark = self.landmark if keys[:1] == self.selected[:1] else None
        return replace(self, selected=keys, landmark=landmark).listing()

    def showing_only(self, keys: Iterable[str | None]) -> "Document":
        chosen = set(keys)
        items = (i if i.visible == (i.key in chosen) else replace(i, visible=not i.visible) for i in self.items)
        return replace(self, items=tuple(items)).listing()

    def adding(self, item: Item) -> "Document":
        """Append and select a shape, with a colour and a name of its own and the first role that is free."""
        used = [other.colour for other in self.items]
        names = {other.name for other in self.items}
        options = (item.name if n == 1 else f"{item.name} ({n})" for n in range(1, len(names) + 2))
        colour = min(SHAPE_COLOURS, key=used.count) if item.colour in SHAPE_COLOURS else item.colour
        item = replace(item, colour=colour, name=next(n for n in options if n not in names))
        added = replace(self, items=(*self.items, item), selected=(item.key,), landmark=None).listing()
        if item.origin or item.morph or (self.source and self.target):
            return added
        return added.with_role("target" if self.source else "source", item.key)

    def without(self, keys: Iterable[str]) -> "Document":
        gone = set(keys)
        items = tuple(item for item in self.items if item.key not in gone)
        selected = tuple(key for key in self.selected if key not in gone)
        fallback = [item.key for item in items if item.visible] or [item.key for item in items]
        return replace(self, items=items, selected=selected or tuple(fallback[-1:]), landmark=None).listing()

    def with_role(self, role: Literal["source", "target"], key: str | None) -> "Document":
        """Giving a shape the other's role swaps the two. What was made from the pair before is hidden."""
        before = source, target = self.source_key, self.target_key
        if role == "source":
            source, target = key, source if key == target else target
        else:
            target, source = key, target if key == source else source
        made = [item.key for item in self.items if item.origin and item.visible and item.key not in (source, target)]
        document = self.with_items(made if (source, target) != before else (), visible=False)
        return replace(document, source_key=source, target_key=target).listing()

    def starting(self, live: LiveFit) -> "Document":
        return replace(self.listing(), live=live, playing=False, tool=None).with_view(axes=False, control_points=False)

    fitted = framing.fitted
    presented = framing.presented
    outline = framing.outline
