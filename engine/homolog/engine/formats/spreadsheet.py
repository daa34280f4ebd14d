"""The cells of an Excel workbook, as the text that a CSV of it would hold."""

import datetime
import re
import warnings
from pathlib import Path
from typing import Any

import openpyxl

from homolog.engine.errors import InputError

MOST_CELLS = 20_000_000


def read_sheets(path: Path) -> list[list[tuple[int, list[str]]]]:
    """For each visible sheet, the number and the cells of each row that is not empty. A formula gives its value."""
    sheets, count = [], 0
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # It warns of styles that it cannot keep.
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # Some programs declare the wrong size.
            rows = []
            for number, cells in enumerate(sheet.iter_rows(), 1):
                if (count := count + len(cells)) > MOST_CELLS:
                    raise InputError(f"has more than {MOST_CELLS:,} cells, which is the limit")
                if any(texts := list(map(_text, cells))):
                    rows.append((number, texts))
            width = max((len(texts) for _, texts in rows), default=0)
            sheets.append([(number, texts + [""] * (width - len(texts))) for number, texts in rows])
    return sheets


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if value % 1:
            return f"{value:.15g}"  # Excel's own precision, so that 0.1 + 0.2 is 0.3.
        padded = re.fullmatch("0+", cell.number_format or "")  # The format 000 shows 7 as the code 007.
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value).strip()
