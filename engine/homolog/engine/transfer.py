"""Vertex arrays, such as labels or painted regions, carried between the two meshes of a registration."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from homolog.engine.alignment import Pair, SubjectLike, unit_frame
from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.errors import InputError
from homolog.engine.registration import Warp
from homolog.engine.registration.coverage import SEEN
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.mesh import without_normals
from homolog.engine.shapes.proximity import Proximity
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import PART, Part, Subject

_REACH = 0.03
"""As a share of the target's girth: beyond that and the meshes' spacing, the other shape is no counterpart."""


class _Placed(NamedTuple):
    """A part in the target's frame."""

    part: Part
    points: Floats
    """The file's own vertices."""
    seen: Mask


def arrays_to_target(
    warp: Warp, source: SubjectLike, target: SubjectLike, names: Iterable[str] | None = None, *, mask: str | None = None
) -> Shape:
    """The target's own mesh with the source's vertex arrays: those named, or all of them.

    Whole numbers, colours and text come from the nearest vertex; other numbers are interpolated. Where there is no
    counterpart, `seen` is 0 and the value is NaN, -1 for a label, or 0 for a painted region or a colour.
    An array of the target that has the same name is kept as `own_<name>`. `mask` is the one that the fit was given.
    """
    return _carry(warp, Pair.of(source, target, RegistrationSettings(mask=mask)), names, back=False)


def arrays_to_source(
    warp: Warp, source: SubjectLike, target: SubjectLike, names: Iterable[str] | None = None, *, mask: str | None = None
) -> Shape:
    """The source's own mesh, where it lay, with the target's vertex arrays. See `arrays_to_target`."""
    return _carry(warp, Pair.of(source, target, RegistrationSettings(mask=mask)), names, back=True)


def choose_arrays(subject: Subject, names: Iterable[str] | None) -> list[str]:
    """The names, once they are known to be there; for None, all but those that describe the mesh itself."""
    held = dict.fromkeys(name for part in subject.parts for name in without_normals(part.shape.original.point_data))
    usual = [name for name in held if name not in (PART, SEEN)]
    chosen = usual if names is None else [names] if isinstance(names, str) else list(names)
    if lacking := [name for name in chosen if name not in held or name == SEEN]:
        others = f"it has {', '.join(usual)}" if usual else "it has none"
        raise InputError(f"{subject.name}: has no vertex array {lacking[0]!r} to carry; {others}")
    return chosen


def _carry(warp: Warp, pair: Pair, names: Iterable[str] | None, back: bool) -> Shape:
    giver, taker = (pair.target, pair.source) if back else (pair.source, pair.target)
    chosen, whole = choose_arrays(giver, names), taker.whole
    starts = np.cumsum([0, *(len(part.shape.original.vertices) for part in taker.parts)])
    found: dict[str, list[tuple[Indices, NDArray[Any]]]] = {name: [] for name in chosen}
    held = {
        name: [a for p in giver.parts if (a := p.shape.original.point_data.get(name)) is not None] for name in found
    }
    labels = {name: all(map(_are_labels, arrays)) for name, arrays in held.items()}
    seen = np.zeros(starts[-1], np.uint8)
    for ours, theirs in pair.parts:
        sides = _placed(ours, warp), _placed(theirs, None)
        gives, takes = sides[::-1] if back else sides
        reached, corners, weights = _locate(gives, takes, _REACH / unit_frame(pair.theirs).scale)
        rows = starts[taker.parts.index(takes.part)] + reached
        seen[rows] = 1
        for name in found.keys() & gives.part.shape.original.point_data:
            found[name].append((rows, _mix(gives.part.shape.original.point_data[name], corners, weights, labels[name])))
    arrays = {f"own_{name}" if name in found else name: own for name, own in whole.original.point_data.items()}
    for name, pieces in found.items():
        arrays[name] = _blank(np.concatenate(held[name]), len(seen))
        for rows, values in pieces:
            arrays[name][rows] = values
    return replace(whole, original=replace(whole.original, point_data=arrays | {SEEN: seen}))


def _placed(part: Part, warp: Warp | None) -> _Placed:
    points = part.shape.original.vertices
    seen = np.ones(len(points), bool) if part.mask is None else ~np.asarray(part.mask, bool)
    return _Placed(part, warp.apply(points), seen & warp.seen(points)) if warp else _Placed(part, points, seen)


def _locate(gives: _Placed, takes: _Placed, reach: float) -> tuple[Indices, Indices, Floats]:
    """The taker's vertices that have a counterpart, and for each its three vertices of the giver, with weights."""
    shape = gives.part.shape
    surface = Shape.from_clean(gives.points[shape.origins], shape.triangles, shape.segments)
    corners, weights = Proximity(surface).locate(takes.points)
    gaps = np.linalg.norm(np.einsum("nc,ncj->nj", weights, surface.vertices[corners]) - takes.points, axis=1)
    on_rim = np.zeros(len(surface.vertices))
    on_rim[surface.edges.ends[surface.edges.triangle_counts == 1]] = 1
    # What lies beyond a broken edge is nearest to that edge, and has no counterpart however near it is.
    beyond = (weights * on_rim[corners]).sum(axis=1) > 1 - 1e-6
    corners = shape.origins[corners]
    near = gaps <= _spacing(surface) + np.where(beyond, 0, reach)
    reached = np.flatnonzero(takes.seen & near & ((weights * gives.seen[corners]).sum(axis=1) > 0.5))
    weights = weights[reached].clip(0) * gives.seen[corners[reached]]
    return reached, corners[reached], weights / weights.sum(axis=1, keepdims=True)


def _spacing(shape: Shape) -> float:
    """How far from a shape a point of what it was sampled from may lie."""
    if shape.kind != "points":
        return float(np.median(np.linalg.norm(np.diff(shape.vertices[shape.edges.ends], axis=1), axis=2))) / 2
    some = shape.vertices[:: 1 + len(shape.vertices) // 2_000]
    return float(np.median(KDTree(shape.vertices).query(some, [min(6, len(shape.vertices))])[0]))


def _are_labels(values: NDArray[Any]) -> bool:
    """Many programs save whole numbers as floats."""
    return values.dtype.kind != "f" or bool(np.all(np.isnan(values) | (values == np.round(values))))


def _mix(values: NDArray[Any], corners: Indices, weights: Floats, labels: bool) -> NDArray[Any]:
    if labels:
        nearest: Indices = corners[np.arange(len(corners)), weights.argmax(axis=1)]
        return values[nearest]
    shares = weights.reshape(*weights.shape, *[1] * (values.ndim - 1))
    mixed: NDArray[Any] = (np.where(shares > 1e-9, values[corners], 0) * shares).sum(axis=1)
    return mixed


def _blank(values: NDArray[Any], count: int) -> NDArray[Any]:
    """For that many vertices, what means "none" among such values."""
    size = count, *values.shape[1:]
    if values.dtype.kind == "f":
        return np.full(size, np.nan, values.dtype)
    if values.dtype.kind in "iu" and values.ndim == 1 and len(np.unique(values[values != 0])) > 1:
        return np.full(size, -1, np.promote_types(values.dtype, np.int8))
    return np.zeros(size, values.dtype)
