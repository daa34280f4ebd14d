"""Exact distances from points to a shape's triangles, segments or points."""

import numpy as np

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import inlined, kernel, run_in_ranges
from homolog.engine.lanes import larger, load, store, zeros
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.spatial import spatial_order
from homolog.engine.shapes.vectors import Vector, along, cross, dot, offset

_BRANCHES = 8
"""As many boxes as one vector instruction measures."""


class Proximity:
    """A tree of boxes over a shape, for repeated queries.

    >>> triangle = Shape.from_arrays([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]])
    >>> Proximity(triangle).distances(np.array([[0.2, 0.2, 3.0]]))
    array([3.])
    """

    def __init__(self, shape: Shape) -> None:
        # Segments and points are triangles with repeated corners.
        cells = np.concatenate([shape.triangles, shape.segments[:, [0, 1, 1]]])
        if not len(cells):
            cells = np.arange(len(shape.vertices)).repeat(3).reshape(-1, 3)
        self._vertices = np.array(shape.vertices, order="C")
        self._cells = cells.take(spatial_order(self._vertices.take(cells[:, 0], axis=0)), axis=0)
        self._tree = _build_tree(self._vertices, self._cells)

    def nearest(self, points: Floats) -> Floats:
        """The nearest place on the shape to each of the (n, 3) points; NaN for a point that is not finite."""
        return self._find(points)[0]

    def locate(self, points: Floats) -> tuple[Indices, Floats]:
        """Each nearest place as a mixture of three vertices: their (n, 3) indices, and weights that sum to one."""
        places, cells = self._find(points)
        corners = self._cells[cells]
        return corners, _mixtures(self._vertices, corners, places)

    def _find(self, points: Floats) -> tuple[Floats, Indices]:
        finite = np.flatnonzero(np.isfinite(points).all(axis=1))
        order = finite[spatial_order(points.take(finite, axis=0))]
        queries = np.array(points, np.float64, order="C")
        found = np.full(points.shape, np.nan), np.zeros(len(points), np.int64)
        tree = self._vertices, self._cells, *self._tree
        run_in_ranges(lambda start, stop: _search(*tree, queries, order[start:stop], *found), len(order), 2_000)
        return found

    def distances(self, points: Floats) -> Floats:
        gaps = self.nearest(points) - points
        distances: Floats = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        return distances


def distances_to(points: Floats, shape: Shape) -> Floats:
    """The distance from each of the (n, 3) points to the shape."""
    return Proximity(shape).distances(points)


