"""Decides what a document looks like."""

from dataclasses import replace

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from homolog.app.scene import colouring, solids
from homolog.app.scene.picture import AXIS_COLOURS, DARK, LIGHT, Backdrop, Label, Layer, Pane, Picture
from homolog.app.state.document import Document
from homolog.app.state.fits import Fit, Pose, interpolate
from homolog.app.state.geometry import Geometry
from homolog.app.state.items import Item
from homolog.app.state.numbers import count
from homolog.engine.arrays import Floats
from homolog.engine.settings import resolve_length

MAX_LABELS = 200
LANDMARK_COLOUR = "#e6307a"
TARGET_LANDMARK_COLOUR = "#1f6feb"
SELECTED_LANDMARK_COLOUR = "#ffd400"
ARROW_COLOUR = "#f0592b"
BALL_COLOUR = "#3a8fe0"


def compose(document: Document) -> Picture:
    picture = Picture(DARK if document.dark else LIGHT)
    split, live = document.split, document.live
    left = [item for item in document.items if item.visible]
    if document.spotlight:
        left = [document.spotlight]
    elif document.beside and document.current:
        left = [document.current]
    elif live and live.geometry:
        left = [item for item in left if item.key not in (live.source.key, live.replaces)]
        style = replace(document.find(live.source.key) or document.items[0], file_colours=False)
        picture.left.layers["live"] = replace(_plain(style), geometry=live.geometry, draft=None, item=None)
    if split:
        left = [item for item in left if item.key != split[1].key]
        names = [live.source.name] if live and live.geometry else [item.name for item in left]
        picture.left.caption = ", ".join(names) if len(names) < 3 else count(len(names), "shape")
        picture.right.caption = split[1].name
        _add_item(picture, picture.right, document, split[1])
    for item in left:
        _add_item(picture, picture.left, document, item)
    for key in picture.left.layers.keys() & _faint_keys(picture, document):
        picture.left.layers[key] = _faint(picture.left.layers[key], picture.backdrop)
    return picture


def _plain(item: Item) -> Layer:
    drawable = item.drawable
    width = 4.0 if item.mode == "points" or item.shape.kind == "points" else 2.5 if item.shape.kind == "curve" else 1.0
    layer = Layer(drawable.detail, item.colour, drawable.draft, None, item.opacity, item.mode, width, item=item.key)
    if item.file_colours and drawable.colours is not None:
        return replace(layer, colour=drawable.colours[0], draft_colour=drawable.colours[1])
    return layer


def _add_item(picture: Picture, pane: Pane, document: Document, item: Item) -> None:
    view = document.view
    pane.layers[item.key] = _plain(item)
    marks = item.landmarks.points if item.landmarks else np.empty((0, 3))
    in_motion = item is document.result and view.time < 1
    if item.fit and item is document.result:
        _add_result(picture, pane, document, item, item.fit)
        if in_motion:
            marks = interpolate(item.fit.motion.landmarks, view.time)
    if view.landmarks and item.landmarks and len(marks) == len(item.landmarks.labels):
        _add_landmarks(pane, document, item, marks, item.landmarks.labels)
    if item is (document.spotlight or document.current) and not in_motion:
        if view.axes:
            _add_axes(pane, item)
        if view.control_points:
            _add_control_points(picture, pane, document, item)
        if document.sigma_ball:
            _add_ball(pane, document, item)


def _add_result(picture: Picture, pane: Pane, document: Document, item: Item, fit: Fit) -> None:
    view, still = document.view, document.still
    draft = detail = fit.draft_at(view.time)
    if view.time == 1 and not document.playing:
        detail = fit.end
    elif still and still.fit is fit and still.time == view.time:
        detail = still.pose
    layer = replace(pane.layers[item.key], geometry=detail.geometry, draft=draft.geometry)
    if view.colouring != "plain" and (view.colouring != "area" or item.shape.kind == "surface"):
        legend = picture.legend = colouring.legend(fit, view, document.dark)
        poses: set[Pose] = {draft, detail}
        colours = {pose: legend.colours(colouring.measure(fit, pose, view)) for pose in poses}
        layer = replace(layer, colour=colours[detail], draft_colour=colours[draft])
    pane.layers[item.key] = layer if view.time == 1 else replace(layer, item=None)
    motion, radius = fit.motion, fit.target.drawable.radius
    if view.grid:
        frames, segments = motion.grids[document.camera.facing_axis]
        grid = Geometry(interpolate(frames, view.time), segments=segments)
        pane.layers["grid"] = Layer(grid, picture.backdrop.ghost, width=1.0, depth="front")
    lengths = np.linalg.norm(motion.arrows, axis=1)
    if view.arrows and lengths.any():
        shares = np.minimum(lengths / np.percentile(lengths[lengths > 0], 95), 1.5)
        vectors = motion.arrows * (0.2 * radius * shares / np.maximum(lengths, 1e-300))[:, None]
        arrows = solids.arrows(interpolate(motion.arrow_tails, view.time), vectors, 0.005 * radius * np.sqrt(shares))
        pane.layers["arrows"] = Layer(arrows, ARROW_COLOUR)


