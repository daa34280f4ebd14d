"""Rotation, scale and translation, perhaps with a mirror."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.arrays import Floats


@dataclass(frozen=True, eq=False)
class Similarity:
    matrix: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4), acting on columns (x, y, z, 1)."""

    @classmethod
    def between(cls, start: Floats, linear: Floats, end: Floats) -> "Similarity":
        """The map with that (3, 3) linear part which takes the point `start` to `end`."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = linear, end - linear @ start
        return cls(matrix)

    @property
    def scale(self) -> float:
        return float(np.linalg.norm(self.matrix[:3, 0]))

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.matrix[:3, :3]) < 0)

    def apply(self, points: Floats) -> Floats:
        return self.apply_to_vectors(points) + self.matrix[:3, 3]

    def apply_to_vectors(self, vectors: Floats) -> Floats:
        # Not a matrix product: that would wake BLAS's threads, which then spin on cores that the kernels need.
        turned: Floats = np.einsum("...j,ij->...i", vectors, self.matrix[:3, :3])
        return turned

    def inverse(self) -> "Similarity":
        return Similarity.between(self.matrix[:3, 3], self.matrix[:3, :3].T / self.scale**2, np.zeros(3))

    def __matmul__(self, first: "Similarity") -> "Similarity":
        return Similarity(self.matrix @ first.matrix)


def fit_similarities(sources: Floats, targets: Floats, weights: Floats, handedness: Floats, scaled: bool) -> Floats:
    """(batch, 4, 4) least-squares maps between (batch, n, 3) pairs, each with a determinant of the given sign.

    The scale is the ratio of the two spreads, which unlike a regression's does not shrink a poor fit.
    """
    shares = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    starts, ends = shares @ sources, shares @ targets
    sources, targets = sources - starts, targets - ends
    left, _, right = np.linalg.svd(targets.mT * shares @ sources)
    left[:, :, 2] *= (handedness * np.linalg.det(left @ right))[:, None]
    linear = left @ right
    if scaled:
        spreads = [(shares @ points**2).sum(axis=2, keepdims=True) + 1e-300 for points in (targets, sources)]
        linear *= np.sqrt(spreads[0] / spreads[1])
    matrices = np.tile(np.eye(4), (len(linear), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = linear, (ends - starts @ linear.mT)[:, 0]
    return matrices


def apply_each(matrices: ArrayLike, points: Floats) -> Floats:
    """(batch, n, 3): the points, or each its own batch of them, under each of the (batch, 4, 4) maps."""
    maps = np.asarray(matrices)
    moved: Floats = points @ maps[:, :3, :3].mT + maps[:, None, :3, 3]
    return moved
