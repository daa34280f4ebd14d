"""Fewer, evenly sized cells on a subset of a shape's own vertices."""

from dataclasses import replace

import numpy as np

from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.compiled import inlined, kernel
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.spatial import thin_to
from homolog.engine.shapes.vectors import along, cross, dot, offset

_GROWTH = 1.15
_MIN_TURN_COSINE = 0.5
_MIN_RIM_COSINE = 0.8


def decimate(shape: Shape, triangles: int, *, progress: Progress = silent) -> Shape:
    """A shape of its own with about that many triangles (or segments, or points).

    Short edges collapse first. Topology, rims and branch points are kept, so the count may stay higher.
    """
    return decimate_with_indices(shape, triangles, progress=progress)[0]


def decimate_with_indices(shape: Shape, triangles: int, *, progress: Progress = silent) -> tuple[Shape, Indices]:
    """As `decimate`, with each remaining vertex's index among `shape.vertices`."""
    if len(shape.simplices()[0]) <= triangles:
        return _bare(shape, shape.vertices, shape.triangles, shape.segments), np.arange(len(shape.vertices))
    faces, segments = shape.triangles, shape.segments
    if shape.kind == "points":
        kept = _thin_to(shape, triangles)
    else:
        if shape.kind == "surface":
            faces = _decimate_surface(shape, triangles, progress)
        else:
            segments = _shorten_chains(
                np.array(shape.vertices), np.array(segments), shape.simplices()[1].sum() / triangles
            )
        used = np.zeros(len(shape.vertices), bool)
        used[faces], used[segments] = True, True
        kept, renumbered = np.flatnonzero(used), np.cumsum(used) - 1
        faces, segments = renumbered[faces], renumbered[segments]
    return _bare(shape, shape.vertices[kept], faces, segments), kept


def _bare(like: Shape, vertices: Floats, triangles: Indices, segments: Indices) -> Shape:
    shape = Shape.from_clean(vertices, triangles, segments, name=like.name)
    return replace(shape, original=replace(shape.original, convention=like.original.convention))


def _thin_to(cloud: Shape, count: int) -> Indices:
    candidates = np.random.default_rng(0).permutation(len(cloud.vertices))[: 8 * count]
    # No surface or curve of that length is thinned enough by this spacing, so it only ever widens.
    return candidates[thin_to(cloud.vertices[candidates], count, cloud.size / count)]


def _decimate_surface(shape: Shape, count: int, progress: Progress) -> Indices:
    vertices, triangles = np.array(shape.vertices, order="C"), np.array(shape.triangles, order="C")
    pinned = np.zeros(len(vertices), bool)
    pinned[shape.segments] = True
    even_length = (shape.area / count / (3**0.5 / 4)) ** 0.5
    length = min(1.3 * even_length * (count / len(triangles)) ** 0.5, 0.5 * even_length)
    while len(triangles) > count and length < 3 * even_length:
        progress((len(shape.triangles) - len(triangles)) / (len(shape.triangles) - count), "Simplifying")
        _collapse_short_edges(vertices, triangles, pinned.copy(), length, len(triangles) - count)
        triangles = triangles[triangles[:, 0] >= 0]
        length *= _GROWTH
    return triangles


