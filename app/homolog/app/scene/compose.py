"""Decides what a document looks like."""

from dataclasses import replace

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from homolog.app.scene import colouring, overlays
from homolog.app.scene.picture import DARK, LIGHT, Backdrop, Coat, Cut, Layer, Pane, Picture
from homolog.app.state.camera import vector
from homolog.app.state.document import Document
from homolog.app.state.geometry import Geometry
from homolog.app.state.items import Item
from homolog.app.state.numbers import count, short

UNCOVERED_SHARE = 0.5
"""The target shows through its result where the gap is above this share of the legend's range."""


def compose(document: Document, backdrop: Backdrop | None = None) -> Picture:
    split, exhibit = document.split, document.exhibit
    picture = Picture(
        backdrop or (DARK if document.dark else LIGHT), document.view, linkage=split.linkage if split else None
    )
    left, right, section = picture.left, picture.right, document.view.section
    left.section = section
    items = [item for item in document.shown if not split or item is not split.right]
    names = [item.name for item in items]
    live = None if exhibit else document.live
    if live and live.geometry:
        items, names = [item for item in items if item.key not in (live.source.key, live.replaces)], [live.source.name]
        style = document.find(live.source.key) or Item.of_party(live.source)
        left.layers["live"] = replace(_styled(style, Coat(live.geometry, style.colour), None), item=None)
    left.unit = live.target.unit if live and live.geometry else _shared_unit(items)
    if document.running and (morph := document.running.morph):
        left.caption = f"{morph.dial.name} = {short(morph.dial.reading(document.view.time), 4)}"
    if split:
        left.caption = ", ".join(names) if len(names) < 3 else count(len(names), "shape")
        if document.result and document.result.fit and document.view.time == 0:
            left.caption = document.result.fit.source.name
        right.caption = split.right.name + " (at its own scale)" * (not split.linkage.true_scale)
        right.unit = split.right.unit
        if section:
            right.section = replace(section, point=vector(split.linkage.to_right(np.array(section.point))))
        _add_item(picture, right, document, split.right)
    for item in items:
        _add_item(picture, left, document, item)
    if exhibit and exhibit.ghost:
        _add_plain(left, "ghost", exhibit.ghost)
    if not split:
        _add_counterpart(left, document)
    for key in left.layers.keys() & _faint_keys(left, document):
        _fade(left, key, picture.backdrop)
    if document.ruler:
        overlays.add_ruler(right if document.ruler.on_right else left, document.ruler)
    return picture


def _shared_unit(items: list[Item]) -> str:
    units = {item.unit for item in items}
    return units.pop() if len(units) == 1 else ""


def _styled(item: Item, detail: Coat, draft: Coat | None) -> Layer:
    width = 4.0 if item.mode == "points" or item.shape.kind == "points" else 2.5 if item.shape.kind == "curve" else 1.0
    return Layer(detail, draft, item.opacity, item.mode, width, item=item.key, is_shape=True)


def _add_item(picture: Picture, pane: Pane, document: Document, item: Item) -> None:
    view, (detail, draft, legend) = document.view, colouring.dress(document, item)
    pane.layers[item.key] = _styled(item, detail, draft)
    faint = view.faint_target and document.result and item is document.counterpart and not document.split
    if legend and legend not in pane.legends and not faint:
        pane.legends.append(legend)
    _add_cut(pane, item.key, item, detail.geometry, draft.geometry, filled=True)
    if item.fit and item is document.result:
        overlays.add_motion(pane, document, item.fit, picture.backdrop)
    if view.landmarks and not (document.nudge and item is document.comparison):
        overlays.add_landmarks(pane, document, item)
    if item is document.current and not (item is document.running and view.time < 1):
        if view.axes:
            overlays.add_axes(pane, item)
        if view.control_points:
            overlays.add_control_points(pane, document, item)
        if document.sigma_ball:
            overlays.add_ball(pane, document, item)


def _add_plain(pane: Pane, name: str, item: Item) -> None:
    detail, draft = item.drawable.detail, item.drawable.draft
    pane.layers[name] = replace(_styled(item, Coat(detail, item.colour), Coat(draft, item.colour)), item=None)
    _add_cut(pane, name, item, detail, draft, filled=False)


def _add_cut(pane: Pane, name: str, item: Item, detail: Geometry, draft: Geometry, filled: bool) -> None:
    if pane.section and item.shape.kind == "surface":
        outline = _mixed(item.colour, "#000000", 0.42 if filled else 0.2)
        pane.cuts[name] = Cut(detail, draft, outline, _mixed(item.colour, "#ffffff", 0.25) if filled else None)


def _add_counterpart(pane: Pane, document: Document) -> None:
    """What an outcome needs of its target in the same view, even while that is hidden."""
    target = document.counterpart
    if target is None:
        return
    drawable = target.drawable
    if document.tool == "nudge" and target.key not in pane.layers:
        _add_plain(pane, target.key, target)
    _add_cut(pane, target.key, target, drawable.detail, drawable.draft, filled=False)
    if not ((found := colouring.uncovered(document)) and document.view.faint_target):
        return
    # Drawn whole, the target would fill in all that the result lacks.
    gaps, legend = found
    pane.layers.pop(target.key, None)
    coats = []
    for geometry, values in ((drawable.detail, gaps), (drawable.draft, gaps[drawable.draft_origins])):
        far = legend.shares(values) > UNCOVERED_SHARE
        if target.shape.kind == "points":
            coats.append(Coat(Geometry(geometry.points[far]), legend.colours(values[far], second=True)))
        else:
            coats.append(Coat(colouring.part_of(geometry, far), legend.colours(values, second=True)))
        if not far.any():
            coats[-1] = Coat(Geometry(geometry.points[:0]), target.colour)
    if len(coats[0].geometry.points):
        pane.layers["uncovered"] = replace(
            _styled(target, *coats), item=target.key if target.shape.kind != "points" else None
        )


def _faint_keys(pane: Pane, document: Document) -> list[str]:
    """The shapes that would only hide or speckle what matters now."""
    live, result = None if document.exhibit else document.live, document.result
    if "control points" in pane.layers:
        return [item.key for item in document.shown if item is not document.current]
    if document.view.faint_target and live and live.geometry:
        return [live.target.key]
    return ["ghost", *([result.fit.target.key] if document.view.faint_target and result and result.fit else [])]


def _fade(pane: Pane, key: str, backdrop: Backdrop) -> None:
    """Pale and behind all else. A translucent shape would tint the colours that the legend explains."""
    layer = pane.layers.pop(key)
    if not pane.section:  # There, its outline stands for it.
        coat = layer.coat(draft=True)
        colour = _mixed(coat.colour if isinstance(coat.colour, str) else backdrop.ghost, backdrop.top, 2 / 3)
        pane.layers[key] = replace(layer, detail=Coat(coat.geometry, colour), draft=None, depth="back", item=None)


def _mixed(colour: str, other: str, share: float) -> str:
    return to_hex(np.average([to_rgb(colour), to_rgb(other)], axis=0, weights=[1 - share, share]).tolist())
