"""The similarity that lays one shape on another, whole or in part."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from homolog.engine.alignment.choice import Choice, choose
from homolog.engine.alignment.fragments import locate, settle_in
from homolog.engine.alignment.icp import improve, whole_placings
from homolog.engine.alignment.overlap import Overlap
from homolog.engine.alignment.similarity import Similarity
from homolog.engine.alignment.skin import Skin
from homolog.engine.alignment.supple import SuppleFit, fit_supple
from homolog.engine.arrays import Floats, Indices
from homolog.engine.compiled import run_together
from homolog.engine.progress import Progress
from homolog.engine.settings import RegistrationSettings

_CLOSE = 1.55
"""Times the best residual: placings within this get a short fit."""
CROP_MARGIN = 0.12
"""In sizes."""
_ALIKE, _UNLIKE = 0.017, 0.024
"""The cost of a short fit below which it is a sure judge; and above which one shape may be a piece of the other."""
_TIED = 1.3
"""Times the best cost."""
_SAME, SNUG = 0.0015, 0.012
"""In sizes: the gap between two copies of one shape; and a residual that leaves no limb astray."""
_DECISIVE, _MOST_GAP = 0.75, 0.014
"""A piece's gap must be that share of what it was as a whole, and this share of its size."""
_PLAIN = 1.4
"""A piece that fits elsewhere at less than this many times the cost is too plain to place."""
_SMALL = 0.7
"""Of the whole's size."""


@dataclass(frozen=True, eq=False)
class Placing:
    similarity: Similarity
    choice: Choice
    cost: float
    """That of its short fit."""
    partial: bool = False
    ambiguous: bool = False
    snug: bool = False


def place(ours: Skin, theirs: Skin, settings: RegistrationSettings, progress: Progress) -> Placing:
    scaled = settings.chosen_align != "rigid"
    matrices, misfits = whole_placings(ours, theirs, scaled, progress)
    tried = _short_fits(ours, theirs, matrices, _contenders(matrices, misfits, settings))
    close, fits, costs = list(tried), [fit for fit, _ in tried.values()], np.array([cost for _, cost in tried.values()])
    choice = choose(
        np.array([fit.nearest_similarity(ours).matrix for fit in fits]), costs, ours, theirs, settings.mirror
    )
    fit = fits[choice.row]
    if settings.overlap != "whole":
        progress(0.8, "Aligning")
        overlap = Overlap(ours.placed(fit.similarity, fit.apply(ours.points)), theirs)
        broken = settings.overlap == "partial" or overlap.is_partial(CROP_MARGIN)
        broken = broken or (overlap.stands_out and settles_as_partial(ours, theirs, fit.similarity, scaled))
        if broken or fit.cost > _UNLIKE or ours.cut != theirs.cut:
            found = _as_piece(ours, theirs, matrices, fit.similarity, broken, settings)
            if found or broken:
                return found or Placing(_settled(ours, theirs, fit.similarity, scaled)[0], choice, fit.cost, True)
    nearest = fit.nearest_similarity(ours)
    copy = settle_in(ours, theirs, nearest.matrix[None], scaled)
    if copy.costs[0] < _SAME or not scaled:
        begun = copy.matrices if copy.costs[0] < _SAME else nearest.matrix[None]
        similarity = Similarity(improve(begun, ours, theirs, scaled)[0][0])
    else:  # Where the shapes differ, the short fit has found better partners than the nearest points are.
        similarity = fit_supple(ours, theirs, nearest).nearest_similarity(ours)
    snug = misfits[close[choice.row]] < SNUG * theirs.size or fit.cost < SNUG
    return Placing(similarity, choice, fit.cost, ambiguous=choice.ambiguous, snug=snug)


