"""The normal-cycle paper's Figure 2: error against m for each sampler, with the trace bound.

python docs/compression_curves.py CAT HEAD
"""

import argparse
from pathlib import Path
from typing import get_args

import numpy as np
from matplotlib.figure import Figure

from homolog.engine import CompressionSettings, load, rank_control_points
from homolog.engine.settings import Sampler

PAPER_SIZE = 5.3
COLOURS = {"rls": "#000000", "rls-recursive": "#009e73", "uniform": "#0072b2", "greedy": "#cc79a7"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cat")
parser.add_argument("head")
parser.add_argument("-o", "--output", default=Path(__file__).parent / "images" / "compression-curves.png")
options = parser.parse_args()

figure = Figure(figsize=(9, 3.8), layout="constrained")
cases = ("Cat", options.cat, 0.3), ("Head", options.head, 0.5)
for axes, (title, path, sigma) in zip(figure.subplots(1, 2, sharey=True), cases, strict=True):
    shape = load(path)
    for sampler in get_args(Sampler):
        ranking = rank_control_points(
            shape, CompressionSettings(sigma=sigma * shape.size / PAPER_SIZE, sampler=sampler)
        )
        counts = np.arange(1, len(ranking.errors) + 1)
        axes.semilogy(counts, ranking.errors, color=COLOURS[sampler], label=sampler)
        if sampler == "rls":
            axes.semilogy(counts, ranking.trace_bounds(), "--", color="#d55e00", label="trace bound for rls")
        print(title, sampler, *(f"m = {m}: {ranking.errors[m - 1]:.2g}" for m in (250, 500, 1_000)), sep="\t")
    axes.set(title=f"{title}, sigma {sigma}", xlabel="control points m")
    axes.grid(alpha=0.25)
figure.axes[0].set_ylabel("relative error")
figure.axes[0].legend(frameon=False, fontsize="small", loc="lower left")
figure.savefig(options.output, dpi=110)
