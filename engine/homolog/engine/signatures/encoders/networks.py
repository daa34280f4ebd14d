"""The two encoders. Each maps (batch, rows, channels), in any order of the rows, to unit vectors."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from homolog.engine.descriptors.histograms import BINS, LEVELS
from homolog.engine.signatures.encoders.inputs import HALF_TURNS
from homolog.engine.signatures.settings import Architecture, Normalisation

_LEAST_VARIANCE = 1e-5
_SURELY_RIGID = 2.5
"""In log odds."""
_MOST_DETAIL = 0.8
"""The detail's share of the similarity between two rigid shapes."""


class Network(nn.Module):
    def __init__(self, architecture: Architecture, dimensions: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.dimensions = self.scaled(dimensions)

    def scaled(self, size: int) -> int:
        return max(4, round(size * self.architecture.width))

    def vary(self, rows: Tensor, rotate: bool, random: torch.Generator) -> Tensor:
        """The same examples as they might equally have been given."""
        return rows

    def settle(self, examples: Iterable[Tensor]) -> None:
        """Called once at the end of training, with batches of typical rows."""

    def encode(self, rows: Tensor) -> Tensor:
        """The signatures, once trained."""
        signatures: Tensor = self(rows)
        return signatures


class PointNet(Network):
    """The paper's encoder: a shared MLP, a max pool and an MLP."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture, 1024)
        first, second, pooled, hidden = map(self.scaled, (64, 128, 1024, 512))
        self.shared = shared_mlp([9 if architecture.moments else 3, first, second, pooled], architecture.normalisation)
        self.head = nn.Sequential(nn.Linear(pooled, hidden), nn.ReLU(), nn.Linear(hidden, self.dimensions))
        # With torch's default, all signatures start out nearly equal, and training stalls.
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
                nn.init.normal_(layer.bias, std=0.1)

    def forward(self, points: Tensor) -> Tensor:
        pooled = self.pool(points)
        if self.training:
            # All shapes give nearly the same maxima. Unless that common part is taken out, training stalls.
            pooled = functional.batch_norm(pooled, None, None, training=True, eps=_LEAST_VARIANCE)
        return functional.normalize(self.head(pooled), dim=-1)

    def pool(self, points: Tensor) -> Tensor:
        if self.architecture.moments:
            points = torch.cat([points, points * points, points * points.roll(1, dims=-1)], dim=-1)
        return max_pooled(self.shared, points)

    @torch.no_grad()
    def settle(self, examples: Iterable[Tensor]) -> None:
        """Fold the standardising into the next layer, which leaves exactly the paper's network."""
        variance, mean = torch.var_mean(torch.cat([self.pool(rows) for rows in examples]), dim=0)
        layer = cast(nn.Linear, self.head[0])
        layer.weight.div_((variance + _LEAST_VARIANCE).sqrt())
        layer.bias.sub_(layer.weight @ mean)

    def vary(self, rows: Tensor, rotate: bool, random: torch.Generator) -> Tensor:
        if self.architecture.pca:
            flips = torch.tensor(HALF_TURNS)[torch.randint(4, (len(rows), 1), generator=random)]
            return rows * flips.to(rows.device)
        return rows @ random_rotations(len(rows), random).to(rows.device) if rotate else rows

    def encode(self, rows: Tensor) -> Tensor:
        flips = rows.new_tensor(HALF_TURNS if self.architecture.pca else HALF_TURNS[:1])
        return functional.normalize(torch.stack([self(rows * flip) for flip in flips]).sum(dim=0), dim=-1)


class LocalNet(Network):
    """A shared MLP over the anchors' histograms, pooled by a mean and by attention, then an MLP.

    Attention lets each channel follow one part of the shape, and pass over anchors spoilt by a cut or by contact.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture, 128)
        width, hidden = self.scaled(256), self.scaled(768)
        self.first = shared_mlp([BINS, width, width], architecture.normalisation)
        self.context = nn.Linear(width, width)
        self.second = shared_mlp([width, width], architecture.normalisation)
        self.values, self.attention = nn.Linear(width, width), nn.Linear(width, width)
        self.standardise = nn.BatchNorm1d(2 * width, momentum=0.02, eps=1e-6)
        self.head = nn.Sequential(
            nn.Linear(2 * width, hidden),
            nn.GELU(),
            nn.Linear(hidden, hidden),
            nn.GELU(),
            nn.Linear(hidden, self.dimensions),
        )
        self.shortcut = nn.Linear(2 * width, self.dimensions, bias=False)
        self.trains_in_half = False
        self.detail = Detail(width, architecture.detail) if architecture.detail else None
        self.dimensions += architecture.detail or 0

    def forward(self, histograms: Tensor) -> Tensor:
        return self.identify(self.describe(histograms)[1])

    def describe(self, histograms: Tensor) -> tuple[Tensor, Tensor]:
        """The features of each anchor alone, and those of the whole shape."""
        # Half precision serves the anchors in training, where its errors average out, but never the pooled features.
        half = self.training and self.trains_in_half
        with torch.autocast(histograms.device.type, torch.bfloat16, enabled=half):
            rows = histograms.to(torch.bfloat16 if half else torch.float32, copy=True)
            own = self.first(rows.mul_(8 / LEVELS).sub_(0.5))
            features = own + self.second(own + self.context(own.mean(dim=1, keepdim=True)))
            values, weights = self.values(features), torch.sigmoid(self.attention(features))
        total, weighted, mean = (x.mean(dim=1, dtype=torch.float32) for x in (weights, weights * values, features))
        return own, self.standardise(torch.cat([mean, weighted / (total + 0.01)], dim=1))

    def identify(self, pooled: Tensor) -> Tensor:
        return functional.normalize(self.head(pooled) + self.shortcut(pooled), dim=-1)

    def encode(self, rows: Tensor) -> Tensor:
        anchors, pooled = self.describe(rows)
        identity = self.identify(pooled)
        return identity if self.detail is None else self.detail.join(identity, anchors, pooled)


class Detail(nn.Module):
    """Tells near twins apart, such as two skulls of one species, which a crop moves further than they differ.

    The mean of random waves of the anchors' features measures how many anchors two shapes have in common, so a crop
    costs only those that it touches. A change of pose touches most, so jointed figures get none of it.
    """

    def __init__(self, width: int, dimensions: int) -> None:
        super().__init__()
        self.waves, self.rigidity = nn.Linear(width, dimensions), nn.Linear(2 * width, 1)

    def join(self, identity: Tensor, anchors: Tensor, pooled: Tensor) -> Tensor:
        sketch = functional.normalize(self.waves(anchors).cos().mean(dim=1), dim=-1)
        turn = (self.rigidity(pooled) / _SURELY_RIGID).clamp(0, 1) * math.asin(_MOST_DETAIL**0.5)
        return torch.cat([turn.cos() * identity, turn.sin() * sketch], dim=1)


def build_network(architecture: Architecture) -> Network:
    return LocalNet(architecture) if architecture.encoder == "local" else PointNet(architecture)


def shared_mlp(sizes: list[int], normalisation: Normalisation) -> nn.Sequential:
    """Layers that treat every row alike."""
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes):
        layers.append(nn.Linear(before, after))
        if normalisation != "none":
            layers.append(_AcrossRows(after, normalisation))
        layers.append(nn.ReLU())
    return nn.Sequential(*layers)


def max_pooled(shared: nn.Sequential, rows: Tensor) -> Tensor:
    """Each channel's largest value. The last ReLU commutes with the maximum, and costs far less after it."""
    early, last = shared[:-2], shared[-2]
    if rows.is_cuda or not isinstance(last, nn.Linear):  # Normalisation ties every row to the result.
        pooled: Tensor = shared[:-1](rows).max(dim=1).values.relu()
        return pooled
    # Only each channel's winning row has a gradient. One example's scores stay in the cache, and numpy finds their
    # largest many times faster than torch.
    with torch.no_grad():
        scores = (last.weight @ features.T for part in rows.split(8) for features in early(part))
        winners = torch.from_numpy(np.array([each.numpy().argmax(axis=1) for each in scores]))
    features: Tensor = early(rows.gather(1, winners[..., None].expand(-1, -1, rows.shape[2])))
    return ((features * last.weight).sum(dim=2) + last.bias).relu()


def random_rotations(count: int, random: torch.Generator) -> Tensor:
    """(count, 3, 3), uniform over all rotations."""
    first, second = torch.randn(2, count, 3, generator=random)
    first = functional.normalize(first, dim=-1)
    second = functional.normalize(torch.linalg.cross(first, second), dim=-1)
    return torch.stack([first, second, torch.linalg.cross(first, second)], dim=1)


class _AcrossRows(nn.Module):
    def __init__(self, channels: int, normalisation: Normalisation) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(channels) if normalisation == "batch" else nn.InstanceNorm1d(channels, affine=True)

    def forward(self, rows: Tensor) -> Tensor:
        normalised: Tensor = self.norm(rows.mT).mT
        return normalised
