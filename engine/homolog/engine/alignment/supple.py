"""A short, coarse, smooth fit. Its cost tells close placings apart where a rigid residual cannot."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from homolog.engine.alignment.similarity import Similarity
from homolog.engine.alignment.skin import Skin, deviation
from homolog.engine.arrays import Floats

_POINTS, _CENTRES, _ITERATIONS = 500, 40, 5
_WIDTH = 0.6
"""In deviations of the fitted points: that of the Gaussians that move them."""
_STIFFNESS = 0.004
"""What the field's squared norm costs beside the mean squared gap."""
_SLIDING = 0.1
"""How much a gap along the surface counts beside one across it."""
_TILT = 0.02
"""In sizes: the gap that a right angle between the normals counts as."""


@dataclass(frozen=True, eq=False)
class SuppleFit:
    similarity: Similarity
    centres: Floats
    width: float
    pushes: Floats
    cost: float
    """A length, as a share of the target's size."""

    def apply(self, points: Floats) -> Floats:
        places = self.similarity.apply(points)
        return places + _gaussians(places, self.centres, self.width) @ self.pushes


def fit_supple(ours: Skin, theirs: Skin, similarity: Similarity, both_ways: bool = True) -> SuppleFit:
    """Unless `both_ways`, only our points look for partners, and the worst of them are trimmed."""
    i, j = ours.few(_POINTS), theirs.few(_POINTS if both_ways else 0)
    placed, centres = similarity.apply(ours.points), similarity.apply(ours.points[ours.few(_CENTRES)])
    width = _WIDTH * deviation(placed)
    prior = np.kron(np.eye(3), _STIFFNESS * (_gaussians(centres, centres, width) + 1e-4 * np.eye(_CENTRES)))
    pushes, undo, back = np.zeros((_CENTRES, 3)), similarity.inverse(), i[:0]
    sliding = 1.0 if theirs.shape.kind == "curve" else _SLIDING

    def shifts(places: Floats) -> Floats:
        return _gaussians(places, centres, width) @ pushes

    for _ in range(_ITERATIONS):
        forth = theirs.nearest(placed[i] + shifts(placed[i]), ours.parts[i])
        if both_ways:
            back = ours.nearest(
                undo.apply(theirs.points[j] - shifts(placed[back] if len(back) else placed[j])), theirs.parts[j]
            )
        starts, ends = np.r_[i, back], np.r_[forth, j]
        basis, offsets, normals = (
            _gaussians(placed[starts], centres, width),
            theirs.points[ends] - placed[starts],
            theirs.normals[ends],
        )
        gaps = theirs.gaps(placed[starts] + basis @ pushes, ends)
        weights = np.ones(len(gaps)) if both_ways else 1.0 * (gaps <= 4 * np.median(gaps))
        basis_weighted = basis * (weights / weights.sum())[:, None]
        across, across_weighted = (
            (normals[:, :, None] * each[:, None]).reshape(len(gaps), -1) for each in (basis, basis_weighted)
        )
        system = across_weighted.T @ across + sliding * np.kron(np.eye(3), basis_weighted.T @ basis) + prior
        pulls = (
            across_weighted.T @ np.einsum("ij,ij->i", normals, offsets) + sliding * (offsets.T @ basis_weighted).ravel()
        )
        pushes = np.linalg.solve(system, pulls).reshape(3, -1).T
    gaps = theirs.gaps(placed[starts] + basis @ pushes, ends)
    cosines = np.einsum("ij,ij->i", similarity.apply_to_vectors(ours.normals[starts]), normals) / similarity.scale
    tilts = (_TILT * theirs.size) ** 2 * ((normals**2).sum(axis=1) - cosines**2).clip(min=0)
    cost = np.average(gaps**2 + tilts, weights=weights) + pushes.T.ravel() @ prior @ pushes.T.ravel()
    return SuppleFit(similarity, centres, width, pushes, float(cost**0.5 / theirs.size))


def _gaussians(places: Floats, centres: Floats, width: float) -> Floats:
    values: Floats = np.exp(cdist(places, centres, "sqeuclidean") * (-0.5 / width**2))
    return values
