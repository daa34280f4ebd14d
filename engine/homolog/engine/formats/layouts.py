"""Noticing that a study's files are several structures of each subject, and not one specimen each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.catalogue import stem_of
from homolog.engine.formats.choice import ALL
from homolog.engine.formats.shapes import load
from homolog.engine.formats.subjects import part_names
from homolog.engine.shapes.axes import PrincipalAxes, principal_axes
from homolog.engine.storage import PathLike

Layout: TypeAlias = dict[str, dict[str, Path]]
"""The files by subject and then by part."""

SIDE = re.compile(r"(?<![a-z])(left|right|[lr]h?)(?![a-z])", re.IGNORECASE)
SAMPLED_SUBJECTS, SAMPLED_PARTS = 4, 3
SAME_AREA = 0.08
"""Two poses of one body differ in their proportions too, but by less than this share in area."""
UNLIKE = 0.25
"""The least difference in the logarithms of their proportions that tells structures apart."""


def parts_warning(files: Sequence[PathLike]) -> str | None:
    """What to tell a user whose specimens look like the parts of fewer subjects.

    Names alone cannot tell hip_1 and femur_1 from male_1 and female_1, so a few of the suspected files are read.
    """
    paths = list(map(Path, files))
    for k, layout in enumerate([_by_folder(paths), *_by_name(paths)]):
        remedy = "put each subject's files in a folder and " if k else ""
        counts = Counter(part for parts in layout.values() for part in parts)
        common = [part for part, count in counts.most_common() if count > 1 and 2 * count >= len(layout)]
        common = [part for part in common if not part.isdecimal()]  # Numbers name specimens, as in male/1 and male/2.
        if 2 * sum(counts[part] for part in common) > len(paths) and _are_structures(layout, common):
            return (
                f"these files look like {len(layout):,} subjects with several structures each "
                f"({', '.join(common[:5])}{', ...' * (len(common) > 5)}); "
                f"{remedy}pass --parts, or give the files of one structure only"
            )
    return None


def _by_folder(files: list[Path]) -> Layout:
    folders: dict[Path, list[Path]] = {}
    for file in files:
        folders.setdefault(file.parent, []).append(file)
    return {str(folder): dict(zip(part_names(folder, own), own, strict=True)) for folder, own in folders.items()}


def _by_name(files: list[Path]) -> Iterator[Layout]:
    """Names such as hip_07, 07_hip and anna_hip, and a folder for each structure, such as hip/07."""
    patterns = (
        r"(?P<part>\D+)(?P<subject>\d.*)",
        r"(?P<subject>.*\d)(?P<part>\D+)",
        r"(?P<subject>[^_]+)_(?P<part>.+)",
    )
    for pattern in patterns:
        layout: Layout = {}
        for file in files:
            if match := re.fullmatch(pattern, stem_of(file)):
                layout.setdefault(match["subject"], {})[match["part"].strip("-_. ")] = file
        yield layout
    layout = {}
    for file in files:
        layout.setdefault(stem_of(file), {})[file.parent.name] = file
    yield layout


def _are_structures(layout: Layout, parts: list[str]) -> bool:
    """Whether two of the parts differ in shape, or lie apart, in the same way in every subject. Sides are specimens."""
    distinct = list({SIDE.sub("", part).strip("-_. ").casefold(): part for part in parts}.values())[:SAMPLED_PARTS]
    measured: dict[Path, PrincipalAxes] = {}
    areas: dict[Path, float] = {}
    for first, second in combinations(distinct, 2):
        having_both = ((own[first], own[second]) for own in layout.values() if first in own and second in own)
        pairs = list(islice(having_both, SAMPLED_SUBJECTS))
        for file in {file for pair in pairs for file in pair} - measured.keys():
            with suppress(InputError):  # The study will name it.
                shape = load(file, ALL)
                measured[file], areas[file] = principal_axes(shape), shape.area
        pairs = [(a, b) for a, b in pairs if a in measured and b in measured]
        axes = [(measured[a], measured[b]) for a, b in pairs]
        posed = all(abs(areas[a] - areas[b]) < SAME_AREA * areas[a] for a, b in pairs)
        if len(axes) > 1 and ((_differ_alike(axes) and not posed) or _lie_apart_alike(axes)):
            return True
    return False


def _differ_alike(pairs: list[tuple[PrincipalAxes, PrincipalAxes]]) -> bool:
    variances = np.array([[each.variances for each in pair] for pair in pairs]) + 1e-300
    proportions = np.log(variances[..., 1:] / variances[..., :1] + 1e-4) / 2
    differences = proportions[:, 0] - proportions[:, 1]
    return bool(((differences > UNLIKE).all(axis=0) | (differences < -UNLIKE).all(axis=0)).any())


def _lie_apart_alike(pairs: list[tuple[PrincipalAxes, PrincipalAxes]]) -> bool:
    radii = np.array([np.sqrt(a.variances.sum()) + np.sqrt(b.variances.sum()) for a, b in pairs]) + 1e-300
    gaps = np.array([np.linalg.norm(a.centroid - b.centroid) for a, b in pairs]) / radii
    return bool(gaps.min() > 0.5 and gaps.max() < 1.25 * gaps.min())
