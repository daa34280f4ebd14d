"""A short, coarse, smooth fit. Its cost tells close placings apart where a rigid residual cannot."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from homolog.engine.alignment.partners import nearest_both_ways, springs
from homolog.engine.alignment.similarity import Similarity, fit_similarities
from homolog.engine.alignment.skin import Skin, deviation
from homolog.engine.arrays import Floats

_POINTS, _CENTRES, _ITERATIONS = 450, 32, 10
_WIDTH = 0.6
"""In deviations of the fitted points: that of the Gaussians that move them."""
_STIFFNESS = 0.008
"""What the field's squared norm costs beside the mean squared gap."""
_AFFINE = 12.0
"""The linear kernel's weight beside the Gaussian's."""
_FACING = 0.1
"""In sizes: what a right angle between the normals counts as, in the search for partners."""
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
        return places + _kernel(places, self.centres, self.width) @ self.pushes

    def nearest_similarity(self, skin: Skin) -> Similarity:
        points, hand = skin.points[skin.few(_POINTS)], np.array([-1.0 if self.similarity.mirrored else 1.0])
        return Similarity(
            fit_similarities(points[None], self.apply(points)[None], np.ones((1, len(points))), hand, True)[0]
        )


def fit_supple(ours: Skin, theirs: Skin, similarity: Similarity, both_ways: bool = True) -> SuppleFit:
    """Unless `both_ways`, only our points look for partners, and the worst of them are trimmed."""
    i, j = ours.few(_POINTS), theirs.few(_POINTS)
    placed, centres = similarity.apply(ours.points[i]), similarity.apply(ours.points[ours.few(_CENTRES)])
    normals = similarity.apply_to_vectors(ours.normals[i]) / similarity.scale
    width = _WIDTH * deviation(placed)
    field, pushes = _kernel(placed, centres, width), np.zeros((len(centres), 3))
    prior = np.kron(np.eye(3), _STIFFNESS * (_kernel(centres, centres, width) + 1e-4 * np.eye(len(centres))))
    sliding = 1.0 if theirs.shape.kind == "curve" else _SLIDING
    # What it costs to pair two points, besides their distance.
    cosines = normals @ theirs.normals[j].T
    unlike = (_FACING * theirs.size) ** 2 * (1 - np.abs(cosines)) + 1e30 * (ours.parts[i, None] != theirs.parts[j])
    unlike, starts = unlike.astype(np.float32), np.arange(len(i))
    for _ in range(_ITERATIONS):
        moved = placed + field @ pushes
        if both_ways:
            forth, back = nearest_both_ways(moved - moved[0], theirs.points[j] - moved[0], unlike)
            starts, ends = np.concatenate([np.arange(len(i)), back]), np.concatenate([j[forth], j])
        else:
            ends = theirs.nearest(moved, ours.parts[i])
        gaps = theirs.gaps(moved[starts], ends)
        weights = np.ones(len(gaps)) if both_ways else 1.0 * (gaps <= 4 * np.median(gaps))
        weights /= weights.sum()
        holds, pulls = springs(starts, ends, weights, theirs.points, theirs.normals, len(i), sliding)
        blocks = field.T @ (holds.reshape(-1, 9, 1) * field[:, None]).reshape(len(i), -1)
        system = blocks.reshape(-1, 3, 3, len(centres)).transpose(1, 0, 2, 3).reshape(prior.shape)
        pulls = (pulls - np.einsum("nij,nj->ni", holds, placed)).T @ field
        pushes = np.linalg.solve(system + prior, pulls.ravel()).reshape(3, -1).T
    offsets = (placed + field @ pushes)[starts] - theirs.points[ends]
    goals = theirs.normals[ends]
    squares = np.einsum("ij,ij->i", offsets, goals) ** 2 + (sliding == 1) * (offsets**2).sum(axis=1)
    squares = np.maximum(squares, (offsets**2).sum(axis=1) - theirs.size**2 / len(j)) if both_ways else squares
    tilts = (_TILT * theirs.size) ** 2 * ((goals**2).sum(axis=1) - np.einsum("ij,ij->i", normals[starts], goals) ** 2)
    cost = weights @ (squares + tilts.clip(min=0)) + pushes.T.ravel() @ prior @ pushes.T.ravel()
    return SuppleFit(similarity, centres, width, pushes, float(cost**0.5 / theirs.size))


def _kernel(places: Floats, centres: Floats, width: float) -> Floats:
    """A Gaussian, and a linear kernel that makes a turn or a change of proportions cheap."""
    middle = centres.mean(axis=0)
    linear = 1 + (places - middle) @ (centres - middle).T * (_WIDTH / width) ** 2
    values: Floats = np.exp(cdist(places, centres, "sqeuclidean") * (-0.5 / width**2)) + _AFFINE * linear
    return values
