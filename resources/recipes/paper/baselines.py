"""What the paper compares its Siamese network with."""

import numpy as np
import torch
from torch import Tensor, nn

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.shapes.decimation import decimate_with_indices
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.encoders.inputs import POINTS
from homolog.engine.signatures.encoders.networks import Network
from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.augmentation import part_of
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


class GeodesicDescriptors:
    """Q sqrt(|L|), where Q L Q' approximates the geodesic distances between fixed vertices; flattened in their order.

    They can be compared only between meshes that share their vertices and faces with `template`.
    Needs the `paper` extra.
    """

    def __init__(self, template: Shape) -> None:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        self._triangles, count = template.triangles, len(template.vertices)
        links = coo_array((np.ones(len(template.edges.ends)), tuple(template.edges.ends.T)), (count, count))
        pieces = connected_components(links, directed=False)[1]
        largest = pieces == np.bincount(pieces).argmax()
        piece = part_of(template, np.flatnonzero(largest[template.triangles[:, 0]]))
        coarse, kept = decimate_with_indices(piece, 2 * POINTS)
        self._kept, self._coarse_triangles = np.flatnonzero(largest)[kept], coarse.triangles
        self._sources = np.unique(np.linspace(0, len(self._kept) - 1, _SOURCES).astype(int))
        self._reference = self._factor(template)

    def __call__(self, shape: Shape) -> Floats:
        if not np.array_equal(shape.triangles, self._triangles):
            raise InputError(f"{shape.name}: geodesic distance descriptors need meshes in correspondence")
        factor = self._factor(shape)
        # An eigenvector's sign is arbitrary, so it is taken from the template's.
        descriptor: Floats = (factor * np.where((factor * self._reference).sum(axis=0) < 0, -1, 1)).ravel()
        return descriptor

    def _factor(self, shape: Shape) -> Floats:
        import potpourri3d

        solver = potpourri3d.MeshHeatMethodDistanceSolver(shape.vertices[self._kept], self._coarse_triangles)
        distances = np.array([solver.compute_distance(source)[self._sources] for source in self._sources])
        values, vectors = np.linalg.eigh((distances + distances.T) / 2)
        largest = np.argsort(-np.abs(values))[:_EIGENVECTORS]
        factor: Floats = vectors[:, largest] * np.sqrt(np.abs(values[largest]))
        return factor
