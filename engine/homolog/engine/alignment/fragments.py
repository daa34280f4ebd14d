"""Finding where one shape lies in another when only a part of either has a counterpart."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from homolog.engine.alignment.icp import best_distinct, reflection
from homolog.engine.alignment.similarity import apply_each, fit_similarities
from homolog.engine.alignment.skin import Skin
from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import inlined, kernel, run_together
from homolog.engine.descriptors.histograms import near_histograms
from homolog.engine.descriptors.surfels import Surfels

_SURFELS, _WHOLE_ANCHORS, _PIECE_ANCHORS, _SHELLS, _PARTNERS = 20_000, 2_500, 500, 4, 3
_TYPICAL_PIECE = 0.84
"""Of the whole's size: halfway between all of its area and half, so that either is within `_SCALE_SLACK`."""
_SMALLEST_PIECE = 0.2
_SCALE_SLACK, _SIDES_AGREE = 1.28, 1.07
_TRIES, _TRIPLES, _KEPT = 150_000, 1_000, 10
_AGREEING, _NEAR = 0.06, 0.025
"""In sizes of the piece: how close a match must come to back a placing; and the gap past which none counts more."""
# Points of the piece, points of the whole, iterations, and placings of each hand kept afterwards.
_ROUGH, _FINE = ((120, 2_000, 6), 4), ((400, 8_000, 12), 3)


class Placings(NamedTuple):
    matrices: Floats
    """(n, 4, 4), from the piece into the whole."""
    costs: Floats
    """The piece's truncated mean gap, as a share of its size."""


def locate(piece: Skin, whole: Skin, guesses: Floats, scaled: bool, seed: int) -> Placings:
    """The best few distinct placings of each hand, from matched local histograms and from the `guesses`.

    The two are tried in the same units, and, if `scaled`, in any units at which the piece is half of the whole or more.
    """
    ratio = piece.size / whole.size
    shares = [ratio] * (_SMALLEST_PIECE < ratio < _SCALE_SLACK)
    shares += [_TYPICAL_PIECE] * (scaled and not 0.9 < ratio / _TYPICAL_PIECE < 1.1)
    matrices = [guesses]
    if shares and len(piece.shapes) == 1 and piece.shape.kind != "curve":
        sides = (
            partial(_described, whole, [1.0], _WHOLE_ANCHORS, seed),
            partial(_described, piece, shares, _PIECE_ANCHORS, seed),
        )
        (goals, [theirs]), (anchors, at_each_share) = run_together(sides)
        for share, ours in zip(shares, at_each_share, strict=True):
            partners = np.argpartition(-ours @ theirs.T, _PARTNERS, axis=1)[:, :_PARTNERS].ravel()
            matches = anchors.repeat(_PARTNERS, axis=0), goals[partners]
            matrices.append(_consensus(*matches, share / ratio, piece.size, scaled, seed))

    def best_of(starts: Floats, effort: tuple[int, int, int], survivors: int) -> Placings:
        found, costs = settle_in(piece, whole, starts, scaled, effort)
        kept = best_distinct(found, costs, piece.points[piece.few(32)], survivors)
        return Placings(found[kept], costs[kept])

    rough = best_of(np.concatenate(matrices), *_ROUGH).matrices
    # In a symmetric whole the piece fits as well on the other side, and that must not be missed by chance.
    twins = [reflection(whole.axes, axis).matrix @ rough[0] for axis in range(3)]
    return best_of(np.concatenate([rough, twins]), *_FINE)


def settle_in(
    piece: Skin, whole: Skin, matrices: Floats, scaled: bool, effort: tuple[int, int, int] = (300, 8_000, 8)
) -> Placings:
    """ICP in which only the piece's points look for partners, and those that find none count for little."""
    few, many, iterations = effort
    rows = piece.few(few)
    points, parts = piece.points[rows], piece.parts[rows]

    def work(matrices: Floats) -> Placings:
        hands = np.sign(np.linalg.det(matrices))
        for done in range(iterations + 1):
            places = apply_each(matrices, points)
            found = whole.nearest(places, parts, many)
            gaps = whole.gaps(places, found) / (piece.size * np.linalg.norm(matrices[:, :3, :1], axis=1))
            if done < iterations:
                weights = 1 / (1 + (gaps / (3 * np.median(gaps, axis=1, keepdims=True) + 1e-4)) ** 2) ** 2
                offsets, normals = whole.points[found] - places, whole.normals[found]
                # Stepping past the tangent plane, and only a little along it, lets the piece slide home quickly.
                goals = places + 0.6 * offsets + normals * np.einsum("...i,...i", offsets, normals)[..., None]
                matrices = fit_similarities(np.broadcast_to(points, places.shape), goals, weights, hands, scaled)
        return Placings(matrices, np.minimum(gaps, _NEAR).mean(axis=1))

    halves = run_together([partial(work, half) for half in np.array_split(matrices, min(2, len(matrices)))])
    return Placings(*map(np.concatenate, zip(*halves, strict=True)))


