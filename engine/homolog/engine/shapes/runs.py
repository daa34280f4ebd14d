"""A set of voxels as its runs along x, which take memory in proportion to its surface and not to its volume."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Indices, Mask


@dataclass(frozen=True, eq=False)
class Runs:
    """Voxels are numbered along x, then y, then z, with a spare number after each row so that rows never touch.

    >>> runs = Runs.of(np.array([[[0, 7, 7, 0], [2, 7, 0, 0]]]))
    >>> runs.values.tolist(), runs.lengths.tolist(), Runs.union([runs]).lengths.tolist()
    ([7, 2, 7], [2, 1, 1], [2, 2])
    """

    starts: Indices
    lengths: NDArray[np.int32]
    values: NDArray[Any]
    plane: tuple[int, int]
    """How many voxels a plane has along y and along x."""

    @classmethod
    def of(cls, slab: NDArray[Any], first_plane: int = 0) -> "Runs":
        """The runs of equal values other than zero in a (z, y, x) array."""
        _, height, width = slab.shape
        begins = np.ones(slab.shape, bool)
        np.not_equal(slab[..., 1:], slab[..., :-1], out=begins[..., 1:])
        starts = np.flatnonzero(begins)
        lengths, values = np.diff(starts, append=slab.size).astype(np.int32), slab.ravel()[starts]
        starts += starts // width + first_plane * height * (width + 1)
        return cls(starts, lengths, values, (height, width)).where(values != 0)

    @classmethod
    def joined(cls, pieces: Sequence["Runs"]) -> "Runs":
        starts, lengths, values = zip(*((each.starts, each.lengths, each.values) for each in pieces), strict=True)
        return cls(np.concatenate(starts), np.concatenate(lengths), np.concatenate(values), pieces[0].plane)

    @classmethod
    def union(cls, sets: Iterable["Runs"]) -> "Runs":
        """In order, and merged where they touch or overlap."""
        every = cls.joined(list(sets))
        order = np.argsort(every.starts, kind="stable")
        starts, stops = every.starts[order], np.maximum.accumulate((every.starts + every.lengths)[order])
        begins = np.append(True, starts[1:] > stops[:-1])
        lengths = (stops[np.roll(begins, -1)] - starts[begins]).astype(np.int32)
        return cls(starts[begins], lengths, np.ones(len(lengths), bool), every.plane)

    def where(self, kept: Mask) -> "Runs":
        return replace(self, starts=self.starts[kept], lengths=self.lengths[kept], values=self.values[kept])

    @property
    def voxels(self) -> int:
        return int(self.lengths.sum(dtype=np.int64))

    @cached_property
    def box(self) -> Indices:
        """(2, 3): z, y and x of the lowest corner, and of one past the highest."""
        z, y, x = self._places(self.starts)
        return np.array([[z.min(), y.min(), x.min()], [z.max() + 1, y.max() + 1, (x + self.lengths).max()]])

    def dense(self, corner: Sequence[int], size: Sequence[int]) -> Mask:
        """The voxels of a union in a (z, y, x) box, which must span all of it along y and x."""
        per_plane = self.plane[0] * (self.plane[1] + 1)
        within = slice(*np.searchsorted(self.starts, [corner[0] * per_plane, (corner[0] + size[0]) * per_plane]))
        z, y, x = (along - low for along, low in zip(self._places(self.starts[within]), corner, strict=True))
        starts = (z * size[1] + y) * size[2] + x
        changes = np.column_stack([starts, starts + self.lengths[within]]).ravel()
        lengths = np.diff(changes, prepend=0, append=np.prod(size))
        voxels: Mask = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(size)
        return voxels

    def binned(self, factor: int) -> "Runs":
        """A union in voxels `factor` times as wide, counted from its box's corner. A sheet one voxel thick stays."""
        depth, height, width = (-(-np.ptp(self.box, axis=0) // factor)).tolist()
        planes = []
        for z in range(depth):
            fine = self.dense((self.box[0] + [z * factor, 0, 0]).tolist(), [factor, height * factor, width * factor])
            rows = fine.sum(axis=0, dtype=np.int16).reshape(height, factor, -1).sum(axis=1, dtype=np.int16)
            counts = np.stack([rows[:, k::factor] for k in range(factor)]).sum(axis=0, dtype=np.int16)
            planes.append(Runs.of(np.expand_dims(counts >= factor**2, 0), z))
        return Runs.joined(planes)

    def _places(self, starts: Indices) -> tuple[Indices, Indices, Indices]:
        rows, x = np.divmod(starts, self.plane[1] + 1)
        z, y = np.divmod(rows, self.plane[0])
        return z, y, x
