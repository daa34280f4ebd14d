"""From the user's times to how far along a growth is, and straight lines against that."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.arrays import Floats

_SLOWINGS = np.arange(-4, 8.01, 0.125)
_FEWEST_TIMES = 4
_CLEAR_GAIN = 0.5
"""A changing pace must leave at most this share of a steady one's squared error on visits that are left out."""


@dataclass(frozen=True)
class Clock:
    """The phase is 0 at the `first` time and 1 at the `last`.

    >>> Clock(10, 20).phase([10, 15, 25]).tolist(), Clock(10, 20, slowing=2).phase(15).round(2).item()
    ([0.0, 0.5, 1.5], 0.73)
    """

    first: float
    last: float
    unit: str = "time"
    """What the times are, such as "age"."""
    slowing: float = 0.0
    """The pace falls by a factor of e ** slowing from the first time to the last, as on von Bertalanffy's curve."""

    def phase(self, times: ArrayLike) -> Floats:
        shares = (np.asarray(times, np.float64) - self.first) / (self.last - self.first)
        with np.errstate(over="ignore"):
            return np.expm1(-self.slowing * shares) / np.expm1(-self.slowing) if self.slowing else shares

    def paced_by(self, times: Floats, values: Floats) -> "Clock":
        """With the pace at which a line best predicts each row of `values` from the others. Steady, if in doubt."""
        if len(set(times.tolist())) < _FEWEST_TIMES:
            return self
        centred = values - values.mean(axis=0)
        products = centred @ centred.T

        def left_out_error(clock: Clock) -> float:
            design = np.column_stack([np.ones(len(times)), clock.phase(times)])
            rest = np.eye(len(times)) - design @ np.linalg.pinv(design)
            return float(((rest @ products @ rest).diagonal() / (rest.diagonal() ** 2 + 1e-12)).sum())

        best = min((replace(self, slowing=float(slowing)) for slowing in _SLOWINGS), key=left_out_error)
        return best if left_out_error(best) < _CLEAR_GAIN * left_out_error(self) else self


def fit_lines(phases: Floats, values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The intercepts and slopes of (visits, n, k) values, by least squares with (visits, n) weights."""
    shares = np.ones((len(phases), 1, 1)) if weights is None else weights[..., None]
    shares = shares / shares.sum(axis=0)
    middle, mean = (shares * phases[:, None, None]).sum(axis=0), (shares * values).sum(axis=0)
    offsets = phases[:, None, None] - middle
    slopes = (shares * offsets * values).sum(axis=0) / (shares * offsets**2).sum(axis=0)
    return mean - middle * slopes, slopes