def _short_fits(ours: Skin, theirs: Skin, matrices: Floats, rows: Indices) -> dict[int, tuple[SuppleFit, float]]:
    """By row, a short fit from each of those placings, and the cost by which it is to be judged."""

    def first(row: int) -> tuple[int, tuple[SuppleFit, float]]:
        return row, (fit := fit_supple(ours, theirs, Similarity(matrices[row])), fit.cost)

    def second(row: int) -> tuple[int, tuple[SuppleFit, float]]:
        forth = fit_supple(ours, theirs, tried[row][0].nearest_similarity(ours))
        back = fit_supple(theirs, ours, forth.nearest_similarity(ours).inverse())
        return row, (forth, (forth.cost + back.cost) / 2)

    def least() -> float:
        return min(cost for _, cost in tried.values())

    tried = dict(run_together([partial(first, row) for row in rows.tolist()]))
    if least() > _UNLIKE:  # The residuals then say little.
        tried |= run_together([partial(first, row) for row in range(len(matrices)) if row not in tried])
    tied = [row for row, (_, cost) in tried.items() if cost < _TIED * least()]
    if len(tied) > 1 and least() > _ALIKE:
        # Between unlike shapes one short fit is too rough a judge, so a second starts afresh from where it ended.
        tried |= run_together([partial(second, row) for row in tied])
    return tried


def settles_as_partial(ours: Skin, theirs: Skin, similarity: Similarity, scaled: bool) -> bool:
    return Overlap(ours.placed(_settled(ours, theirs, similarity, scaled)[0]), theirs).is_partial(CROP_MARGIN)


def _settled(
    ours: Skin, theirs: Skin, similarity: Similarity, scaled: bool, iterations: int = 10
) -> tuple[Similarity, float]:
    """Refined with whichever shape as the piece then lies closer, and that one's cost."""
    effort = 500, 8_000, iterations
    forth = settle_in(ours, theirs, similarity.matrix[None], scaled, effort)
    back = settle_in(theirs, ours, similarity.inverse().matrix[None], scaled, effort)
    if forth.costs[0] < back.costs[0]:
        return Similarity(forth.matrices[0]), float(forth.costs[0])
    return Similarity(back.matrices[0]).inverse(), float(back.costs[0])


def _as_piece(
    ours: Skin, theirs: Skin, guesses: Floats, as_whole: Similarity, broken: bool, settings: RegistrationSettings
) -> Placing | None:
    """A placing of either as a piece of the other, if it fits far better so, and shows a break or is known `broken`."""
    scaled = settings.chosen_align != "rigid"
    ways = [(ours, theirs, guesses), (theirs, ours, np.linalg.inv(guesses).astype(np.float64))]
    if not broken and ours.cut != theirs.cut:
        ways = [way for way in ways if way[0].cut]
    found = run_together([partial(locate, *way, scaled, settings.seed) for way in ways])
    (piece, whole, _), (matrices, costs) = min(zip(ways, found, strict=True), key=lambda each: each[1].costs.min())
    enough = _DECISIVE * _settled(ours, theirs, as_whole, scaled, 0)[1]
    if costs.min() > (enough if settings.overlap == "partial" else min(enough, _MOST_GAP)):
        return None
    matrices = matrices[_contenders(matrices, costs, settings)]
    fits = run_together([partial(fit_supple, piece, whole, Similarity(matrix), False) for matrix in matrices])
    costs = np.array([fit.cost * whole.size / (piece.size * fit.similarity.scale) for fit in fits])
    choice = choose(matrices, costs, piece, whole, settings.mirror)
    inside = fits[choice.row].similarity
    similarity = inside if piece is ours else inside.inverse()
    if not (broken or Overlap(ours.placed(similarity), theirs).is_partial()):
        return None
    plain = piece.size * inside.scale < _SMALL * whole.size and choice.lead < _PLAIN
    return Placing(similarity, choice, float(costs[choice.row]), True, choice.ambiguous or plain)


def _contenders(matrices: Floats, misfits: Floats, settings: RegistrationSettings) -> Indices:
    """The rows of those close to the best of all, or to the best that is allowed."""
    mirrored = np.linalg.det(matrices) < 0
    close = misfits <= _CLOSE * misfits.min()
    # The best proper map always stays, since it tells whether the shapes have a side at all.
    for hand in (~mirrored, mirrored)[: 1 + (settings.mirror == "always")]:
        close |= hand & (misfits <= misfits[hand].min(initial=np.inf) * (1 if settings.mirror == "auto" else _CLOSE))
    return np.flatnonzero(close)
