"""Training an encoder on batches of examples."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from homolog.engine.progress import Progress, silent
from homolog.engine.signatures.encoders.networks import LocalNet, Network
from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.checkpoints import Checkpoint
from homolog.engine.signatures.training.examples import Batch, Examples
from homolog.engine.signatures.training.loop import OptimiserMaker, adamw, optimise
from homolog.engine.signatures.training.losses import pose_leak, siamese_loss

Objective: TypeAlias = Callable[[Batch, torch.Generator, float], Tensor]
"""The loss of a batch, given the step's generator and the share of the training that is done."""

_FREEZE_STATISTICS = 0.4
_FAMILY_WEIGHT = 0.2
_SETTLING_BATCHES = 20


def train(
    network: Network,
    examples: Examples,
    settings: TrainingSettings,
    *,
    pose_weight: float = 0,
    progress: Progress = silent,
    checkpoint: Checkpoint | None = None,
    make_optimiser: OptimiserMaker = adamw,
) -> float:
    """Siamese training: bring the signatures of one identity together, and push others apart. Returns the last loss.

    `pose_weight` penalises what the signatures tell of the poses that a group shares. It comes in gradually, since
    at the start its easiest answer is one signature for all.
    """
    name = settings.loss or ("softmax-infonce" if isinstance(network, LocalNet) else "linear-infonce")

    def objective(batch: Batch, random: torch.Generator, done: float) -> Tensor:
        if isinstance(network, LocalNet):
            # A batch's statistics wander by more than like shapes differ, so the fine work is done without them.
            network.standardise.train(done < _FREEZE_STATISTICS)
            network.trains_in_half = settings.bfloat16 or examples.device.type == "cuda"
        signatures = network(network.vary(batch.rows, settings.rotate, random))
        loss = siamese_loss(name, signatures, batch.identities)
        kinship = siamese_loss("softmax-infonce", signatures, batch.families)
        leak = pose_leak(signatures, batch.identities, batch.poses)
        return loss + _FAMILY_WEIGHT * kinship + pose_weight * min(2 * done, 1) * leak

    return train_on_batches(
        network, objective, examples, settings, progress=progress, checkpoint=checkpoint, make_optimiser=make_optimiser
    )


def train_on_batches(
    network: nn.Module,
    objective: Objective,
    examples: Examples,
    settings: TrainingSettings,
    *,
    progress: Progress = silent,
    checkpoint: Checkpoint | None = None,
    make_optimiser: OptimiserMaker = adamw,
) -> float:
    def step_loss(random: np.random.Generator, done: float) -> Tensor:
        generator = torch.Generator().manual_seed(int(random.integers(2**62)))
        return objective(examples.batch(settings, random), generator, done)

    loss = optimise(
        network.to(examples.device),
        step_loss,
        settings,
        progress=progress,
        checkpoint=checkpoint,
        make_optimiser=make_optimiser,
    )
    for part in network.modules():
        if isinstance(part, Network):
            part.settle(_typical_rows(part, examples, settings))
    return loss


def _typical_rows(network: Network, examples: Examples, settings: TrainingSettings) -> Iterator[Tensor]:
    """With all their points, as the trained network will get them."""
    random, generator = np.random.default_rng(settings.seed), torch.Generator().manual_seed(settings.seed)
    whole = replace(settings, points=examples.rows.shape[1])
    for _ in range(min(_SETTLING_BATCHES, settings.steps)):
        yield network.vary(examples.batch(whole, random).rows, settings.rotate, generator)
