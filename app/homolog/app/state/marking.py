"""A shape's landmarks: where they are, which have partners, and edits to them. Rows count the missing ones too."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homolog.app.state.camera import vector
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.shapes.landmarks import Entry, Landmarks
from homolog.engine.shapes.pairing import Pairing, pair

CLOSE_UP = 0.45
"""Half the view's height after a jump to a landmark, as a share of the shape's radius."""
NEAR = 0.03
"""The surface within this share of the radius from a landmark does not hide it."""
VIEWPOINTS = 200


def entries_of(item: Item | None) -> list[Entry]:
    return item.landmarks.entries() if item and item.landmarks else []


def labels_of(item: Item | None) -> list[str]:
    return item.landmarks.rows()[0] if item and item.landmarks else []


def shown_landmarks(document: Document, item: Item, exactly: bool = False) -> Landmarks | None:
    """Where they lie at the timeline's moment."""
    marks, time = item.landmarks, document.view.time
    if marks and marks.labels and item.fit and item is document.result and time < 1:
        return replace(marks, points=item.fit.taken_back(marks.points, time, exactly))
    return marks


def other_of(document: Document, item: Item) -> Item | None:
    """The shape whose landmarks pair with this one's."""
    if document.exhibit:
        return next((each for each in document.exhibit.items if each is not item), None)
    if item is document.outcome:
        return document.counterpart
    return {document.source_key: document.target, document.target_key: document.source}.get(item.key)


def pairing_of(document: Document, item: Item) -> Pairing | str | None:
    """Or why they cannot be paired; None if either shape has no landmarks."""
    other = other_of(document, item)
    if not (item.landmarks and other and other.landmarks):
        return None
    try:
        return pair(item.landmarks, other.landmarks)
    except InputError as error:
        return f"{str(error)[0].upper()}{str(error)[1:]}."


def partner_of(document: Document, item: Item, row: int) -> tuple[Item, int] | None:
    other, pairing = other_of(document, item), pairing_of(document, item)
    if other and isinstance(pairing, Pairing) and row < len(pairing.partners) and pairing.partners[row] >= 0:
        return other, int(pairing.partners[row])
    return None


def residuals(document: Document, item: Item) -> Floats | None:
    """For each row, how far it lies from its partner once the outcome on show has moved the source; NaN for none."""
    outcome, target = document.outcome, document.counterpart
    marks = outcome and shown_landmarks(document, outcome)
    if not (outcome and marks and target and target.landmarks and item in (outcome, target)):
        return None
    if target.landmarks is outcome.landmarks:  # A study's specimen only wears the carried ones.
        return None
    ours, theirs = (marks, target.landmarks) if item is outcome else (target.landmarks, marks)
    try:
        partners = pair(ours, theirs).partners
    except InputError:
        return None
    return np.where(partners >= 0, np.linalg.norm(ours.rows()[1] - theirs.rows()[1][partners], axis=1), np.nan)


def ready_to_edit(document: Document) -> Document:
    """With the current shape in view. A result stands aside for its source, since an edit is to guide the next fit."""
    item, result = document.current, document.outcome
    if document.exhibit or item is None:
        return document
    if result and result.origin and (source := document.find(result.origin.source.key)):
        item = source if item is result else item
        document = document.showing_only([source.key, result.origin.target.key, item.key]).selecting([item.key])
        return document.with_view(side_by_side=item.key in (document.source_key, document.target_key)).presented()
    return document if item.visible else document.with_items([item.key], visible=True).presented()


def next_label(document: Document, item: Item) -> str:
    """The first label that only the other of the source and the target has, so that clicks pair up; else a number."""
    taken, numbers = set(labels_of(item)), map(str, itertools.count(1))
    return next(label for label in itertools.chain(labels_of(other_of(document, item)), numbers) if label not in taken)


def added(document: Document, item: Item, point: Floats) -> Document:
    """A new landmark, unless a missing one is selected, which gets its place."""
    entries, row = entries_of(item), document.landmark
    if item is document.current and row is not None and row < len(entries) and np.isnan(entries[row].point).any():
        return moved(document, item, row, point)
    return _with(document, item, [*entries, Entry(next_label(document, item), point)], len(entries))


def moved(document: Document, item: Item, row: int, point: Floats) -> Document:
    entries = entries_of(item)
    label, _, detail = entries[row]
    entries[row] = Entry(label, point, replace(detail, status=detail.status and "corrected", uncertainty=None))
    return _with(document, item, entries, row)


def renamed(document: Document, item: Item, row: int, label: str) -> Document:
    """Its partner on the source or the target is renamed too, so that they stay a pair."""
    partner = None if item.origin else partner_of(document, item, row)
    both = [partner, (item, row)] if partner and label not in labels_of(partner[0]) else [(item, row)]
    for each, index in both:
        entries = entries_of(each)
        entries[index] = entries[index]._replace(label=label)
        document = _with(document, each, entries, index)
    return document


def removed(document: Document, item: Item, rows: Sequence[int]) -> Document:
    return _with(document, item, [entry for row, entry in enumerate(entries_of(item)) if row not in rows], None)


def looking_at(document: Document, row: int) -> Document:
    """With the current shape's landmark selected, and the camera close on it. A second view shows its partner."""
    item, split = document.current, document.split
    marks = shown_landmarks(document, item) if item else None
    document = replace(document, landmark=row)
    if item is None or marks is None:
        return document
    places = [(item, marks.rows()[1][row])]
    if split and (partner := partner_of(document, item, row)):
        places.append((partner[0], entries_of(partner[0])[partner[1]].point))
    places = [(each, place) for each, place in places if not np.isnan(place).any()]
    if not places:
        return document
    # In the left view's coordinates, and the left view's first.
    points = [place for each, place in places if not (split and each is split.right)]
    points += [split.linkage.to_left(place) for each, place in places if split and each is split.right]
    radius = item.drawable.radius / (split.linkage.factor if split and item is split.right else 1)
    camera = document.camera.looking_along(_open_side(*places[0]))
    span = min(camera.span, CLOSE_UP * radius)
    camera = replace(camera, centre=vector(points[0]), aside=vector(points[-1] - points[0]), span=span)
    return replace(document, camera=camera)


def _open_side(item: Item, point: Floats) -> Floats:
    """The direction from a point in which the shape is least in the way, whichever way its faces are wound."""
    drawable = item.drawable
    offsets = drawable.draft.points[:: 1 + len(drawable.draft.points) // 10_000] - point
    lengths = np.linalg.norm(offsets, axis=1)
    far = lengths > min(NEAR * drawable.radius, lengths.max() / 2)
    heights, turns = np.linspace(-1, 1, VIEWPOINTS), np.pi * (3 - 5**0.5) * np.arange(VIEWPOINTS)
    rings = np.sqrt(1 - heights**2)
    directions = np.column_stack([rings * np.cos(turns), heights, rings * np.sin(turns)])
    nearest = (offsets[far] / lengths[far, None] @ directions.T).max(axis=0, initial=-1)
    return np.asarray(directions[nearest.argmin()])


def _with(document: Document, item: Item, entries: Sequence[Entry], chosen: int | None) -> Document:
    before = item.landmarks or Landmarks((), np.empty((0, 3)), item.shape.original.convention, item.name)
    landmarks = before.with_entries(entries) if entries else None
    edited = document.with_items([item.key], landmarks=landmarks, landmarks_path=None).selecting([item.key])
    return replace(edited, landmark=chosen).with_view(landmarks=True)
