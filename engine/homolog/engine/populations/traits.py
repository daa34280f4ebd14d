"""The user's own table of specimens, such as their species or age, matched to a study's names."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import Table, stem_of
from homolog.engine.formats.catalogue import named_format, reading
from homolog.engine.formats.numerals import decimal_mark, is_missing, is_number, parse_numbers
from homolog.engine.formats.point_columns import SPECIMEN_NAMES, SPREADSHEET_ERROR, plain_name
from homolog.engine.formats.tables import read_sheets, table_of
from homolog.engine.shapes.pairing import loose_spelling
from homolog.engine.storage import PathLike

MOST_GROUPS = 8
"""A column of numbers with more values than this is a measurement, and otherwise a code for groups."""
NAME_TITLES = (*SPECIMEN_NAMES, "name", "id", "sample", "sample id", "file", "file name", "filename")
COUNTER_TITLES = ("", "no", "nr", "n", "row", "index", "x", "unnamed 0", "1")
"""What R, pandas and people call a column that only counts the rows."""


@dataclass(frozen=True)
class Trait:
    """One column, with a cell for each specimen. That of a specimen with no row or no value is empty."""

    name: str
    cells: tuple[str, ...]
    separator: str = field(default="", compare=False)
    """Of its file, which can settle what 1,234 means."""

    def values(self) -> Floats | None:
        """The numbers, however few differ, with NaN where one is missing. None for a column of text.

        A measurement with a word among its numbers is refused, since it would otherwise be taken for many groups.
        """
        filled = {*self.cells} - {""}
        words = sum(not is_number(cell) for cell in filled)
        if not filled or (words and len(filled) - words <= max(MOST_GROUPS, 4 * words)):
            return None
        try:
            return parse_numbers(self.cells, decimal_mark(filled, self.separator), range(1, len(self.cells) + 1))
        except InputError as error:
            raise InputError(f"column {self.name!r}: {str(error).rpartition(': ')[2]}") from error

    def numbers(self) -> Floats | None:
        """Those of a measurement, to colour by, with NaN where one is missing."""
        filled = {*self.cells} - {""}
        if len(filled) <= MOST_GROUPS or not all(map(is_number, filled)):
            return None
        return Trait(self.name, self.cells, ";").values()  # Either reading of 1,234 keeps the order of the colours.


@dataclass(frozen=True)
class TraitTable:
    traits: list[Trait]
    key: str
    """The title of the column that names the specimens."""
    unmatched: tuple[str, ...]
    """The specimens that have no row."""

    @property
    def note(self) -> str | None:
        """A sentence that names the specimens without a row, if there are any."""
        if not self.unmatched:
            return None
        more = f" and {len(self.unmatched) - 20:,} more" if self.unmatched[20:] else ""
        return f"The table's column {self.key!r} has no row for {', '.join(self.unmatched[:20])}{more}."


class _Join(NamedTuple):
    """What one column makes of the specimens."""

    column: int
    title: str
    rows: list[list[int]]
    """For each specimen, the rows that name it."""
    exact: int
    counts_rows: bool

    @property
    def matched(self) -> int:
        return sum(map(bool, self.rows))

    @property
    def titled(self) -> bool:
        return plain_name(self.title) in NAME_TITLES

    @property
    def only_counts(self) -> bool:
        return self.counts_rows and plain_name(self.title) in COUNTER_TITLES


def read_traits(path: PathLike, names: Sequence[str]) -> list[Trait]:
    """The columns of a table, but for the one that names the specimens, by stem or by file."""
    return match_traits(path, names).traits


def match_traits(path: PathLike, names: Sequence[str]) -> TraitTable:
    """Join a CSV, TSV or Excel table to the specimens. Of a workbook, the sheet that names most of them is taken."""
    with reading(path):
        separator, sheets = read_sheets(path)
        spelled = set(names)
        tables = [table_of(rows, lambda cell: _stem(cell) in spelled) for rows in sheets]
        joined = [(table, _joins(table, names)) for table in tables]
        (header, rows), joins = max(joined, key=lambda each: max((join.matched for join in each[1]), default=0))
        key = _key(joins, names)
        if len(header) < 2:
            raise InputError("holds the specimens' names and no other column")
        for name, found in zip(names, key.rows, strict=True):
            if any(rows[row] != rows[found[0]] for row in found):
                raise InputError(f"has {len(found)} different rows for {name!r}; keep one")
    own = [rows[found[0]] if found else [""] * len(header) for found in key.rows]
    traits = [
        Trait(_title(header, join.column), tuple(_value(row[join.column]) for row in own), separator)
        for join in joins
        if join is not key and not join.only_counts
    ]
    unmatched = tuple(name for name, found in zip(names, key.rows, strict=True) if not found)
    return TraitTable(traits, _title(header, key.column), unmatched)


def _key(joins: list[_Join], names: Sequence[str]) -> _Join:
    """The column of names. Exact matches beat loose ones, and a column that counts the rows gives way to any other."""
    most = max((join.matched for join in joins), default=0)
    # Row numbers match 001 to 099 loosely in any table, and so prove nothing.
    likely = [join for join in joins if 2 * join.matched >= most > 0 and (join.exact or not join.only_counts)]
    likely = [join for join in likely if all(len(rows) < 2 for rows in join.rows) or join.titled] or likely
    likely = [join for join in joins if join.titled and join.matched and join not in likely] + likely
    likely = [join for join in likely if not join.only_counts] or likely
    if not likely:
        raise InputError(f"no column holds the specimens' names, such as {names[0]!r}")
    best = max(likely, key=lambda join: (2 * join.matched >= most, join.exact, join.matched, join.titled))
    for rival in likely:
        disagree = any(ours and theirs and ours != theirs for ours, theirs in zip(best.rows, rival.rows, strict=True))
        as_good = (rival.exact, rival.matched) == (best.exact, best.matched)
        credible = (rival.titled > best.titled or best.counts_rows) and (rival.exact or not best.exact)
        if disagree and rival.titled >= best.titled and (as_good or credible):
            raise InputError(
                f"both {best.title or 'the first column'!r} and {rival.title!r} could hold the specimens' names, "
                "and they disagree; remove one, or title the right one 'specimen'"
            )
    return best


def _joins(table: Table, names: Sequence[str]) -> list[_Join]:
    joins = []
    for column, cells in enumerate(zip(*table.rows, strict=True)):
        exact: dict[str, list[int]] = {}
        loose: dict[Hashable, list[int]] = {}
        for row, stem in enumerate(map(_stem, cells)):
            exact.setdefault(stem, []).append(row)
        wanted = set(names)
        for stem in exact.keys() - wanted - {""}:  # A row that is one specimen's to the letter is no other's.
            loose.setdefault(loose_spelling(stem), []).extend(exact[stem])
        claims = Counter(loose_spelling(name) for name in names if name not in exact)
        rows = [
            exact.get(name) or (loose.get(loose_spelling(name), []) if claims[loose_spelling(name)] == 1 else [])
            for name in names
        ]
        counts_rows = any(list(cells) == list(map(str, range(first, first + len(cells)))) for first in (0, 1))
        joins.append(_Join(column, table.header[column], rows, len(wanted & exact.keys()), counts_rows))
    return joins


def _stem(cell: str) -> str:
    return stem_of(cell.replace("\\", "/")) if named_format(cell) else cell


def _title(header: Sequence[str], column: int) -> str:
    return header[column] or f"column {column + 1}"


def _value(cell: str) -> str:
    """Text that looks the same is one group, however it was typed."""
    is_empty = is_missing(cell) or SPREADSHEET_ERROR.fullmatch(cell)
    return "" if is_empty else unicodedata.normalize("NFC", " ".join(cell.split()))
