"""From a segmentation or a grey-level scan to rows of the list."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from homolog.app.state.items import Item
from homolog.app.state.parts import joined
from homolog.engine.formats import (
    NO_CHOICE,
    ChoiceNeeded,
    SegmentChoice,
    ThresholdNeeded,
    read_segmentation,
    stem_of,
)
from homolog.engine.progress import Progress, portion
from homolog.engine.shapes.subject import Subject

Arrangement: TypeAlias = Literal["apart", "joined", "parts"]
Question: TypeAlias = ChoiceNeeded | ThresholdNeeded


class Unpacking(NamedTuple):
    choice: SegmentChoice = NO_CHOICE
    arrangement: Arrangement = "joined"


def unpack(
    path: Path, wanted: Unpacking, ask: Callable[[Path, Question], Unpacking], progress: Progress
) -> tuple[list[Item], Unpacking]:
    """The shapes, and the choice that made them. `ask` is called where `wanted` does not settle it."""
    try:
        volume = read_segmentation(path, wanted.choice, portion(progress, 0, 0.3))
    except ThresholdNeeded as question:
        return unpack(path, ask(path, question), ask, progress)
    try:
        segments = volume.chosen(wanted.choice)
    except ChoiceNeeded:
        wanted = ask(path, ChoiceNeeded(volume.segments))
        segments = volume.chosen(wanted.choice)
    stem, threshold = stem_of(path), wanted.choice.threshold
    groups, items = [segments] if wanted.arrangement == "joined" else [[each] for each in segments], []
    for index, group in enumerate(groups):
        share = portion(progress, 0.3 + 0.7 * index / len(groups), 0.3 + 0.7 * (index + 1) / len(groups))
        item, names = Item.of(volume.shape(group, share)), ", ".join(each.name for each in group)
        if threshold is not None:
            item = replace(item, note=f"All of {path.name} that is at least as bright as {threshold:g}.")
        elif len(volume.segments) == 1:
            item = replace(item, path=str(path.resolve()))
        else:
            item = replace(
                item, name=f"{stem} {names}" if len(group) == 1 else stem, note=f"From {path.name}: {names}."
            )
        colour = group[0].colour if len(group) == 1 else None
        items.append(replace(item, colour=f"#{bytes(colour[:3]).hex()}") if colour else item)
    if wanted.arrangement != "parts":
        return items, wanted
    subject = Subject.of_shapes({each.name: item.shape for each, item in zip(segments, items, strict=True)}, stem)
    return [replace(Item.of(joined(subject)), note=f"From {path.name}, with its parts kept apart.")], wanted
