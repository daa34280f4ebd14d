"""The signature of a shape."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.formats import NO_CHOICE, SegmentChoice, ShapeLike, as_shape
from homolog.engine.kernels.devices import choose_device, guarded
from homolog.engine.settings import DEFAULT_SEED, Device, check_range
from homolog.engine.signatures.encoders.inputs import prepare
from homolog.engine.signatures.encoders.models import Model, open_model
from homolog.engine.signatures.settings import DEFAULT_MODEL
from homolog.engine.storage import PathLike

_DRAWS = 6


class Encoded(NamedTuple):
    signature: NDArray[np.float32]
    size: float
    """About the square root of the area, in the file's units."""


def signature(
    shape: ShapeLike, *, model: PathLike = DEFAULT_MODEL, seed: int = DEFAULT_SEED, device: Device = "auto"
) -> NDArray[np.float32]:
    """A unit vector that stays nearly the same when a surface or cloud is bent, turned, scaled or meshed again.

    The dot product of two signatures from one model is their similarity. A curve raises `InputError`.

    >>> from homolog.resources import SAMPLES
    >>> seated, running = (signature(SAMPLES / f"body-01-{pose}.ply") for pose in ("seated", "running"))
    >>> bool(seated @ running > seated @ signature(SAMPLES / "body-02-seated.ply"))
    True
    """
    check_range("seed", seed, 0)
    return encode(shape, open_model(model, device), seed).signature


def encode(given: ShapeLike, model: Model, seed: int, choice: SegmentChoice = NO_CHOICE) -> Encoded:
    shape = as_shape(given, choice)
    if isinstance(given, str | os.PathLike):
        shape = replace(shape, name=str(given))  # So that a refusal names the file.
    rows, size = prepare(shape, model.network.architecture, np.random.default_rng(seed), _DRAWS)
    vector = _run_network(model, rows)
    if not abs(np.linalg.norm(vector) - 1) < 1e-3:
        raise InputError(f"{shape.name}: this model gives no signature for it; is its size far from what it learnt?")
    return Encoded(vector, size)


@guarded
def _run_network(model: Model, rows: NDArray[Any]) -> NDArray[np.float32]:
    device = choose_device(model.device)
    return model.network_on(device).encode(torch.from_numpy(rows)[None].to(device))[0].cpu().numpy()
