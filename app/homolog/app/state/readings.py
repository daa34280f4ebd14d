"""What colours a shape at this moment: for the view, the legend, the histogram and the exports alike."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.app.state.document import Document
from homolog.app.state.fits import Fit
from homolog.app.state.items import Item
from homolog.app.state.morphs import Course
from homolog.app.state.poses import Pose
from homolog.app.state.quantities import CHECKERBOARD, FILE_COLOURS, FILE_TEXTURE, PLAIN, SMOOTH, Quantity
from homolog.engine.arrays import Floats

CHECKS = 12
"""How many squares of the checkerboard span the source's diameter."""
PATTERNS = {CHECKERBOARD: "Checkerboard", SMOOTH: "Smooth colours"}


@dataclass(frozen=True, eq=False)
class Reading:
    quantity: Quantity
    detail: Floats
    draft: Floats
    """The values at the points of each of the two geometries that are drawn."""
    low: float
    high: float


def choices(item: Item) -> dict[str, str]:
    """The titles of all that a shape can be coloured by."""
    own = {name: quantity.title for name, quantity in item.all_quantities.items()}
    of_course = {each.name: each.title for each in item.course.quantities} if item.course else {}
    stored = {FILE_TEXTURE: "The file's texture"} if item.drawable.skin else {}
    if item.drawable.colours is not None:
        stored[FILE_COLOURS] = "The file's colours"
    return {**of_course, **(PATTERNS if item.fit else {}), **stored, **own, PLAIN: "One colour"}


def poses(document: Document, course: Course) -> tuple[Pose, Pose]:
    """The running shape's detail and its draft. The draft is both until the detail for this moment is known."""
    time, still = document.view.time, document.still
    draft = course.draft_at(time)
    if time == 1 and not document.playing:
        return course.end, draft
    return still.pose if still and still.course is course and still.time == time else draft, draft


def read(document: Document, item: Item) -> Reading | None:
    """None unless a quantity colours it. An outcome's own colour it only while it is the outcome on show."""
    quantity = item.all_quantities.get(item.colouring.by)
    if quantity is None or (item.origin and quantity not in item.drawable.arrays and item is not document.outcome):
        return None
    detail, draft = quantity.values, quantity.values[item.drawable.draft_origins]
    if item.course and item is document.running:
        fine, coarse = poses(document, item.course)
        if quantity in item.course.quantities and not quantity.classes:
            # Nothing is known of a part without a counterpart, at any time.
            draft = np.where(np.isnan(draft), np.nan, coarse.values(quantity.name))
            detail = draft if fine is coarse else np.where(np.isnan(detail), np.nan, fine.values(quantity.name))
        elif fine is coarse:
            detail = draft
    return Reading(quantity, detail, draft, *quantity.range_for(item.colouring))


def pattern_places(fit: Fit, starts: Floats) -> Floats:
    """Points of time 0 along the source's principal axes, in squares of the checkerboard from its centroid."""
    axes = fit.source.drawable.axes
    turned = np.einsum("nj,ij->ni", fit.warp.alignment.inverse().apply(starts) - axes.centroid, axes.axes)
    # Half a square off, so that no flat shape lies between two layers of squares.
    return np.asarray(turned * CHECKS / (2 * fit.source.drawable.radius) + 0.5)


def pattern_colours(fit: Fit, places: Floats) -> NDArray[np.uint8]:
    """Red, green and blue grow along the three axes, so that no two ends or sides look alike."""
    drawable = fit.source.drawable
    reach = 1.8 * np.sqrt(drawable.axes.variances) * CHECKS / (2 * drawable.radius)
    shares = np.clip((places - 0.5) / np.maximum(reach, 1e-3 * reach[0] + 1e-300), -1, 1)
    return np.ascontiguousarray(165 + 90 * shares, np.uint8)


def exported_arrays(document: Document, item: Item, pose: Pose | None = None) -> dict[str, NDArray[Any]]:
    """Every colouring that the file itself does not hold, for each vertex. `pose` is a result's, if not its end."""
    arrays: dict[str, NDArray[Any]] = {quantity.name: quantity.values for quantity in item.quantities}
    fit, starts = item.fit, item.fit.end.start if item.fit else None
    if course := item.course:
        pose = pose or course.end
        for each in course.quantities:
            now = each.values if each.classes else pose.values(each.name)
            arrays[each.name] = np.where(np.isnan(each.values), np.nan, now)
    elif document.result and item is document.counterpart and (fit := document.result.fit):
        arrays["distance"], starts = fit.cover.gaps, fit.cover.starts
    if fit and starts is not None:
        places = pattern_places(fit, starts)
        arrays["checkerboard"] = (np.floor(places).sum(axis=1) % 2).astype(np.uint8)
        arrays["source_colour"] = pattern_colours(fit, places)
    if item.ignored is not None:
        arrays["ignore"] = item.ignored.astype(np.uint8)
    return arrays


def recoloured(document: Document, item: Item, **changes: Any) -> Document:
    """Another quantity starts with its own map and range."""
    before = type(item.colouring)() if "by" in changes else item.colouring
    alike = [each.key for each in document.chosen if changes.get("by", item.colouring.by) in choices(each)]
    return document.with_items(alike if item.key in alike else [item.key], colouring=replace(before, **changes))
