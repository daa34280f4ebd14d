"""Laying one whole shape on another: many starts, each refined by trimmed two-way ICP."""

from functools import partial
from itertools import permutations, product

import numpy as np

from homolog.engine.alignment.similarity import Similarity, apply_each, fit_similarities
from homolog.engine.alignment.skin import Skin, deviation
from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.compiled import run_together
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.axes import PrincipalAxes

_KEPT_SHARE = 0.9
# Points that are matched, points that they are matched to, iterations, and starts of each hand kept afterwards.
_ROUNDS = ((96, 1_000, 8, 8), (256, 2_000, 10, 4))
_POLISHING = (1_500, 8_000, 12)
_DISTINCT, _DISTINCT_TURN = 0.3, np.radians(50)
"""The mean distance, in deviations of the source, or the angle between two placings that are not one."""


def whole_placings(ours: Skin, theirs: Skin, scaled: bool, progress: Progress = silent) -> tuple[Floats, Floats]:
    """The best few distinct maps of each hand, (n, 4, 4), with the pose as given first; and their mean gaps."""
    matrices = _starts(ours.axes, theirs.axes, scaled)
    for done, (few, many, iterations, survivors) in enumerate(_ROUNDS):
        progress(done / len(_ROUNDS), "Aligning")
        matrices, misfits = improve(matrices, ours, theirs, scaled, (few, many, iterations))
        kept = np.union1d(best_distinct(matrices, misfits, ours.points[ours.few(32)], survivors), 0)
        matrices, misfits = matrices[kept], misfits[kept]
    return matrices, misfits


def best_distinct(matrices: Floats, costs: Floats, points: Floats, most: int) -> Indices:
    """The rows of the cheapest maps, at most that many of each hand, that take the points to different places."""
    kept: list[int] = []
    hands = np.linalg.det(matrices) > 0
    for row in np.argsort(costs, kind="stable").tolist():
        rivals = [other for other in kept if hands[other] == hands[row]]
        if len(rivals) < most and differ(matrices[row], matrices[rivals], points).all():
            kept.append(row)
    return np.array(kept)


def differ(matrix: Floats, others: Floats, points: Floats) -> Mask:
    """Which of the other maps take the points elsewhere, or, as about a rod's own axis, turn them differently."""
    places = Similarity(matrix).apply(points)
    gaps = np.linalg.norm(apply_each(others, points) - places, axis=2).mean(axis=1)
    turns = [each[..., :3, :3] / np.linalg.norm(each[..., :3, :1], axis=-2, keepdims=True) for each in (matrix, others)]
    cosines = (np.einsum("ij,nij->n", *turns) - 1) / 2
    different: Mask = (gaps > _DISTINCT * deviation(places)) | (cosines < np.cos(_DISTINCT_TURN))
    return different


def improve(
    matrices: Floats, ours: Skin, theirs: Skin, scaled: bool, effort: tuple[int, int, int] = _POLISHING
) -> tuple[Floats, Floats]:
    """Some ICP steps for every map, and each one's mean gap before the last."""
    few, many, iterations = effort
    i, j, hands = ours.few(few), theirs.few(few), np.sign(np.linalg.det(matrices))
    for _ in range(iterations):
        there, back = apply_each(matrices, ours.points[i]), apply_each(np.linalg.inv(matrices), theirs.points[j])
        searches = (
            partial(theirs.nearest, there, ours.parts[i], many),
            partial(ours.nearest, back, theirs.parts[j], many),
        )
        forward, backward = run_together(searches)
        sources = ours.points[np.hstack([np.broadcast_to(i, forward.shape), backward])]
        targets = theirs.points[np.hstack([forward, np.broadcast_to(j, backward.shape)])]
        gaps = np.linalg.norm(apply_each(matrices, sources) - targets, axis=2)
        each_way = gaps.reshape(len(gaps), 2, -1)
        kept = each_way <= np.quantile(each_way, _KEPT_SHARE, axis=2, keepdims=True)
        matrices = fit_similarities(sources, targets, kept.reshape(gaps.shape) * 1.0, hands, scaled)
    return matrices, gaps.mean(axis=1)


def reflection(axes: PrincipalAxes, axis: int) -> Similarity:
    return Similarity.between(axes.centroid, np.eye(3) - 2 * np.outer(axes.axes[axis], axes.axes[axis]), axes.centroid)


def _starts(source: PrincipalAxes, target: PrincipalAxes, scaled: bool) -> Floats:
    """(starts, 4, 4), proper and then mirrored: as given, as given but centred, and by the principal axes."""
    turns = [
        np.diag(signs)[list(order)] for signs in product((1.0, -1.0), repeat=3) for order in permutations(range(3))
    ]
    turns = [turn for turn in turns if np.linalg.det(turn) > 0]
    flips = [turn for turn in turns if np.abs(turn.diagonal()).all()]
    for first, second in {*source.close_pairs, *target.close_pairs}:
        for angle in np.radians([30, 60, 120, 150]):
            spin = np.eye(3)
            spin[first : second + 1, first : second + 1] = [
                [np.cos(angle), -np.sin(angle)],
                [np.sin(angle), np.cos(angle)],
            ]
            turns += [spin @ flip for flip in flips]
    scale = (target.variances.sum() / source.variances.sum()) ** 0.5 if scaled else 1.0
    linears = [np.eye(3), *(target.axes.T @ turn @ source.axes for turn in turns)]
    proper = [Similarity(), *(Similarity.between(source.centroid, scale * turn, target.centroid) for turn in linears)]
    if not 0.7 < scale < 1.4 or np.linalg.norm(source.centroid - target.centroid) > target.variances.sum() ** 0.5:
        proper[0] = proper[1]  # Shapes that do not overlap as given would only be drawn to a point.
    mirror = reflection(source, 2)
    return np.array([start.matrix for start in (*proper, *(start @ mirror for start in proper))])
