"""The loop that trains any network on any loss."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from homolog.engine.errors import Cancelled, HomologError
from homolog.engine.kernels.devices import reuse_freed_memory
from homolog.engine.progress import Progress, silent
from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.checkpoints import Checkpoint, restore_checkpoint, save_checkpoint

OptimiserMaker: TypeAlias = Callable[..., torch.optim.Optimizer]

_CHECKPOINT_SECONDS = 30
_REPORT_STEPS = 50
_WARM_UP = 0.05
_WEIGHT_DECAY = 0.05


def adamw(network: nn.Module, **options: Any) -> torch.optim.Optimizer:
    """torch's optimisers import code that needs two functions which Ubuntu 22.04's Python, 3.11.0rc1, lacks."""

    def get_int_max_str_digits() -> int:
        return 0  # No limit.

    def set_int_max_str_digits(maxdigits: int) -> None: ...

    for function in (get_int_max_str_digits, set_int_max_str_digits):
        vars(sys).setdefault(function.__name__, function)
    return torch.optim.AdamW(network.parameters(), fused=True, **options)


def optimise(
    network: nn.Module,
    step_loss: Callable[[np.random.Generator, float], Tensor],
    settings: TrainingSettings,
    *,
    progress: Progress = silent,
    checkpoint: Checkpoint | None = None,
    make_optimiser: OptimiserMaker = adamw,
) -> float:
    """One cycle of the learning rate, by the settings' steps, minutes, rate and seed. Returns the last loss.

    `step_loss` is given the step's own generator, so a resumed run ends as if unbroken, and the share that is done.
    """
    reuse_freed_memory()
    network.train()
    optimiser = make_optimiser(network, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY)
    step, seconds, last = 0, 0.0, math.nan
    if checkpoint and checkpoint.path.exists():
        step, seconds, last = restore_checkpoint(checkpoint, settings, network, optimiser)
    started, saved = time.monotonic() - seconds, time.monotonic()
    while (done := max(step / settings.steps, seconds / 60 / (settings.minutes or math.inf))) < 1:
        try:
            progress(done, f"Training: step {step - step % _REPORT_STEPS:,}" + f", loss {last:.4f}" * (step > 0))
        except Cancelled:
            save_checkpoint(checkpoint, settings, network, optimiser, (step, seconds, last))
            raise
        optimiser.param_groups[0]["lr"] = settings.learning_rate * min(0.02 + done / _WARM_UP, 1) * (1 - done)
        loss = step_loss(np.random.default_rng([settings.seed, step]), done)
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
            save_checkpoint(checkpoint, settings, network, optimiser, (step, seconds, last))
            saved = time.monotonic()
    network.eval()
    return last