def _faint_keys(picture: Picture, document: Document) -> list[str]:
    """The shapes that would only hide or speckle what matters now."""
    live, result = document.live, document.result
    if "control points" in picture.left.layers:
        return [item.key for item in document.items if item is not document.current]
    if document.view.faint_target and live and live.geometry:
        return [live.target.key]
    return [result.fit.target.key] if document.view.faint_target and result and result.fit else []


def _faint(layer: Layer, backdrop: Backdrop) -> Layer:
    """Pale and behind all else. A translucent shape would tint the colours that the legend explains."""
    own = layer.colour if isinstance(layer.colour, str) else backdrop.ghost
    colour = to_hex(np.average([to_rgb(own), to_rgb(backdrop.top)], axis=0, weights=[1, 2]).tolist())
    return replace(
        layer, geometry=layer.draft or layer.geometry, colour=colour, draft_colour=None, depth="back", item=None
    )


def _add_landmarks(pane: Pane, document: Document, item: Item, points: Floats, labels: tuple[str, ...]) -> None:
    is_target = item.key == document.target_key
    pane.layers[f"{item.key} landmarks"] = Layer(
        Geometry(points), TARGET_LANDMARK_COLOUR if is_target else LANDMARK_COLOUR, width=12
    )
    if item is document.current and document.landmark is not None and document.landmark < len(points):
        chosen = Geometry(points[[document.landmark]])
        pane.layers["chosen landmark"] = Layer(chosen, SELECTED_LANDMARK_COLOUR, width=15, depth="front")
    crowded = is_target and document.result is not None and not document.split
    if document.view.labels and len(labels) <= MAX_LABELS and not crowded:
        pane.labels += [Label(text, point) for text, point in zip(labels, points, strict=True)]


def _add_axes(pane: Pane, item: Item) -> None:
    radius = item.drawable.radius
    for number, ((tail, tip), colour) in enumerate(zip(item.drawable.axis_ends, AXIS_COLOURS, strict=True), 1):
        if np.linalg.norm(tip - tail) > 1e-6 * radius:
            arrow = solids.arrows(tail[None], (tip - tail)[None], np.array([0.009 * radius]), sides=16)
            pane.layers[f"axis {number}"] = Layer(arrow, colour)
            pane.labels.append(Label(f"Axis {number}", tip))
    layer = pane.layers[item.key]
    pane.layers[item.key] = replace(layer, opacity=min(layer.opacity, 0.7))


def _add_control_points(picture: Picture, pane: Pane, document: Document, item: Item) -> None:
    points = document.control_points
    if points is None or points.shape is not item.shape:
        return
    weights = np.linalg.norm(points.compression.weights, axis=1)
    weights /= weights.mean() or 1
    high = float(np.percentile(weights, 95))
    legend = colouring.linear_legend("Weight of each control point", "As a multiple of the mean", high, "plasma")
    picture.legend = legend
    width = float(np.clip(260 / np.sqrt(len(weights)), 6, 14))
    pane.layers["control points"] = Layer(Geometry(points.compression.centres), legend.colours(weights), width=width)
    pane.layers[item.key] = replace(pane.layers[item.key], colour="#c9cdd3", draft_colour=None)


def _add_ball(pane: Pane, document: Document, item: Item) -> None:
    """Sigma, on the part of the shape nearest to the viewer."""
    offsets = document.camera.local(item.drawable.draft.points)
    nearest = np.argmax(offsets[:, 2] - 2 * np.linalg.norm(offsets[:, :2], axis=1))
    sigma = resolve_length(document.compression.sigma, item.shape.size or 1.0)
    pane.layers["sigma"] = Layer(solids.ball(item.drawable.draft.points[nearest], sigma), BALL_COLOUR, opacity=0.75)
