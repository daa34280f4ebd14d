"""A source and a target, checked and reduced to what is compared."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape, landmarks_on
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.pairing import Pairing, pair
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Part, Subject, join, pair_parts
from homolog.engine.storage import PathLike

SubjectLike: TypeAlias = Subject | ShapeLike


@dataclass(frozen=True, eq=False)
class Pair:
    source: Subject
    target: Subject
    parts: list[tuple[Part, Part]]
    """Those that both have."""
    landmarks: Landmarks | None
    """The source's, to be carried."""
    guides: Pairing | None
    """Those with partners on the target."""

    @classmethod
    def of(
        cls,
        source: SubjectLike,
        target: SubjectLike,
        settings: RegistrationSettings,
        source_landmarks: Landmarks | PathLike | None = None,
        target_landmarks: Landmarks | PathLike | None = None,
    ) -> "Pair":
        source, target = _masked([_as_subject(source), _as_subject(target)], settings.mask)
        parts = pair_parts(source, target)
        for ours, theirs in parts:
            if (ours.shape.kind == "curve") != (theirs.shape.kind == "curve"):
                names = f"{ours.shape.name} and {theirs.shape.name}"
                raise InputError(f"{names}: a curve can be registered only to another curve")
        carried, partners = landmarks_on(source.whole, source_landmarks), landmarks_on(target.whole, target_landmarks)
        return cls(source, target, parts, carried, pair(carried, partners) if carried and partners else None)

    @cached_property
    def ours(self) -> Shape:
        """What is compared of the source, as one shape."""
        return join([ours.visible for ours, _ in self.parts], self.source.name)

    @cached_property
    def theirs(self) -> Shape:
        return join([theirs.visible for _, theirs in self.parts], self.target.name)

    @property
    def masked(self) -> bool:
        return any(part.ignored.any() for parts in self.parts for part in parts)


def _as_subject(given: SubjectLike) -> Subject:
    subject = given if isinstance(given, Subject) else Subject.of(as_shape(given))
    for part in subject.parts:
        if not part.shape.size > 0:
            raise InputError(f"{part.shape.name}: a single point cannot be registered")
    return subject


def _masked(subjects: list[Subject], name: str | None) -> list[Subject]:
    """With the non-zero vertices of the array `name` ignored, wherever a part has it."""
    if name is None:
        return subjects
    arrays = {key for subject in subjects for part in subject.parts for key in part.shape.original.point_data}
    if name not in arrays:
        others = f"; they have {', '.join(sorted(arrays))}" if arrays else ""
        raise InputError(f"neither {subjects[0].name} nor {subjects[1].name} has a vertex array {name!r}{others}")
    return [subject.masked(name) for subject in subjects]
