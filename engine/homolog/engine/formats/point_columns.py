"""Which row of a table of points is its header, and which columns hold what."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from homolog.engine.errors import InputError
from homolog.engine.formats.numerals import is_missing, is_number
from homolog.engine.formats.tables import SPACES, Row, cell_text, counts_from_zero
from homolog.engine.shapes.mesh import Convention

AXIS_NAMES: list[tuple[tuple[str, ...], Convention | None]] = [
    (("x", "y", "z"), None),
    (("l", "p", "s"), "LPS"),
    (("r", "a", "s"), "RAS"),
    (("points 0", "points 1", "points 2"), None),
    *((("easting", "northing", up), None) for up in ("elevation", "height", "altitude", "z")),
]
FILLER = {"coord", "coords", "coordinate", "pos", "position", "point", "axis", "value", "in"}
FILLER |= {"m", "cm", "mm", "um", "\N{GREEK SMALL LETTER MU}m", "nm", "px"}
LABEL_NAMES = ("label", "labels", "landmark", "landmark name", "name", "lm", "landmark id", "id", "")
LANDMARK_EDITOR = "Version 1.0"
"""The first line of a .pts whose rows each begin with a label, which may look like a number."""
BRACKETED = re.compile(r"[(\[].*?[)\]]")
SPREADSHEET_ERROR = re.compile(r"#([A-Z/0]+[!?]|N/A)")
SPECIMEN_NAMES = tuple(
    noun + suffix for noun in ("specimen", "individual", "subject") for suffix in ("", " id", " name", " no", " number")
)


@dataclass(frozen=True)
class Layout:
    first_line: int
    """Where the points begin."""
    names: list[str]
    """Of every column; empty strings where there is no header."""
    axes: list[int]
    label: int | None
    specimen: int | None
    convention: Convention | None


def plain_name(name: str) -> str:
    """A column's name without case, punctuation or units.

    >>> plain_name("//X"), plain_name("Position Y [mm]"), plain_name("coordZ"), plain_name("Points:0")
    ('x', 'y', 'z', 'points 0')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", BRACKETED.sub(" ", name))
    words = re.findall(r"[^\W_]+", spaced.casefold())
    return " ".join([word for word in words if word not in FILLER] or words)


def find_layout(sample: list[Row], separator: str) -> Layout:
    """Work out a table's layout from its first rows."""
    if sample[1:] and separator != SPACES and counts_from_zero(sample[0][1]):
        if sample[0][1][0] and all(cell.strip("- ").isdecimal() for _, cells in sample for cell in cells):
            raise InputError(
                f"line {sample[0][0]} may be a point or pandas' header; put the header x,y,z there or above"
            )
        sample = sample[1:]
    counts = [0 if is_comment(cells) else sum(map(is_number, cells)) for _, cells in sample]
    usual = max(Counter(count for count in counts if count > 1).most_common(1), default=(None, 0))[0]
    first = len(sample) if usual is None else counts.index(usual)
    for index in reversed(range(first)):
        names = [cell_text(cell).lstrip("#/ ") for cell in sample[index][1]]
        is_header = not any(map(is_number, names)) and _named_axes(list(map(plain_name, names)))
        if is_header and (rows := [cells for _, cells in sample[index + 1 :] if not is_comment(cells, len(names))]):
            return _headed(sample[index][0] + 1, names, rows)
    if usual is None:
        raise InputError("holds no points: no line has x, y and z as numbers")

    rows = [cells for (_, cells), count in zip(sample, counts, strict=True) if count == usual]
    while first and _is_like_point(sample[first - 1][1]):
        first -= 1
    line, above = sample[first][0], sample[first - 1][1] if first else []
    if (
        len(above) == len(rows[0])
        and not is_comment(above)
        and not counts[first - 1]
        and sum(map(bool, above)) >= usual
    ):
        return _headed(line, list(map(cell_text, above)), rows)
    return _headless(line, rows, labels_lead=sample[0][1] == LANDMARK_EDITOR.split())


def is_comment(cells: list[str], width: int | None = None) -> bool:
    """Not so a point whose label is "#1", nor, in a table of known `width`, a row of the specimen "#1"."""
    if not cells[0].startswith(("#", "//")) or SPREADSHEET_ERROR.match(cells[0]):
        return False
    one_word, numbers = re.fullmatch(r"#\w+", cells[0]), sum(map(is_number, cells[1:]))
    if len(cells) == width and re.match(r"#\w", cells[0]):
        return numbers + (sum(map(is_missing, cells)) if one_word else 0) < 3
    return not (one_word and sum(map(is_number, cells[1:4])) == 3)


