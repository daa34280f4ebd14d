"""What the readers of volumes give: a header, and voxels that come a few planes at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError

Colour: TypeAlias = tuple[int, ...]
Slabs: TypeAlias = Iterator[NDArray[Any]]

MAX_VOXELS = 4096**3
MAX_PLANE_VOXELS = 16384**2
SLAB_VOXELS = 1 << 21
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


class Declared(NamedTuple):
    """A segment as a header names it."""

    value: int
    name: str
    colour: Colour | None
    layer: int = 0


@dataclass(frozen=True, eq=False)
class Volume:
    size: tuple[int, ...]
    """Voxels along x, y and z."""
    to_world: Floats
    """(4, 4): from a voxel's x, y and z to LPS."""
    slabs: Slabs
    """(planes, y, x, layers) arrays. Nothing is read until they are asked for."""
    declared: Sequence[Declared] = ()
    unit: str = ""

    def __post_init__(self) -> None:
        sides = " x ".join(map(str, self.size))
        if len(self.size) != 3 or min(self.size) < 1:
            raise InputError(f"is an image of {sides}, not a 3D volume; save one 3D volume in each file")
        if prod(self.size) > MAX_VOXELS or prod(self.size[:2]) > MAX_PLANE_VOXELS:
            raise InputError(
                f"has or declares {sides} voxels, above the limit of {MAX_VOXELS:,} in all "
                f"and {MAX_PLANE_VOXELS:,} in one slice; crop it or resample it"
            )
        if not np.isfinite(self.to_world).all() or np.linalg.matrix_rank(self.to_world[:3, :3]) < 3:
            raise InputError("its header gives the voxels no size or no directions")


def placement(axes: Floats, origin: Floats) -> Floats:
    """The (4, 4) matrix with a step along each axis, given as rows, and the place of the first voxel."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.transpose(axes), origin
    return matrix


def colour_of(shares: Sequence[str]) -> Colour | None:
    """From red, green and blue between 0 and 1."""
    return tuple(round(255 * min(max(float(share), 0), 1)) for share in shares) if len(shares) == 3 else None


def slab_ranges(size: Sequence[int], layers: int = 1) -> Iterator[range]:
    step = max(1, SLAB_VOXELS // (size[0] * size[1] * layers))
    return (range(z, min(z + step, size[2])) for z in range(0, size[2], step))


def streamed(file: IO[bytes], kind: np.dtype[Any], size: Sequence[int], layers: int = 1) -> Slabs:
    """The libraries would hold a compressed volume twice over; this holds a few planes."""
    for planes in slab_ranges(size, layers):
        shape = len(planes), size[1], size[0], layers
        try:
            data = file.read(prod(shape) * kind.itemsize)
        except EOFError:
            data = b""
        if len(data) < prod(shape) * kind.itemsize:
            raise InputError(f"is truncated: it ends before the last of its {size[2]:,} slices")
        yield np.frombuffer(data, kind).reshape(shape)
    file.read(1)  # A gzipped file's checksum is tested only at its end.
