"""The trainer that all networks share, with checkpoints."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from homolog.engine.errors import Cancelled, HomologError, InputError
from homolog.engine.kernels.devices import reuse_freed_memory
from homolog.engine.progress import Progress, silent
from homolog.engine.signatures.examples import Batch, Examples
from homolog.engine.signatures.losses import pose_leak, siamese_loss
from homolog.engine.signatures.models import open_tensors, save_tensors
from homolog.engine.signatures.networks import LocalNet, Network
from homolog.engine.signatures.settings import TrainingSettings

CHECKPOINT_VERSION = 1

Objective: TypeAlias = Callable[[Batch, torch.Generator, float], Tensor]
"""The loss of a batch, given the step's generator and the share of the training that is done."""

_CHECKPOINT_SECONDS = 30
_REPORT_STEPS = 50
_WARM_UP = 0.05
_FREEZE_STATISTICS = 0.4
_WEIGHT_DECAY = 0.05
_FAMILY_WEIGHT = 0.2
_MAY_CHANGE = "steps", "minutes", "device", "bfloat16"


@dataclass(frozen=True)
class Checkpoint:
    """Where training is saved as it goes. If the file exists, training goes on from it."""

    path: Path
    run: Any
    """JSON that describes the data and the network. A checkpoint of another run is refused."""


def train(
    network: Network,
    examples: Examples,
    settings: TrainingSettings,
    *,
    pose_weight: float = 0,
    progress: Progress = silent,
    checkpoint: Checkpoint | None = None,
) -> float:
    """Siamese training: bring the signatures of one identity together, and push others apart. Returns the last loss.

    `pose_weight` penalises what the signatures tell of the poses that a group shares. It comes in gradually, since
    at the start its easiest answer is one signature for all.
    """
    name = settings.loss or ("softmax-infonce" if isinstance(network, LocalNet) else "linear-infonce")

    def objective(batch: Batch, random: torch.Generator, done: float) -> Tensor:
        signatures = network(network.vary(batch.rows, settings.rotate, random))
        loss = siamese_loss(name, signatures, batch.identities)
        kinship = siamese_loss("softmax-infonce", signatures, batch.families)
        leak = pose_leak(signatures, batch.identities, batch.poses)
        return loss + _FAMILY_WEIGHT * kinship + pose_weight * min(2 * done, 1) * leak

    return optimise(network, objective, examples, settings, progress=progress, checkpoint=checkpoint)


def optimise(
    network: nn.Module,
    objective: Objective,
    examples: Examples,
    settings: TrainingSettings,
    *,
    progress: Progress = silent,
    checkpoint: Checkpoint | None = None,
) -> float:
    """AdamW over one cycle of the learning rate. Each step has its own seed, so a resumed run ends as if unbroken."""
    reuse_freed_memory()
    network.to(examples.device).train()
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
    step, seconds, last = 0, 0.0, math.nan
    if checkpoint and checkpoint.path.exists():
        step, seconds, last = _restore(checkpoint, settings, network, optimiser)
    started, saved = time.monotonic() - seconds, time.monotonic()
    while (done := max(step / settings.steps, seconds / 60 / (settings.minutes or math.inf))) < 1:
        try:
            progress(done, f"Training: step {step - step % _REPORT_STEPS:,}" + f", loss {last:.4f}" * (step > 0))
        except Cancelled:
            _save(checkpoint, settings, network, optimiser, (step, seconds, last))
            raise
        optimiser.param_groups[0]["lr"] = settings.learning_rate * min(0.02 + done / _WARM_UP, 1) * (1 - done)
        if isinstance(network, LocalNet):
            # A batch's statistics wander by more than like shapes differ, so the fine work is done without them.
            network.standardise.train(done < _FREEZE_STATISTICS)
            network.trains_in_half = settings.bfloat16 or examples.device.type == "cuda"
        random = np.random.default_rng([settings.seed, step])
        generator = torch.Generator().manual_seed(int(random.integers(2**62)))
        loss = objective(examples.batch(settings, random), generator, done)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        due = time.monotonic() - saved > _CHECKPOINT_SECONDS
        if step % _REPORT_STEPS == 0 or step + 1 == settings.steps or due:
            last = loss.item()
            if not math.isfinite(last):
                raise HomologError(f"training diverged by step {step}: lower the learning rate")
        step, seconds = step + 1, time.monotonic() - started
        if due:
            _save(checkpoint, settings, network, optimiser, (step, seconds, last))
            saved = time.monotonic()
    network.eval()
    return last


def _described(checkpoint: Checkpoint, settings: TrainingSettings) -> dict[str, Any]:
    """What a resumed run must share with the first."""
    fixed = {name: value for name, value in asdict(settings).items() if name not in _MAY_CHANGE}
    return {**fixed, **checkpoint.run}


def _save(
    checkpoint: Checkpoint | None,
    settings: TrainingSettings,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    reached: tuple[int, float, float],
) -> None:
    if checkpoint:
        tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
        for number, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{name}": tensor for name, tensor in state.items()}
        notes = {"run": _described(checkpoint, settings), "reached": reached}
        save_tensors(checkpoint.path, "checkpoint", CHECKPOINT_VERSION, tensors, notes)


def _restore(
    checkpoint: Checkpoint, settings: TrainingSettings, network: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[int, float, float]:
    with open_tensors(checkpoint.path, "checkpoint", CHECKPOINT_VERSION) as (tensors, notes):
        changed = [name for name, value in _described(checkpoint, settings).items() if notes["run"].get(name) != value]
        if changed:
            raise InputError(f"{checkpoint.path}: cannot be resumed with other {', '.join(changed)}")
        network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            if key.startswith("optimiser/"):
                _, number, name = key.split("/")
                state.setdefault(int(number), {})[name] = tensor
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        step, seconds, last = notes["reached"]
        return int(step), float(seconds), float(last)
