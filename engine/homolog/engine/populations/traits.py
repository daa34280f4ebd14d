"""The user's own table of specimens, such as their species or age, matched to a study's names."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import read_table, stem_of
from homolog.engine.formats.catalogue import named_format
from homolog.engine.formats.numerals import decimal_mark, is_missing, is_number, parse_numbers
from homolog.engine.storage import PathLike

MOST_GROUPS = 8
"""A column of numbers with more values than this is a measurement, and otherwise a code for groups."""


@dataclass(frozen=True)
class Trait:
    """One column, with a cell for each specimen. That of a specimen with no row or no value is empty."""

    name: str
    cells: tuple[str, ...]

    def numbers(self) -> Floats | None:
        """Those of a measurement, with NaN where one is missing."""
        values = {*self.cells} - {""}
        if len(values) <= MOST_GROUPS or not all(map(is_number, values)):
            return None
        # Only a colour depends on them, and either reading of 1,234 keeps their order.
        return parse_numbers(self.cells, decimal_mark(values, ";"), range(len(self.cells)))


def read_traits(path: PathLike, names: Sequence[str]) -> list[Trait]:
    """The columns of a CSV or TSV, but for the one that names most of the specimens, by stem or by file."""
    header, rows = read_table(path)
    matches = [[_rows_named(name, index) for name in names] for index in map(_index, zip(*rows, strict=True))]
    key = max(range(len(matches)), key=lambda column: sum(map(bool, matches[column])), default=None)
    if key is None or not any(matches[key]):
        raise InputError(f"{path}: no column holds the specimens' names, such as {names[0]!r}")
    if len(header) < 2:
        raise InputError(f"{path}: holds the specimens' names and no other column")
    for name, found in zip(names, matches[key], strict=True):
        if any(rows[row] != rows[found[0]] for row in found):
            raise InputError(f"{path}: has {len(found)} different rows for {name!r}; keep one")
    own = [rows[found[0]] if found else [""] * len(header) for found in matches[key]]
    return [
        Trait(title or f"column {column + 1}", tuple("" if is_missing(row[column]) else row[column] for row in own))
        for column, title in enumerate(header)
        if column != key
    ]


def _index(cells: Sequence[str]) -> dict[str, list[int]]:
    """The rows under each spelling, exact or loose."""
    index: dict[str, list[int]] = {}
    for row, cell in enumerate(cells):
        stem = stem_of(cell.replace("\\", "/")) if named_format(cell) else cell
        for spelling in (f"={stem}", _loose(stem)):
            index.setdefault(spelling, []).append(row)
    return index


def _rows_named(name: str, index: dict[str, list[int]]) -> list[int]:
    return index.get(f"={name}") or index.get(_loose(name), [])


def _loose(name: str) -> str:
    """A spreadsheet turns 007 into 7, and spaces and accents have several spellings."""
    return "~" + (name.lstrip("0") if name.isdecimal() and int(name) else normalize("NFKC", name).casefold())
