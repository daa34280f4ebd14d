"""Geometry exactly as a file gave it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices

Convention: TypeAlias = Literal["LPS", "RAS"]


@dataclass(frozen=True, eq=False)
class Mesh:
    """A file's own vertices, cells and arrays, unrepaired, so that an export can give them back."""

    vertices: Floats
    triangles: Indices = field(default_factory=lambda: np.empty((0, 3), np.int64))
    segments: Indices = field(default_factory=lambda: np.empty((0, 2), np.int64))
    point_data: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    convention: Convention = "LPS"