def _is_like_point(cells: list[str]) -> bool:
    """Mostly numbers or marks of missing ones: a point to read or to complain of, and no title."""
    filled = [cell for cell in cells if cell.strip()]
    values = sum(is_number(cell) or is_missing(cell) for cell in filled)
    return values > 1 and 2 * values > len(filled) and not is_comment(cells)


def _named_axes(keys: list[str]) -> tuple[list[int], Convention | None] | None:
    for axes, convention in (*AXIS_NAMES, (("x", "y"), None)):
        if set(axes) <= set(keys):
            if any(keys.count(axis) > 1 for axis in axes):
                raise InputError(f"has several columns for one of {', '.join(axes)}; keep one of each")
            return [keys.index(axis) for axis in axes], convention
    return None


def _headed(line: int, names: list[str], rows: list[list[str]]) -> Layout:
    widths = {len(cells) for cells in rows}
    if widths == {len(names) + 1} and all(cells[-1].strip() for cells in rows) and _are_row_names(rows):
        names = ["", *names]  # As R writes them.
    elif len(names) > max(widths, default=0) and any(map(BRACKETED.fullmatch, names)):
        names = [name for name in names if not BRACKETED.fullmatch(name)]  # "x (mm)", split at its space.
    if not names[0] and widths == {len(names) - 1}:
        names = names[1:]  # The "#" before "x y z".
    keys = list(map(plain_name, names))
    numeric, texts = _column_kinds(rows, len(names))
    specimen = next((keys.index(name) for name in SPECIMEN_NAMES if name in keys), None)
    named_labels = [keys.index(name) for name in LABEL_NAMES if name in keys and keys.index(name) in numeric + texts]
    spare = [k for k in numeric if k not in named_labels and k != specimen]
    axes, convention = _named_axes(keys) or (spare, None)
    if len(axes) not in (2, 3) or (len(axes) == 2 and not set(spare) <= set(axes)):
        raise InputError(f"name its coordinates' columns x, y and z; they are now: {', '.join(names)[:100]}")
    distinct = [k for k in texts if (specimen is not None and keys[k] != "status") or _mostly_distinct(rows, k)]
    label = next((k for k in (*named_labels, *distinct) if k not in (*axes, specimen)), None)
    return Layout(line, names, axes, label, specimen, convention)


def _headless(line: int, rows: list[list[str]], *, labels_lead: bool) -> Layout:
    width = max(map(len, rows))
    numeric, texts = _column_kinds(rows, width)
    label = next((k for k in texts if _mostly_distinct(rows, k)), None)
    if len(numeric) > 3 and (numeric[0] == 0 if labels_lead else _numbers_rows(rows, numeric[0])):
        counter, *numeric = numeric
        label = counter if label is None else label
    if len(numeric) < 2 or (len(numeric) == 2 and any(k > numeric[0] for k in texts)):
        raise InputError("holds no points: its columns mix words and numbers")
    return Layout(line, [""] * width, numeric[:3], label, None, None)


def _column_kinds(rows: list[list[str]], width: int) -> tuple[list[int], list[int]]:
    """The columns that are mostly numbers, and the others that are not empty."""
    numeric, texts = list[int](), list[int]()
    for k in range(width):
        if filled := [cells[k] for cells in rows if k < len(cells) and not is_missing(cells[k])]:
            (numeric if 2 * sum(map(is_number, filled)) > len(filled) else texts).append(k)
    return numeric, texts


def _mostly_distinct(rows: list[list[str]], column: int) -> bool:
    return 2 * len({cells[column] for cells in rows if column < len(cells)}) > len(rows)


def _are_row_names(rows: list[list[str]]) -> bool:
    return _numbers_rows(rows, 0) or not any(is_number(cells[0]) for cells in rows)


def _numbers_rows(rows: list[list[str]], column: int) -> bool:
    """Whether a column counts from 0 or 1, or holds rising whole numbers beside others that are not whole."""
    if len(rows) < 2 or not all(cells[column].strip().isdecimal() for cells in rows):
        return False
    steps = {int(later[column]) - int(earlier[column]) for earlier, later in pairwise(rows)}
    fractional = any("." in cell or "," in cell for cells in rows for cell in cells[column + 1 : column + 2])
    return (steps == {1} and int(rows[0][column]) <= 1) or (min(steps) > 0 and fractional and len(rows) > 2)
