"""Paired landmarks: the placing that they give, and whether they can be believed."""

from functools import partial

import numpy as np

from homolog.engine.alignment.choice import choose
from homolog.engine.alignment.icp import whole_placings
from homolog.engine.alignment.laying import SNUG, Placing, settles_as_partial
from homolog.engine.alignment.similarity import Similarity, apply_each, fit_similarities
from homolog.engine.alignment.skin import Skin
from homolog.engine.alignment.supple import fit_supple
from homolog.engine.arrays import Floats, Mask
from homolog.engine.compiled import run_together
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.proximity import distances_to

_STRAY, _LEAST_STRAY = 3.5, 0.08
"""In median misses, and in sizes: a pair that misses by more than both is a slip of the hand."""
_MOST_STRAYS = 0.26
"""Of the pairs."""
_MISS_COST = 0.3
"""What the landmarks' median miss counts beside the cost of a short fit."""
_FAR_WORSE, _NEGLIGIBLE = 1.35, 0.002
_CHANGE_OF_POSE = 0.05
"""In sizes: a miss at which the landmarks say little of size."""


def fix_a_pose(pairs: tuple[Floats, Floats]) -> bool:
    """Whether there are three that lie in no line."""
    spreads = [np.linalg.svd(points - points.mean(axis=0), compute_uv=False) for points in pairs]
    return len(pairs[0]) >= 3 and all(spread[1] > 0.02 * spread[0] for spread in spreads)


def strays(misses: Floats) -> Mask:
    """The few pairs that disagree with the surfaces while the others agree. `misses` are in sizes."""
    far: Mask = misses > max(_STRAY * np.median(misses), _LEAST_STRAY) if len(misses) else misses > 0
    return far & bool(far.sum() <= _MOST_STRAYS * len(far))


def place_by(
    pairs: tuple[Floats, Floats], ours: Skin, theirs: Skin, settings: RegistrationSettings
) -> tuple[Placing, Floats]:
    """The placing, and how far in sizes each landmark is from its partner once the surfaces have been fitted."""
    scaled = settings.chosen_align != "rigid"
    matrices = _robust_fits(*pairs, scaled)
    gaps = np.linalg.norm(apply_each(matrices, pairs[0]) - pairs[1], axis=2) / theirs.size
    fits = run_together([partial(fit_supple, ours, theirs, Similarity(matrix)) for matrix in matrices])
    costs = np.hypot([fit.cost for fit in fits], _MISS_COST * np.median(gaps, axis=1))
    choice = choose(matrices, costs, ours, theirs, settings.mirror)
    fit, gaps = fits[choice.row], gaps[choice.row]
    similarity, broken = fit.similarity, settings.overlap == "partial"
    if settings.overlap == "auto":
        broken = settles_as_partial(ours, theirs, similarity, scaled)
    if broken:
        return Placing(similarity, choice, fit.cost, partial=True), gaps
    if scaled and ours.shape.area and theirs.shape.area and np.median(gaps) > _CHANGE_OF_POSE:
        # Landmarks that a change of pose has drawn together say little of size; the area hardly changes.
        linear = similarity.matrix[:3, :3] * theirs.size / (ours.size * similarity.scale)
        similarity = Similarity.between(pairs[0].mean(axis=0), linear, pairs[1].mean(axis=0))
    places = fit.apply(pairs[0])
    misses = np.minimum(gaps, np.linalg.norm(places - pairs[1], axis=1) / theirs.size)
    # A landmark on a part that has moved leaves that part off the other surface; a slip of the hand does not.
    adrift = distances_to(places, theirs.shape)
    return Placing(similarity, choice, fit.cost, snug=fit.cost < SNUG), np.where(
        adrift > misses * theirs.size / 3, 0, misses
    )


def surfaces_object(placing: Placing, ours: Skin, theirs: Skin, settings: RegistrationSettings) -> bool:
    """Whether the surfaces alone fit far better in another placing than in that of the landmarks."""
    matrices, misfits = whole_placings(ours, theirs, settings.chosen_align != "rigid")
    if settings.mirror != "auto":
        misfits[(np.linalg.det(matrices) < 0) != placing.similarity.mirrored] = np.inf
    best = fit_supple(ours, theirs, Similarity(matrices[misfits.argmin()]))
    return placing.cost > _FAR_WORSE * best.cost + _NEGLIGIBLE


def _robust_fits(sources: Floats, targets: Floats, scaled: bool) -> Floats:
    """The proper and the mirrored similarity, neither dragged by a few wrong pairs."""
    count = len(sources)
    # Each pair is left out in turn, since a wrong one may lie so far out that it would fit itself.
    starts = np.vstack([np.ones(count), 1 - np.eye(count)[: count * (4 < count < 40)]])
    weights, hands = np.tile(starts, (2, 1)), np.repeat([1.0, -1.0], len(starts))
    batches = [np.broadcast_to(points, (len(hands), count, 3)) for points in (sources, targets)]
    for _ in range(4 if count > 4 else 1):
        matrices = fit_similarities(batches[0], batches[1], weights, hands, scaled)
        gaps = np.linalg.norm(apply_each(matrices, sources) - targets, axis=2) + 1e-9 * np.ptp(targets)
        weights = 1 / (1 + (gaps / (_STRAY * np.median(gaps, axis=1, keepdims=True))) ** 4)
    best = np.log(gaps + np.median(gaps.min(axis=0))).sum(axis=1).reshape(2, -1).argmin(axis=1)
    chosen: Floats = matrices[best + np.array([0, len(starts)])]
    return chosen
