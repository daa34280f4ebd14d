"""Drawing one net onto another, as rigidly as it can be, from stiff to supple."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags_array, eye_array

from homolog.engine.alignment.pose.elastic import link_moments, settle
from homolog.engine.alignment.pose.matching import Matching, local_motions
from homolog.engine.alignment.pose.net import Net
from homolog.engine.alignment.rotations import nearest_rotations
from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel


class Round(NamedTuple):
    stiffness: float
    looks: float
    """In sizes: what a unit of difference between descriptions counts as, beside distance."""
    sliding: float
    """How much a gap along the surface counts beside one across it."""


ROUNDS = (
    *[Round(16, 0.2, 1)] * 2,
    *[Round(8, 0.1, 1)] * 3,
    *[Round(4, 0.07, 0.5)] * 3,
    *[Round(2, 0.05, 0.3)] * 3,
    *[Round(1, 0.04, 0.2)] * 3,
)
_FACING = 0.03
"""In sizes: what a unit of difference between normals counts as."""
_FIRST_WIDTH = 0.05
_SOLVER_STEPS, _SCALE_SMOOTHING, _MOST_SCALE = 12, 6, 1.6
_TURN_SMOOTHING = 1.0
_PIN = 60.0
"""In nodes: how hard a paired landmark pulls."""


class Drape(NamedTuple):
    places: Floats
    rotations: Floats
    scales: Floats
    gap: float
    """The mean distance between the nets, normals included, in sizes."""
    strain: float
    """The mean change in the links that no local rotation explains, as a share of their length."""
    unlikeness: float
    """The mean squared difference between the descriptions of nodes that meet."""


class Draper:
    def __init__(
        self, ours: Net, theirs: Net, our_looks: NDArray[np.float32], their_looks: NDArray[np.float32]
    ) -> None:
        """The looks are unit vectors that describe the nodes."""
        self._ours, self._theirs, self.unlike = ours, theirs, (-2 * our_looks) @ their_looks.T + 2
        self._rows = ours.links.indptr.astype(np.int64), ours.links.indices.astype(np.int64)
        self._smooth = diags_array(1 / (1 + ours.links.sum(axis=1))) @ (ours.links + eye_array(len(ours.points)))
        self._spreads = np.einsum("nii->n", link_moments(*self._rows, ours.points, ours.points))

    def begin(self, matching: Matching) -> Drape:
        motions = local_motions(self._ours, self._theirs, *matching[:2], self._ours.paths, _FIRST_WIDTH)
        return Drape(motions[1], motions[0], np.ones(len(motions[0])), np.inf, np.inf, np.inf)

    def improve(self, drape: Drape, rounds: tuple[Round, ...], pins: tuple[Indices, Floats] | None = None) -> Drape:
        """`pins` are our nodes with known places."""
        ours, theirs, (places, rotations, scales) = self._ours, self._theirs, drape[:3]
        goals = np.vstack([theirs.points.T, _FACING * theirs.normals.T], dtype=np.float32)
        for stiffness, looks, sliding in rounds:
            mine = np.hstack([places, _FACING * np.einsum("nij,nj->ni", rotations, ours.normals)])
            forth, back = _nearest_both_ways(mine.astype(np.float32), goals, self.unlike, np.float32(looks**2))
            i, j = np.r_[np.arange(len(forth)), back], np.r_[forth, np.arange(len(back))]
            holds, pulls = _springs(i, j, theirs.points, theirs.normals, len(places), sliding)
            if pins:
                np.add.at(holds, pins[0], _PIN * np.eye(3))
                np.add.at(pulls, pins[0], _PIN * pins[1])
            for _ in range(2):
                maps = rotations * scales[:, None, None]
                forces = holds / stiffness, pulls / stiffness
                places = settle(*self._rows, ours.points, maps, *forces, places, _SOLVER_STEPS)
                rotations, scales = self._local_similarities(places, rotations)
        tails, heads = ours.links.nonzero()
        sides = ours.points[heads] - ours.points[tails]
        misses = places[heads] - places[tails] - np.einsum("nij,nj->ni", rotations[tails], sides)
        strain = np.linalg.norm(misses, axis=1).sum() / np.linalg.norm(sides, axis=1).sum()
        gap = np.linalg.norm(mine[i] - goals.T[j], axis=1).mean()
        return Drape(places, rotations, scales, float(gap), float(strain), float(self.unlike[i, j].mean()))

    def _local_similarities(self, places: Floats, rotations: Floats) -> tuple[Floats, Floats]:
        moments = link_moments(*self._rows, self._ours.points, places)
        # Leaning on the neighbours' rotations keeps a tail, whose links lie along one line, from spinning.
        leaning = moments + _TURN_SMOOTHING * self._spreads.mean() / 6 * rotations
        rotations = nearest_rotations((self._smooth @ leaning.reshape(-1, 9)).reshape(-1, 3, 3))[0]
        sums = np.column_stack([np.einsum("nij,nij->n", rotations, moments), self._spreads])
        for _ in range(_SCALE_SMOOTHING):
            sums = self._smooth @ sums
        return rotations, (sums[:, 0] / sums[:, 1]).clip(1 / _MOST_SCALE, _MOST_SCALE)


@kernel
def _nearest_both_ways(
    ours: NDArray[np.float32], theirs: NDArray[np.float32], unlike: NDArray[np.float32], weight: np.float32
) -> tuple[Indices, Indices]:
    """For (n, 6) and (6, m). Floats above zero sort as their bits do, so each cost carries its index in the last 12."""
    count = theirs.shape[1]
    forth, back = np.empty(len(ours), np.int32), np.full(count, 0x7FFFFFFF, np.int32)
    costs = np.empty(count, np.float32)
    bits = costs.view(np.int32)
    for a in range(len(ours)):
        x, y, z, u, v, w = ours[a]
        for b in range(count):
            dx, dy, dz = theirs[0, b] - x, theirs[1, b] - y, theirs[2, b] - z
            du, dv, dw = theirs[3, b] - u, theirs[4, b] - v, theirs[5, b] - w
            costs[b] = dx * dx + dy * dy + dz * dz + du * du + dv * dv + dw * dw + weight * abs(unlike[a, b])
        best = np.int32(0x7FFFFFFF)
        for b in range(count):
            cost = np.int32(bits[b] & ~0xFFF)
            best, back[b] = min(best, np.int32(cost | b)), min(back[b], np.int32(cost | a))
        forth[a] = best
    return (forth & 0xFFF).astype(np.int64), (back & 0xFFF).astype(np.int64)


@kernel
def _springs(
    i: Indices, j: Indices, goals: Floats, normals: Floats, count: int, sliding: float
) -> tuple[Floats, Floats]:
    """What `settle` needs to draw each node i to the goal j."""
    holds, pulls = np.zeros((count, 3, 3)), np.zeros((count, 3))
    for pair in range(len(i)):
        a, b = i[pair], j[pair]
        for row in range(3):
            for column in range(3):
                hold = (1 - sliding) * normals[b, row] * normals[b, column] + sliding * (row == column)
                holds[a, row, column] += hold
                pulls[a, row] += hold * goals[b, column]
    return holds, pulls
