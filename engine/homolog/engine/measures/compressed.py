"""A measure on few points, as users keep it."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.settings import Metric
from homolog.engine.storage import PathLike, open_archive, save_archive

FORMAT, FORMAT_VERSION = "compression", 1
_CHANNELS = {"normal-cycle": 12, "current": 3, "varifold": 6}


@dataclass(frozen=True, eq=False, repr=False)
class Compression:
    """Control points whose weights stand for a shape's measure at one sigma, in the file's units."""

    centres: Floats
    """(m, 3)."""
    weights: Floats
    """(m, 12) for a normal cycle: the edge tensor by rows, then the vertex vector."""
    sigma: float
    metric: Metric
    n: int
    """How many centres the whole measure has."""
    relative_error: float
    """The norm of what was lost over the norm of the whole; not squared."""

    @property
    def m(self) -> int:
        return len(self.centres)

    def __repr__(self) -> str:
        return f"<Compression: {self.m:,} of {self.n:,} centres, relative error {self.relative_error:.2g}>"

    def save(self, path: PathLike) -> None:
        save_archive(path, FORMAT, FORMAT_VERSION, vars(self))

    @classmethod
    def load(cls, path: PathLike) -> "Compression":
        with open_archive(path, FORMAT, FORMAT_VERSION) as arrays:
            centres, weights = (np.asarray(arrays[name], np.float64) for name in ("centres", "weights"))
            metric, sigma = cast(Any, str(arrays["metric"])), float(arrays["sigma"])
            if centres.shape != (len(weights), 3) or weights.shape[1:] != (_CHANNELS[metric],) or not len(weights):
                raise ValueError("its centres and weights do not match")
            if not (np.isfinite(centres).all() and np.isfinite(weights).all() and 0 < sigma < np.inf):
                raise ValueError("it holds numbers that are not finite")
            return cls(centres, weights, sigma, metric, int(arrays["n"]), float(arrays["relative_error"]))
