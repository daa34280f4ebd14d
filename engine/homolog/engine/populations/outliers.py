"""Which specimens deserve a second look."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.populations.study import Specimen

FLAGS = {
    "poor fit": "Part of it lies far from the moved template, or the warp folds.",
    "other side": "The template's mirror image fits it far better: it may be a left among rights. Allow mirroring.",
    "loose fit": "Its mean distance, for its size, is far above the others'.",
    "unusual shape": "The template has to deform far more for it than for the others.",
    "unusual size": "It is far larger or smaller than the others. Is it in other units?",
}
_FEWEST = 4
_DEVIATIONS = 3.5
_LEAST_RATIO = 1.5
"""In a very uniform sample, many deviations are still no difference worth a look."""
_NEGLIGIBLE = 1e-5


def flagged(specimens: Sequence[Specimen]) -> tuple[Specimen, ...]:
    """The specimens with their flags. An outlier is far from the median, in median absolute deviations of the log."""
    fitted = [specimen for specimen in specimens if specimen.error is None]
    raised: dict[str, Any] = {
        "poor fit": [not specimen.good_fit for specimen in fitted],
        "other side": [specimen.mirror_fits_better for specimen in fitted],
        "loose fit": _excess([specimen.relative_distance for specimen in fitted], _NEGLIGIBLE) > 1,
        "unusual shape": _excess([specimen.deformation for specimen in fitted], _NEGLIGIBLE) > 1,
        "unusual size": np.abs(_excess([specimen.size for specimen in fitted], 0)) > 1,
    }
    flags = {each.name: tuple(flag for flag in FLAGS if raised[flag][row]) for row, each in enumerate(fitted)}
    return tuple(replace(specimen, flags=flags.get(specimen.name, ())) for specimen in specimens)


def _excess(values: Sequence[float | None], floor: float) -> Floats:
    """Each value's distance from the median, in multiples of what makes an outlier."""
    if len(values) < _FEWEST:
        return np.zeros(len(values))
    logs = np.log(np.array(values, float) + floor)
    limit = max(_DEVIATIONS * 1.4826 * np.median(np.abs(logs - np.median(logs))), np.log(_LEAST_RATIO))
    return np.asarray((logs - np.median(logs)) / limit)
