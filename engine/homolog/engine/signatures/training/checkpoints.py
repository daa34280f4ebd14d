"""Training saved as it goes."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from homolog.engine.errors import InputError
from homolog.engine.signatures.encoders.models import open_tensors, save_tensors
from homolog.engine.signatures.settings import TrainingSettings

CHECKPOINT_VERSION = 1

_MAY_CHANGE = "steps", "minutes", "device", "bfloat16"


@dataclass(frozen=True)
class Checkpoint:
    """Where training is saved as it goes. If the file exists, training goes on from it."""

    path: Path
    run: Any
    """JSON that describes the data and the network. A checkpoint of another run is refused."""


def _described(checkpoint: Checkpoint, settings: TrainingSettings) -> dict[str, Any]:
    """What a resumed run must share with the first."""
    fixed = {name: value for name, value in asdict(settings).items() if name not in _MAY_CHANGE}
    return {**fixed, **checkpoint.run}


def save_checkpoint(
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


def restore_checkpoint(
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
