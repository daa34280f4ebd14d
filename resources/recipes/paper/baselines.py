"""What the paper compares its Siamese network with."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError
from homolog.engine.shapes.decimation import decimate_with_indices
from homolog.engine.signatures.encoders.inputs import POINTS
from homolog.engine.signatures.encoders.networks import Network
from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.augmentation import part_of
from homolog.engine.signatures.training.datasets import Item
from homolog.engine.signatures.training.examples import Batch, Examples
from homolog.engine.signatures.training.siamese import train_on_batches

_LOGIT_SCALE = 16
_SOURCES, _EIGENVECTORS = 64, 16


def train_classifier(network: Network, examples: Examples, identities: int, settings: TrainingSettings) -> float:
    """Train the encoder end to end under a head that names the identity. The head is then thrown away."""
    head = nn.Linear(network.dimensions, identities)

    def objective(batch: Batch, random: torch.Generator, _done: float) -> Tensor:
        signatures = network(network.vary(batch.rows, settings.rotate, random))
        return nn.functional.cross_entropy(head(_LOGIT_SCALE * signatures), batch.identities)

    return train_on_batches(nn.ModuleList([network, head]), objective, examples, settings)


def geodesic_descriptors(items: Sequence[Item]) -> Floats:
    """Q sqrt(|L|), where Q L Q' approximates the geodesic distances between corresponding vertices; flattened.

    The meshes must share their vertices and faces, or else each have a .vts file that lists corresponding vertices.
    Needs the `paper` extra.
    """
    listed = items[0].path and items[0].path.with_suffix(".vts").exists()
    factors = np.array([_factor(*mesh) for mesh in (map(_with_listed_sources, items) if listed else _coarsened(items))])
    # An eigenvector's sign is arbitrary, so it is taken from the first shape's.
    signs = np.where((factors * factors[0]).sum(axis=1, keepdims=True) < 0, -1, 1)
    descriptors: Floats = (factors * signs).reshape(len(items), -1)
    return descriptors


def _with_listed_sources(item: Item) -> tuple[Floats, Indices, Indices]:
    assert item.path
    mesh, listed = item.load().original, np.loadtxt(item.path.with_suffix(".vts"), np.int64) - 1
    return mesh.vertices, mesh.triangles, listed[_spaced(len(listed))]


def _coarsened(items: Sequence[Item]) -> Iterator[tuple[Floats, Indices, Indices]]:
    """The largest piece of each mesh, all reduced alike."""
    template = items[0].load()
    count = len(template.vertices)
    links = coo_array((np.ones(len(template.edges.ends)), tuple(template.edges.ends.T)), (count, count))
    pieces = connected_components(links, directed=False)[1]
    largest = pieces == np.bincount(pieces).argmax()
    piece = part_of(template, np.flatnonzero(largest[template.triangles[:, 0]]))
    coarse, kept = decimate_with_indices(piece, 2 * POINTS)
    for shape in (item.load() for item in items):
        if not np.array_equal(shape.triangles, template.triangles):
            raise InputError(f"{shape.name}: geodesic distance descriptors need meshes in correspondence")
        yield shape.vertices[np.flatnonzero(largest)[kept]], coarse.triangles, _spaced(len(kept))


def _spaced(count: int) -> Indices:
    return np.unique(np.linspace(0, count - 1, _SOURCES).astype(int))


def _factor(vertices: Floats, triangles: Indices, sources: Indices) -> Floats:
    import potpourri3d

    solver = potpourri3d.MeshHeatMethodDistanceSolver(np.array(vertices), np.array(triangles))
    distances = np.array([solver.compute_distance(source)[sources] for source in sources])
    values, vectors = np.linalg.eigh((distances + distances.T) / 2)
    largest = np.argsort(-np.abs(values))[:_EIGENVECTORS]
    factor: Floats = vectors[:, largest] * np.sqrt(np.abs(values[largest]))
    return factor
