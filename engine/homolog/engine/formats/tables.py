"""Tables as people save them, with any separator, title rows and empty rows; and CSV that is safe to open."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO, TypeAlias

from homolog.engine.errors import InputError
from homolog.engine.formats.catalogue import reading
from homolog.engine.formats.numerals import is_number
from homolog.engine.formats.text import open_text
from homolog.engine.storage import PathLike, atomic_write

SAMPLE_LINES = 200
SEPARATORS = "\t;,|"
SPACES = " "
FORMULA = re.compile(r"'*[\s]*[=+\-@\t\r]")
"""What a spreadsheet would run, perhaps behind apostrophes of its own."""
UNIT = re.compile(r"\s*(-?|[(\[]?([cmnuµμ]?m|px|k?g|units?)[)\]]?)\s*")
TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)

Row: TypeAlias = tuple[int, list[str]]
"""A line's number and its cells."""


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    """As wide as the header."""


def split_rows(file: TextIO, *, of_numbers: bool) -> tuple[str, Iterator[Row]]:
    """A table's separator, and its rows that are not empty. A table `of_numbers` may be separated by spaces."""
    sample = list(islice(file, SAMPLE_LINES))
    while sample and not sample[-1].strip() and (more := list(islice(file, SAMPLE_LINES))):
        sample += more
    if any("\0" in line for line in sample):
        raise InputError("is not UTF-8 text; if it is a table, save it as 'CSV UTF-8'")
    if sample and re.fullmatch(r'"?sep=.?"?\s*', sample[0]):
        sample[0] = "\n"
    body = [line for line in sample if not line.startswith("#")] or sample

    def merit(separator: str) -> tuple[int, int]:
        rows = [cells for _, cells in _split(body, separator)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        counts = [sum(map(is_number, cells)) for cells in rows] if of_numbers else []
        return sum(count > 1 for count in counts), max(widths.values(), default=0)

    separator = max(SEPARATORS + SPACES * of_numbers, key=merit)
    return separator, _without_trimmings(_split(chain(sample, file), separator))


def _without_trimmings(rows: Iterator[Row]) -> Iterator[Row]:
    """Leave out a row of units under the header, and a row of totals at the end."""
    held: list[Row] = []
    in_heading = True
    for row in rows:
        if in_heading:
            if all(UNIT.fullmatch(cell) for cell in row[1]) and held:
                continue
            in_heading = sum(map(is_number, row[1])) < 2
        yield from held
        held = [row]
    if held and not TOTAL.fullmatch(held[0][1][0]):
        yield from held


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if "".join(cells).strip())


def cell_text(cell: str) -> str:
    """A cell as its author meant it: without padding, or the apostrophe that `write_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell.strip()


def read_table(path: PathLike) -> Table:
    """The header and the rows of a user's CSV or TSV, as text. Titles, empty rows and empty columns are left out."""
    with reading(path), open_text(path) as file:
        rows = [(line, list(map(cell_text, cells))) for line, cells in split_rows(file, of_numbers=False)[1]]
        if not rows:
            raise InputError("is empty")
        filled = [sum(map(bool, cells)) for _, cells in rows]
        usual = max(Counter(count for count in filled if count > 1).most_common(1), default=(1, 0))[0]
        # A header may leave its first cell blank; a title fills fewer cells than that.
        first = next(
            k
            for k, (_, cells) in enumerate(rows)
            if filled[k] + (usual > 1 and filled[k] > 1 and not cells[0]) >= usual
        )
        header = rows[first][1]
        body = [(line, cells) for line, cells in rows[first + 1 :] if cells != header]
        for line, cells in body:
            if any(cells[len(header) :]):
                raise InputError(f"line {line} has {len(cells)} cells, and the header on line {rows[first][0]} fewer")
        padded = [header, *(cells + [""] * (len(header) - len(cells)) for _, cells in body)]
        used = [k for k in range(len(header)) if any(cells[k] for cells in padded)]
        header, *values = ([cells[k] for k in used] for cells in padded)
        return Table(header, values)


def write_rows(path: Path, header: Sequence[object], rows: Iterable[Iterable[object]], separator: str = ",") -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows(map(inert, row) for row in chain([header], rows))


def write_csv(path: PathLike, header: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
    """Write a table atomically. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    with atomic_write(path) as draft:
        write_rows(draft, header, rows)


def inert(value: object) -> object:
    """A cell that no spreadsheet runs."""
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if FORMULA.match(text) and not is_number(text) else text
