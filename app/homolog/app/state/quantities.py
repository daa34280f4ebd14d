"""What a shape can be coloured by, and the choice among them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Literal

import numpy as np

from homolog.app.state.numbers import round_up
from homolog.app.state.parts import part_names
from homolog.engine.arrays import Floats
from homolog.engine.shapes.mesh import COLOURS, NORMALS, TEXTURE, Cells
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import PART

SHAPE_COLOURS = ("#e8b464", "#6db3e3", "#63c2a4", "#d797ba", "#e08a5c", "#a9a0e0", "#d9d27a", "#aab4bf")
PLAIN, FILE_COLOURS, FILE_TEXTURE = "", "file colours", "file texture"
CHECKERBOARD, SMOOTH = "checkerboard", "smooth"
FROM_FILE = "file: "
"""Begins the name of a file's own array, which a result's quantities then cannot hide."""
OUTLYING_PERCENT = 1
"""So many values at either end may fall outside an automatic range, or they would use up the colours."""
MOST_SAMPLES = 50_000
MOST_COMPONENTS = 4


@dataclass(frozen=True)
class Colouring:
    """Whatever is None is left to the quantity."""

    by: str = PLAIN
    colour_map: str | None = None
    low: float | None = None
    high: float | None = None
    centred: bool | None = None


@dataclass(frozen=True, eq=False)
class Quantity:
    """A number at each vertex of a shape. NaN is drawn grey."""

    name: str
    """Of its array in an export."""
    title: str
    values: Floats
    note: str = ""
    """The legend's second line."""
    is_length: bool = False
    kind: Literal["amount", "signed", "ratio"] = "amount"
    """A signed quantity is centred on 0, and a ratio on 1."""
    limits: tuple[float, float] | None = None
    """The range to show at first, where that should not follow the values."""
    classes: tuple[tuple[str, str], ...] = ()
    """What the values 0, 1, ... stand for, and their colours, where they are no measurements."""
    undefined: str = ""
    """What NaN stands for."""

    @cached_property
    def samples(self) -> Floats:
        """Enough of the finite values for a range or a histogram."""
        some = self.values[:: 1 + len(self.values) // MOST_SAMPLES]
        return some[np.isfinite(some)]

    @cached_property
    def spread(self) -> tuple[float, float]:
        if self.limits or not len(self.samples):
            return self.limits or (0.0, 1.0)
        low, high = np.percentile(self.samples, [OUTLYING_PERCENT, 100 - OUTLYING_PERCENT])
        if low == high:  # A small painted region.
            low, high = np.nanmin(self.samples), np.nanmax(self.samples)
        return float(low), float(high)

    def range_for(self, colouring: Colouring) -> tuple[float, float]:
        """The ends of the colour map: those that were typed, and round numbers for the rest."""
        low, high = self.spread
        if self.kind == "ratio":
            low, high = max(low, 1e-6), max(high, 1e-6)
            reach = 1 + round_up(max(high, 1 / low, 1.01) - 1)
            low, high = (1 / reach, reach) if self.is_centred(colouring) else (low, high)
        elif self.is_centred(colouring):
            high = round_up(max(-low, high))
            low = -high
        elif 0 <= low <= high / 2:
            low, high = 0.0, round_up(high)
        if self.is_centred(colouring) and colouring.high and colouring.high > (self.kind == "ratio"):
            low = 1 / colouring.high if self.kind == "ratio" else -colouring.high
        low = low if colouring.low is None else colouring.low
        high = high if colouring.high is None else colouring.high
        return (low, high) if low < high else (low, low + (abs(low) or 1))

    def is_centred(self, colouring: Colouring) -> bool:
        return self.kind != "amount" if colouring.centred is None else colouring.centred


def file_quantities(shape: Shape) -> tuple[Quantity, ...]:
    """One for each numeric array of the file; for vectors, their length and each component."""
    mesh, found = shape.original, []
    for arrays, cells in ((mesh.point_data, None), (mesh.face_data, mesh.faces), (mesh.line_data, mesh.lines)):
        for name, array in arrays.items():
            table = array.reshape(len(array), -1) if len(array) else np.empty((0, 0))
            is_measured = array.dtype.kind in "biuf" and name not in (NORMALS, TEXTURE, *COLOURS.values())
            if not (is_measured and table.size):
                continue
            columns = {name: table[:, 0]} if table.shape[1] == 1 else {name: np.linalg.norm(table, axis=1)}
            if 1 < table.shape[1] <= MOST_COMPONENTS:
                columns |= {f"{name}[{index}]": column for index, column in enumerate(table.T)}
            for title, column in columns.items():
                at_vertices = column if cells is None else _at_corners(column, cells, len(mesh.vertices))
                values = at_vertices[shape.origins].astype(np.float64)
                classes = tuple(zip(part_names(shape), cycle(SHAPE_COLOURS))) if title == PART else ()
                found.append(Quantity(FROM_FILE + title, "Parts" if classes else title, values, classes=classes))
    return tuple(found)


def _at_corners(values: Floats, cells: Cells, vertices: int) -> Floats:
    """Each vertex takes the value of one of its cells: a mean of two labels would be a third."""
    at_vertices = np.full(vertices, np.nan)
    at_vertices[cells.corners] = values.repeat(cells.sizes)
    return at_vertices
