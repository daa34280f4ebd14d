"""The painted region of a shape, which a registration leaves out."""

from dataclasses import replace

import numpy as np

from homolog.app.state.document import Document
from homolog.app.state.fits import Party
from homolog.app.state.items import Item
from homolog.app.state.parts import parted, piece
from homolog.app.state.skins import Skin
from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.progress import Progress
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Subject


def region_of(item: Item) -> Mask:
    return np.zeros(len(item.shape.vertices), bool) if item.ignored is None else item.ignored


def with_region(document: Document, item: Item, region: Mask) -> Document:
    return document.with_items([item.key], ignored=region if region.any() else None)


def painted(document: Document, item: Item, touched: Mask) -> Document:
    """With these vertices added to the region, or while erasing taken from it."""
    if section := document.view.section:
        split, points = document.split, item.shape.vertices
        points = split.linkage.to_left(points) if split and split.right is item else points
        touched = touched & (section.heights(points) <= 0)
    return with_region(document, item, region_of(item) & ~touched if document.erasing else region_of(item) | touched)


def brushed(item: Item, start: Floats, end: Floats, radius: float) -> Mask:
    """The vertices that a ball touches on its way from one point to another."""
    offsets, way = item.shape.vertices - start, end - start
    along = np.clip(np.einsum("nj,j->n", offsets, way) / (way @ way or 1), 0, 1)
    offsets -= along[:, None] * way
    return np.asarray(np.einsum("nj,nj->n", offsets, offsets) <= radius**2)


def subject_of(party: Party) -> Subject:
    return parted(party.drawable.shape, party.ignored)


def cropped(item: Item, progress: Progress) -> Item:
    """A copy without the painted region, with the vertex arrays and the landmarks of what is left."""
    shape = item.shape
    part, kept = piece(shape, ~region_of(item))
    skin = item.drawable.skin and _cropped_skin(item.drawable.skin, kept)
    copy = Item.of(part, None, progress, skin)
    marks = item.landmarks
    if marks and marks.labels:
        marks = marks.with_points(np.where(kept[_nearest(shape, marks.points)][:, None], marks.points, np.nan))
    return replace(copy, name=f"{item.name} cropped", unit=item.unit, mode=item.mode, landmarks=marks)


def _cropped_skin(skin: Skin, kept: Mask) -> Skin:
    triangles = skin.triangles[kept[skin.origins][skin.triangles].all(axis=1)]
    used, triangles = np.unique(triangles, return_inverse=True)
    return Skin((np.cumsum(kept) - 1)[skin.origins[used]], triangles.reshape(-1, 3), skin.uv[used], skin.image)


def _nearest(shape: Shape, points: Floats) -> Indices:
    from scipy.spatial import KDTree

    return np.asarray(KDTree(shape.vertices, balanced_tree=False).query(points)[1])
