"""Matching two nets by what no pose changes: distances along the surface, and what each node looks like."""

from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from homolog.engine.alignment.pose.net import Net
from homolog.engine.alignment.rotations import nearest_rotations
from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import run_together

_TIPS, _STARTS_EACH = 8, 12
"""The farthest points that may be extremities, and the assignments that are tried of each number of them."""
_ROUGH, _ROUGH_ROUNDS, _FINE_ROUNDS = 150, 4, 4
_ROUGH_REACH, _FINE_REACH = 0.3, 0.15
"""In sizes: anchors within this count about alike, and farther ones less."""
_ROUGH_LOOKS, _FINE_LOOKS = 0.01, 0.02
"""In square sizes: what a unit of unlikeness costs beside disagreeing distances."""
_DISTINCT = 0.05
"""In sizes: the mean distance between two matchings that are not one."""
_MOST_CANDIDATES = 4


class Matching(NamedTuple):
    ours: Indices
    theirs: Indices
    """Pairs of samples. The first of them take ours in order."""
    cost: float


def candidates(ours: Net, theirs: Net, unlike: NDArray[np.float32], told: tuple[Indices, Indices]) -> list[Matching]:
    """Distinct matchings, the likeliest first. `unlike` compares each of our samples with each of theirs.

    The pairs of samples that it is `told`, if they are three or more, are one more start.
    """
    samples = len(unlike)
    a, b = (np.ascontiguousarray(net.paths[:samples, :samples]) for net in (ours, theirs))

    def refine(i: Indices, j: Indices, rounds: int, count: int, reach: float, looks: float) -> Matching:
        for _ in range(rounds):
            costs = _disagreement(a[i, :count], b[j, :count], reach) + looks * unlike[:count, :count]
            i, j = _best_pairs(costs, count // 3)
        i, j = _best_pairs(costs, count)
        # A mirror keeps all distances along the surface, and only the normals give it away.
        twist = local_motions(ours, theirs, i, j, a[:, : count // 3], reach / 3)[2].mean()
        return Matching(i, j, float(costs[i, j].mean() ** 0.5 * twist))

    def distinct(found: list[Matching]) -> list[Matching]:
        kept: list[Matching] = []
        for each in sorted(found, key=lambda matching: matching.cost):
            if all(b[each.theirs[:_ROUGH], other.theirs[:_ROUGH]].mean() > _DISTINCT for other in kept):
                kept.append(each)
        return kept[:_MOST_CANDIDATES]

    by_looks = _best_pairs(unlike, samples // 3)
    rough = distinct([refine(*start, _ROUGH_ROUNDS, _ROUGH, _ROUGH_REACH, _ROUGH_LOOKS) for start in _tip_starts(a, b)])
    starts = [by_looks, *((each.ours, each.theirs) for each in rough)]
    if len(told[0]) >= 3:
        starts.append(refine(*told, _ROUGH_ROUNDS, _ROUGH, _ROUGH_REACH, 0)[:2])
    fine = [partial(refine, i, j, _FINE_ROUNDS, samples, _FINE_REACH, _FINE_LOOKS) for i, j in starts]
    return distinct(run_together(fine))


def local_motions(
    ours: Net, theirs: Net, i: Indices, j: Indices, paths: NDArray[np.float32], width: float
) -> tuple[Floats, Floats, Floats]:
    """About each node that `paths` lead to from our samples, the rigid motion that best fits the pairs and normals.

    Gives the rotations, where they take the nodes, and the misfits, from 0 to 2.
    """
    x, y, m, n = ours.points[i], theirs.points[j], width * ours.normals[i], width * theirs.normals[j]
    products = (y[:, :, None] * x[:, None] + n[:, :, None] * m[:, None]).reshape(-1, 9)
    terms = np.column_stack([np.ones(len(i)), x, y, products, (x * x + y * y).sum(axis=1)])
    by_sample = np.zeros((len(paths), terms.shape[1]), np.float32)
    np.add.at(by_sample, i, terms)
    sums = (np.exp(np.maximum(-0.5 / width**2 * paths.T**2, -40)) @ by_sample).astype(np.float64)
    _, starts, ends, products, squares = np.split(sums / sums[:, :1], [1, 4, 7, 16], axis=1)
    rotations, scores = nearest_rotations(products.reshape(-1, 3, 3) - ends[:, :, None] * starts[:, None])
    spreads = squares[:, 0] - (starts**2 + ends**2).sum(axis=1) + 2 * width**2
    places = np.einsum("nij,nj->ni", rotations, ours.points[: len(starts)] - starts) + ends
    return rotations, places, 1 - 2 * scores / spreads


def _tip_starts(a: NDArray[np.float32], b: NDArray[np.float32]) -> list[tuple[Indices, Indices]]:
    """The assignments of our first few extremities that best keep the distances between them."""
    starts = []
    for count in (3, 4, 5):
        choices = np.array(list(permutations(range(_TIPS), count)))
        misfits = np.abs(b[choices[:, :, None], choices[:, None]] - a[:count, :count]).sum(axis=(1, 2))
        starts += [(np.arange(count), choice) for choice in choices[np.argsort(misfits)[:_STARTS_EACH]]]
    return starts


def _disagreement(a: NDArray[np.float32], b: NDArray[np.float32], reach: float) -> NDArray[np.float32]:
    """For each column of `a` and of `b`, the weighted squared difference of their distances to the anchors."""
    u, v = (1 / (each + np.float32(reach)) ** 2 for each in (a, b))
    u, v = u / u.sum(axis=0), v / v.sum(axis=0)
    costs: NDArray[np.float32] = np.vstack([u * a, u, a, a * a]).T @ np.vstack([-2 * b, b * b, -2 * v * b, v])
    costs += (u * a * a).sum(axis=0)[:, None] + (v * b * b).sum(axis=0)
    return costs


def _best_pairs(costs: NDArray[np.float32], count: int) -> tuple[Indices, Indices]:
    """The first samples of each net, with their best partners."""
    first = np.arange(count)
    return np.r_[first, costs[:, :count].argmin(axis=0)], np.r_[costs[:count].argmin(axis=1), first]
