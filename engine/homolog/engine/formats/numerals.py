"""Numbers as spreadsheets spell them, with either decimal mark."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError

Mark: TypeAlias = Literal[".", ","]

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "?", "-"})
SPACERS = "'\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE} "
MINUS = "\N{MINUS SIGN}"
PLACEHOLDER = 9999
PLACEHOLDERS = (999, PLACEHOLDER, 99999)


def _spelling(grouping: str, fraction: str) -> re.Pattern[str]:
    whole = rf"([1-9]\d{{0,2}}([{grouping}{SPACERS}]\d{{3}})+|\d+)"
    return re.compile(rf"\s*[-+{MINUS}]?({whole}({fraction})?|(?=.\d){fraction})([eE][-+]?\d+)?\s*")


SPELLINGS: dict[Mark, re.Pattern[str]] = {".": _spelling(",", r"\.\d*"), ",": _spelling(".", r",\d+")}


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in SPELLINGS.values())


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def decimal_mark(cells: Iterable[str], separator: str) -> Mark:
    """The mark that most of these cells can only be read with. Refuses to guess what 1,234 means."""
    votes = dict.fromkeys(SPELLINGS, 0)
    doubtful = ""
    for cell in cells:
        fitting = [mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(cell)]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
        elif fitting and "," in cell:
            doubtful = cell
    if any(votes.values()) or not doubtful:
        return max(votes, key=votes.__getitem__)
    if separator == ";":
        return ","
    raise InputError(f"{doubtful.strip()!r} may have a decimal comma or a thousands separator; use decimal points")


def parse_numbers(cells: Sequence[str], mark: Mark, lines: Sequence[int]) -> Floats:
    """A column's values, with NaN for those that are missing. `lines` are the cells' lines, for the message."""
    plain = cells
    if mark == ",":  # A point, if there is one, is made unreadable for `float`.
        plain = "\0".join(cells).replace(".", "!").replace(",", ".").split("\0")
    try:
        return np.fromiter(map(float, plain), np.float64, len(cells))
    except ValueError:
        return np.array([_parse(cell, mark, line) for cell, line in zip(cells, lines, strict=True)])


def _parse(cell: str, mark: Mark, line: int) -> float:
    if is_missing(cell):
        return math.nan
    if not SPELLINGS[mark].fullmatch(cell):
        cause = "uses another decimal mark than the other values" if is_number(cell) else "is not a number"
        raise InputError(f"line {line}: {cell.strip()[:40]!r} {cause}")
    grouping = SPACERS + ".,".replace(mark, "")
    return float(cell.strip().translate(str.maketrans(mark + MINUS, ".-", grouping)))


def parse_points(words: Sequence[tuple[int, str]], dimensions: int, mark: Mark | None = None) -> Floats:
    """(n, 3) landmarks from their coordinates, each with its line. With no `mark`, a comma is a decimal mark too."""
    if dimensions not in (2, 3):
        raise InputError(f"its landmarks have {dimensions} dimensions; Homolog reads 2 or 3")
    cells = [word if mark else word.replace(",", ".") for _, word in words]
    values = parse_numbers(cells, mark or ".", [line for line, _ in words]).reshape(-1, dimensions)
    return np.pad(without_placeholders(values), ((0, 0), (0, 3 - dimensions)))


def without_placeholders(points: Floats) -> Floats:
    """NaN for each landmark whose coordinates are all 9999 or the like, which is how programs mark a missing one."""
    marked = (points == points[:, :1]).all(axis=1) & np.isin(np.abs(points[:, 0]), PLACEHOLDERS)
    return np.where(marked[:, None], np.nan, points)
