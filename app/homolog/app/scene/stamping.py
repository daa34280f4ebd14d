"""Lays a view's annotations out: labels, legends, the caption, the scale bar and the orientation marker."""

from functools import partial

import numpy as np
from PIL import Image

from homolog.app.scene import annotations
from homolog.app.scene.picture import Picture
from homolog.app.scene.view import View
from homolog.engine.arrays import Floats

LABEL_SIZE = 11
LABEL_CHARACTERS = 16
"""Only the selected landmark's label is written in full."""


def annotate(view: View, picture: Picture, ratio: float) -> None:
    pane, lens, backdrop = view.pane, view.lens, picture.backdrop
    (width, height), gap, look = lens.size, 12 * ratio, (backdrop, ratio)
    if view.left:
        line = partial(Image.new, "RGBA", (max(1, round(ratio)), height), f"{backdrop.ghost}60")
        view.stamp(("divider", height, look), line, 0, 0, (0, 0))
    if not pane.layers:
        return
    _label(view, picture, ratio)
    top = height - gap / 2
    if pane.caption:
        paint = partial(annotations.tag, pane.caption, 13, *look, width=width - gap)
        top -= view.stamp(("caption", pane.caption, width, look), paint, width / 2, top, (0.5, 1))[1]
    for legend in pane.legends:
        paint = partial(annotations.legend, legend, *look)
        top -= view.stamp((legend, look), paint, gap / 2, top, (0, 1))[1] + gap / 2
    if picture.view.scale_bar:
        paint = partial(annotations.scale_bar, lens.units_per_pixel, pane.unit, *look)
        view.stamp(("scale", lens.units_per_pixel, pane.unit, look), paint, width - gap, gap, (1, 0))
    if picture.view.marker and not view.left:
        paint = partial(annotations.marker, lens.camera.basis, ratio)
        view.stamp(("marker", lens.camera.back, lens.camera.up, ratio), paint, gap / 2, gap / 2, (0, 0))


def _label(view: View, picture: Picture, ratio: float) -> None:
    """The selected landmark comes first. A label that finds no free place around its point is left out."""
    look, size = (picture.backdrop, ratio), picture.view.landmark_size
    first = [(label.text, view.lens.project(label.point[None])[0]) for label in view.pane.labels]
    rest = []
    for marks, hidden in zip(view.pane.marks, view.hidden, strict=True):
        places, chosen = view.lens.project(marks.points), marks.chosen
        if chosen is not None:
            behind = bool(hidden[chosen])
            paint = partial(annotations.ring, size, behind, ratio)
            view.stamp(
                ("ring", marks.item, size, behind, ratio), paint, places[chosen, 0], places[chosen, 1], (0.5, 0.5)
            )
            text = " ".join([*marks.labels[chosen : chosen + 1], *["(on the far side)"] * behind])
            first += [(text, places[chosen])] * bool(text)
        for index, text in enumerate(marks.labels):
            if not hidden[index] and index != chosen:
                rest.append((annotations.shortened(text, LABEL_CHARACTERS), places[index]))
    taken, offset = np.empty((0, 4)), 0.45 * size * ratio
    for number, (text, place) in enumerate(first + rest):
        if not ((place >= 0) & (place < view.lens.size)).all():
            continue
        extent = np.array(annotations.tag_size(text, LABEL_SIZE, ratio))
        corners = place + np.array([[1, 1], [-1, 1], [1, -1], [-1, -1]]).clip(max=0) * extent
        corners += offset * np.array([[1, 0.6], [-1, 0.6], [1, -0.6], [-1, -0.6]])
        corner = next((each for each in corners if _is_free(each, extent, taken, view.lens.size)), None)
        if corner is not None or number < len(first):
            corner = corners[0] if corner is None else corner
            taken = np.vstack([taken, [*corner, *(corner + extent)]])
            twins = sum(other == text for other, _ in (first + rest)[:number])
            view.stamp(
                ("label", text, twins, look),
                partial(annotations.tag, text, LABEL_SIZE, *look),
                corner[0],
                corner[1],
                (0, 0),
            )


def _is_free(corner: Floats, extent: Floats, taken: Floats, size: tuple[int, int]) -> bool:
    overlaps = (corner < taken[:, 2:]) & (corner + extent > taken[:, :2])
    return bool((corner >= 0).all() and (corner + extent <= size).all() and not overlaps.all(axis=1).any())
