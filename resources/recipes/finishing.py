"""What the shipped `local` gets after its training: a head tuned on whole shapes, and its `Detail`."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from homolog.engine.signatures.encoders.networks import LocalNet, Network
from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.examples import Examples
from homolog.engine.signatures.training.siamese import train

DETAIL = 416
_HEAD = TrainingSettings(loss="softmax-infonce", steps=500, identities=72, learning_rate=3e-4)
_POSE_WEIGHT = 25
_COMPONENTS, _SHARPNESS = 64, 3.0
"""The waves run along this many whitened components, and turn by this many radians across the anchors' spread."""
_SPREAD_SHAPES = 1_000
_RIDGE = 1e-3


class _Head(Network):
    def __init__(self, whole: LocalNet) -> None:
        super().__init__(whole.architecture, whole.dimensions)
        self.layers, self._identify = nn.ModuleList([whole.head, whole.shortcut]), whole.identify

    def forward(self, rows: Tensor) -> Tensor:
        return self._identify(rows[:, 0])


def finish(network: LocalNet, examples: Examples, rigid: Tensor) -> LocalNet:
    """The examples must be new to the network. `rigid` says of each whether it is not a jointed figure."""
    with torch.no_grad():
        pooled = torch.cat([network.eval().describe(rows)[1] for rows in examples.rows.split(24)])
    # Long training learns to cancel the leak of pose on the very groups that it has, and spoils it for others.
    train(_Head(network), examples.with_rows(pooled[:, None]), _HEAD, pose_weight=_POSE_WEIGHT)

    torch.manual_seed(0)
    finished = LocalNet(replace(network.architecture, detail=DETAIL)).to(examples.device).eval()
    finished.load_state_dict(network.state_dict(), strict=False)
    assert finished.detail is not None
    _fit_rigidity(finished.detail.rigidity, pooled, rigid)
    with torch.no_grad():
        chosen = rigid.nonzero()[:, 0][:: max(1, int(rigid.sum()) // _SPREAD_SHAPES)]
        _draw_waves(finished.detail.waves, network.describe(examples.rows[chosen, ::4])[0].flatten(0, 1))
    return finished


def _fit_rigidity(layer: nn.Linear, pooled: Tensor, rigid: Tensor) -> None:
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        misfit = nn.functional.binary_cross_entropy_with_logits(layer(pooled)[:, 0], rigid.float())
        total = misfit + _RIDGE * layer.weight.square().sum()
        total.backward()
        return total

    optimiser.step(loss)


def _draw_waves(layer: nn.Linear, anchors: Tensor) -> None:
    """Random Fourier features of a Gaussian kernel between anchors."""
    variances, axes = (part[..., -_COMPONENTS:] for part in torch.linalg.eigh(torch.cov(anchors.T)))
    frequencies = torch.randn(DETAIL, _COMPONENTS, device=anchors.device) * _SHARPNESS
    layer.weight.copy_(frequencies @ (axes / (_COMPONENTS * variances).sqrt()).T)
    layer.bias.uniform_(0, 2 * math.pi)
