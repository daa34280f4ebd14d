"""The paper names no optimiser. With Muon, its network learns in about a third of the steps that AdamW needs."""

from typing import Any

import torch
from torch import nn

from homolog.engine.signatures.training.loop import adamw

_MOST_INPUTS = 9


def with_muon(network: nn.Module, *, weight_decay: float, **options: Any) -> torch.optim.Optimizer:
    """AdamW for the first layer and the biases. Each of its steps brings one of Muon's for the inner matrices."""
    inner = [each for each in network.parameters() if each.ndim == 2 and each.shape[1] > _MOST_INPUTS]
    outer = nn.ParameterList(each for each in network.parameters() if not any(each is matrix for matrix in inner))
    optimiser = adamw(outer, weight_decay=weight_decay, **options)
    muon = torch.optim.Muon(inner, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw")

    def follow(*_: object) -> None:
        muon.param_groups[0]["lr"] = optimiser.param_groups[0]["lr"]
        muon.step()
        muon.zero_grad()

    optimiser.register_step_post_hook(follow)
    return optimiser
