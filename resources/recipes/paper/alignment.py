"""The paper's alignment network (section 5.4), which guesses the rigid motion that a cloud has undergone."""

from dataclasses import replace
from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn

from homolog.engine.signatures.encoders.networks import PointNet, max_pooled, random_rotations, shared_mlp
from homolog.engine.signatures.settings import Architecture, TrainingSettings
from homolog.engine.signatures.training.examples import Batch, Examples
from homolog.engine.signatures.training.siamese import train_on_batches

RotationLoss: TypeAlias = Literal["angles", "matrix", "identity"]

_SHIFT = 0.1


class AlignmentNetwork(nn.Module):
    def __init__(self, width: float) -> None:
        super().__init__()
        first, second, pooled, hidden = (max(4, round(size * width)) for size in (64, 128, 1024, 512))
        self.shared = shared_mlp([3, first, second, pooled], "none")
        self.head = nn.Sequential(nn.Linear(pooled, hidden), nn.ReLU(), nn.Linear(hidden, 6))

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Euler angles, each within one cycle, and the translation."""
        angles, shift = self.head(max_pooled(self.shared, points)).chunk(2, dim=1)
        return torch.pi * angles.tanh(), shift

    def undo(self, points: Tensor) -> Tensor:
        angles, shift = self(points)
        restored: Tensor = (points - shift[:, None]) @ euler_matrices(angles)
        return restored


class AlignedPointNet(PointNet):
    """The paper's encoder behind a frozen alignment network."""

    def __init__(self, architecture: Architecture, aligner: AlignmentNetwork) -> None:
        super().__init__(replace(architecture, pca=False))
        self.aligner = aligner.requires_grad_(False)

    def pool(self, points: Tensor) -> Tensor:
        return super().pool(self.aligner.undo(points))


def train_aligner(
    aligner: AlignmentNetwork, examples: Examples, loss: RotationLoss, settings: TrainingSettings
) -> float:
    """Learn from examples that all lie in one frame."""

    def objective(batch: Batch, random: torch.Generator, _done: float) -> Tensor:
        rotations = random_rotations(len(batch.rows), random).to(examples.device)
        shifts = _SHIFT * torch.randn(len(batch.rows), 3, generator=random).to(examples.device)
        angles, guessed = aligner(batch.rows @ rotations.mT + shifts[:, None])
        return rotation_loss(loss, angles, rotations) + torch.square(guessed - shifts).sum(dim=1).mean()

    return train_on_batches(aligner, objective, examples, settings)


def rotation_loss(loss: RotationLoss, angles: Tensor, rotations: Tensor) -> Tensor:
    """The paper's three. The last two are one function, since no rotation changes a Frobenius norm."""
    if loss == "angles":
        error = angles - euler_angles(rotations)
    elif loss == "matrix":
        error = euler_matrices(angles) - rotations
    else:
        error = euler_matrices(angles).mT @ rotations - torch.eye(3, device=angles.device)
    return error.flatten(1).square().sum(dim=1).mean()


def euler_matrices(angles: Tensor) -> Tensor:
    """Turn about x, then y, then z."""
    (ca, cb, cc), (sa, sb, sc) = angles.cos().T, angles.sin().T
    rows = (
        (cb * cc, sa * sb * cc - ca * sc, ca * sb * cc + sa * sc),
        (cb * sc, sa * sb * sc + ca * cc, ca * sb * sc - sa * cc),
        (-sb, sa * cb, ca * cb),
    )
    return torch.stack([torch.stack(row, dim=1) for row in rows], dim=1)


def euler_angles(rotations: Tensor) -> Tensor:
    about_x = torch.atan2(rotations[:, 2, 1], rotations[:, 2, 2])
    about_z = torch.atan2(rotations[:, 1, 0], rotations[:, 0, 0])
    return torch.stack([about_x, -rotations[:, 2, 0].clamp(-1, 1).asin(), about_z], dim=1)
