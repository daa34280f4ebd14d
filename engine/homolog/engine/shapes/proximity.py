"""Exact distances from points to a shape's triangles, segments or points."""

import numpy as np

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import inlined, kernel, run_in_ranges
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.spatial import spatial_order
from homolog.engine.shapes.vectors import Vector, along, cross, dot, offset

_LEAF = 4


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
        self._boxes = _build_boxes(self._vertices, self._cells)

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
        tree = self._vertices, self._cells, self._boxes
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
def _build_boxes(vertices: Floats, cells: Indices) -> Floats:
    """Boxes of a complete binary tree in heap order, whose leaves are runs of cells."""
    leaves = 1
    while leaves * _LEAF < len(cells):
        leaves *= 2
    boxes = np.full((2 * leaves, 6), np.inf)  # The low corner, then the high corner negated.
    for cell in range(len(cells)):
        node = leaves + cell // _LEAF
        for corner in range(3):
            for axis in range(3):
                value = vertices[cells[cell, corner], axis]
                boxes[node, axis] = min(boxes[node, axis], value)
                boxes[node, 3 + axis] = min(boxes[node, 3 + axis], -value)
    for node in range(leaves - 1, 0, -1):
        for side in range(6):
            boxes[node, side] = min(boxes[2 * node, side], boxes[2 * node + 1, side])
    return boxes


@kernel
def _search(
    vertices: Floats, cells: Indices, boxes: Floats, points: Floats, order: Indices, found: Floats, found_cells: Indices
) -> None:
    leaves = len(boxes) // 2
    stack, stack_gaps = np.empty(64, np.int64), np.empty(64)
    best_leaf = leaves
    for i in order:
        point = points[i, 0], points[i, 1], points[i, 2]
        best, best_gap = np.inf, (0.0, 0.0, 0.0)
        # The last point's leaf goes first: it is near, and so prunes most of the tree.
        stack[0], stack[1], stack_gaps[0], stack_gaps[1], depth = 1, best_leaf, 0.0, 0.0, 2
        while depth:
            depth -= 1
            node = stack[depth]
            if stack_gaps[depth] >= best:
                continue
            if node < leaves:
                left, right = _box_gap(boxes, 2 * node, point), _box_gap(boxes, 2 * node + 1, point)
                stack[depth], stack[depth + 1] = 2 * node + (left < right), 2 * node + (left >= right)
                stack_gaps[depth], stack_gaps[depth + 1] = max(left, right), min(left, right)
                depth += 2
                continue
            for cell in range((node - leaves) * _LEAF, min((node - leaves + 1) * _LEAF, len(cells))):
                gap = _nearest_to_origin(
                    offset(vertices, cells[cell, 0], point),
                    offset(vertices, cells[cell, 1], point),
                    offset(vertices, cells[cell, 2], point),
                )
                if dot(gap, gap) < best:
                    best, best_gap, best_leaf, found_cells[i] = dot(gap, gap), gap, node, cell
        found[i, 0], found[i, 1], found[i, 2] = along(point, best_gap, 1.0)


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
def _box_gap(boxes: Floats, node: int, point: Vector) -> float:
    squared = 0.0
    for axis in range(3):
        squared += max(boxes[node, axis] - point[axis], boxes[node, 3 + axis] + point[axis], 0.0) ** 2
    return squared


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
