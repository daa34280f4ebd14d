"""Paths along a shape's own surface, for which two limbs that touch are still far apart."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import inlined, kernel

_BLOCK = 128


class Graph(NamedTuple):
    """Compressed rows: the neighbours of node i are `neighbours[starts[i]:starts[i + 1]]`."""

    starts: Indices
    neighbours: Indices
    lengths: Floats

    @classmethod
    def of(cls, points: Floats, links: csr_array) -> "Graph":
        starts, neighbours = links.indptr.astype(np.int64), links.indices.astype(np.int64)
        sides = points.take(neighbours, axis=0) - points.repeat(np.diff(starts), axis=0)
        return cls(starts, neighbours, np.sqrt(np.einsum("ij,ij->i", sides, sides)))


def adjacency(edges: Indices, count: int) -> csr_array:
    """A symmetric matrix of ones, for (edges, 2) pairs that may repeat."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    links = coo_array((np.ones(2 * len(edges)), (edges.T.ravel(), edges.T[::-1].ravel())), (count, count)).tocsr()
    links.data[:] = 1
    return links


def bridged(points: Floats, edges: Indices, reach: float) -> Indices:
    """The edges, with more that tie every loose piece to the rest where it comes nearest, give or take `reach`."""
    count, pieces = connected_components(adjacency(edges, len(points)), directed=False)
    joined = pieces == np.bincount(pieces).argmax()
    newest, bridges = np.flatnonzero(joined), [edges]
    gaps, partners = np.full(len(points), np.inf), np.zeros(len(points), np.int64)
    while len(loose := np.flatnonzero(~joined)):
        distances, nearest = KDTree(points[newest], balanced_tree=False).query(points[loose])
        closer = distances < gaps[loose]
        gaps[loose[closer]], partners[loose[closer]] = distances[closer], newest[nearest[closer]]
        least = np.full(count, np.inf)
        np.minimum.at(least, pieces[loose], gaps[loose])
        newest = loose[least[pieces[loose]] <= least.min() + reach]
        tied = newest[gaps[newest] <= least[pieces[newest]] + reach]
        bridges.append(np.column_stack([tied, partners[tied]]))
        joined[newest] = True
    return np.concatenate(bridges)


def farthest_points(graph: Graph, count: int) -> tuple[Indices, Indices]:
    """Nodes that are each the farthest from all before, from an extremity on; and for every node, its nearest one."""
    first = int(_farthest_points(*graph, 0, 2)[0][-1])
    return _farthest_points(*graph, first, min(count, len(graph.starts) - 1))


def path_lengths(graph: Graph, sources: int) -> NDArray[np.float32]:
    """(sources, nodes): the shortest paths from the first nodes to all."""
    return _path_lengths(*graph, sources)


@kernel
def _farthest_points(
    starts: Indices, neighbours: Indices, lengths: Floats, first: int, count: int
) -> tuple[Indices, Indices]:
    size = len(starts) - 1
    distances, cells, chosen = np.full(size, np.inf), np.zeros(size, np.int64), np.empty(count, np.int64)
    queue, waiting, reached = np.empty(size + 1, np.int64), np.zeros(size, np.bool_), np.empty(size, np.int64)
    # The farthest node of each block is kept, and found again only where it came nearer.
    farthest = np.arange(0, size, _BLOCK)
    stale = np.ones(len(farthest), np.bool_)
    stamps = np.full(size, -1)
    for row in range(count):
        chosen[row] = first
        for node in reached[: _relax(starts, neighbours, lengths, first, distances, queue, waiting, stamps, reached)]:
            cells[node] = row
            stale[node // _BLOCK] |= farthest[node // _BLOCK] == node
        for block in range(len(farthest)):
            if stale[block]:
                farthest[block] = block * _BLOCK + distances[block * _BLOCK : (block + 1) * _BLOCK].argmax()
                stale[block] = False
            if distances[farthest[block]] > distances[first]:
                first = farthest[block]
    return chosen, cells


@kernel
def _path_lengths(starts: Indices, neighbours: Indices, lengths: Floats, sources: int) -> NDArray[np.float32]:
    size = len(starts) - 1
    table, distances = np.empty((sources, size), np.float32), np.empty(size)
    queue, waiting, reached = np.empty(size + 1, np.int64), np.zeros(size, np.bool_), np.empty(size, np.int64)
    stamps = np.full(size, -1)
    for source in range(sources):
        distances[:] = np.inf
        _relax(starts, neighbours, lengths, source, distances, queue, waiting, stamps, reached)
        for node in range(size):
            table[source, node] = distances[node]
    return table


@inlined
def _relax(
    starts: Indices,
    neighbours: Indices,
    lengths: Floats,
    source: int,
    distances: Floats,
    queue: Indices,
    waiting: Any,
    stamps: Indices,
    reached: Indices,
) -> int:
    """Lower `distances` by the paths from `source`, list the nodes that came nearer in `reached`, and count them.

    On a surface a plain queue visits a node only two or three times, which costs less than keeping a heap.
    """
    distances[source], queue[0], stamps[source], reached[0] = 0.0, source, source, source
    head, tail, count = 0, 1, 1
    while head != tail:
        node = queue[head]
        head, waiting[node] = (head + 1 if head + 1 < len(queue) else 0), False
        for link in range(starts[node], starts[node + 1]):
            other, distance = neighbours[link], distances[node] + lengths[link]
            if distance < distances[other]:
                distances[other] = distance
                if stamps[other] != source:
                    stamps[other], reached[count] = source, other
                    count += 1
                if not waiting[other]:
                    waiting[other], queue[tail] = True, other
                    tail = tail + 1 if tail + 1 < len(queue) else 0
    return count
