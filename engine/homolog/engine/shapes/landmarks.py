"""Labelled points on a shape."""

from dataclasses import dataclass

from homolog.engine.arrays import Floats
from homolog.engine.shapes.mesh import Convention


@dataclass(frozen=True, eq=False)
class Landmarks:
    labels: tuple[str, ...]
    points: Floats
    """(landmarks, 3)."""
    convention: Convention | None = None
    """None where the file does not say: the points are then taken to be in their mesh's convention."""
    name: str = "landmarks"
