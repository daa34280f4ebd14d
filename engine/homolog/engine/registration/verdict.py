"""Measuring a fit, and judging whether its correspondence can be believed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from homolog.engine.alignment import Finding, Start
from homolog.engine.arrays import Floats, Mask
from homolog.engine.compiled import run_together
from homolog.engine.registration.terms.surface import SurfaceTerm
from homolog.engine.registration.warp import Warp
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape

_FAR, _MOST_UNMATCHED = 0.03, 0.03
"""In girths; and the share of either shape that may lie that far from the other."""
_LEAST_SHARED = 0.45
"""Of at least one of the shapes."""
_MOST_AREA_CHANGE, _MOST_SHEAR = 3.5, 3.5
"""The factor by which a patch may grow or shrink, or be drawn out one way more than the other."""
_MOST_DISTORTED = 0.05
"""The share of the source that may change by more."""
_MOST_MISLED = 0.05
"""Of the root of the target's area: the mean distance from where a change of pose would take each point."""


@dataclass(frozen=True, eq=False)
class Gaps:
    """Between one part of the moved source and its partner."""

    source: Shape
    moved: Shape
    target: Shape
    shared: tuple[Mask, Mask]
    """The vertices of each that have a counterpart."""

    @cached_property
    def distances(self) -> list[Floats]:
        """From each vertex of the moved source, and then of the target."""
        moved, target = self.moved, self.target
        return run_together(
            [lambda: distances_to(moved.vertices, target), lambda: distances_to(target.vertices, moved)]
        )

    @property
    def counted(self) -> Floats:
        return np.concatenate([own[kept] for own, kept in zip(self.distances, self.shared, strict=True)])

    def extent(self, side: int, vertices: Mask | None = None) -> float:
        """The area, length or count of a side as its file has it: a paw crushed to a thread is still a paw."""
        cells, sizes = (self.source, self.target)[side].simplices()
        return float(sizes.sum() if vertices is None else (vertices[cells].mean(axis=1) * sizes).sum())


def doubts_of(start: Start, warp: Warp) -> tuple[Finding, ...]:
    """What there is to say against the alignment, now that it is known where it led."""
    if start.expected:
        points, places, size = start.expected
        if np.linalg.norm(warp.apply(points) - places, axis=1).mean() > _MOST_MISLED * size:
            message = "The two are in different poses, and this alignment cannot swing a limb. Use the automatic one."
            return *start.findings, Finding("other pose", message, {"align": "auto"})
    return start.findings


def judge(
    parts: Sequence[Gaps], terms: Sequence[SurfaceTerm], start: Start, least_jacobian: float, girth: float
) -> list[Finding]:
    """Each reason not to believe the fit, the deepest cause first."""
    own = [*_unmatched(parts, start.partial, girth), *_distorted(terms)]
    if any(finding.spoils_the_fit for finding in start.findings):
        own = []  # They would only be symptoms, with advice that does not help.
    if least_jacobian <= 0:
        message = f"The warp folds space: its Jacobian determinant falls to {least_jacobian:.3g}."
        own.append(Finding("folded", message))
    return [*start.findings, *own]


def _unmatched(parts: Sequence[Gaps], partial: bool, girth: float) -> list[Finding]:
    advice = "Paired landmarks can help." if partial else "If a part of one is missing, fit them as partial."
    remedy = {} if partial else {"overlap": "partial"}
    for part in parts:
        name = f" ({part.source.name})" * (len(parts) > 1)
        if max(part.extent(side, part.shared[side]) / part.extent(side) for side in range(2)) < _LEAST_SHARED:
            return [Finding("unmatched", f"Poor fit: less than half of either shape{name} has a counterpart. {advice}")]
        for side, which, other in ((0, "source", part.target), (1, "target", part.moved)):
            limit = _FAR * girth + _spacing(other)
            far = part.shared[side] & (part.distances[side] > limit)
            if far.any() and (share := part.extent(side, far) / part.extent(side, part.shared[side])) > _MOST_UNMATCHED:
                cause = f"{share:.0%} of the {which}{name} ends more than {limit:.3g} from the other shape"
                return [Finding("unmatched", f"Poor fit: {cause}. {advice}", remedy)]
    return []


def _distorted(terms: Sequence[SurfaceTerm]) -> list[Finding]:
    share = max((distorted_share(term) for term in terms), default=0)
    if share <= _MOST_DISTORTED:
        return []
    message = (
        f"Poor fit: {share:.0%} of the source had to be crushed or stretched to reach the target, so its points have "
        "probably not met their counterparts. The shapes may be too unlike. A more similar source, or paired "
        "landmarks, can help."
    )
    return [Finding("distorted", message)]


def distorted_share(term: SurfaceTerm) -> float:
    """Of the source's own area or length, by how the geodesic changed each cell against the typical one."""
    if term.moved is None:
        return 0.0
    (shape, presence), (cells, sizes) = term.source, term.source.shape.simplices()
    sizes = sizes * (1 if presence is None else presence[cells].mean(axis=1)) + 1e-300
    before, after = (points[cells[:, 1:]] - points[cells[:, :1]] for points in (shape.vertices, term.moved))
    before, after = (np.einsum("nai,nbi->nab", sides, sides) for sides in (before, after))
    before += 1e-6 * np.eye(before.shape[1]) * np.einsum("naa->n", before)[:, None, None] + 1e-300
    squares = np.linalg.solve(before, after)
    changes = np.sqrt(np.abs(np.linalg.det(squares))) + 1e-12
    wrong = np.abs(np.log(changes / np.median(changes))) > np.log(_MOST_AREA_CHANGE)
    if shape.kind == "surface":  # The trace is the sum of the two squared stretches.
        wrong |= np.einsum("naa->n", squares) / changes > _MOST_SHEAR + 1 / _MOST_SHEAR
    return float(np.average(wrong, weights=sizes))


def _spacing(shape: Shape) -> float:
    """How far from a cloud a point on its surface can be."""
    if shape.kind != "points" or len(shape.vertices) < 2:
        return 0.0
    half = Shape.from_clean(shape.vertices[1::2], shape.triangles, shape.segments)
    return float(np.quantile(distances_to(shape.vertices[::2][:: 1 + len(shape.vertices) // 10_000], half), 0.9))
