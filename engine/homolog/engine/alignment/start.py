"""What an alignment hands to the fit."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from homolog.engine.alignment.pose.bending import Bending
from homolog.engine.alignment.similarity import Similarity
from homolog.engine.arrays import Floats

Cause: TypeAlias = Literal[
    "unmatched", "folded", "distorted", "other side", "other pose", "ambiguous", "landmarks", "stray landmark"
]


class Finding(NamedTuple):
    """A reason to doubt a fit."""

    cause: Cause
    message: str
    remedy: dict[str, Any] = {}  # noqa: RUF012
    """Settings that are worth a try."""
    landmarks: tuple[str, ...] = ()
    """The labels of those to blame."""

    @property
    def spoils_the_fit(self) -> bool:
        return self.cause != "stray landmark"


@dataclass(frozen=True, eq=False)
class Start:
    similarity: Similarity = field(default_factory=Similarity)
    bending: Bending | None = None
    """Comes before the similarity."""
    partial: bool = False
    """Whether a part of either shape has no counterpart."""
    findings: tuple[Finding, ...] = ()
    expected: tuple[Floats, Floats, float] | None = None
    """Where limbs have moved but must not be bent: points of the source, where they belong, and the target's size."""

    @property
    def strays(self) -> set[str]:
        """The labels of paired landmarks that must not guide the fit."""
        return {label for finding in self.findings if not finding.spoils_the_fit for label in finding.landmarks}

    def apply(self, points: Floats) -> Floats:
        """From the source to where the geodesic begins."""
        return self.similarity.apply(self.bending.apply(points) if self.bending else points)
