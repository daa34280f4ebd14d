"""The plot of a study's scores. The window labels and colours its own in the same way."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.populations.traits import MOST_GROUPS, Trait
from homolog.engine.storage import atomic_write

if TYPE_CHECKING:
    from homolog.engine.populations.modes import Atlas

GROUP_COLOURS = ("#3d7fe8", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#c2b300", "#8a5fd0")
NO_VALUE = "#98a1ab"
MOST_NAMES = 30


class Colouring(NamedTuple):
    colours: list[str]
    """One for each specimen."""
    key: list[tuple[str, str]]
    """What each colour means, and the colour."""


def save_score_plot(path: Path, atlas: "Atlas", trait: Trait | None, axes: tuple[int, int] = (0, 1)) -> None:
    """`axes` count along `score_axes`."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    (x_title, x), (y_title, y) = (list(score_axes(atlas).items())[index] for index in axes)
    colours, key = colour_by(trait, len(atlas.names))
    figure = Figure((6.4, 4.8), dpi=150, layout="constrained")
    plot = figure.add_subplot(xlabel=x_title, ylabel=y_title)
    plot.scatter(x, y, c=colours)
    plot.margins(0.18)
    if "Size" not in (x_title, y_title):
        reach = np.array([-0.68, 0.68]) * (max(np.ptp(x), np.ptp(y)) or 1)
        plot.set(aspect="equal", xlim=(x.min() + x.max()) / 2 + reach, ylim=(y.min() + y.max()) / 2 + reach)
    for name, *place in zip(atlas.names, x, y, strict=True) if len(atlas.names) <= MOST_NAMES else ():
        plot.annotate(name, (place[0], place[1]), (4, 4), textcoords="offset points", size=7, parse_math=False)
    if trait and key:
        dots = [Line2D([], [], marker="o", linestyle="", color=colour) for _, colour in key]
        legend = figure.legend(dots, [text for text, _ in key], title=trait.name, loc="outside right upper")
        for text in (*legend.get_texts(), legend.get_title()):
            text.set_parse_math(False)
    with atomic_write(path) as draft:
        figure.savefig(draft, bbox_inches="tight")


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
        key = [(f"{low + share * (high - low):.4g}", _ramp(share)) for share in np.linspace(0, 1, 4)]
    return Colouring(colours, key + [(rest, NO_VALUE)] * (NO_VALUE in colours))


def _ramp(share: float) -> str:
    from matplotlib import colormaps, colors

    return colors.to_hex(colormaps["viridis"](0.15 + 0.8 * share))  # Its ends are lost on a dark or a white ground.
