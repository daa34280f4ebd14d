"""Edits to a shape's landmarks."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.engine.arrays import Floats
from homolog.engine.shapes.landmarks import Landmarks


def labels_of(item: Item | None) -> tuple[str, ...]:
    return item.landmarks.labels if item and item.landmarks else ()


def points_of(item: Item) -> Floats:
    return item.landmarks.points if item.landmarks else np.empty((0, 3))


def next_label(document: Document, item: Item) -> str:
    """The first label that only the other of the source and the target has, so that clicks pair up; else a number."""
    other = {document.source_key: document.target, document.target_key: document.source}.get(item.key)
    taken = set(labels_of(item))
    return next(
        label for label in itertools.chain(labels_of(other), map(str, itertools.count(1))) if label not in taken
    )


def added(document: Document, item: Item, point: Floats) -> Document:
    labels = (*labels_of(item), next_label(document, item))
    return _with(document, item, labels, np.vstack([points_of(item), point]), len(labels) - 1)


def moved(document: Document, item: Item, index: int, point: Floats) -> Document:
    points = points_of(item).copy()
    points[index] = point
    return _with(document, item, labels_of(item), points, index)


def renamed(document: Document, item: Item, index: int, label: str) -> Document:
    labels = list(labels_of(item))
    labels[index] = label
    return _with(document, item, labels, points_of(item), index)


def removed(document: Document, item: Item, indices: Sequence[int]) -> Document:
    labels = [label for index, label in enumerate(labels_of(item)) if index not in indices]
    return _with(document, item, labels, np.delete(points_of(item), list(indices), axis=0), None)


def _with(document: Document, item: Item, labels: Sequence[str], points: Floats, chosen: int | None) -> Document:
    before = item.landmarks or Landmarks((), points, item.shape.original.convention, item.name)
    # Rows that the file left empty keep their places, as far as the list still reaches.
    missing = tuple((min(row, len(labels) + k), text) for k, (row, text) in enumerate(before.missing))
    labelled = before.labelled or tuple(labels) != before.labels
    landmarks = (
        replace(before, labels=tuple(labels), points=points, missing=missing, labelled=labelled) if labels else None
    )
    edited = document.with_items([item.key], landmarks=landmarks, landmarks_path=None)
    return replace(edited, selected=(item.key,), landmark=chosen).with_view(landmarks=True)
