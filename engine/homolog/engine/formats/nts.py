"""NTSYS matrices, as geomorph and Landmark Editor (.dta) use them: a row for each specimen, or for each landmark."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.numerals import PLACEHOLDER, parse_numbers, parse_points
from homolog.engine.formats.text import open_text
from homolog.engine.formats.wide_table import dimensions_of
from homolog.engine.shapes.landmarks import Landmarks

HEADER = re.compile(
    r"1\s+(?P<rows>\d+)(?P<row_labels>[LBE]?)\s+(?P<columns>\d+)(?P<column_labels>L?)\s+"
    r"(0|1\s+(?P<missing>[-+.\d]+))(.*?DIM\s*=\s*(?P<dimensions>\d+))?",
    re.IGNORECASE,
)


def read(path: Path, name: str) -> list[Landmarks]:
    with open_text(path) as file:
        lines = [(number, line.strip()) for number, line in enumerate(file, 1)]
    lines = [(number, line) for number, line in lines if line and line[0] not in "\"'"]
    header = HEADER.match(lines[0][1]) if lines else None
    if header is None:
        raise InputError("is not an NTS file: it does not begin with a line such as '1 20L 36 0 DIM=3'")
    rows, columns = int(header["rows"]), int(header["columns"])
    labels, words = _labels_and_values(lines[1:], header)
    if header["missing"]:
        code = parse_numbers([header["missing"]], ".", [lines[0][0]])[0]
        values = parse_numbers([word.replace(",", ".") for _, word in words], ".", [line for line, _ in words])
        words = [(line, "NA" if value == code else word) for (line, word), value in zip(words, values, strict=True)]
    if columns <= 3 and int(header["dimensions"] or columns) == columns:
        return [Landmarks.from_rows(labels or None, parse_points(words, columns), None, name)]
    dimensions = int(header["dimensions"] or dimensions_of(words, columns))
    if not dimensions or columns % dimensions:
        raise InputError(f"its {columns:,} columns do not make landmarks of {dimensions} dimensions")
    points = parse_points(words, dimensions).reshape(rows, -1, 3)
    return [
        Landmarks.from_rows(None, own, None, title) for own, title in zip(points, labels or [""] * rows, strict=True)
    ]


def _labels_and_values(lines: list[tuple[int, str]], header: re.Match[str]) -> tuple[list[str], list[tuple[int, str]]]:
    """The rows' labels, which come first (L), or at each row's beginning (B) or end (E); and the matrix."""
    rows, columns, place = int(header["rows"]), int(header["columns"]), header["row_labels"].upper()
    column_labels = columns * bool(header["column_labels"])
    words = [(number, word) for number, line in lines for word in line.split()]
    expected = rows * columns + rows * bool(place) + column_labels
    if place == "L" and len(words) > expected:  # Landmark Editor gives each name a line, and allows spaces in it.
        words = lines[:rows] + [(number, word) for number, line in lines[rows:] for word in line.split()]
    if len(words) != expected or not rows * columns:
        raise InputError(
            f"is truncated or damaged: it declares {rows:,} rows of {columns:,} numbers, which with their labels "
            f"makes {expected:,} entries, and has {len(words):,}"
        )
    if place in ("B", "E"):
        values, marked = words[column_labels:], slice(0 if place == "B" else columns, None, columns + 1)
        labels = values[marked]
        del values[marked]
    else:
        labels, values = words[: rows * bool(place)], words[-rows * columns :]
    return [label for _, label in labels], values


def write(specimens: Sequence[Landmarks], path: Path) -> None:
    if len({specimen.row_count for specimen in specimens}) > 1:
        raise InputError("NTS needs as many landmarks in every specimen; use .tps or .csv")
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(f"1 {len(specimens)}L {3 * specimens[0].row_count} 1 {PLACEHOLDER} Dim=3\n\n")
        file.writelines("_".join(specimen.name.strip("\"'").split() or "_") + "\n" for specimen in specimens)
        for specimen in specimens:
            points = np.nan_to_num(specimen.rows()[1], nan=PLACEHOLDER).tolist()
            file.writelines(["\n", *(f"{x!r} {y!r} {z!r}\n" for x, y, z in points)])
