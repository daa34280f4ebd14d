"""How good signatures are: retrieval, and the paper's classifier heads on a frozen encoder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import nn

from homolog.engine.arrays import Mask
from homolog.engine.signatures.training.loop import adamw

FOLDS = 5
TRUE_MATCHES_KEPT = 0.95

_HEAD_WIDTH, _HEAD_STEPS, _HEAD_BATCH = 128, 300, 512


class Retrieval(NamedTuple):
    top1: float
    mean_average_precision: float


def retrieval(signatures: NDArray[Any], labels: ArrayLike, queries: NDArray[Any] | None = None) -> Retrieval:
    """Leave-one-out: each query ranks all the rows but its own. Queries with no other of their label are passed over.

    `queries` are altered copies of the first rows, and by default all the rows themselves.

    >>> retrieval(np.array([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1]]), ["a", "a", "b", "b"])
    Retrieval(top1=0.5, mean_average_precision=0.75)
    """
    classes = np.unique(np.asarray(labels), return_inverse=True)[1]
    scores = []
    for row, query in enumerate(signatures if queries is None else queries):
        # Ties count against the query, so that an encoder which gives one vector for all scores nothing.
        order = np.lexsort((classes == classes[row], -(signatures @ query)))
        ranks = 1 + np.flatnonzero(classes[order[order != row]] == classes[row])
        if len(ranks):
            scores.append((ranks[0] == 1, np.mean(np.arange(1, len(ranks) + 1) / ranks)))
    return Retrieval(*np.mean(scores, axis=0).tolist())


def calibrated_threshold(signatures: NDArray[Any], labels: ArrayLike) -> float:
    """The similarity that nearly all pairs of one identity reach. Give it identities that were never trained on."""
    classes = np.asarray(labels)
    like = [signatures[classes == label] for label in np.unique(classes)]
    cosines = np.concatenate([(rows @ rows.T)[np.triu_indices(len(rows), 1)] for rows in like])
    return round(float(np.quantile(cosines, 1 - TRUE_MATCHES_KEPT)), 4)


def folds_by(groups: ArrayLike) -> list[Mask]:
    """Test masks that never part a group, such as the frames of a clip."""
    names, numbers = np.unique(np.asarray(groups), return_inverse=True)
    return [numbers % FOLDS == fold for fold in range(min(FOLDS, len(names)))]


def folds_within(labels: ArrayLike, groups: ArrayLike) -> list[Mask]:
    """Test masks that each take about a fifth of every label's groups."""
    classes, parts = np.asarray(labels), np.asarray(groups)
    numbers = np.zeros(len(classes), int)
    for label in np.unique(classes):
        numbers[classes == label] = np.unique(parts[classes == label], return_inverse=True)[1]
    return folds_by(numbers)


def head_accuracy(
    signatures: NDArray[Any], labels: ArrayLike, tests: Sequence[Mask], *, layers: int, seed: int = 0
) -> float:
    """For each test mask, train a head of one or two layers on the other rows. Returns the accuracy over all tests."""
    names, numbers = np.unique(np.asarray(labels), return_inverse=True)
    inputs, classes = torch.tensor(signatures, dtype=torch.float32), torch.tensor(numbers)
    correct = []
    for test in map(torch.tensor, tests):
        centred = inputs - inputs[~test].mean(dim=0)
        scaled = centred / centred[~test].square().mean().sqrt().clamp(min=1e-12)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            head = _fit_head(scaled[~test], classes[~test], len(names), layers)
        correct.append(head(scaled[test]).argmax(dim=1) == classes[test])
    return torch.cat(correct).double().mean().item()


def _fit_head(inputs: torch.Tensor, classes: torch.Tensor, count: int, layers: int) -> nn.Module:
    head: nn.Module = nn.Linear(inputs.shape[1], count)
    if layers == 2:
        head = nn.Sequential(nn.Linear(inputs.shape[1], _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, count))
    optimiser = adamw(head, lr=5e-3)
    for _ in range(_HEAD_STEPS):
        rows = torch.randperm(len(inputs))[:_HEAD_BATCH]
        optimiser.zero_grad()
        nn.functional.cross_entropy(head(inputs[rows]), classes[rows]).backward()
        optimiser.step()
    return head
