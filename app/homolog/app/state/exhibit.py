"""Shapes that a panel puts on show in place of the list's."""

from collections.abc import Callable
from dataclasses import dataclass

from homolog.app.state.items import Item
from homolog.engine.arrays import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Exhibit:
    """While one is on show, the list, Properties, Inspect, Landmarks and Export speak of its shapes."""

    owner: str
    """The title of the panel that shows it."""
    title: str
    """What it is, for the line above the view."""
    item: Item
    beside: Item | None = None
    """In a view of its own."""
    same_frame: bool = False
    """Whether `beside` shares the coordinates of `item`, so that both views can share one camera."""
    ghost: Item | None = None
    """Drawn pale, behind `item`."""
    on_mark: Callable[[Floats], object] | None = None
    """If given, the selected landmark of `item` can be moved. This hears where it was put."""
    beside_is_current: bool = False

    @property
    def items(self) -> tuple[Item, ...]:
        return (self.item, self.beside) if self.beside else (self.item,)

    @property
    def current(self) -> Item:
        return self.beside if self.beside and self.beside_is_current else self.item
