"""Siamese losses. Each takes a batch's cosines, and masks of the pairs of like and of unlike identity.

Every example serves in turn as the paper's original sample. Positives and negatives weigh equally, whatever their
numbers in the batch.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from homolog.engine.signatures.settings import Loss

_SOFTMAX_TEMPERATURE = 0.06
_SIGMOID_TEMPERATURE = 0.2
_CONTRASTIVE_CUTOFF = 1.0
_TRIPLET_MARGIN, _TRIPLET_BALANCE = 0.25, 0.5
_EPSILON = 1e-6


def siamese_loss(name: Loss, signatures: Tensor, identities: Tensor) -> Tensor:
    same = identities[:, None] == identities
    others = ~torch.eye(len(same), dtype=torch.bool, device=same.device)
    return _LOSSES[name](signatures @ signatures.T, same & others, ~same)


def pose_leak(signatures: Tensor, identities: Tensor, poses: Tensor) -> Tensor:
    """The squared shift that a pose gives to all identities alike: what a classifier of poses would read."""
    same = identities[:, None] == identities
    shifts = signatures - (same / same.sum(dim=1, keepdim=True)) @ signatures
    return _mean(shifts @ shifts.T, (poses[:, None] == poses) & ~same)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def _linear_infonce(cosines: Tensor, like: Tensor, unlike: Tensor) -> Tensor:
    """Cross-entropy, where (1 + cosine) / 2 is the chance of being the same."""
    chance = _EPSILON + (1 - 2 * _EPSILON) * (1 + cosines.clamp(-1, 1)) / 2
    return -(_mean(chance.log(), like) + _mean((1 - chance).log(), unlike)) / 2


def _sigmoid_infonce(cosines: Tensor, like: Tensor, unlike: Tensor) -> Tensor:
    logits = cosines / _SIGMOID_TEMPERATURE
    return (_mean(functional.softplus(-logits), like) + _mean(functional.softplus(logits), unlike)) / 2


def _contrastive(cosines: Tensor, like: Tensor, unlike: Tensor) -> Tensor:
    squares = (2 - 2 * cosines).clamp(min=_EPSILON)
    return (_mean(squares / 2, like) + _mean((_CONTRASTIVE_CUTOFF - squares.sqrt()).relu() ** 2 / 2, unlike)) / 2


def _triplet(cosines: Tensor, like: Tensor, unlike: Tensor) -> Tensor:
    """Over all triplets. The paper prints the two distances with their signs reversed."""
    squares = 2 - 2 * cosines
    anchors, positives = like.nonzero(as_tuple=True)
    gaps = (1 - _TRIPLET_BALANCE) * squares[anchors, positives, None] - _TRIPLET_BALANCE * squares[anchors]
    return _mean((gaps + _TRIPLET_MARGIN).relu(), unlike[anchors])


def _softmax_infonce(cosines: Tensor, like: Tensor, unlike: Tensor) -> Tensor:
    """Each positive must outrank all negatives, so the nearest negatives count most, as they do in a search."""
    logits = cosines / _SOFTMAX_TEMPERATURE
    rivals = logits.masked_fill(~unlike, -1e4).logsumexp(dim=1, keepdim=True)
    return _mean(functional.softplus(rivals - logits), like)


_LOSSES: dict[Loss, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "softmax-infonce": _softmax_infonce,
    "linear-infonce": _linear_infonce,
    "sigmoid-infonce": _sigmoid_infonce,
    "contrastive": _contrastive,
    "triplet": _triplet,
}
