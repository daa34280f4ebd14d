"""What is drawn on and around the shapes: landmarks, axes, control points, a warp's grid and arrows, the ruler."""

from dataclasses import replace

import numpy as np

from homolog.app.scene import solids
from homolog.app.scene.legends import Legend, as_colours
from homolog.app.scene.picture import AXIS_COLOURS, Backdrop, Coat, Label, Layer, Marks, Pane
from homolog.app.state import marking
from homolog.app.state.document import Document
from homolog.app.state.fits import Fit, interpolate
from homolog.app.state.geometry import Geometry
from homolog.app.state.items import Item
from homolog.app.state.numbers import length, round_up
from homolog.app.state.viewing import Ruler
from homolog.engine.settings import resolve_length

MAX_LABELS = 200
LANDMARK_COLOUR = "#e6307a"
TARGET_LANDMARK_COLOUR = "#1f6feb"
STATUS_COLOURS = {"estimated": "#8a5fd0", "doubtful": "#e69f00", "corrected": "#009e73"}
ARROW_COLOUR = "#f0592b"
BALL_COLOUR = "#3a8fe0"
RULER_COLOUR = "#00a3a3"


def add_landmarks(pane: Pane, document: Document, item: Item) -> None:
    marks = marking.shown_landmarks(document, item)
    if not (marks and marks.labels):
        return
    is_target = item is document.counterpart or item.key == document.target_key
    rows, statuses = tuple(marks.placed_rows.tolist()), marks.statuses
    own = TARGET_LANDMARK_COLOUR if is_target else LANDMARK_COLOUR
    colours = as_colours(*(STATUS_COLOURS.get(statuses[row], own) for row in rows))
    chosen = document.landmark if item is document.current else None
    if document.split and document.current and document.landmark is not None and item is not document.current:
        partner = marking.partner_of(document, document.current, document.landmark)
        chosen = partner[1] if partner and partner[0] is item else None
    crowded = is_target and document.result is not None and not document.split
    labels = marks.labels if document.view.labels and len(rows) <= MAX_LABELS and not crowded else ()
    see_through = item.opacity < 1 or item.mode in ("wireframe", "points")
    index = rows.index(chosen) if chosen in rows else None
    pane.marks.append(Marks(item.key, rows, marks.points, colours, labels, index, see_through))
    key = tuple((f"{name.title()} landmark", colour) for name, colour in STATUS_COLOURS.items() if name in statuses)
    if key:
        pane.legends.append(Legend("", key=key))


def add_motion(pane: Pane, document: Document, fit: Fit, backdrop: Backdrop) -> None:
    view, motion, radius = document.view, fit.motion, fit.target.drawable.radius
    if view.grid:
        frames, segments = motion.grids[document.camera.facing_axis]
        grid = Geometry(interpolate(frames, view.time), segments=segments)
        pane.layers["grid"] = Layer(Coat(grid, backdrop.ghost), width=1.0, depth="front")
    lengths = np.linalg.norm(motion.arrows, axis=1)
    if view.arrows and lengths.any():
        shares = np.minimum(lengths / np.percentile(lengths[lengths > 0], 95), 1.5)
        vectors = motion.arrows * (0.2 * radius * shares / np.maximum(lengths, 1e-300))[:, None]
        arrows = solids.arrows(interpolate(motion.arrow_tails, view.time), vectors, 0.005 * radius * np.sqrt(shares))
        pane.layers["arrows"] = Layer(Coat(arrows, ARROW_COLOUR))


def add_axes(pane: Pane, item: Item) -> None:
    radius = item.drawable.radius
    for number, ((tail, tip), colour) in enumerate(zip(item.drawable.axis_ends, AXIS_COLOURS, strict=True), 1):
        if np.linalg.norm(tip - tail) > 1e-6 * radius:
            arrow = solids.arrows(tail[None], (tip - tail)[None], np.array([0.009 * radius]), sides=16)
            pane.layers[f"axis {number}"] = Layer(Coat(arrow, colour))
            pane.labels.append(Label(f"Axis {number}", tip))
    layer = pane.layers[item.key]
    pane.layers[item.key] = replace(layer, opacity=min(layer.opacity, 0.7))


def add_control_points(pane: Pane, document: Document, item: Item) -> None:
    points = document.control_points
    if points is None or points.shape is not item.shape:
        return
    weights = np.linalg.norm(points.compression.weights, axis=1)
    weights /= weights.mean() or 1
    high = round_up(float(np.percentile(weights, 95))) or 1.0
    clipped = False, bool(weights.max() > high)
    legend = Legend("Weight of each control point", "As a multiple of the mean", "plasma", 0, high, clipped=clipped)
    pane.legends[:] = [legend]
    width = float(np.clip(260 / np.sqrt(len(weights)), 6, 14))
    dots = Coat(Geometry(points.compression.centres), legend.colours(weights))
    pane.layers["control points"] = Layer(dots, width=width)
    detail, draft = (Coat(geometry, "#c9cdd3") for geometry in (item.drawable.detail, item.drawable.draft))
    pane.layers[item.key] = replace(pane.layers[item.key], detail=detail, draft=draft)


def add_ball(pane: Pane, document: Document, item: Item) -> None:
    """Sigma, on the part of the shape nearest to the viewer."""
    offsets = document.camera.local(item.drawable.draft.points)
    nearest = np.argmax(offsets[:, 2] - 2 * np.linalg.norm(offsets[:, :2], axis=1))
    sigma = resolve_length(document.compression.sigma, item.shape.size or 1.0)
    ball = solids.ball(item.drawable.draft.points[nearest], sigma)
    pane.layers["sigma"] = Layer(Coat(ball, BALL_COLOUR), opacity=0.75)


def add_ruler(pane: Pane, ruler: Ruler) -> None:
    ends = np.array(ruler.ends)
    pane.layers["ruler's ends"] = Layer(Coat(Geometry(ends), RULER_COLOUR), width=9, depth="front")
    if len(ends) == 2:
        line = Geometry(ends, segments=np.array([[0, 1]]))
        pane.layers["ruler"] = Layer(Coat(line, RULER_COLOUR), width=2.5, depth="front", flat=True)
        pane.labels.append(Label(length(ruler.length, pane.unit, 4), ends.mean(axis=0)))
