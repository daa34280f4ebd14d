"""The paper's two result tables (section 6.2) and its grid of losses by normalisations (section 5.3).

The motions play DFAUST: a few identities in many frames, with some clips kept for testing.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from homolog.engine.kernels.devices import choose_device
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.signatures.encoders.inputs import POINTS, onto_principal_axes
from homolog.engine.signatures.encoders.networks import Network, PointNet
from homolog.engine.signatures.settings import Architecture, Loss, Normalisation, TrainingSettings
from homolog.engine.signatures.training.datasets import Item
from homolog.engine.signatures.training.examples import Examples
from homolog.engine.signatures.training.loop import OptimiserMaker, adamw
from homolog.engine.signatures.training.scores import folds_by, folds_within, head_accuracy
from homolog.engine.signatures.training.siamese import train
from recipes.paper.alignment import (
    AlignedPointNet,
    AlignmentNetwork,
    RotationLoss,
    train_aligner,
)
from recipes.paper.baselines import geodesic_descriptors, train_classifier

GRID_LOSSES: tuple[Loss, ...] = ("linear-infonce", "sigmoid-infonce", "contrastive", "triplet")

_AS_PUBLISHED = Architecture(encoder="pointnet", pca=False, scale_free=False)


class Method(NamedTuple):
    name: str
    siamese: bool = True
    moments: bool = False
    pca: bool = False
    aligner: RotationLoss | None = None


UNROTATED = (Method("Baseline classifier", False), Method("Siamese"), Method("Siamese, moments", moments=True))
HEADLINE = Method("PCA Siamese", pca=True)
ROTATED = (
    *UNROTATED,
    Method("PCA baseline", False, pca=True),
    HEADLINE,
    Method("PCA Siamese, moments", moments=True, pca=True),
    *(Method(f"Alignment network ({loss}), Siamese", aligner=loss) for loss in get_args(RotationLoss)),
)


class Clouds:
    """A data set, sampled once for all the methods."""

    def __init__(self, items: Sequence[Item], seed: int) -> None:
        random = np.random.default_rng(seed)
        points = np.array([sample_points(item.load(), POINTS, int(random.integers(2**31))) for item in items], "f4")
        self.items, self.points = items, points - points.mean(axis=1, keepdims=True)
        self.rotated = self.points @ Rotation.random(len(items), rng=random).as_matrix().astype(np.float32)
        self.principal = np.array(list(map(onto_principal_axes, self.rotated)))
        self.identities = np.array([item.identity for item in items])
        self.clips = np.array([item.clip for item in items])

    @cached_property
    def descriptors(self) -> NDArray[Any]:
        return geodesic_descriptors(self.items)

    def examples(self, without: Collection[str], pca: bool, settings: TrainingSettings) -> Examples:
        """All but those clips. Half of the paper's flips of the principal axes are mirrors, which are added here."""
        chosen = ~np.isin(self.clips, list(without))
        examples = Examples(int(chosen.sum()) * (1 + pca), choose_device(settings.device))
        for identity in np.unique(self.identities[chosen]):
            own = (self.principal if pca else self.points)[chosen & (self.identities == identity)]
            examples.add([np.concatenate([own, -own]) if pca else own])
        return examples

    def signatures(self, network: Network, rotate: bool) -> NDArray[Any]:
        points = self.principal if network.architecture.pca else self.rotated if rotate else self.points
        parts = torch.from_numpy(points).to(next(network.parameters()).device).split(8)
        sides = (1, -1) if network.architecture.pca else (1,)
        with torch.no_grad():
            sums = [torch.stack([network.encode(side * part) for side in sides]).sum(dim=0) for part in parts]
        return torch.nn.functional.normalize(torch.cat(sums)).cpu().numpy()


class Data(NamedTuple):
    training: Clouds
    """Many frames of the motions, for the encoders."""
    motions: Clouds
    """Fewer frames of the same motions, for the heads."""
    test_clips: Collection[str]
    faust: Clouds


def trained_row(
    method: Method, data: Data, width: float, settings: TrainingSettings, make_optimiser: OptimiserMaker = adamw
) -> list[float]:
    """The paper's four columns for one method. `settings.rotate` chooses which of its tables they belong to."""
    torch.manual_seed(settings.seed)
    examples = data.training.examples(data.test_clips, method.pca, settings)
    architecture = replace(_AS_PUBLISHED, width=width, moments=method.moments, pca=method.pca)
    network = PointNet(architecture)
    if method.aligner:
        aligner = AlignmentNetwork(width)
        train_aligner(aligner, examples, method.aligner, settings)
        network = AlignedPointNet(architecture, aligner)
    if method.siamese:
        train(network, examples, settings, make_optimiser=make_optimiser)
    else:
        train_classifier(network, examples, len(set(data.training.identities)), settings)
    return columns(data, *(clouds.signatures(network, settings.rotate) for clouds in (data.motions, data.faust)))


def columns(data: Data, moving: NDArray[Any], posed: NDArray[Any]) -> list[float]:
    """Identity in the motions by one layer and by two, then identity and pose in FAUST by two."""
    test, faust = np.isin(data.motions.clips, list(data.test_clips)), data.faust
    return [
        head_accuracy(moving, data.motions.identities, [test], layers=1),
        head_accuracy(moving, data.motions.identities, [test], layers=2),
        head_accuracy(posed, faust.identities, folds_within(faust.identities, faust.clips), layers=2),
        head_accuracy(posed, faust.clips, folds_by(faust.identities), layers=2),
    ]


def grid(
    motions: Clouds, width: float, settings: TrainingSettings
) -> Iterator[tuple[Loss, Normalisation, list[float]]]:
    """For each loss and normalisation, the identity accuracy of each fold's own encoder, without rotation."""
    for normalisation in get_args(Normalisation):
        for loss in GRID_LOSSES:
            accuracies = []
            for test in folds_by(motions.clips):
                torch.manual_seed(settings.seed)
                network = PointNet(replace(_AS_PUBLISHED, width=width, normalisation=normalisation))
                examples = motions.examples(set(motions.clips[test]), False, settings)
                train(network, examples, replace(settings, loss=loss, rotate=False))
                signatures = motions.signatures(network, False)
                accuracies.append(head_accuracy(signatures, motions.identities, [test], layers=2))
            yield loss, normalisation, accuracies
