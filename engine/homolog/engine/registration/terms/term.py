"""What the solver asks of every term."""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

from homolog.engine.arrays import Floats

Loss: TypeAlias = Callable[[Tensor], Tensor]
"""From a term's (3, n) moved passengers to a number. It must never wait for the device, so that it can be recorded."""


class Term:
    """One part of the loss, for one stage of a fit, in the unit frame."""

    passengers: Floats
    """(n, 3) points that the geodesic must carry for it. Terms that hold the same array share the work."""
    goals: Floats
    """Points that the grids must cover besides."""
    time: float = 1.0
    """When it looks at its passengers."""
    replayable: bool = True
    """Whether its last `loss` can be recorded as a CUDA graph."""
    tightens: bool = False
    """Whether `tighten` does anything."""
    moved: Floats | None = None
    """Where its stage left the passengers, once that has run."""

    def loss(self, box: Floats, device: torch.device) -> Loss:
        """For passengers inside `box`. Asked again whenever they leave it."""
        raise NotImplementedError

    def tighten(self, moved: Floats) -> None:
        """Near the end of a fit, a chance to change the loss in place."""
