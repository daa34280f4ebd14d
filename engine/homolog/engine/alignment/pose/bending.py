"""A change of pose, as a map of a surface and its surroundings.

It is not a deformation of all space: limbs that touch may part, and limbs that were apart may meet.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from homolog.engine.alignment.pose.elastic import assemble
from homolog.engine.alignment.rotations import nearest_rotations
from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import kernel, run_in_ranges
from homolog.engine.shapes.graphs import adjacency

_REACH = 1.7
"""In mean links: how far a node's motion is felt."""
_ANCHORING_ROUNDS = 6
_STRAIGHTENINGS, _LIMB_SMOOTHING = 8, 16
_WITHIN = np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4], [2, 2, 2], [3, 3, 0], [0, 3, 3], [3, 0, 3]]) / 6
"""Shares of a triangle's corners."""
_NEWTON_STEPS, _NUDGE, _TOLERANCE = 30, 1e-5, 1e-7


class _Motion(NamedTuple):
    """Takes x near node n to places[n] + maps[n] (x - origins[n])."""

    origins: Floats
    maps: Floats
    places: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bending:
    """Each node of a net turns, scales and moves what lies about it. All is in the source's own frame."""

    nodes: Floats
    links: Indices
    """(links, 2) nodes that are neighbours along the surface. Only such nodes are blended."""
    places: Floats
    turns: Floats
    """Rotation vectors that vary smoothly over the net, and so may be longer than pi."""
    scales: Floats
    anchors: Floats
    """A point moves with the node of its nearest anchor. They are the nodes, and more where limbs lie close."""
    owners: Indices

    def __repr__(self) -> str:
        return f"<Bending: {len(self.nodes):,} nodes>"

    def anchored(self, vertices: Floats, cells: Indices, triangles: Indices) -> "Bending":
        """With enough anchors that each vertex moves with the node that `cells` names, or a near one, both ways.

        So do places within long triangles, since another limb may lie nearer to them than their own corners.
        """
        long = triangles[np.ptp(vertices[triangles], axis=1).max(axis=1, initial=0) > self._reach / 4]
        vertices = np.concatenate([vertices, *np.einsum("sk,tkd->std", _WITHIN, vertices[long])])
        cells = np.concatenate([cells, *cells[long.T[_WITHIN.argmax(axis=1)]]])
        bent, taken = self._blend(vertices, cells, self._motion(1)), np.zeros(len(vertices), bool)
        near = self._links @ self._links + self._links
        for _ in range(_ANCHORING_ROUNDS):
            owners, strays = np.concatenate([self.owners, cells[taken]]), taken.copy()
            for points, own in ((vertices, self.anchors), (bent, self._bent_anchors(1))):
                found = owners[KDTree(np.concatenate([own, points[taken]]), balanced_tree=False).query(points)[1]]
                others = np.flatnonzero(found != cells)
                strays[others[near[cells[others], found[others]] == 0] if len(others) else others] = True
            if (strays == taken).all():
                break
            taken = strays
        anchors, owners = np.concatenate([self.anchors, vertices[taken]]), np.concatenate([self.owners, cells[taken]])
        return replace(self, anchors=anchors, owners=owners)

    def apply(self, points: Floats, time: float = 1.0) -> Floats:
        """On the way from time 0 to 1, limbs swing and keep their length."""
        return self._blend(points, self._cells(points, self._tree), self._motion(time)) if time else points

    def trajectory(self, points: Floats, times: Floats) -> list[Floats]:
        cells = self._cells(points, self._tree)
        return [self._blend(points, cells, self._motion(time)) for time in times]

    def invert(self, points: Floats, time: float = 1.0) -> Floats:
        """By Newton's method, on the limb whose anchor is nearest at that time."""
        motion, bent = self._motion(time), self._bent_anchors(time)
        cells = self._cells(points, KDTree(bent, balanced_tree=False))
        offsets = np.einsum("nij,nj->ni", np.linalg.inv(motion.maps)[cells], points - motion.places[cells])
        guesses, unsettled = self.nodes[cells] + offsets, np.flatnonzero(np.isfinite(points).all(axis=1))
        for _ in range(_NEWTON_STEPS):
            misses = points[unsettled] - self._blend(guesses[unsettled], cells[unsettled], motion)
            far = np.linalg.norm(misses, axis=1) > _TOLERANCE * self._reach
            unsettled, misses = unsettled[far], misses[far]
            if not len(unsettled):
                break
            nudge, reached = _NUDGE * self._reach, points[unsettled] - misses
            nudged = [self._blend(guesses[unsettled] + step, cells[unsettled], motion) for step in nudge * np.eye(3)]
            slopes = np.stack([(each - reached) / nudge for each in nudged], axis=2)
            # Damped, since the crook of an elbow may be pressed flat.
            steps = np.linalg.solve(slopes.mT @ slopes + 1e-3 * np.eye(3), slopes.mT @ misses[..., None])[..., 0]
            guesses[unsettled] += steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True) * 4 / self._reach, 1)
        return np.asarray(guesses)

    def straighten(self, points: Floats, moved: Floats, moved_nodes: Floats) -> Floats:
        """Take the pose out of `points` that have been bent and then `moved` on, as have the nodes."""
        back = Rotation.from_rotvec(-self.turns).as_matrix()
        straight = assemble(self._links, moved_nodes, back)
        # Skin that slid over a joint leaves the limb beyond it askew, which is pose too.
        near = self._links @ self._links + self._links
        for _ in range(_STRAIGHTENINGS):
            terms = np.hstack([np.ones((len(straight), 1)), straight, self.nodes])
            sums = np.einsum("ni,nj->nij", terms[:, [0, 4, 5, 6]], terms[:, :4]).reshape(-1, 16)
            for _ in range(_LIMB_SMOOTHING):
                sums = near @ sums
                sums /= sums[:, :1]
            sums = sums.reshape(-1, 4, 4)
            back = nearest_rotations(sums[:, 1:, 1:] - sums[:, 1:, :1] * sums[:, :1, 1:])[0] @ back
            straight = assemble(self._links, moved_nodes, back)
        straight += self.nodes.mean(axis=0)
        return self._blend(points, self._cells(points, self._tree), _Motion(moved_nodes, back, straight), moved)

    def to_arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Bending":
        kinds = {name: np.int64 if name in ("links", "owners") else np.float64 for name in cls.__dataclass_fields__}
        values: dict[str, Any] = {name: np.asarray(arrays[name], kind) for name, kind in kinds.items()}
        read, count = cls(**values), len(values["scales"])
        if not (
            all(array.size and np.isfinite(array).all() for array in values.values())
            and read.nodes.shape == read.places.shape == read.turns.shape == (count, 3)
            and (read.anchors.shape, read.links.shape[1:]) == ((*read.owners.shape, 3), (2,))
            and all(0 <= indices.min() <= indices.max() < count for indices in (read.links, read.owners))
            and read.scales.min() > 0
        ):
            raise ValueError("its arrays do not make a bending")
        return read

    def _motion(self, time: float) -> _Motion:
        maps = Rotation.from_rotvec(time * self.turns).as_matrix() * (self.scales**time)[:, None, None]
        if time == 1:
            return _Motion(self.nodes, maps, self.places)
        middle = (1 - time) * self.nodes.mean(axis=0) + time * self.places.mean(axis=0)
        whole = self._motion(1).maps
        # What the turns alone do not explain is turned back, scaled down with the time, and turned with the limb.
        places = assemble(self._links, self.nodes, (1 - time) * maps)
        places += assemble(self._links, self.places, time * maps @ np.linalg.inv(whole))
        return _Motion(self.nodes, maps, places + middle)

    def _bent_anchors(self, time: float) -> Floats:
        return self._blend(self.anchors, self.owners, self._motion(time))

    def _cells(self, points: Floats, anchors: KDTree) -> Indices:
        cells: Indices = self.owners[anchors.query(np.nan_to_num(points).clip(-1e30, 1e30))[1]]
        return cells

    def _blend(self, points: Floats, cells: Indices, motion: _Motion, carried: Floats | None = None) -> Floats:
        """Move `carried`, or else the points themselves, with the weights that the points have."""
        points, blended = np.ascontiguousarray(points), np.empty(points.shape)
        carried = points if carried is None else np.ascontiguousarray(carried)
        starts, around = self._around
        origins, maps, places = map(np.ascontiguousarray, motion)
        net = starts, around, self.nodes, self._reach, origins, maps, places

        def work(start: int, stop: int) -> None:
            _blend(*net, points[start:stop], cells[start:stop], carried[start:stop], blended[start:stop])

        run_in_ranges(work, len(points), 20_000)
        return blended

    @cached_property
    def _links(self) -> csr_array:
        return adjacency(self.links, len(self.nodes))

    @cached_property
    def _around(self) -> tuple[Indices, Indices]:
        """Compressed rows of the nodes within four links."""
        two = self._links @ self._links + self._links
        four = two @ two
        return four.indptr.astype(np.int64), four.indices.astype(np.int64)

    @cached_property
    def _reach(self) -> float:
        return _REACH * float(np.linalg.norm(np.diff(self.nodes[self.links], axis=1), axis=2).mean())

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.anchors, balanced_tree=False)


