"""Tables as people save them, with any separator, title rows and empty rows; and CSV that is safe to open."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple, TextIO, TypeAlias

from homolog.engine.errors import InputError
from homolog.engine.formats.catalogue import reading
from homolog.engine.formats.numerals import decimal_mark, is_missing, is_number, parse_numbers
from homolog.engine.formats.text import open_text
from homolog.engine.formats.unread import unread_format
from homolog.engine.storage import PathLike, atomic_write

SAMPLE_LINES = 200
MOST_SUMMED_ROWS = 20_000
SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm")
SEPARATORS = "\t;,|"
SPACES = " "
GUARDED = re.compile(r"'*\s*([=+\-@\t\r]|#(?!\w+$)|//)")
"""What a spreadsheet would run or a reader would take for a comment, perhaps behind apostrophes of its own."""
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
    if not of_numbers and 2 * merit(separator)[1] < sum(bool(line.strip()) for line in body) <= merit(SPACES)[1] + 1:
        separator = SPACES  # As R's write.table has it.
    return separator, _without_trimmings(_split(chain(sample, file), separator))


def _without_trimmings(rows: Iterator[Row]) -> Iterator[Row]:
    """Leave out a row of units under the header, and a row of totals at the end."""
    earlier: list[Row] = []
    held = next(rows, None)
    if held is None:
        return
    in_heading = True
    for row in rows:
        if in_heading:
            in_heading = sum(map(is_number, held[1])) < 2
            if earlier and _gives_units(held[1], row[1]):
                held = row
                continue
        if len(earlier) < MOST_SUMMED_ROWS:
            earlier.append(held)
        yield held
        held = row
    if not (TOTAL.fullmatch(held[1][0]) and _gives_totals(held[1], earlier)):
        yield held


def _gives_units(cells: list[str], below: list[str]) -> bool:
    return all(
        UNIT.fullmatch(cell) and (not cell.strip(" -") or is_number(value) or is_missing(value))
        for cell, value in zip_longest(cells, below, fillvalue="")
    )


def _gives_totals(cells: list[str], above: list[Row]) -> bool:
    """A landmark or a specimen may be called "total" too, but its numbers are not the sums of their columns."""
    if len(above) == MOST_SUMMED_ROWS or any(cell.startswith("=") for cell in cells):
        return True
    columns = [k for k, cell in enumerate(cells) if is_number(cell)]
    for k in columns:
        spelled = [row[k] for _, row in above if k < len(row) and is_number(row[k])] + [cells[k]]
        try:
            *values, total = parse_numbers(spelled, decimal_mark(spelled, ";"), range(len(spelled)))
        except InputError:
            return False
        counts_rows = len(columns) == 1 and total == len(values)
        if len(values) < 2 or not (counts_rows or math.isclose(sum(values), total, rel_tol=1e-3, abs_tol=0.006)):
            return False
    return bool(columns)


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if "".join(cells).strip())


def cell_text(cell: str) -> str:
    """A cell as its author meant it: without padding, or the apostrophe that `write_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and GUARDED.match(cell) else cell.strip()


def read_table(path: PathLike) -> Table:
    """The header and the rows of a user's table, as text. Titles, empty rows and empty columns are left out."""
    with reading(path):
        return table_of(read_sheets(path)[1][0])


def read_sheets(path: PathLike) -> tuple[str, list[list[Row]]]:
    """The separator, and the rows of a CSV or TSV, or of each sheet of a workbook that has any."""
    if Path(path).suffix.lower() in SPREADSHEET_SUFFIXES:
        from homolog.engine.formats import spreadsheet

        separator, sheets = "", [list(_without_trimmings(iter(rows))) for rows in spreadsheet.read_sheets(Path(path))]
    elif unread := unread_format(Path(path)):
        raise InputError(unread.refusal)
    else:
        with open_text(path) as file:
            separator, rows = split_rows(file, of_numbers=False)
            sheets = [[(line, list(map(cell_text, cells))) for line, cells in rows]]
    if not any(sheets):
        raise InputError("is empty")
    return separator, list(filter(None, sheets))


def table_of(rows: list[Row], names_a_row: Callable[[str], bool] = lambda _: False) -> Table:
    """Find the header among the rows. A cell that `names_a_row` is in no header; with none, the titles are blank."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual = max(Counter(count for count in filled if count > 1).most_common(1), default=(1, 0))[0]
    # A header may leave its first cell blank; a title fills fewer cells than that.
    first = next(
        k for k, (_, cells) in enumerate(rows) if filled[k] + (usual > 1 and filled[k] > 1 and not cells[0]) >= usual
    )
    (header_line, header), below = rows[first], rows[first + 1 :]
    above = rows[first - 1][1] if first else []
    later = {cell for _, cells in below for cell in cells}
    is_data = any(names_a_row(cell) and cell not in later for cell in header) and not counts_from_zero(header)
    if len(above) + (bool(above) and bool(above[0])) == len(header) and (is_data or _is_like(header, below)):
        header, below = [""] * (len(header) - len(above)) + above, rows[first:]  # R gives its row names no title.
    elif is_data:
        header, below = [""] * max(len(cells) for _, cells in rows), rows[first:]
    body = [(line, cells) for line, cells in below if cells != header]
    for line, cells in body:
        if any(cells[len(header) :]):
            raise InputError(f"line {line} has {len(cells)} cells, and the header on line {header_line} fewer")
    padded = [header, *(cells + [""] * (len(header) - len(cells)) for _, cells in body)]
    used = [k for k in range(len(header)) if any(cells[k] for cells in padded)]
    header, *values = ([cells[k] for k in used] for cells in padded)
    return Table(header, values)


def _is_like(cells: list[str], below: list[Row]) -> bool:
    """Whether a row holds numbers, or values that come again in their columns, as no header does."""
    others = [other for _, other in below if other != cells]
    repeats = (cell and cell == value for other in others for cell, value in zip(cells, other, strict=False))
    return (any(map(is_number, cells)) and not counts_from_zero(cells)) or any(repeats)


def counts_from_zero(cells: list[str]) -> bool:
    """Whether a row is 0, 1, 2 and so on, which is how pandas titles columns that have no names."""
    titles = [cell.strip() for cell in (cells if cells[0].strip() else cells[1:])]
    return len(titles) > 1 and titles == list(map(str, range(len(titles))))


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
    return f"'{text}" if GUARDED.match(text) and not is_number(text) else text
