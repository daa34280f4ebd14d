"""The choices that a study adds to those of a registration."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from homolog.engine.errors import InputError
from homolog.engine.settings import check_choice, check_range

Names: TypeAlias = Iterable[str | int] | str | int | None
ScoreKind: TypeAlias = Literal["points", "momenta"]

DEFAULT_ROUNDS = 2
"""How often an atlas's template is moved to the mean before the last fits."""
DEFAULT_PERMUTATIONS = 9_999
SIGNIFICANCE = 0.05
EXAMPLE_COUNT = 12
SHOWN_MODES = 3
SHOWN_DEVIATIONS = 2.0
"""The first modes are exported as meshes and animations, this many standard deviations to either side."""


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """As a study stores them."""

    scores: ScoreKind = "points"
    snap: bool = False
    rounds: int = DEFAULT_ROUNDS
    parts: bool | None = None
    """Whether each folder or segmentation is one specimen. With None, files that look like parts are refused."""
    labels: tuple[str, ...] = ()
    threshold: float | None = None

    carry: tuple[str, ...] = ()
    """Vertex arrays of the template, to put on each specimen's own mesh."""
    carry_back: tuple[str, ...] = ()
    """Vertex arrays of the specimens, to put on the template."""

    @classmethod
    def of(cls, **given: Any) -> "StudyOptions":
        """From JSON or from a caller, who may give one name or number in place of several."""
        for name in given.keys() & {"labels", "carry", "carry_back"}:
            several = [given[name]] if isinstance(given[name], str | int) else given[name] or ()
            given[name] = tuple(map(str, several))
        return cls(**given)

    def __post_init__(self) -> None:
        check_choice("scores", self.scores, ScoreKind)
        check_range("rounds", self.rounds, 0)


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where a study's registrations run."""

    count: int | None = None
    """Local processes. None sizes them by the cores, the memory and the device; 1 stays in this process."""
    scheduler: str | None = None
    """The address of a dask.distributed scheduler, whose workers then run them."""

    def __post_init__(self) -> None:
        check_range("the number of workers", self.count, 1)
        if self.count and self.scheduler:
            raise InputError("a scheduler has its own workers: give its address or a number of workers, not both")
