"""Landmarks that were placed by hand before a run, matched to its specimens and to the template's rows."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import load_landmarks, load_specimens, stem_of, survey
from homolog.engine.formats.catalogue import naming
from homolog.engine.populations.cohort import Member, Paths, as_paths, is_result
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.pairing import pair
from homolog.engine.shapes.placing import place_on
from homolog.engine.storage import PathLike

Known: TypeAlias = Paths | Mapping[str, Landmarks | PathLike]
"""Landmark files that are named like their specimens, folders or tables of them; or landmarks by specimen's name."""


def known_files(known: Known) -> list[Path]:
    if isinstance(known, Mapping):
        return [Path(each) for each in known.values() if not isinstance(each, Landmarks)]
    return [file for path in as_paths(known) for file in (_under(path) if path.is_dir() else [path])]


def match_known(known: Known, members: Sequence[Member], template: Landmarks | None) -> dict[str, Floats]:
    """By specimen, a point for each of the template's rows, or NaN. Each set must lie on its specimen."""
    if known and template is None:
        raise InputError("calibrating needs landmarks on the template too")
    found: dict[str, Floats] = {}
    for member, marks, source in _assigned(known, members):
        assert template is not None
        if member.name in found:
            raise InputError(f"{source}: {member.name} has been given two sets of landmarks; keep one")
        shape = member.load().whole
        with naming(source):
            found[member.name] = in_rows_of(template, place_on(marks, shape))
    return found


def in_rows_of(template: Landmarks, other: Landmarks) -> Floats:
    """The points of `other`, one for each of the template's rows. What was only guessed counts as absent."""
    partners, points = pair(template, other).partners, other.rows()[1]
    points[np.isin(other.statuses, ("doubtful", "estimated"))] = np.nan
    return np.where(partners[:, None] < 0, np.nan, points[partners])


def _assigned(known: Known, members: Sequence[Member]) -> Iterable[tuple[Member, Landmarks, PathLike]]:
    by_name: dict[str, list[Member]] = {}
    for each in members:
        by_name.setdefault(stem_of(each.path), []).append(each)
    by_name |= {each.name: [each] for each in members}
    if isinstance(known, Mapping):
        if unknown := known.keys() - by_name.keys():
            raise InputError(f"landmarks were given for {min(unknown)!r}, which is none of the specimens")
        for name, marks in known.items():
            member = _only(by_name[name], name)
            yield member, marks if isinstance(marks, Landmarks) else load_landmarks(marks), name
        return
    for path in as_paths(known):
        matched = False
        for file in known_files(path):
            specimens = load_specimens(file)
            for marks in specimens:
                names = [stem_of(file)] * (len(specimens) == 1) + [marks.name, stem_of(marks.name)]
                if namesakes := next((by_name[name] for name in names if name in by_name), None):
                    matched = True
                    beside = [each for each in namesakes if each.path.parent.resolve() == file.parent.resolve()]
                    yield _only(beside or namesakes, file), marks, file
        if not matched:
            raise InputError(f"{path}: holds no landmarks that are named like a specimen, such as {members[0].name!r}")


def _only(namesakes: Sequence[Member], source: PathLike) -> Member:
    if len(namesakes) > 1:
        names = " or ".join(each.name for each in namesakes[:2])
        raise InputError(f"{source}: these landmarks could be those of {names}; name them like the right one")
    return namesakes[0]


def _under(folder: Path) -> list[Path]:
    return [file for file in survey([folder]).landmark_files if not is_result(file, [folder])]
