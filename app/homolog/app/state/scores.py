"""How a plot of scores is labelled and coloured, for the window and for the picture that an atlas writes."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from homolog.app.state.numbers import short
from homolog.engine.arrays import Floats
from homolog.engine.populations.traits import MOST_GROUPS, Trait

if TYPE_CHECKING:
    from homolog.engine.populations.modes import Atlas

GROUP_COLOURS = ("#3d7fe8", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#c2b300", "#8a5fd0")
NO_VALUE = "#98a1ab"


class Colouring(NamedTuple):
    colours: list[str]
    """One for each specimen."""
    key: list[tuple[str, str]]
    """What each colour means, and the colour."""


def score_axes(atlas: "Atlas") -> dict[str, Floats]:
    """Each mode's scores under its title, and last the sizes."""
    titles = (f"PC{mode + 1} ({share:.0%})" for mode, share in enumerate(atlas.shares))
    return {**dict(zip(titles, atlas.scores.T, strict=True)), "Size": atlas.sizes}


def colour_by(trait: Trait | None, count: int) -> Colouring:
    """Groups get a colour each, the largest first; a measurement gets a colour map.

    >>> colour_by(Trait("sex", ("m", "f", "")), 3).key
    [('f', '#3d7fe8'), ('m', '#e69f00'), ('no value', '#98a1ab')]
    """
    if trait is None:
        return Colouring([GROUP_COLOURS[0]] * count, [])
    numbers, rest = trait.numbers(), "no value"
    if numbers is None:
        sizes = Counter(sorted(filter(None, trait.cells)))
        groups = dict(zip(sorted(group for group, _ in sizes.most_common(MOST_GROUPS)), GROUP_COLOURS, strict=False))
        colours, key = [groups.get(cell, NO_VALUE) for cell in trait.cells], list(groups.items())
        rest = "others" if len(sizes) > MOST_GROUPS else rest
    else:
        low, high = np.nanmin(numbers), np.nanmax(numbers)
        colours = [NO_VALUE if np.isnan(value) else _ramp((value - low) / (high - low or 1)) for value in numbers]
        key = [(short(low + share * (high - low)), _ramp(share)) for share in np.linspace(0, 1, 4)]
    return Colouring(colours, key + [(rest, NO_VALUE)] * (NO_VALUE in colours))


def _ramp(share: float) -> str:
    from matplotlib import colormaps, colors

    return colors.to_hex(colormaps["viridis"](0.15 + 0.8 * share))  # Its ends are lost on a dark or a white ground.