@kernel
def _collapse_short_edges(vertices: Floats, triangles: Indices, pinned: Mask, length: float, surplus: int) -> None:
    """One sweep that merges vertices into neighbours nearer than `length`. Dead triangles start with -1."""
    corners = triangles.reshape(-1)
    first, following = np.full(len(vertices), -1), np.empty(len(corners), np.int64)
    for corner in range(len(corners)):
        following[corner], first[corners[corner]] = first[corners[corner]], corner
    # For each neighbour of the vertex in hand: how many triangles they share.
    shared, ring = np.zeros(len(vertices), np.int64), np.empty(len(vertices), np.int64)
    fan, seen = np.empty((len(triangles), 3), np.int64), np.full(len(vertices), -1)
    attempt = 0
    for vertex in range(len(vertices)):
        if surplus <= 0:
            return
        here = vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]
        fan_size, ring_size, corner = 0, 0, first[vertex]
        while corner >= 0 and not pinned[vertex]:
            base = corner - corner % 3
            if corners[base] >= 0:
                fan[fan_size, 0] = corner
                for turn in range(1, 3):
                    other = corners[base + (corner + turn) % 3]
                    fan[fan_size, turn] = other
                    if not shared[other]:
                        ring[ring_size] = other
                        ring_size += 1
                    shared[other] += 1
                fan_size += 1
            corner = following[corner]

        rims, bend = 0, (0.0, 0.0, 0.0)
        for k in range(ring_size):
            if shared[ring[k]] != 2:
                edge = offset(vertices, ring[k], here)
                rims, bend = rims + 1, along(bend, edge, dot(edge, edge) ** -0.5)
        movable = rims == 0 or (rims == 2 and dot(bend, bend) < 2 - 2 * _MIN_RIM_COSINE)
        best, best_cost = -1, np.inf
        for k in range(ring_size if movable else 0):
            other = ring[k]
            edge = offset(vertices, other, here)
            if dot(edge, edge) < length**2 and (rims == 0 or shared[other] != 2) and shared[other] < fan_size:
                cost = _collapse_cost(vertices, fan, fan_size, vertex, other, length)
                if cost < best_cost:
                    best, best_cost = other, cost

        # Topology holds if the two have no neighbours in common but the tips of the triangles between them.
        common, attempt, corner = 0, attempt + 1, first[best] if best >= 0 else -1
        while corner >= 0:
            base = corner - corner % 3
            for turn in range(1, 3 if corners[base] >= 0 else 0):
                other = corners[base + (corner + turn) % 3]
                common += shared[other] > 0 and seen[other] != attempt
                seen[other] = attempt
            corner = following[corner]
        if best >= 0 and common == shared[best]:
            pinned[best] = True  # Or merges would snowball along the numbering.
            for k in range(fan_size):
                corner = fan[k, 0]
                if best == fan[k, 1] or best == fan[k, 2]:
                    corners[corner - corner % 3] = -1
                    surplus -= 1
                else:
                    corners[corner], following[corner], first[best] = best, first[best], corner
        for k in range(ring_size):
            shared[ring[k]] = 0


@inlined
def _collapse_cost(vertices: Floats, fan: Indices, fan_size: int, vertex: int, other: int, length: float) -> float:
    """Long new edges and lost relief cost; a triangle that turns too far forbids the collapse."""
    there = vertices[other, 0], vertices[other, 1], vertices[other, 2]
    tip = offset(vertices, vertex, there)
    longest, longest_before, relief = 0.0, 0.0, 0.0
    for k in range(fan_size):
        if other != fan[k, 1] and other != fan[k, 2]:
            a, b = offset(vertices, fan[k, 1], there), offset(vertices, fan[k, 2], there)
            old_a, old_b = along(a, tip, -1.0), along(b, tip, -1.0)
            before, after = cross(old_a, old_b), cross(a, b)
            sliver = dot(after, after) < 1e-6 * dot(a, a) * dot(b, b)
            if sliver or dot(before, after) < _MIN_TURN_COSINE * np.sqrt(dot(before, before) * dot(after, after)):
                return np.inf
            longest = max(longest, dot(a, a), dot(b, b))
            longest_before = max(longest_before, dot(old_a, old_a), dot(old_b, old_b))
            relief = max(relief, dot(tip, after) ** 2 / dot(after, after))
    return longest + 100 * relief if longest < max((2 * length) ** 2, 1.1 * longest_before) else np.inf


@kernel
def _shorten_chains(vertices: Floats, segments: Indices, length: float) -> Indices:
    """Join the two segments at a vertex while together they span less than `length`."""
    degrees, meeting = np.zeros(len(vertices), np.int64), np.empty((len(vertices), 2), np.int64)
    for segment in range(len(segments)):
        for vertex in segments[segment]:
            meeting[vertex, degrees[vertex] % 2] = segment
            degrees[vertex] += 1
    alive = np.ones(len(segments), np.bool_)
    for vertex in range(len(vertices)):
        if degrees[vertex] != 2:
            continue
        kept, dropped = meeting[vertex, 0], meeting[vertex, 1]
        side = int(segments[kept, 1] == vertex)
        near, far = segments[kept, 1 - side], segments[dropped, 0] + segments[dropped, 1] - vertex
        span = offset(vertices, far, (vertices[near, 0], vertices[near, 1], vertices[near, 2]))
        if near != far and dot(span, span) < (1.5 * length) ** 2:
            segments[kept, side], alive[dropped] = far, False
            meeting[far, int(meeting[far, 1] == dropped)] = kept
    return segments[alive]
