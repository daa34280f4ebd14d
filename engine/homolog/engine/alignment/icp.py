"""Bringing a source into a target's pose: many starts, each refined by trimmed two-way ICP."""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.alignment.similarity import Similarity, fit_similarities
from homolog.engine.arrays import Floats
from homolog.engine.compiled import run_together
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.axes import PrincipalAxes, principal_axes
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.shapes.shape import Shape

_KEPT_SHARE = 0.9
# Points that are matched, points that they are matched to, iterations, and starts kept afterwards.
_ROUNDS = ((96, 1_000, 8, 8), (256, 2_000, 14, 3), (1_500, 8_000, 14, 1))
_AS_GIVEN_MARGIN = 1.05
"""The pose as given wins unless another is this much better: a symmetric shape should not be turned for nothing."""
_MIRROR_MARGIN = 1.1
_FAR_BETTER = 1.25
_CHANGE_OF_POSE = 0.05


@dataclass(frozen=True)
class Alignment:
    similarity: Similarity
    mirror_fits_better: bool = False


def find_alignment(
    source: Shape,
    target: Shape,
    settings: RegistrationSettings,
    pairs: tuple[Floats, Floats] | None = None,
    progress: Progress = silent,
) -> Alignment:
    """Align by the paired landmarks where they fix a pose, and otherwise by the shapes."""
    mode = settings.chosen_align if settings.chosen_align in ("none", "rigid") else "similarity"
    if mode == "none":
        middle, flip = source.bounds.mean(axis=0), np.diag([-1.0, 1, 1])
        return Alignment(Similarity.between(middle, flip, middle) if settings.mirror == "always" else Similarity())
    if pairs is not None and all(map(_fix_a_pose, pairs)):
        matrices, misfits = _by_landmarks(*pairs, scaled=mode == "similarity")
        if mode == "similarity" and source.area and target.area and misfits.min() > _CHANGE_OF_POSE * target.size:
            # Landmarks that a change of pose has drawn together say little of size; the area hardly changes.
            start, end, scale = pairs[0].mean(axis=0), pairs[1].mean(axis=0), (target.area / source.area) ** 0.5
            turns = matrices[:, :3, :3] / np.linalg.norm(matrices[:, :3, :1], axis=1, keepdims=True)
            matrices = np.array([Similarity.between(start, scale * turn, end).matrix for turn in turns])
    else:
        matrices, misfits = _by_shapes(source, target, mode == "similarity", settings.seed, progress)
    gain = misfits[0] / misfits[1]
    mirrored = settings.mirror == "always" or (settings.mirror == "auto" and gain > _MIRROR_MARGIN)
    return Alignment(Similarity(matrices[int(mirrored)]), bool(not mirrored and gain > _FAR_BETTER))


def _fix_a_pose(points: Floats) -> bool:
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return len(points) >= 3 and bool(spreads[1] > 0.02 * spreads[0])


def _by_landmarks(sources: Floats, targets: Floats, scaled: bool) -> tuple[Floats, Floats]:
    twice = np.stack([sources] * 2), np.stack([targets] * 2)
    matrices = fit_similarities(*twice, np.ones((2, len(sources))), np.array([1.0, -1.0]), scaled)
    misfits = np.linalg.norm(_apply(matrices, sources) - targets, axis=2).mean(axis=1)
    return matrices, misfits + 1e-3 * np.ptp(targets, axis=0).max()


def _by_shapes(source: Shape, target: Shape, scaled: bool, seed: int, progress: Progress) -> tuple[Floats, Floats]:
    """The best proper map and the best mirrored one, and the misfit of each."""
    progress(0, "Aligning")
    source_axes, target_axes = run_together([lambda: principal_axes(source), lambda: principal_axes(target)])
    starts = _starts(source_axes, target_axes, scaled)
    kept = np.arange(starts.shape[1])[None].repeat(2, axis=0)
    for done, (few, many, iterations, survivors) in enumerate(_ROUNDS):
        sides = _Samples(source, few, many, seed), _Samples(target, few, many, seed)
        matrices = starts.reshape(-1, 4, 4)
        for iteration in range(iterations):
            progress((done + iteration / iterations) / len(_ROUNDS), "Aligning")
            matrices, misfits = _improve(matrices, *sides, scaled)
        misfits = misfits.reshape(2, -1)
        misfits[0, kept[0] < 2] /= _AS_GIVEN_MARGIN
        best = np.argsort(misfits, axis=1, kind="stable")[:, :survivors]
        kept, misfits = np.take_along_axis(kept, best, 1), np.take_along_axis(misfits, best, 1)
        starts = np.take_along_axis(matrices.reshape(2, -1, 4, 4), best[..., None, None], 1)
    return starts[:, 0], misfits[:, 0] + 1e-9 * target.size


def _starts(source: PrincipalAxes, target: PrincipalAxes, scaled: bool) -> Floats:
    """(2, starts, 4, 4), proper and then mirrored: as given, as given but centred, and by the principal axes."""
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
    mirror = Similarity.between(source.centroid, source.axes.T @ np.diag([1.0, 1, -1]) @ source.axes, source.centroid)
    return np.array([[start.matrix for start in proper], [(start @ mirror).matrix for start in proper]])


class _Samples:
    def __init__(self, shape: Shape, few: int, many: int, seed: int) -> None:
        self.many = sample_points(shape, many, seed)
        self.few = self.many[np.linspace(0, many - 1, few).astype(int)]
        self._tree = KDTree(self.many, balanced_tree=False)

    def nearest(self, points: Floats) -> Floats:
        found: Floats = self.many[self._tree.query(points, eps=0.2)[1]]
        return found


def _improve(matrices: Floats, source: _Samples, target: _Samples, scaled: bool) -> tuple[Floats, Floats]:
    """One ICP step for every start, and each one's mean gap before it."""
    forward, backward = run_together(
        [
            lambda: target.nearest(_apply(matrices, source.few)),
            lambda: source.nearest(_apply(np.linalg.inv(matrices).astype(np.float64), target.few)),
        ]
    )
    sources = np.concatenate([np.broadcast_to(source.few, forward.shape), backward], axis=1)
    targets = np.concatenate([forward, np.broadcast_to(target.few, backward.shape)], axis=1)
    gaps = np.linalg.norm(_apply(matrices, sources) - targets, axis=2)
    each_way = gaps.reshape(len(gaps), 2, -1)
    kept = each_way <= np.quantile(each_way, _KEPT_SHARE, axis=2, keepdims=True)
    handedness = np.sign(np.linalg.det(matrices))
    return fit_similarities(sources, targets, kept.reshape(gaps.shape) * 1.0, handedness, scaled), gaps.mean(axis=1)


def _apply(matrices: Floats, points: Floats) -> Floats:
    moved: Floats = points @ matrices[:, :3, :3].mT + matrices[:, None, :3, 3]
    return moved
