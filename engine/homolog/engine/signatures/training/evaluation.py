"""Scoring a frozen encoder on a data set, as it lies and turned at random."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import DEFAULT_SEED
from homolog.engine.signatures.encoders.models import Model
from homolog.engine.signatures.encoding import encode
from homolog.engine.signatures.training.augmentation import turned
from homolog.engine.signatures.training.datasets import Item
from homolog.engine.signatures.training.scores import folds_by, folds_within, head_accuracy, retrieval


def evaluate(
    items: Sequence[Item], model: Model, *, seed: int = DEFAULT_SEED, progress: Progress = silent
) -> dict[str, Any]:
    """Top-1, mean average precision and the heads' accuracies, from 0 to 1, under `unrotated` and `rotated`.

    Identity heads are tested on clips or poses that they were not fitted to, and pose heads on other identities.
    A head that the labels do not allow scores None.
    """
    random, encoding = np.random.default_rng(seed), portion(progress, 0, 0.9)
    plain, rotated = [], []
    for number, item in enumerate(items):
        encoding(number / len(items), "Computing signatures")
        shape = item.load()
        plain.append(encode(shape, model, seed).signature)
        rotated.append(encode(turned(shape, random), model, seed).signature)
    progress(0.9, "Fitting the heads")
    return {
        "shapes": len(items),
        "identities": len({item.identity for item in items}),
        "unrotated": _scores(np.array(plain), items, seed),
        "rotated": _scores(np.array(rotated), items, seed),
    }


def _scores(signatures: NDArray[Any], items: Sequence[Item], seed: int) -> dict[str, float | None]:
    identities, poses = np.array([item.identity for item in items]), np.array([item.pose or "" for item in items])
    holders = Counter(pose for pose, _ in {(item.pose, item.identity) for item in items} if pose)
    shared = np.array([holders[pose] > 1 for pose in poses])
    scores: dict[str, float | None] = dict(retrieval(signatures, identities)._asdict())
    for name, rows, labels, tests in (
        ("identity", signatures, identities, folds_within(identities, [item.clip for item in items])),
        ("pose", signatures[shared], poses[shared], folds_by(identities[shared])),
    ):
        possible = len(tests) > 1 and len(set(labels)) > 1
        for layers in (1, 2):
            accuracy = head_accuracy(rows, labels, tests, layers=layers, seed=seed) if possible else None
            scores[f"{name}_{layers}_layer"] = accuracy
    return scores
