"""Trained encoders, stored as safetensors: opening one never runs code."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from homolog.engine.errors import HomologError, InputError
from homolog.engine.settings import Device
from homolog.engine.signatures.encoders.networks import Network, build_network
from homolog.engine.signatures.settings import MODELS, Architecture
from homolog.engine.storage import PathLike, atomic_write, check_version
from homolog.resources import WEIGHTS

MODEL_VERSION = 2
"""Covers how shapes are turned into an encoder's rows, as well as the file's layout. Version 1 has no `detail`."""


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    """On the CPU."""
    threshold: float | None
    """The similarity below which a neighbour is not close, where that has been calibrated."""
    fingerprint: str
    """Signatures can be compared only where this is equal."""
    device: Device = "auto"

    def network_on(self, device: torch.device) -> Network:
        return self.network if device.type == "cpu" else _on_gpu(self.network)


@lru_cache(maxsize=4)
def _on_gpu(network: Network) -> Network:
    return deepcopy(network).to("cuda")


def open_model(model: PathLike, device: Device) -> Model:
    """Open one of `MODELS`, or a file."""
    path = WEIGHTS / f"{model}.safetensors" if model in MODELS else Path(model)
    if not path.is_file():
        raise InputError(f"{model}: neither a model file nor one of {', '.join(MODELS)}")
    return replace(_load(path.resolve(), path.stat().st_mtime_ns), device=device)


@lru_cache(maxsize=4)
def _load(path: Path, _modified: int) -> Model:
    with open_tensors(path, "model", MODEL_VERSION) as (tensors, notes):
        network = build_network(Architecture(**notes["architecture"]))
        network.load_state_dict(tensors)
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("some weights are not finite")
        digest = hashlib.sha256(json.dumps(notes["architecture"], sort_keys=True).encode())
        for name in sorted(tensors):
            digest.update(tensors[name].numpy().tobytes())
        threshold = None if notes["threshold"] is None else float(notes["threshold"])
        return Model(network.eval().requires_grad_(False), threshold, digest.hexdigest()[:16])


def save_model(path: PathLike, network: Network, threshold: float | None = None) -> None:
    """Write the network, with its matrices in half precision."""
    tensors = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in network.state_dict().items()}
    notes = {"architecture": asdict(network.architecture), "threshold": threshold}
    save_tensors(path, "model", MODEL_VERSION, tensors, notes)


def save_tensors(path: PathLike, kind: str, version: int, tensors: Mapping[str, Tensor], notes: Any) -> None:
    """Write tensors and JSON notes to a file that says what it is."""
    from safetensors.torch import save

    metadata = {"format": f"homolog {kind}", "format_version": str(version), "notes": json.dumps(notes)}
    with atomic_write(path) as draft:
        draft.write_bytes(
            save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, metadata)
        )


@contextmanager
def open_tensors(path: PathLike, kind: str, version: int) -> Iterator[tuple[dict[str, Tensor], Any]]:
    """Yield what `save_tensors` wrote. Anything missing or malformed, met in the block, is reported as damage."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(str(path), "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != f"homolog {kind}":
                raise InputError(f"{path}: not a Homolog {kind} file")
            check_version(path, kind, int(metadata["format_version"]), version)
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        yield tensors, json.loads(metadata["notes"])
    except HomologError:
        raise
    except (SafetensorError, OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: damaged, or not a Homolog {kind} file ({cause})") from error
