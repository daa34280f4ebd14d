"""From a data set to a model file."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.kernels.devices import choose_device, guarded
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import check_range
from homolog.engine.signatures.encoders.inputs import prepare
from homolog.engine.signatures.encoders.models import Model, save_model
from homolog.engine.signatures.encoders.networks import build_network
from homolog.engine.signatures.encoding import encode
from homolog.engine.signatures.settings import COPIES, HOLD_OUT, Architecture, TrainingSettings
from homolog.engine.signatures.training.augmentation import degrade
from homolog.engine.signatures.training.checkpoints import Checkpoint
from homolog.engine.signatures.training.datasets import Item
from homolog.engine.signatures.training.examples import Examples
from homolog.engine.signatures.training.scores import calibrated_threshold, retrieval
from homolog.engine.signatures.training.siamese import train
from homolog.engine.storage import PathLike

MAX_EXAMPLES = 16_000
"""Prepared examples stay in memory; this many of `local`'s take 4 GB."""


def checkpoint_path(output: PathLike) -> Path:
    return Path(f"{output}.checkpoint")


@guarded
def train_model(
    items: Sequence[Item],
    output: PathLike,
    architecture: Architecture,
    settings: TrainingSettings,
    *,
    copies: int = COPIES,
    hold_out: float = HOLD_OUT,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train on each shape and on `copies` damaged copies of it, going on from the checkpoint if there is one.

    The share `hold_out` of the identities is kept out of training, to score the model and to set its threshold,
    provided that this makes at least two.
    """
    check_range("copies", copies, 0)
    check_range("the share held out", hold_out, 0, 0.5)
    random = np.random.default_rng(settings.seed)
    training, held_out = _split(items, hold_out, random)
    count = sum(map(len, training))
    if count > MAX_EXAMPLES:
        raise InputError(f"{count:,} shapes are more than the {MAX_EXAMPLES:,} that training holds; take fewer frames")
    copies = min(copies, MAX_EXAMPLES // count - 1)
    examples, contents = Examples(count * (1 + copies), choose_device(settings.device)), hashlib.sha256()
    for identity in training:
        rows: list[NDArray[Any]] = []
        for item in identity:
            progress(0.2 * (examples.count + len(rows)) / examples.capacity, "Preparing the shapes")
            contents.update(f"{item.identity}/{item.clip}/{item.pose}/".encode(errors="replace"))
            rows += _examples_of(item, architecture, copies, random)
        examples.add([np.array(rows)])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        network = build_network(architecture)
    run = {**asdict(architecture), "data": contents.hexdigest(), "copies": copies}
    checkpoint = Checkpoint(checkpoint_path(output), run)
    loss = train(network, examples, settings, progress=portion(progress, 0.2, 0.95), checkpoint=checkpoint)
    save_model(output, network)
    checkpoint.path.unlink(missing_ok=True)
    report: dict[str, Any] = {"identities": len(training), "shapes": count, "loss": loss}
    if not held_out:
        return report | {"held_out": None, "threshold": None}
    model = Model(network.cpu().requires_grad_(False), None, "", settings.device)
    signatures, labels = [], [item.identity for item in held_out]
    for number, item in enumerate(held_out):
        progress(0.95 + 0.05 * number / len(held_out), "Scoring the identities held out")
        signatures.append(encode(item.load(), model, settings.seed).signature)
    threshold = calibrated_threshold(np.array(signatures), labels)
    save_model(output, network, threshold)
    scores = {"identities": len(set(labels)), **retrieval(np.array(signatures), labels)._asdict()}
    return report | {"held_out": scores, "threshold": threshold}


def _split(items: Sequence[Item], share: float, random: np.random.Generator) -> tuple[list[list[Item]], list[Item]]:
    by_identity: dict[str, list[Item]] = {}
    for item in items:
        by_identity.setdefault(item.identity, []).append(item)
    posed = [name for name, own in by_identity.items() if len(own) > 1]
    count = int(share * len(posed))
    chosen = [posed[number] for number in random.permutation(len(posed))[: count if count > 1 else 0]]
    held_out = [item for name in chosen for item in by_identity.pop(name)]
    return list(by_identity.values()), held_out


def _examples_of(
    item: Item, architecture: Architecture, copies: int, random: np.random.Generator
) -> list[NDArray[Any]]:
    shape = item.load()
    rows = [prepare(shape, architecture, random).rows]
    for _ in range(copies):
        try:
            rows.append(prepare(degrade(shape, random), architecture, random).rows)
        except InputError:  # The sparse cloud of a very thin shape reads as a curve.
            rows.append(rows[0])
    return rows
