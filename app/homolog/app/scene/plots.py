"""The panels' plots, for print: dark on white, with text that stays text in SVG and PDF."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.storage import atomic_write

PLOT_SUFFIXES = (".svg", ".pdf", ".png")
LINE_COLOURS = ("#3d7fe8", "#e69f00", "#009e73", "#cc79a7")
INCHES, DPI = (3.5, 2.6), 300


class Line(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    colour: str = LINE_COLOURS[0]
    name: str = ""


class Bars(NamedTuple):
    edges: ArrayLike
    heights: ArrayLike
    colours: ArrayLike
    """(bars, 3), from 0 to 1."""
    logarithmic: bool = False


def save_plot(path: Path, x_title: str, y_title: str, content: Sequence[Line] | Bars) -> None:
    """Lines are drawn against a logarithmic y axis."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"font.size": 8, "svg.fonttype": "none", "pdf.fonttype": 42}):
        figure = Figure(INCHES, dpi=DPI, layout="constrained")
        plot = figure.add_subplot()
        plot.set_xlabel(x_title, parse_math=False)
        plot.set_ylabel(y_title, parse_math=False)
        plot.spines[["top", "right"]].set_visible(False)
        if isinstance(content, Bars):
            edges = np.asarray(content.edges)
            colours, widths = np.asarray(content.colours), np.diff(edges)
            plot.bar(edges[:-1], content.heights, widths, align="edge", color=colours, edgecolor="#444b54", lw=0.3)
            plot.set_xscale("log" if content.logarithmic else "linear")
        else:
            for line in content:
                plot.semilogy(line.x, line.y, color=line.colour, label=line.name, linewidth=1.2)
            if any(line.name for line in content):
                plot.legend(frameon=False)
        with atomic_write(path) as draft:
            figure.savefig(draft)
