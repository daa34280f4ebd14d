"""Which structures of a segmentation or a scan make the shape."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.shapes.pairing import loose_spelling

EVERY_SEGMENT = "all"
MOST_LISTED = 150


class Segment(NamedTuple):
    label: int
    name: str
    """Its number, where the file gives it no name."""
    colour: tuple[int, ...] | None
    """Red, green and blue, up to 255."""
    voxels: int
    volume: float


class ChoiceNeeded(InputError):
    """A segmentation has several segments, and none was chosen."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = list(segments)
        super().__init__(
            f"holds {len(segments):,} segments: {_listed(segments)}; choose with --label, "
            f"which you may repeat, or join them with --label {EVERY_SEGMENT}"
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return InputError, self.args  # A worker sends back only the message.


class ThresholdNeeded(InputError):
    """A volume is a grey-level scan. Its range is that of a sample of its voxels."""

    def __init__(self, lowest: float, highest: float, suggested: float) -> None:
        self.lowest, self.highest, self.suggested = lowest, highest, suggested
        super().__init__(
            f"is a grey-level scan, with values from about {lowest:.4g} to {highest:.4g}, and not a segmentation; "
            f"give the least brightness of the shape, such as --threshold {suggested:g}"
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return InputError, self.args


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
        several = () if labels is None else [labels] if isinstance(labels, str | int | np.integer) else labels
        return cls(tuple(map(str, several)), threshold)

    @property
    def spelled(self) -> str:
        return " or ".join(map(repr, self.labels))

    def allows(self, name: str, number: int | None = None) -> bool:
        """Whether a part is among those chosen, as all are where there are no labels."""
        own = {loose_spelling(each) for each in (name, EVERY_SEGMENT, *([] if number is None else [str(number)]))}
        return not self.labels or not own.isdisjoint(map(loose_spelling, self.labels))

    def among(self, segments: Sequence[Segment]) -> list[Segment]:
        """Those that the labels name, whatever the case and the separators. A label that names none is refused."""
        chosen: list[Segment] = []
        for label in self.labels:
            named = (
                [each for each in segments if each.name == label]
                or [each for each in segments if str(each.label) == label.strip()]
                or [each for each in segments if loose_spelling(each.name) == loose_spelling(label)]
                or list(segments) * (label.casefold() == EVERY_SEGMENT)
            )
            if not named:
                raise InputError(
                    f"has no voxel of a segment {label!r}; its segments are {_listed(segments) or 'empty'}"
                )
            chosen += named
        return list(dict.fromkeys(chosen))


def _listed(segments: Sequence[Segment]) -> str:
    names = [each.name if each.name == str(each.label) else f"{each.label} ({each.name})" for each in segments]
    return ", ".join(names[:MOST_LISTED]) + ", ..." * (len(names) > MOST_LISTED)


NO_CHOICE = SegmentChoice()
ALL = SegmentChoice((EVERY_SEGMENT,))
