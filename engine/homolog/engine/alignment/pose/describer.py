"""A small network that says which part of a body each node is, whatever the pose, and tells left from right.

It follows DiffusionNet (Sharp et al. 2022): features spread along the surface, and their gradients are compared.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from homolog.engine.alignment.pose.views import View
from homolog.engine.descriptors.histograms import BINS, LEVELS
from homolog.resources import WEIGHTS

SHIPPED = WEIGHTS / "points.safetensors"
_NETWORKS = 2
_WIDTH, _SLOPES, _BLOCKS, _OUTPUTS = 96, 32, 4, 32
_STEP = 0.15
"""Of a shape's size: the length over which a gradient counts as one."""


class Describer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(BINS, _WIDTH), nn.Linear(_WIDTH, _OUTPUTS)
        self.blocks = nn.ModuleList(_Block() for _ in range(_BLOCKS))

    def forward(self, histograms: Tensor, *geometry: Tensor) -> Tensor:
        """(shapes, nodes, outputs) unit vectors, from the stacked fields of views."""
        features = self.first(histograms * (3 / LEVELS) - 0.3)
        for block in self.blocks:
            features = features + block(features, *geometry)
        return nn.functional.normalize(self.last(features), dim=-1)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(_WIDTH)
        self.log_times = nn.Parameter(torch.linspace(-6.5, -1.5, _WIDTH // 3).repeat(3))
        self.keep, self.turn = (nn.Linear(_SLOPES, _SLOPES, bias=False) for _ in range(2))
        self.mix = nn.Sequential(nn.Linear(2 * _WIDTH + _SLOPES, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH))

    def forward(self, features: Tensor, modes: Tensor, rates: Tensor, slopes: Tensor, analysis: Tensor) -> Tensor:
        features = self.norm(features)
        amounts = analysis @ features[:, : analysis.shape[2]] * (-rates[..., None] * self.log_times.exp()).exp()
        x, y = (_STEP * slopes[:, axis] @ amounts[..., :_SLOPES] for axis in range(2))
        # The turned products change sign in a mirror.
        products = x * (self.keep(x) - self.turn(y)) + y * (self.keep(y) + self.turn(x))
        mixed: Tensor = self.mix(torch.cat([features, modes @ amounts, products.tanh()], dim=-1))
        return mixed


def stack(views: Sequence[View]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(field)).float() for field in zip(*views, strict=True)]


def describe(view: View) -> NDArray[np.float32]:
    """(nodes, outputs) unit vectors, by the shipped networks side by side. They err in different places."""
    with torch.no_grad():
        fields = stack([view])
        described: NDArray[np.float32] = torch.cat([each(*fields)[0] for each in _shipped()], 1).numpy()
    return described / np.float32(_NETWORKS**0.5)


@cache
def _shipped() -> nn.ModuleList:
    networks = nn.ModuleList(Describer() for _ in range(_NETWORKS))
    networks.load_state_dict(load_file(SHIPPED))
    return networks
