"""How each shape is coloured, and the legend that explains it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from homolog.app.scene.legends import UNDEFINED, Colours, Legend, as_colours, colour_table
from homolog.app.scene.picture import Coat
from homolog.app.state.document import Document
from homolog.app.state.geometry import Geometry
from homolog.app.state.items import Item
from homolog.app.state.quantities import CHECKERBOARD, FILE_COLOURS, FILE_TEXTURE
from homolog.app.state.readings import PATTERNS, Reading, pattern_colours, pattern_places, poses, read
from homolog.engine.arrays import Floats, Mask

IGNORED_COLOUR = "#6f5fa8"
UNCOVERED_MAP = "cool"
UNMATCHED_SHARE = 0.03
"""A part of the target that lies further from the result than this share of its size takes no pattern from it."""


class Dress(NamedTuple):
    detail: Coat
    draft: Coat
    legend: Legend | None = None


def dress(document: Document, item: Item) -> Dress:
    drawable, by = item.drawable, item.colouring.by
    fine, coarse = drawable.detail, drawable.draft
    if item.course and item is document.running:
        fine, coarse = (pose.geometry for pose in poses(document, item.course))
    elif document.nudge and item is document.comparison:
        fine = coarse = coarse.moved_to(document.nudge.apply(coarse.points))
        return Dress(Coat(fine, item.colour), Coat(coarse, item.colour))

    def wearing(colours: Colours, checks: Floats | None = None) -> Dress:
        """From rows for all the shape's vertices."""
        rows = drawable.draft_origins
        draft = Coat(coarse, colours[rows], None if checks is None else checks[rows])
        return Dress(draft if fine is coarse else Coat(fine, colours, checks), draft)

    starts = _starts(document, item)
    if starts is not None and (result := document.result) and result.fit:
        places = pattern_places(result.fit, starts)
        colours, goal = pattern_colours(result.fit, places), result.fit.target.drawable.shape
        if item is not result:
            colours[result.fit.cover.gaps > UNMATCHED_SHARE * goal.size] = as_colours(UNDEFINED)
        chosen = wearing(colours, places if result.colouring.by == CHECKERBOARD else None)
    elif (gaps := uncovered(document)) and item is document.counterpart and document.split:
        chosen = wearing(gaps[1].colours(gaps[0], second=True))
    elif reading := read(document, item):
        legend = legend_of(document, item, reading)
        draft = Coat(coarse, _colours(legend, reading.draft))
        chosen = Dress(draft if fine is coarse else Coat(fine, _colours(legend, reading.detail)), draft, legend)
    elif by == FILE_COLOURS and drawable.colours is not None:
        chosen = wearing(drawable.colours)
    elif by == FILE_TEXTURE and drawable.skin_colours is not None:
        chosen = wearing(drawable.skin_colours)
        if len(fine.points) == len(drawable.detail.points) and item.ignored is None:
            skinned = Coat(fine, "#ffffff", skin=drawable.skin)
            chosen = Dress(skinned, skinned if fine is coarse else chosen.draft)
    else:
        draft = Coat(coarse, item.colour)
        chosen = Dress(draft if fine is coarse else Coat(fine, item.colour), draft)
    return chosen if item.ignored is None else _with_region(chosen, item.ignored, item.ignored[drawable.draft_origins])


def colour_map_of(document: Document, item: Item, reading: Reading) -> str:
    if item.colouring.colour_map:
        return item.colouring.colour_map
    if reading.quantity.is_centred(item.colouring):
        return "blue-red"
    # Curves and clouds have no shading to set a pale colour off from a light backdrop.
    is_fault = reading.quantity.name in ("distance", "signed_distance", "strain")
    return "heat" if is_fault and (document.dark or item.shape.kind == "surface") else "viridis"


def legend_of(document: Document, item: Item, reading: Reading) -> Legend:
    quantity, low, high = reading.quantity, reading.low, reading.high
    unit = f" ({item.unit or 'file units'})" if quantity.is_length else ""
    is_the_only = sum(read(document, each) is not None for each in document.shown) == 1
    note = quantity.note if is_the_only or quantity.note else item.name
    if quantity.classes:
        return Legend(quantity.title, note, key=quantity.classes)
    known = quantity.samples
    clipped = bool((known < low).any()), bool((known > high).any() or (reading.draft > high).any())
    key = ((quantity.undefined or "No value", UNDEFINED),) * bool(np.isnan(reading.draft).any())
    colour_map = colour_map_of(document, item, reading)
    legend = Legend(quantity.title + unit, note, colour_map, low, high, quantity.kind == "ratio", clipped, key=key)
    if quantity.name != "distance" or item is not document.result:
        return legend
    second = "heat" if colour_map == UNCOVERED_MAP else UNCOVERED_MAP
    ends = (f"#{bytes(colour_table(name)[-20]).hex()}" for name in (colour_map, second))
    sides = tuple(zip(("Result off the target", "Target not covered"), ends, strict=True))
    return replace(legend, second_map=second, key=sides + key)


def uncovered(document: Document) -> tuple[Floats, Legend] | None:
    """The target's gaps to the result and their legend, while a finished fit is coloured by distance."""
    result = document.result
    reading = read(document, result) if result and result.colouring.by == "distance" else None
    if result and result.fit and reading and document.view.time == 1:
        return result.fit.cover.gaps, legend_of(document, result, reading)
    return None


def part_of(geometry: Geometry, kept: Mask) -> Geometry:
    """The cells that touch a kept point, on all the points. For a cloud, use its points instead."""
    triangles, segments = (cells[kept[cells].any(axis=1)] for cells in (geometry.triangles, geometry.segments))
    return replace(geometry, triangles=triangles, segments=segments)


def _starts(document: Document, item: Item) -> Floats | None:
    """Where a shape's points were at time 0, if it wears the pattern that the displayed result carries."""
    result = document.result
    if not (result and result.fit and result.colouring.by in PATTERNS):
        return None
    if item is result:
        return result.fit.end.start
    return result.fit.cover.starts if item is document.counterpart and document.split else None


def _colours(legend: Legend, values: Floats) -> Colours:
    if legend.colour_map:
        return legend.colours(values)
    table = as_colours(*(colour for _, colour in legend.key), UNDEFINED)
    return np.asarray(table[np.nan_to_num(values, nan=-1).astype(np.intp).clip(-1, len(legend.key) - 1)])


def _with_region(dress: Dress, detail: Mask, draft: Mask) -> Dress:
    def painted(coat: Coat, region: Mask) -> Coat:
        own = as_colours(coat.colour) if isinstance(coat.colour, str) else coat.colour
        return replace(coat, colour=np.where(region[:, None], as_colours(IGNORED_COLOUR), own))

    coarse, legend = painted(dress.draft, draft), dress.legend or Legend("")
    legend = replace(legend, key=(*legend.key, ("Ignored in a fit", IGNORED_COLOUR)))
    return Dress(coarse if dress.detail is dress.draft else painted(dress.detail, detail), coarse, legend)
