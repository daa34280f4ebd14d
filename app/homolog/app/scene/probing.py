"""What lies under the pointer: the value there, and the corresponding point of the other shape."""

import numpy as np

from homolog.app.scene.colouring import uncovered
from homolog.app.scene.view import Pick
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.state.numbers import length, short
from homolog.app.state.readings import poses, read
from homolog.engine.arrays import Floats


def value_at(document: Document, item: Item, pick: Pick) -> str:
    """Empty unless the shape is coloured by a quantity."""
    place = pick.hit.place
    if item is document.counterpart and (found := uncovered(document)):
        return f"Not covered by {length(place.blend(found[0])[0], item.unit)}"
    reading = None if document.nudge else read(document, item)
    if reading is None:
        return ""
    quantity = reading.quantity
    values = reading.detail if len(reading.detail) == len(pick.geometry.points) else reading.draft
    nearest = values[place.corners[0, place.weights.argmax()]]
    if np.isnan(nearest):
        return quantity.undefined or "No value"
    if quantity.classes:
        return quantity.classes[int(np.clip(nearest, 0, len(quantity.classes) - 1))][0]
    value = place.blend(values)[0]
    # Between two labels lies no third.
    value = nearest if np.isnan(value) or not (values[place.corners] % 1).any() else value
    return f"{quantity.title}: {length(value, item.unit) if quantity.is_length else short(value, 4)}"


def twin_of(document: Document, item: Item, pick: Pick) -> Floats | None:
    """Where the other view shows the point that corresponds to this one."""
    result, place = document.result, pick.hit.place
    if not (result and result.fit and document.split and document.split.right is document.counterpart):
        return None
    fit = result.fit
    if item is result:
        end = fit.moved.detail if len(pick.geometry.points) == len(fit.moved.detail.points) else fit.moved.draft
        return np.asarray(place.blend(end.points)[0])
    if item is not document.counterpart:
        return None
    places, now = fit.cover.places.rows(place.corners[0]), poses(document, fit)[0].geometry.points
    if len(now) == len(fit.moved.detail.points):
        corners = places.blend(now)
    else:
        corners = fit.taken_back(places.blend(fit.moved.detail.points), document.view.time)
    return np.asarray(place.weights[0] @ corners)
