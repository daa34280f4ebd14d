"""The paper's two result tables (section 6.2) and its grid of losses by normalisations (section 5.3).

`motions` plays DFAUST: a few identities in many frames, with some clips kept for testing.
`poses` plays FAUST: other identities, all in the same few poses.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Mask
from homolog.engine.kernels.devices import choose_device
from homolog.engine.signatures.encoders.inputs import onto_principal_axes, prepare
from homolog.engine.signatures.encoders.networks import Network, PointNet
from homolog.engine.signatures.settings import Architecture, Loss, Normalisation, TrainingSettings
from homolog.engine.signatures.training.datasets import Item
from homolog.engine.signatures.training.examples import Examples
from homolog.engine.signatures.training.scores import folds_by, folds_within, head_accuracy
from homolog.engine.signatures.training.siamese import train
from recipes.paper.alignment import (
    AlignedPointNet,
    AlignmentNetwork,
    RotationLoss,
    train_aligner,
)
from recipes.paper.baselines import GeodesicDescriptors, train_classifier

GRID_LOSSES: tuple[Loss, ...] = ("linear-infonce", "sigmoid-infonce", "contrastive", "triplet")
GRID_THRESHOLDS = (0.49, 0.59, 0.69, 0.79)

_AS_PUBLISHED = Architecture(encoder="pointnet", pca=False, scale_free=False)


class Method(NamedTuple):
    name: str
    siamese: bool = True
    moments: bool = False
    pca: bool = False
    aligner: RotationLoss | None = None


UNROTATED = (Method("Baseline classifier", False), Method("Siamese"), Method("Siamese, moments", moments=True))
ROTATED = (
    *UNROTATED,
    Method("PCA baseline", False, pca=True),
    Method("PCA Siamese", pca=True),
    Method("PCA Siamese, moments", moments=True, pca=True),
    *(Method(f"Alignment network ({loss}), Siamese", aligner=loss) for loss in get_args(RotationLoss)),
)


class Clouds:
    """A data set, sampled once for all the methods."""

    def __init__(self, items: Sequence[Item], seed: int) -> None:
        random, describe = np.random.default_rng(seed), GeodesicDescriptors(items[0].load())
        shapes = (item.load() for item in items)
        rows = [(prepare(shape, _AS_PUBLISHED, random).rows, describe(shape)) for shape in shapes]
        self.points, self.descriptors = (np.array(column) for column in zip(*rows, strict=True))
        self.rotated = self.points @ Rotation.random(len(items), rng=random).as_matrix().astype(np.float32)
        self.principal = np.array(list(map(onto_principal_axes, self.rotated)))
        self.identities = np.array([item.identity for item in items])
        self.clips = np.array([item.clip for item in items])

    def examples(self, chosen: Mask, pca: bool, settings: TrainingSettings) -> Examples:
        examples = Examples(int(chosen.sum()), choose_device(settings.device))
        for identity in np.unique(self.identities[chosen]):
            examples.add([(self.principal if pca else self.points)[chosen & (self.identities == identity)]])
        return examples

    def signatures(self, network: Network, rotate: bool) -> NDArray[Any]:
        points = self.principal if network.architecture.pca else self.rotated if rotate else self.points
        parts = torch.from_numpy(points).to(next(network.parameters()).device).split(8)
        with torch.no_grad():
            return torch.cat([network.encode(part) for part in parts]).cpu().numpy()


def result_table(
    motions: Clouds, test_clips: Collection[str], poses: Clouds, width: float, settings: TrainingSettings
) -> Iterator[tuple[str, list[float]]]:
    """For each method, the paper's four columns. `settings.rotate` chooses which of its tables this is.

    The columns are identity in `motions` by one layer and by two, then identity and pose in `poses` by two.
    """
    test = np.isin(motions.clips, list(test_clips))

    def columns(moving: NDArray[Any], posed: NDArray[Any]) -> list[float]:
        return [
            head_accuracy(moving, motions.identities, [test], layers=1),
            head_accuracy(moving, motions.identities, [test], layers=2),
            head_accuracy(posed, poses.identities, folds_within(poses.identities, poses.clips), layers=2),
            head_accuracy(posed, poses.clips, folds_by(poses.identities), layers=2),
        ]

    for method in ROTATED if settings.rotate else UNROTATED:
        torch.manual_seed(settings.seed)
        examples = motions.examples(~test, method.pca, settings)
        architecture = replace(_AS_PUBLISHED, width=width, moments=method.moments, pca=method.pca)
        network = PointNet(architecture)
        if method.aligner:
            aligner = AlignmentNetwork(width)
            train_aligner(aligner, examples, method.aligner, settings)
            network = AlignedPointNet(architecture, aligner)
        if method.siamese:
            train(network, examples, settings)
        else:
            train_classifier(network, examples, len(set(motions.identities)), settings)
        yield method.name, columns(*(clouds.signatures(network, settings.rotate) for clouds in (motions, poses)))
    yield "Geodesic distance descriptors", columns(motions.descriptors, poses.descriptors)


def grid(poses: Clouds, width: float, settings: TrainingSettings) -> Iterator[tuple[Loss, Normalisation, list[float]]]:
    """For each loss and normalisation, the identity accuracy of each fold's own encoder, without rotation."""
    for loss in GRID_LOSSES:
        for normalisation in get_args(Normalisation):
            accuracies = []
            for test in folds_within(poses.identities, poses.clips):
                torch.manual_seed(settings.seed)
                network = PointNet(replace(_AS_PUBLISHED, width=width, normalisation=normalisation))
                train(network, poses.examples(~test, False, settings), replace(settings, loss=loss, rotate=False))
                accuracies.append(head_accuracy(poses.signatures(network, False), poses.identities, [test], layers=2))
            yield loss, normalisation, accuracies
