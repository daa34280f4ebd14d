"""Finding the change of pose between two shapes that have limbs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import triu
from scipy.sparse.csgraph import breadth_first_order
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from homolog.engine.alignment.guides import strays
from homolog.engine.alignment.pose.bending import Bending
from homolog.engine.alignment.pose.describer import describe
from homolog.engine.alignment.pose.draping import ROUNDS, Drape, Draper
from homolog.engine.alignment.pose.matching import Matching, candidates
from homolog.engine.alignment.pose.net import Net
from homolog.engine.alignment.pose.views import View
from homolog.engine.alignment.similarity import Similarity, fit_similarities
from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import run_together
from homolog.engine.progress import Progress
from homolog.engine.settings import Mirror
from homolog.engine.shapes.shape import Shape

_TRIAL_ROUNDS = 4
_CONTENDING = 1.5
"""Times the best matching's cost: those within it get a short drape."""
_DISTINCT, _AS_GOOD = 0.08, 1.1
"""In sizes, the mean distance between two drapes that are not one; and the ratio of costs within which they tie."""
_DOUBTFUL, _MIRROR_MARGIN = 0.2, 2.0
"""The unlikeness above which the mirror image is tried, and how many times less unlike it must then be.

Strain would not do: a symmetric animal often fits its mirror image with less, just because of its pose.
"""
_FAR_GUIDE = 0.15
"""In sizes: a paired landmark that a drape misses by more counts no more against it."""

_Described: TypeAlias = tuple[Net, NDArray[np.float32]]


@dataclass(frozen=True, eq=False)
class Pose:
    similarity: Similarity
    bending: Bending
    size: float
    """The source's."""
    cells: Indices
    """The node of each of the source's vertices."""
    strain: float
    unlikeness: float
    ambiguous: bool
    misses: Floats
    """In sizes: how far from its partner the surfaces alone put each paired landmark."""

    @property
    def shifts(self) -> Floats:
        """How far the bending moves each node, in sizes."""
        shifts: Floats = np.linalg.norm(self.bending.places - self.bending.nodes, axis=1) / self.size
        return shifts

    @property
    def swings(self) -> Floats:
        """The angle through which it turns each node."""
        swings: Floats = Rotation.from_rotvec(self.bending.turns).magnitude()
        return swings


def find_pose(
    source: Shape,
    target: Shape,
    mirror: Mirror,
    guides: tuple[Floats, Floats] | None,
    progress: Progress,
) -> Pose:
    """For surfaces or clouds. Paired landmarks choose among the matchings, and then pull, unless they are strays."""
    progress(0, "Finding the pose")
    ours, theirs = run_together([partial(_described, source), partial(_described, target)])
    progress(0.4, "Finding the pose")
    best = _Attempt(ours, theirs, mirror == "always", guides)
    if mirror == "auto" and best.drape.unlikeness > _DOUBTFUL:
        progress(0.7, "Finding the pose")
        other = _Attempt(ours, theirs, True, guides)
        best = other if _MIRROR_MARGIN * other.drape.unlikeness < best.drape.unlikeness else best
    progress(0.8, "Finding the pose")
    return best.finish()


def _described(shape: Shape) -> tuple[Net, NDArray[np.float32]]:
    net = Net.over(shape)
    return net, describe(View.of(net))


def _cost(drape: Drape) -> float:
    return drape.gap * drape.strain * drape.unlikeness


