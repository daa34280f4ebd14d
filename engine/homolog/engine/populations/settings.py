"""The choices that a study adds to those of a registration."""

from dataclasses import dataclass

from homolog.engine.errors import InputError
from homolog.engine.settings import check_range

DEFAULT_ROUNDS = 3
"""How often an atlas's template is moved to the mean before the last fits."""
EXAMPLE_COUNT = 12
SHOWN_MODES = 3
SHOWN_DEVIATIONS = 2.0
"""The first modes are exported as meshes and animations, this many standard deviations to either side."""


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