def _described(skin: Skin, shares: list[float], anchors: int, seed: int) -> tuple[Floats, list[NDArray[np.float32]]]:
    """Anchors, and their unit histograms if the skin's size were each of those shares of the whole's."""
    fine, described = Skin.of(skin.shapes, seed, _SURFELS), []
    anchored = fine.few(anchors)
    for share in shares:
        rows = np.union1d(fine.few(int(_SURFELS * min(share, 1) ** 2)), anchored)
        areas = np.full(len(rows), share**2 / len(rows))
        surfels = Surfels.facing(fine.points[rows] * (share / skin.size), areas, fine.normals[rows])
        counts = near_histograms(surfels, np.searchsorted(rows, anchored), _SHELLS).astype(np.float32)
        described.append(counts / (np.linalg.norm(counts, axis=1, keepdims=True) + 1e-9))
    return fine.points[anchored], described


def _consensus(sources: Floats, goals: Floats, scale: float, size: float, scaled: bool, seed: int) -> Floats:
    """RANSAC: the maps of each hand that most of the matches agree with. `size` is the piece's."""
    tries = np.random.default_rng(seed).integers(len(sources), size=(_TRIES, 2))
    triples = _similar_triples(sources, goals / scale, tries, 0.1 * size, _SCALE_SLACK if scaled else _SIDES_AGREE)
    if not len(triples):
        return np.empty((0, 4, 4))
    triples, hands = triples.repeat(2, axis=0), np.tile([1.0, -1.0], len(triples))
    matrices = fit_similarities(sources[triples], goals[triples], np.ones(triples.shape), hands, scaled)
    votes = _votes(matrices, sources, goals, _AGREEING * size * scale)
    likely = np.argsort(-votes, kind="stable")[: 20 * _KEPT]
    kept: Floats = matrices[
        likely[best_distinct(matrices[likely], -votes[likely].astype(np.float64), sources[::50], _KEPT)]
    ]
    return kept


@kernel
def _similar_triples(sources: Floats, goals: Floats, tries: Indices, shortest: float, slack: float) -> Indices:
    """Triples of matches whose triangles have one shape, and about one size."""
    triples, count = np.empty((_TRIPLES, 3), np.int64), 0

    for row in range(len(tries) - 12):
        a, b = tries[row]
        first = _ratio(sources, goals, a, b, shortest)
        if first < 1 / slack or first > slack:
            continue
        for c in tries[row + 1 : row + 13, 0]:
            second, third = _ratio(sources, goals, a, c, shortest), _ratio(sources, goals, b, c, shortest)
            if max(first, max(second, third)) < _SIDES_AGREE * min(first, min(second, third)):
                triples[count, 0], triples[count, 1], triples[count, 2] = a, b, c
                count += 1
                if count == _TRIPLES:
                    return triples
    return triples[:count]


@inlined
def _ratio(sources: Floats, goals: Floats, a: int, b: int, shortest: float) -> float:
    before, after = 1e-300, 0.0
    for axis in range(3):
        before += (sources[a, axis] - sources[b, axis]) ** 2
        after += (goals[a, axis] - goals[b, axis]) ** 2
    return float(np.sqrt(after / before)) if before > shortest**2 else 0.0


@kernel
def _votes(matrices: Floats, sources: Floats, goals: Floats, reach: float) -> Indices:
    votes = np.zeros(len(matrices), np.int64)
    for row, m in enumerate(matrices):
        for k in range(len(sources)):
            square = 0.0
            for i in range(3):
                place = m[i, 0] * sources[k, 0] + m[i, 1] * sources[k, 1] + m[i, 2] * sources[k, 2] + m[i, 3]
                square += (place - goals[k, i]) ** 2
            votes[row] += square < reach**2
    return votes
