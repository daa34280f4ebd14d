"""Drawing one net onto another, as rigidly as it can be, from stiff to supple."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags_array, eye_array

from homolog.engine.alignment.partners import nearest_both_ways, springs
from homolog.engine.alignment.pose.elastic import link_moments, settle
from homolog.engine.alignment.pose.matching import Matching, local_motions
from homolog.engine.alignment.pose.net import Net
from homolog.engine.alignment.rotations import nearest_rotations
from homolog.engine.arrays import Floats, Indices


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
    *[Round(1, 0.05, 0.2)] * 5,
    *[Round(0.5, 0.03, 0.1)] * 6,
)
_FACING = 0.04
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
        goals = np.hstack([theirs.points, _FACING * theirs.normals])
        for stiffness, looks, sliding in rounds:
            mine = np.hstack([places, _FACING * np.einsum("nij,nj->ni", rotations, ours.normals)])
            forth, back = nearest_both_ways(mine, goals, self.unlike, looks**2)
            i, j = np.r_[np.arange(len(forth)), back], np.r_[forth, np.arange(len(back))]
            holds, pulls = springs(i, j, np.ones(len(i)), theirs.points, theirs.normals, len(places), sliding)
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
        gap = np.linalg.norm(mine[i] - goals[j], axis=1).mean()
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