@kernel
def _blend(
    starts: Indices,
    around: Indices,
    nodes: Floats,
    reach: float,
    origins: Floats,
    maps: Floats,
    places: Floats,
    points: Floats,
    cells: Indices,
    carried: Floats,
    blended: Floats,
) -> None:
    squares = np.empty(len(nodes))
    for row in range(len(points)):
        near, least = around[starts[cells[row]] : starts[cells[row] + 1]], np.inf
        for k, node in enumerate(near):
            x, y, z = points[row, 0] - nodes[node, 0], points[row, 1] - nodes[node, 1], points[row, 2] - nodes[node, 2]
            squares[k] = x * x + y * y + z * z
            least = min(least, squares[k])
        blended[row], total = 0.0, 0.0
        for k, node in enumerate(near):
            # Counted from the nearest node, so that a point far off the surface has weights too.
            closeness = 1 - (squares[k] - least) / reach**2
            if closeness > 0:
                total += closeness**3
                x, y = carried[row, 0] - origins[node, 0], carried[row, 1] - origins[node, 1]
                z = carried[row, 2] - origins[node, 2]
                for i in range(3):
                    turned = maps[node, i, 0] * x + maps[node, i, 1] * y + maps[node, i, 2] * z
                    blended[row, i] += closeness**3 * (places[node, i] + turned)
        for i in range(3):
            blended[row, i] /= total