@kernel
def _build_tree(vertices: Floats, cells: Indices) -> tuple[Floats, Indices]:
    """Each node's (6, branches) boxes, as the low corner and the high one negated; and its first child.

    The first nodes hold runs of cells, the later ones runs of nodes, and the last is the root.
    """
    counts = [(len(cells) - 1) // _BRANCHES + 1]
    while counts[-1] > 1:
        counts.append((counts[-1] - 1) // _BRANCHES + 1)
    boxes, firsts = np.full((sum(counts), 6, _BRANCHES), np.inf), _BRANCHES * np.arange(sum(counts))
    for cell in range(len(cells)):
        node, slot = divmod(cell, _BRANCHES)
        for axis in range(3):
            a, b, c = vertices[cells[cell, 0], axis], vertices[cells[cell, 1], axis], vertices[cells[cell, 2], axis]
            boxes[node, axis, slot], boxes[node, 3 + axis, slot] = min(a, min(b, c)), -max(a, max(b, c))
    start = 0
    for count in counts[:-1]:
        for child in range(count):
            node, slot = start + count + child // _BRANCHES, child % _BRANCHES
            firsts[node] = start + child - slot
            for side in range(6):
                boxes[node, side, slot] = boxes[start + child, side].min()
        start += count
    return boxes, firsts


@kernel
def _search(
    vertices: Floats,
    cells: Indices,
    boxes: Floats,
    firsts: Indices,
    points: Floats,
    order: Indices,
    found: Floats,
    found_cells: Indices,
) -> None:
    leaves = (len(cells) - 1) // _BRANCHES + 1
    stack, stack_gaps, gaps = np.empty(32 * _BRANCHES, np.int64), np.empty(32 * _BRANCHES), np.empty(_BRANCHES)
    best_cell = 0
    for i in order:
        point = points[i, 0], points[i, 1], points[i, 2]
        # The last point's cell goes first: it is near, and so prunes most of the tree.
        best_gap = _gap_to(vertices, cells, best_cell, point)
        best, stack[0], stack_gaps[0], depth = dot(best_gap, best_gap), len(boxes) - 1, 0.0, 1
        while depth:
            depth -= 1
            node, below = stack[depth], depth
            if stack_gaps[depth] >= best:
                continue
            _measure_boxes(boxes, node, point, gaps)
            for slot in range(_BRANCHES):
                stack[depth], stack_gaps[depth] = firsts[node] + slot, gaps[slot]
                depth += gaps[slot] < best
            for row in range(below, depth - 1):  # The nearest goes on top.
                if stack_gaps[row] < stack_gaps[depth - 1]:
                    stack[row], stack[depth - 1] = stack[depth - 1], stack[row]
                    stack_gaps[row], stack_gaps[depth - 1] = stack_gaps[depth - 1], stack_gaps[row]
            while node < leaves and depth > below:
                depth -= 1
                if stack_gaps[depth] < best:
                    gap = _gap_to(vertices, cells, stack[depth], point)
                    if dot(gap, gap) < best:
                        best, best_gap, best_cell = dot(gap, gap), gap, stack[depth]
        found[i, 0], found[i, 1], found[i, 2] = along(point, best_gap, 1.0)
        found_cells[i] = best_cell


@kernel
def _mixtures(vertices: Floats, corners: Indices, places: Floats) -> Floats:
    weights = np.empty((len(places), 3))
    for row in range(len(places)):
        first = vertices[corners[row, 0], 0], vertices[corners[row, 0], 1], vertices[corners[row, 0], 2]
        u, v = offset(vertices, corners[row, 1], first), offset(vertices, corners[row, 2], first)
        gap, normal = offset(places, row, first), cross(u, v)
        # Fused multiplication leaves a segment's normal a little off zero.
        if corners[row, 1] != corners[row, 2] and dot(normal, normal) > 0:
            b, c = dot(cross(gap, v), normal) / dot(normal, normal), dot(cross(u, gap), normal) / dot(normal, normal)
        else:
            b, c = dot(gap, u) / (dot(u, u) + 1e-300), 0.0
        weights[row, 0], weights[row, 1], weights[row, 2] = 1 - b - c, b, c
    return weights


@inlined
def _measure_boxes(boxes: Floats, node: int, point: Vector, squares: Floats) -> None:
    """A branch that is not there has a box farther off than anything."""
    total = zeros(boxes, _BRANCHES)
    for axis in range(3):
        at = (6 * node + axis) * _BRANCHES
        below, above = (
            load(boxes, at, _BRANCHES) + -point[axis],
            load(boxes, at + 3 * _BRANCHES, _BRANCHES) + point[axis],
        )
        gap = larger(larger(below, above), zeros(boxes, _BRANCHES))
        total = total + gap * gap
    store(squares, 0, total)


@inlined
def _gap_to(vertices: Floats, cells: Indices, cell: int, point: Vector) -> Vector:
    a, b, c = cells[cell, 0], cells[cell, 1], cells[cell, 2]
    return _nearest_to_origin(offset(vertices, a, point), offset(vertices, b, point), offset(vertices, c, point))


@inlined
def _nearest_to_origin(a: Vector, b: Vector, c: Vector) -> Vector:
    normal = cross(along(b, a, -1.0), along(c, a, -1.0))
    if dot(cross(a, b), normal) > 0 and dot(cross(b, c), normal) > 0 and dot(cross(c, a), normal) > 0:
        return along((0.0, 0.0, 0.0), normal, dot(a, normal) / dot(normal, normal))
    best = a
    for tail, head in ((a, b), (b, c), (c, a)):
        side = along(head, tail, -1.0)
        candidate = along(tail, side, min(max(-dot(tail, side) / (dot(side, side) + 1e-300), 0.0), 1.0))
        if dot(candidate, candidate) < dot(best, best):
            best = candidate
    return best