class _Attempt:
    """The source, or its mirror image, draped on the target from each likely matching."""

    def __init__(
        self, ours: _Described, theirs: _Described, mirrored: bool, guides: tuple[Floats, Floats] | None
    ) -> None:
        (self._source, looks), (self._theirs, their_looks) = ours, theirs
        net, self._flip = self._source, np.array([-1.0 if mirrored else 1, 1, 1])
        if mirrored:
            net = replace(net, points=net.points * self._flip, normals=net.normals * self._flip)
            vars(net)["paths"] = self._source.paths
            looks = describe(View.of(net))
        self._ours, self._draper = net, Draper(net, self._theirs, looks, their_looks)
        points, goals = guides or np.empty((2, 0, 3))
        points = (points - net.centre) / net.size * self._flip
        self._nodes, self._goals = (
            KDTree(net.points).query(points)[1],
            (goals - self._theirs.centre) / self._theirs.size,
        )
        self._offsets = points - net.points[self._nodes]

        count = min(len(net.paths), len(self._theirs.paths))
        told = net.paths[:count, self._nodes].argmin(axis=0), KDTree(self._theirs.points[:count]).query(self._goals)[1]
        matchings = candidates(net, self._theirs, self._draper.unlike[:count, :count], told)
        likely = [each for each in matchings if guides or each.cost < _CONTENDING * matchings[0].cost]
        drapes = run_together([partial(self._try, each) for each in likely])
        costs = [_cost(drape) * np.exp(np.minimum(self._misses(drape) / _FAR_GUIDE, 1).sum()) for drape in drapes]
        self.drape = drapes[int(np.argmin(costs))]
        self._ambiguous = any(
            cost < _AS_GOOD * min(costs) and np.linalg.norm(drape.places - self.drape.places, axis=1).mean() > _DISTINCT
            for drape, cost in zip(drapes, costs, strict=True)
        )

    def finish(self) -> Pose:
        misses = self._misses(self.drape)
        kept = ~strays(misses)
        pins = self._nodes[kept], (self._goals - self._turned_offsets(self.drape))[kept]
        drape = self._draper.improve(self.drape, ROUNDS[_TRIAL_ROUNDS:], pins)
        source, theirs = self._source, self._theirs
        trunk = _trunk_motion(self._ours.points, drape.places)
        linear = trunk.matrix[:3, :3] * self._flip
        similarity = Similarity.between(
            source.centre, linear * theirs.size / source.size, theirs.centre + theirs.size * trunk.matrix[:3, 3]
        )
        nodes = source.centre + source.size * source.points
        bending = Bending(
            nodes=nodes,
            links=np.column_stack(triu(source.links).nonzero()).astype(np.int64),
            places=similarity.inverse().apply(theirs.centre + theirs.size * drape.places),
            turns=_smooth_turns(linear.T @ drape.rotations * self._flip, source),
            scales=drape.scales,
            anchors=nodes,
            owners=np.arange(len(nodes)),
        )
        return Pose(
            similarity, bending, source.size, source.cells, drape.strain, drape.unlikeness, self._ambiguous, misses
        )

    def _try(self, matching: Matching) -> Drape:
        return self._draper.improve(self._draper.begin(matching), ROUNDS[:_TRIAL_ROUNDS])

    def _turned_offsets(self, drape: Drape) -> Floats:
        turned: Floats = np.einsum("nij,nj->ni", drape.rotations[self._nodes], self._offsets)
        return turned

    def _misses(self, drape: Drape) -> Floats:
        misses: Floats = np.linalg.norm(drape.places[self._nodes] + self._turned_offsets(drape) - self._goals, axis=1)
        return misses


def _trunk_motion(nodes: Floats, places: Floats) -> Similarity:
    """The rigid motion of what moves most alike."""
    weights = np.ones(len(nodes))
    for _ in range(8):
        motion = Similarity(fit_similarities(nodes[None], places[None], weights[None], np.ones(1), False)[0])
        gaps = np.linalg.norm(motion.apply(nodes) - places, axis=1)
        weights = 1 / (gaps**2 + np.median(gaps) ** 2 + 1e-12)
    return motion


def _smooth_turns(rotations: Floats, net: Net) -> Floats:
    """A limb that has swung about half a turn must not go partly one way round and partly the other."""
    quaternions = Rotation.from_matrix(rotations).as_quat(canonical=True)
    order, parents = breadth_first_order(net.links, quaternions[:, 3].argmax())
    for node in order[1:]:
        if quaternions[node] @ quaternions[parents[node]] < 0:
            quaternions[node] *= -1
    sines = np.linalg.norm(quaternions[:, :3], axis=1, keepdims=True)
    turns: Floats = quaternions[:, :3] / (sines + 1e-300) * 2 * np.arctan2(sines, quaternions[:, 3:])
    return turns
