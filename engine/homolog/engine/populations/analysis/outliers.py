"""Which specimens deserve a second look."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.populations.specimen import Specimen

FLAGS = {
    "poor fit": "Its points may not have arrived at their homologues.",
    "other side": "The template's mirror image fits it far better: it may be a left among rights. Allow mirroring.",
    "loose fit": "Its mean distance, for its size, is far above the others'.",
    "unusual shape": "The template has to deform far more for it than for the others.",
    "unusual size": "It is far larger or smaller than the others. Is it in other units?",
    "file changed": "Its file has changed since it was fitted. Run the study again.",
}
_FEWEST, _FEWEST_TRUSTED = 4, 3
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
    flags = {each.name: tuple(flag for flag in raised if raised[flag][row]) for row, each in enumerate(fitted)}
    return tuple(replace(specimen, flags=flags.get(specimen.name, ())) for specimen in specimens)


def _excess(values: Sequence[float | None], floor: float) -> Floats:
    """Each value's distance from the median, in multiples of what makes an outlier."""
    if len(values) < _FEWEST:
        return np.zeros(len(values))
    logs = np.log(np.array(values, float) + floor)
    limit = max(_DEVIATIONS * 1.4826 * np.median(np.abs(logs - np.median(logs))), np.log(_LEAST_RATIO))
    return np.asarray((logs - np.median(logs)) / limit)


def trusted(good_fits: Sequence[bool | None]) -> Mask:
    """Those that may shape a mean or a component: the good fits, or all, where too few are good to speak for the rest.

    >>> trusted([True, True, True, False]).tolist(), trusted([True, False, False]).tolist()
    ([True, True, True, False], [True, True, True])
    """
    good = np.array(good_fits, bool)
    return good if good.sum() >= max(_FEWEST_TRUSTED, len(good) / 2) else np.ones(len(good), bool)
