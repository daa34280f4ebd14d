"""Landmarks as a table with one row for each specimen, as geomorph and MorphoJ have them."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.catalogue import natural_order
from homolog.engine.formats.numerals import decimal_mark, is_missing, is_number, parse_points
from homolog.engine.formats.point_columns import BRACKETED, LABEL_NAMES, SPECIMEN_NAMES, is_comment, plain_name
from homolog.engine.formats.point_table import SPECIMEN
from homolog.engine.formats.tables import SAMPLE_LINES, Row, cell_text, counts_from_zero, split_rows, write_rows
from homolog.engine.formats.text import open_text
from homolog.engine.shapes.landmarks import Landmarks

AXIS_COLUMNS = (
    re.compile(r"(?P<label>.+?)[\s_.:-](?P<axis>[xyz])", re.IGNORECASE | re.DOTALL),
    re.compile(r"(?P<axis>[xyz])(?:[\s_.:-]|(?=\d))(?P<label>.+)", re.IGNORECASE),
    re.compile(r"(?P<label>.+)(?P<axis>[xyz])", re.IGNORECASE),
)
"""nose_x, x1 and LM1X."""
SERIES = re.compile(r"(raw ?coord|proc ?coord|coord|v|x|)[_. ]?\d+", re.IGNORECASE)
"""Columns that are merely numbered, as MorphoJ, R and pandas write them."""
FEWEST_WITH_NAMES, FEWEST_ALONE = 9, 18
"""How many unexplained columns of numbers make a row a specimen, and not a point with its colour and normal."""
MOST_UNNAMED_SPECIMENS = 5_000


class _Layout(NamedTuple):
    first_line: int
    name: int | None
    columns: list[int]
    """The coordinates, landmark by landmark."""
    labels: list[str] | None = None


def holds_specimens(path: Path) -> bool:
    with open_text(path) as file:
        rows = split_rows(file, of_numbers=True)[1]
        layout = _find_layout(list(islice(rows, SAMPLE_LINES)))
        if layout is None or layout.name is not None or layout.labels:
            return layout is not None
        return next(islice(file, MOST_UNNAMED_SPECIMENS, None), None) is None


def read(path: Path, name: str) -> list[Landmarks]:
    with open_text(path) as file:
        separator, found = split_rows(file, of_numbers=True)
        rows = list(found)
    layout = _find_layout(rows[:SAMPLE_LINES])
    assert layout is not None
    heading = [cells for line, cells in rows if line < layout.first_line]
    body = [row for row in rows if row[0] >= layout.first_line and row[1] not in heading and _is_specimen(row[1])]
    width = max(layout.columns) + 1
    for line, cells in body:
        if len(cells) < width or any(cell.strip() for cell in cells[len(body[0][1]) :]):
            raise InputError(f"line {line} has {len(cells):,} cells, and other specimens have {len(body[0][1]):,}")
    words = [(line, cells[k]) for line, cells in body for k in layout.columns]
    mark = decimal_mark((word for _, word in words), separator)
    count = len(layout.columns)
    dimensions = count // len(layout.labels) if layout.labels else dimensions_of(words, count)
    points = parse_points(words, dimensions, mark).reshape(len(body), -1, 3)
    names = ["" if layout.name is None else cell_text(cells[layout.name]) for _, cells in body]
    return [Landmarks.from_rows(layout.labels, own, None, title) for own, title in zip(points, names, strict=True)]


def dimensions_of(words: Sequence[tuple[int, str]], count: int) -> int:
    """Whether `count` unnamed coordinates are of 3D or of 2D landmarks. Where both fit, 2D needs evidence."""
    if count % 6:
        if count % 2 and count % 3:
            raise InputError(f"has {count:,} coordinates for each specimen, which make neither 3D nor 2D landmarks")
        return 2 if count % 3 else 3
    spelled = [word for _, word in words[: 20 * count]]
    values = parse_points(words[: 20 * count], 2, decimal_mark(spelled, ";"))[:, :2].reshape(-1, count)
    values = np.ma.masked_invalid(values)
    # Values on one axis lie nearer to each other than to those on another, and aligned ones sum to zero.
    steps = {k: np.abs(values[:, k:] - values[:, :-k]).mean() for k in (2, 3)}
    sums = {k: np.abs(values.reshape(len(values), -1, k).mean(axis=1)).mean() for k in (2, 3)}
    return 2 if steps[2] < 0.6 * steps[3] or sums[2] < 0.01 * sums[3] else 3


def _is_specimen(cells: list[str]) -> bool:
    """Not a title or a note."""
    if is_comment(cells, len(cells)):
        return False
    return any(map(is_number, cells[1:])) or sum(bool(cell.strip()) and is_missing(cell) for cell in cells) > 1


def _find_layout(sample: list[Row]) -> _Layout | None:
    widths = Counter(len(cells) for _, cells in sample if len(cells) >= 6)
    if not widths:
        return None
    width = max(widths, key=lambda each: (widths[each], each))
    rows = [(line, cells) for line, cells in sample if len(cells) >= width - 1 and sum(map(bool, cells)) > 3]
    if not rows:
        return None
    (line, first), body = rows[0], [cells for _, cells in rows[1:] if len(cells) == width]
    if 2 * sum(is_number(cell) or is_missing(cell) for cell in first) > len(first) and not counts_from_zero(first):
        return _unnamed(line, [first, *body], range(len(first)))
    titles = [""] * (width - len(first)) + [cell_text(cell) for cell in first]  # R leaves out the names' title.
    keys = list(map(plain_name, titles))
    # Beside a column of specimens and none of labels, M_x and pos_x are landmarks' columns and not plain axes.
    by_specimen = keys[0] in SPECIMEN_NAMES and set(keys).isdisjoint(LABEL_NAMES[:-1])
    if not body or {"x", "y"} <= set(map(str.lower, titles) if by_specimen else keys):
        return None
    for pattern in AXIS_COLUMNS:
        labels, columns = _named_axes(titles, pattern)
        if len(labels) > 1:
            return _Layout(line + 1, _name_column(keys, body, columns), columns, labels)
    series: dict[str, list[int]] = {}
    for k, title in enumerate(titles):
        if numbered := SERIES.fullmatch(title):
            series.setdefault(numbered[1].lower().replace(" ", ""), []).append(k)
    for prefix in ("rawcoord", "proccoord"):
        if prefix in series:
            columns = sorted(series[prefix], key=lambda k: natural_order(titles[k]))
            return _Layout(line + 1, _name_column(keys, body, columns), columns)
    return _unnamed(line + 1, body, max(series.values(), key=len), keys) if series else None


def _named_axes(titles: list[str], pattern: re.Pattern[str]) -> tuple[list[str], list[int]]:
    found: dict[str, list[tuple[str, int]]] = {axis: [] for axis in "xyz"}
    for k, title in enumerate(titles):
        bare = title if pattern.fullmatch(title) else BRACKETED.sub("", title).strip()
        if match := pattern.fullmatch(bare):
            found[match["axis"].lower()].append((match["label"], k))
    partners: dict[tuple[str, str], list[int]] = {}
    for axis, members in found.items():
        for label, k in members:
            partners.setdefault((label, axis), []).append(k)
    paired = [label for label, _ in found["x"] if (label, "y") in partners]
    axes = "xyz" if any((label, "z") in partners for label in paired) else "xy"
    if len(paired) > 1:
        for label in dict.fromkeys(label for label, _ in partners):
            counts = [len(partners.get((label, axis), ())) for axis in axes]
            if len(set(counts)) > 1 and (sum(map(bool, counts)) > 1 or label.isdecimal()):
                raise InputError(f"has no {axes[counts.index(min(counts))]} column for landmark {label!r}")
        return paired, [partners[label, axis].pop(0) for label in paired for axis in axes]
    return [], []


def _unnamed(line: int, body: list[list[str]], among: Sequence[int], keys: Sequence[str] = ()) -> _Layout | None:
    """The last run of columns of numbers, of which the first may number the specimens."""
    columns: list[int] = []
    for k in reversed(among):
        cells = [row[k] for row in body if k < len(row)]
        if not columns and not any(map(str.strip, cells)):
            continue
        if 2 * sum(is_number(cell) or is_missing(cell) for cell in cells) <= len(cells):
            break
        columns.insert(0, k)
    if columns[:1] == [0] and len(columns) % 3 and all(row[0].strip().isdecimal() for row in body):
        columns = columns[1:] if len(columns) % 3 == 1 or len(columns) % 2 else columns
    if len(columns) < (FEWEST_WITH_NAMES if columns[:1] != [0] and not is_number(body[0][0]) else FEWEST_ALONE):
        return None
    return _Layout(line, _name_column(keys, body, columns), columns)


def _name_column(keys: Sequence[str], body: list[list[str]], coordinates: list[int]) -> int | None:
    """The column titled as the specimens', else the first of distinct text, else the first."""
    others = sorted(set(range(len(body[0]))) - set(coordinates))
    titled = [keys.index(title) for title in (*SPECIMEN_NAMES, "id", "name") if title in keys]
    texts = [k for k in others if len({row[k] for row in body if not is_number(row[k])}) == len(body)]
    return next(iter([*titled, *texts, *(k for k in others if k == 0)]), None)


def write(specimens: Sequence[Landmarks], names: Sequence[str], path: Path, separator: str) -> None:
    labels = specimens[0].rows()[0]
    if odd := [specimen.name for specimen in specimens if specimen.rows()[0] != labels]:
        raise InputError(f"one row for each specimen needs the same landmarks in all, and {odd[0]} has others")
    rows = (
        [name, *("NA" if math.isnan(value) else value for value in specimen.rows()[1].ravel().tolist())]
        for name, specimen in zip(names, specimens, strict=True)
    )
    write_rows(path, [SPECIMEN, *(f"{label}_{axis}" for label in labels for axis in "xyz")], rows, separator)
