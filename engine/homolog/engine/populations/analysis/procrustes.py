"""Removing position, orientation and size from corresponding points, some of which may be absent."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from homolog.engine.alignment import fit_similarities
from homolog.engine.arrays import Floats, Mask

Removed: TypeAlias = Literal["similarity", "rigid", "none"]

_ROUNDS, _SETTLED = 30, 1e-10
_MOST_DONORS, _NEARLY_WHOLE, _RIDGE = 60, 0.9, 0.05
_RESISTANT_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """The same points on each specimen."""

    points: Floats
    """(specimens, points, 3), all finite."""
    weights: Floats
    """(points,): how much each counts."""
    present: Mask
    """(specimens, points)."""
    counted: Mask
    """(specimens,): those that shape the mean. The others are only placed among them."""
    removed: Removed = "similarity"


def superimpose(sample: Sample, reference: Floats) -> Floats:
    """Generalised Procrustes analysis, in the frame and the size of `reference`. Absent points are estimated.

    >>> square = np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    >>> sample = Sample(np.array([square, 5 - 3 * square]), np.ones(4), np.ones((2, 4), bool), np.ones(2, bool))
    >>> bool(np.allclose(superimpose(sample, square), square))
    True
    """
    aligned, mean = _to_mean(sample, sample.points, sample.present, reference)
    if sample.present[:, sample.weights > 0].all():
        return aligned
    return _to_mean(sample, _completed(sample, aligned, mean), np.ones_like(sample.present), reference)[0]


def superimpose_on(known: Sample, points: Floats, present: Mask) -> Floats:
    """Further specimens, placed and completed among those that are `known` and superimposed, which do not move."""
    mean = known.points[known.counted].mean(axis=0)
    both = Sample(
        np.concatenate([known.points, fitted(points, mean, known.weights * present, known.removed)]),
        known.weights,
        np.concatenate([np.ones_like(known.present), present]),
        np.concatenate([known.counted, np.zeros(len(points), bool)]),
        known.removed,
    )
    return fitted(_completed(both, both.points, mean)[len(known.points) :], mean, known.weights, known.removed)


def on_steady_parts(sample: Sample, aligned: Floats) -> Floats:
    """Superimposed again, mainly by the points that vary least. Least squares spreads a local change over the whole."""
    for _ in range(_RESISTANT_ROUNDS):
        variances = aligned.var(axis=0).sum(axis=1)
        usual = np.median(variances[sample.weights > 0]) or 1
        aligned = fitted(aligned, aligned.mean(axis=0), sample.weights / (1 + variances / usual) ** 2, sample.removed)
    return aligned


def fitted(points: Floats, onto: Floats, weights: Floats, removed: Removed = "similarity", hand: float = 1) -> Floats:
    """Each of the (specimens, points, 3) laid on `onto` by weighted least squares; mirrored, if `hand` is -1."""
    matrices = fitting_matrices(points, onto, weights, removed, hand)
    return points @ matrices[:, :3, :3].mT + matrices[:, None, :3, 3]


def fitting_matrices(points: Floats, onto: Floats, weights: Floats, removed: Removed, hand: float = 1) -> Floats:
    """(specimens, 4, 4): the moves of `fitted`."""
    if removed == "none":
        return np.tile(np.eye(4), (len(points), 1, 1))
    # A specimen that has none of the points that count is placed by all alike.
    weights = np.broadcast_to(weights, points.shape[:2]) + 1e-300
    hands = np.full(len(points), hand)
    return fit_similarities(points, np.broadcast_to(onto, points.shape), weights, hands, removed == "similarity")


def weighted_rows(points: Floats, weights: Floats) -> Floats:
    """A row for each specimen, such that plain distances between rows are the weighted ones."""
    return np.asarray(points * np.sqrt(weights)[:, None]).reshape(len(points), -1)


def _to_mean(sample: Sample, points: Floats, present: Mask, reference: Floats) -> tuple[Floats, Floats]:
    votes = (present & sample.counted[:, None]) + 1e-12 * sample.counted[:, None]
    shares, mean = votes / votes.sum(axis=0), reference
    for _ in range(_ROUNDS):
        aligned = fitted(points, mean, sample.weights * present, sample.removed)
        before, mean = mean, np.einsum("sp,spk->pk", shares, aligned)
        placed = fitted(mean[None], reference, sample.weights, sample.removed)[0]
        if np.abs(placed - before).max() <= _SETTLED * np.ptp(reference, axis=0).max():
            break
        mean = placed
    return aligned, mean


def _completed(sample: Sample, aligned: Floats, mean: Floats) -> Floats:
    """What a specimen lacks is predicted from what it has, by ridge regression on the most complete of the others."""
    filled = np.where(sample.present[..., None], aligned, mean)
    wholeness = np.where(sample.counted, sample.present @ sample.weights, 0)
    donors = np.argsort(-wholeness, kind="stable")[:_MOST_DONORS]
    donors = donors[wholeness[donors] >= _NEARLY_WHOLE * wholeness.max()]
    completed = filled.copy()
    for row in np.flatnonzero(~sample.present.all(axis=1)):
        weights, others = sample.weights * sample.present[row], donors[donors != row]
        deviations = fitted(filled[others], mean, weights, sample.removed) - mean
        if len(others) and deviations.any():
            known, own = weighted_rows(deviations, weights), weighted_rows(aligned[None, row] - mean, weights)[0]
            products = known @ known.T
            ridge = (_RIDGE * products.diagonal().mean() or 1) * np.eye(len(others))
            guess = mean + np.tensordot(np.linalg.solve(products + ridge, known @ own), deviations, 1)
            completed[row] = np.where(sample.present[row, :, None], aligned[row], guess)
    return completed
