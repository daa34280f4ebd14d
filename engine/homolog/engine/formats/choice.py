"""Which structures of a segmentation or a scan make the shape."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from homolog.engine.errors import InputError


@dataclass(frozen=True)
class SegmentChoice:
    """A mesh has nothing to choose from, and ignores this."""

    labels: tuple[str, ...] = ()
    """The numbers or names of segments, whose union is the shape."""
    threshold: float | None = None
    """For a grey-level scan: the shape is all that is at least this bright."""

    def __post_init__(self) -> None:
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"the threshold must be a finite number, not {self.threshold}")
        if self.labels and self.threshold is not None:
            raise InputError("give labels for a segmentation or a threshold for a grey-level scan, not both")

    @classmethod
    def of(
        cls, labels: Iterable[str | int] | str | int | None = None, threshold: float | None = None
    ) -> "SegmentChoice":
        """From one label or several, as a command line or a JSON file gives them.

        >>> SegmentChoice.of([17, "left amygdala"]).labels
        ('17', 'left amygdala')
        """
        several = [labels] if isinstance(labels, str | int) else () if labels is None else labels
        return cls(tuple(map(str, several)), threshold)


NO_CHOICE = SegmentChoice()
