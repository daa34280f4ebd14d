"""One row of the list of shapes."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from homolog.app.state.fits import Fit, Party
from homolog.app.state.geometry import Drawable
from homolog.app.state.morphs import Course, Morph
from homolog.app.state.parts import part_names
from homolog.app.state.quantities import (
    FILE_COLOURS,
    FILE_TEXTURE,
    FROM_FILE,
    PLAIN,
    SHAPE_COLOURS,
    Colouring,
    Quantity,
)
from homolog.app.state.skins import Skin
from homolog.engine.arrays import Mask
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import PART

Mode: TypeAlias = Literal["surface", "edges", "wireframe", "points"]

MILLIMETRES = {"nm": 1e-6, "µm": 1e-3, "mm": 1.0, "cm": 10.0, "in": 25.4, "m": 1000.0}


@dataclass(frozen=True, eq=False)
class Compared:
    """A comparison with no warp."""

    source: Party
    target: Party
    report: Mapping[str, Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Item:
    name: str
    drawable: Drawable
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Stays the same through every edit."""
    path: str | None = None
    """The file that holds exactly this shape, if any."""
    note: str = ""
    """How it was made from another shape, in a sentence."""
    unit: str = ""
    """One of `MILLIMETRES`, or empty where nobody has said."""
    visible: bool = True
    colour: str = SHAPE_COLOURS[0]
    colouring: Colouring = field(default_factory=Colouring)
    quantities: tuple[Quantity, ...] = ()
    """Besides the file's own arrays and those of its course."""
    opacity: float = 1.0
    mode: Mode = "surface"
    landmarks: Landmarks | None = None
    landmarks_path: str | None = None
    """The file that holds exactly these landmarks, if any."""
    ignored: Mask | None = None
    """For each vertex, whether it lies in the painted region, which a registration leaves out."""
    fit: Fit | None = None
    """The registration whose result this is."""
    compared: Compared | None = None
    """The comparison whose result this is."""
    morph: Morph | None = None

    @classmethod
    def of(cls, shape: Shape, path: str | None = None, progress: Progress = silent, skin: Skin | None = None) -> "Item":
        """Takes a while for a large shape, so call it in a job."""
        drawable = Drawable.of(shape, progress, skin)
        varied = drawable.colours is not None and bool(np.ptp(drawable.colours[drawable.draft_origins], axis=0).any())
        own = FILE_TEXTURE if skin else FILE_COLOURS if varied else PLAIN
        colouring = Colouring(FROM_FILE + PART if part_names(shape) else own)
        unit = shape.original.unit if shape.original.unit in MILLIMETRES else ""
        return cls(name=shape.name, drawable=drawable, path=path, unit=unit, colouring=colouring)

    @property
    def shape(self) -> Shape:
        return self.drawable.shape

    @property
    def origin(self) -> Fit | Compared | None:
        """The work on a source and a target that made it."""
        return self.fit or self.compared

    @property
    def course(self) -> Course | None:
        return self.fit or self.morph

    @property
    def all_quantities(self) -> dict[str, Quantity]:
        every = (*(self.course.quantities if self.course else ()), *self.quantities, *self.drawable.arrays)
        return {quantity.name: quantity for quantity in every}

    def coloured_by(self, quantity: Quantity, **choices: Any) -> "Item":
        """With one more quantity, or a new one of the same name, on show. `choices` are those of `Colouring`."""
        others = tuple(each for each in self.quantities if each.name != quantity.name)
        return replace(self, quantities=(*others, quantity), colouring=Colouring(quantity.name, **choices))

    def as_party(self) -> Party:
        return Party(**{each.name: getattr(self, each.name) for each in fields(Party)})

    @classmethod
    def of_party(cls, party: Party, **more: Any) -> "Item":
        return cls(**{each.name: getattr(party, each.name) for each in fields(Party)}, **more)
