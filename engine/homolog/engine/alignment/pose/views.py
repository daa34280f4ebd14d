"""What the describer sees of a net: local histograms, and the smooth functions along which they spread."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.sparse import csr_array, diags_array

from homolog.engine.alignment.pose.net import Net
from homolog.engine.arrays import Floats
from homolog.engine.descriptors.histograms import histograms_at
from homolog.engine.descriptors.surfels import Surfels

MODES = 100
_BUMPS = 360


class View(NamedTuple):
    """The same in any place, size and meshing. All but `slopes` is the same in a mirror too."""

    histograms: NDArray[np.uint8]
    """(nodes, BINS)."""
    modes: NDArray[np.float32]
    """(nodes, MODES): the Laplacian's first eigenfunctions."""
    rates: NDArray[np.float32]
    """Their eigenvalues."""
    slopes: NDArray[np.float32]
    """(2, nodes, MODES): their gradients, along two tangents that make a right-handed frame with the normal."""
    analysis: NDArray[np.float32]
    """(MODES, samples): from values at the samples to amounts of each mode."""

    @classmethod
    def of(cls, net: Net, nodes: int | None = None) -> "View":
        """At the first `nodes`, which must include the samples."""
        surfels = Surfels.facing(net.points, net.areas, net.normals)
        histograms = histograms_at(net.points[:nodes], -net.normals[:nodes], surfels, np.random.default_rng(0))
        rates, modes = _spectrum(net)
        slopes = np.array([(gradient[:nodes] @ modes) for gradient in _gradients(net)])
        analysis = (modes * net.areas[:, None]).T @ _bumps(net.paths)
        return cls(histograms, *(each.astype(np.float32) for each in (modes[:nodes], rates, slopes, analysis)))


def _bumps(paths: NDArray[np.float32]) -> csr_array:
    """(nodes, samples): a smooth bump about each sample. They sum to one."""
    closeness = 1 - len(paths) / 2.2 * (paths**2 - paths.min(axis=0) ** 2)
    bumps = csr_array(np.maximum(closeness, 0).T, dtype=np.float64) ** 3
    return diags_array(1 / bumps.sum(axis=1)) @ bumps


def _spectrum(net: Net) -> tuple[Floats, Floats]:
    """Sought among sums of bumps, which makes the problem small and dense."""
    bumps = _bumps(net.paths[:_BUMPS])
    stiffness = (diags_array(net.links.sum(axis=1)) - net.links) / 3**0.5
    masses = (bumps.T @ diags_array(net.areas) @ bumps).toarray() + 1e-9 * np.eye(bumps.shape[1])
    rates, mixtures = eigh((bumps.T @ stiffness @ bumps).toarray(), masses)
    return rates[:MODES], bumps @ mixtures[:, :MODES]


def _gradients(net: Net) -> list[csr_array]:
    first = np.cross(net.normals, np.eye(3)[np.abs(net.normals).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    tails, heads = net.links.nonzero()
    sides = net.points[heads] - net.points[tails]
    sides *= 2 / (np.bincount(tails, np.einsum("ij,ij->i", sides, sides))[tails, None] + 1e-12)
    along = [np.einsum("ij,ij->i", sides, tangent[tails]) for tangent in (first, np.cross(net.normals, first))]
    return [csr_array((each, (tails, heads))) - diags_array(np.bincount(tails, each)) for each in along]
