"""Points whose partners are known, such as paired landmarks."""

import torch

from homolog.engine.arrays import Floats
from homolog.engine.kernels.sums import as_columns
from homolog.engine.registration.terms.term import Loss, Term


class Matches(Term):
    """The mean squared gap between the moved points and their goals."""

    def __init__(self, points: Floats, goals: Floats) -> None:
        self.passengers, self.goals = points, goals

    def loss(self, box: Floats, device: torch.device) -> Loss:
        goals = as_columns(self.goals, device)
        return lambda moved: (moved - goals).square().sum(0).mean()
