"""How a registration's result is coloured, and the legend that explains it."""

import math

import numpy as np

from homolog.app.scene.picture import Legend
from homolog.app.state.document import View
from homolog.app.state.fits import Fit, Pose
from homolog.app.state.numbers import short
from homolog.engine.arrays import Floats

SEQUENTIAL = "YlGnBu"
SEQUENTIAL_ON_LIGHT = "viridis"
"""For curves and clouds, which have no shading to set a pale colour off from the light backdrop."""
DIVERGING = "RdBu_r"
TOP_PERCENTILE = 99
"""So that a few outlying vertices do not use up the colour map."""


def measure(fit: Fit, pose: Pose, view: View) -> Floats:
    """The value at each point: a length, or for area the base-2 logarithm of the ratio."""
    if view.colouring == "distance":
        return pose.distances
    if view.colouring == "displacement":
        return pose.displacements()
    scale = fit.warp.alignment.scale if view.include_scale else 1.0
    return np.asarray(np.log2(pose.area_ratios() * scale**2))


def legend(fit: Fit, view: View, dark: bool = False) -> Legend:
    """Ranges come from the draft, so that colours do not jump when the full detail arrives."""
    widest = 0.0 if view.colouring == "distance" else 1.0
    values = measure(fit, fit.draft_at(view.time if view.local_range else widest, shaded=False), view)
    high = float(np.percentile(np.abs(values), TOP_PERCENTILE))
    scale = f"the alignment's scale (\N{MULTIPLICATION SIGN}{short(fit.warp.alignment.scale)})"
    if view.colouring == "area":
        high = max(high, math.log2(1.01))
        ticks = tuple(f"\N{MULTIPLICATION SIGN}{short(2**value)}" for value in (-high, 0, high))
        note = f"{'Includes' if view.include_scale else 'Leaves out'} {scale}"
        return Legend("Local change of area", note, DIVERGING, -high, high, ticks)
    high = max(high, 1e-9 * fit.target.drawable.radius)
    colour_map = SEQUENTIAL if dark or fit.source.drawable.shape.kind == "surface" else SEQUENTIAL_ON_LIGHT
    if view.colouring == "distance":
        return linear_legend("Distance to the target, in its file's units", f"After {scale}", high, colour_map)
    return linear_legend("Displacement, in the target's file units", f"Leaves out {scale}", high, colour_map)


def linear_legend(title: str, note: str, high: float, colour_map: str) -> Legend:
    return Legend(
        title, note, colour_map, 0, high, ("0", short(high / 2), f"\N{GREATER-THAN OR EQUAL TO}{short(high)}")
    )
