"""One row of the list of shapes."""

import uuid
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from homolog.app.state.fits import Fit, Party
from homolog.app.state.geometry import Drawable
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape

Mode: TypeAlias = Literal["surface", "edges", "wireframe", "points"]

SHAPE_COLOURS = ("#e8b464", "#6db3e3", "#63c2a4", "#d797ba", "#e08a5c", "#a9a0e0", "#d9d27a", "#aab4bf")


@dataclass(frozen=True, eq=False, kw_only=True)
class Item:
    name: str
    drawable: Drawable
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Stays the same through every edit."""
    path: str | None = None
    """The file that holds exactly this shape, if any."""
    visible: bool = True
    colour: str = SHAPE_COLOURS[0]
    file_colours: bool = False
    """Use the file's own vertex colours, where it has any."""
    opacity: float = 1.0
    mode: Mode = "surface"
    landmarks: Landmarks | None = None
    landmarks_path: str | None = None
    """The file that holds exactly these landmarks, if any."""
    fit: Fit | None = None
    """The registration whose result this is."""

    @classmethod
    def of(cls, shape: Shape, path: str | None = None, progress: Progress = silent) -> "Item":
        """Takes a while for a large shape, so call it in a job."""
        drawable = Drawable.of(shape, progress)
        varied = drawable.colours is not None and bool(np.ptp(drawable.colours[1], axis=0).any())
        return cls(name=shape.name, drawable=drawable, path=path, file_colours=varied)

    @property
    def shape(self) -> Shape:
        return self.drawable.shape

    def as_party(self) -> Party:
        return Party(self.key, self.name, self.drawable, self.landmarks, self.path, self.landmarks_path)
