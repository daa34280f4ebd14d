"""What a search finds, and how candidates are scored. Imports no torch."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats
from homolog.engine.formats import NO_CHOICE, SegmentChoice
from homolog.engine.shapes.shape import Shape

Origin: TypeAlias = Literal["loaded", "sample", "library"]

_SIZE_TOLERANCE = 0.25


@dataclass(frozen=True, eq=False, kw_only=True)
class Neighbour:
    name: str
    path: Path | None
    choice: SegmentChoice = NO_CHOICE
    """Which segments it is made of, where the file is a volume."""
    similarity: float
    """From -1 to 1: the cosine between the signatures, lowered by a difference in size where that is matched."""
    size: float
    thumbnail: bytes | None
    origin: Origin
    geometry: str
    """Equal for equal shapes, wherever they are kept."""
    close: bool
    shape: Shape | None = None
    """Set where the shape is already loaded."""
    distance: float | None = None
    """Set by re-ranking: the relative normal-cycle distance after alignment."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    neighbours: tuple[Neighbour, ...]
    threshold: float | None
    """None for a model that was never calibrated, all of whose neighbours count as close."""
    notes: tuple[str, ...] = ()
    """Sentences for the user, such as which entries could not be compared."""

    @property
    def close(self) -> bool:
        """Whether anything found is close."""
        return any(neighbour.close for neighbour in self.neighbours)


def similarities(
    signatures: NDArray[np.float32], sizes: Floats, signature: NDArray[np.float32], size: float | None
) -> Floats:
    """Score rows against a query. Where its `size` is given, a row a tenth larger falls from 1 to about 0.75.

    >>> rows = np.float32([[1, 0], [1, 0], [0, 1]])
    >>> similarities(rows, np.array([1.0, 1.1, 1.0]), rows[0], 1.0).round(2).tolist()
    [1.0, 0.75, 0.0]
    """
    cosines: Floats = np.einsum("ij,j->i", signatures, signature).astype(np.float64).clip(-1, 1)
    return weigh_sizes(cosines, sizes, size)


def weigh_sizes(cosines: Floats, sizes: Floats, size: float | None) -> Floats:
    return cosines if size is None else (1 + cosines) / (1 + (np.log(sizes / size) / _SIZE_TOLERANCE) ** 2) - 1


def is_close(similarity: float, threshold: float | None) -> bool:
    return threshold is None or bool(similarity >= threshold)


def geometry_digest(shape: Shape) -> str:
    digest = hashlib.sha256(np.ascontiguousarray(shape.original.vertices, "<f8").data)
    digest.update(np.ascontiguousarray(shape.original.triangles, "<i8").tobytes())
    return digest.hexdigest()[:32]
