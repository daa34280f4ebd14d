"""Clouds and landmarks in columns: CSV, XYZ, and the several formats that end in .pts."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import text
from homolog.engine.formats.numerals import (
    PLACEHOLDER,
    Mark,
    decimal_mark,
    is_missing,
    is_number,
    parse_numbers,
    without_placeholders,
)
from homolog.engine.formats.point_columns import LANDMARK_EDITOR, Layout, find_layout, is_comment, plain_name
from homolog.engine.formats.tables import SAMPLE_LINES, Row, cell_text, split_rows, write_rows
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import COLOURS, LABEL, MAX_VERTICES, NORMALS, Convention, Mesh, check_size, colours_of

SPECIMEN = "specimen"
COLOUR_NAMES = (("red", "green", "blue"), ("r", "g", "b"))
NORMAL_NAMES = (("nx", "ny", "nz"), ("normal x", "normal y", "normal z"), ("normals 0", "normals 1", "normals 2"))
TEXT_NAMES = ("description", "group", "group number")
"""Columns of a landmark table that stay text even where they look like numbers."""
MOST_LANDMARKS = 20_000
LONGEST_TEXT = 1_000


class PointTable(NamedTuple):
    points: Floats
    """NaN where a point is missing."""
    arrays: dict[str, NDArray[Any]]
    """The other columns; `LABEL` and `SPECIMEN` are text."""
    convention: Convention | None

    def landmark_points(self) -> Floats:
        """With NaN too where a landmark is marked as missing: by 9999, or in Slicer's tables by `defined` = 0."""
        points = without_placeholders(self.points)
        for title, column in self.arrays.items():
            if plain_name(title) == "defined":
                points[np.isin(np.char.lower(column.astype(str)), ("0.0", "false", "no"))] = np.nan
        return points


def read(path: Path, progress: Progress) -> Mesh:
    table = read_points(path, progress)
    points = table.landmark_points() if LABEL in table.arrays else table.points
    return Mesh(points, point_data=table.arrays, convention=table.convention or "LPS")


def is_shorter_than(path: Path, lines: int = MOST_LANDMARKS) -> bool:
    with text.open_text(path) as file:
        return next(islice(file, lines, None), None) is None


def has_labels(path: Path) -> bool:
    """Whether a table names each of its points, as one of landmarks does and one of classes in a cloud does not."""
    layout, body = _look_into(path)
    title = "" if layout.label is None else plain_name(layout.names[layout.label])
    if layout.specimen is not None or title.startswith(("landmark", "lm")):
        return layout.label is not None or is_shorter_than(path)
    if layout.label is None:
        return False
    labels = ["".join(cells[layout.label : layout.label + 1]) for cells in body]
    period = len(set(labels))
    if 3 <= period < len(labels) and labels[period:] == labels[:-period]:  # Specimen follows specimen.
        return True
    numbered_cloud = title in ("", "id") and not is_shorter_than(path, SAMPLE_LINES) and is_number(labels[-1])
    return 2 * period > len(labels) and not numbered_cloud and is_shorter_than(path)


def titles(path: Path) -> list[str]:
    return list(map(plain_name, _look_into(path)[0].names))


def holds_shape(path: Path) -> bool:
    """Whether a file met in a folder is a cloud. A .csv or a .txt could be anything, so it must leave no doubt."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return True  # If it is damaged, loading it will say so.
    layout = _look_into(path)[0]
    return len(layout.axes) == 3 and plain_name(layout.names[layout.axes[0]]) in ("", "x", "points 0", "easting")


def _look_into(path: Path) -> tuple[Layout, list[list[str]]]:
    """A table's layout, and the first rows under its header."""
    with text.open_text(path) as file:
        separator, rows = _rows(file, path)
        sample = list(islice(rows, SAMPLE_LINES))
    layout = find_layout(sample, separator)
    return layout, [cells for line, cells in sample if line >= layout.first_line]


def read_points(path: Path, progress: Progress) -> PointTable:
    check_size(vertices=text.count_in(path, b"\n", MAX_VERTICES))
    with text.open_text(path) as file:
        separator, rows = _rows(file, path)
        sample = list(islice(rows, SAMPLE_LINES))
        layout = find_layout(sample, separator)
        preamble = [cells for line, cells in sample if line < layout.first_line]
        declared = [int(cells[0]) for cells in preamble if _is_count(cells)][-1:]
        body = _points_only((row for row in chain(sample, rows) if row[0] >= layout.first_line), layout, declared)
        blocks: list[list[NDArray[Any]]] = []
        mark: Mark | None = None
        count, size = 0, path.stat().st_size
        while block := list(islice(body, text.CHUNK_ROWS)):
            progress(file.buffer.tell() / size, "Reading")
            lines, cells = zip(*block, strict=True)
            columns = list(zip_longest(*cells, fillvalue=""))[: len(layout.names)]
            columns += [("",) * len(lines)] * (len(layout.names) - len(columns))
            mark = mark or decimal_mark(chain.from_iterable(columns[k] for k in layout.axes), separator)
            blocks.append([_parse_column(k, column, layout, mark, lines) for k, column in enumerate(columns)])
            count += len(block)
    if path.suffix.lower() in (".pts", ".xyz") and count < sum(declared):
        raise InputError(f"is truncated: it declares {sum(declared):,} points and holds {count:,}")
    if not count:
        raise InputError("holds no points: no line has x, y and z as numbers")
    values = [np.concatenate(_alike(parts)) for parts in zip(*blocks, strict=True)]
    points = np.zeros((count, 3))
    points[:, : len(layout.axes)] = np.column_stack([values[k] for k in layout.axes])
    tags = " ".join(chain.from_iterable(preamble))
    convention = layout.convention or ("RAS" if "SPACE=RAS" in tags else "LPS" if "SPACE=LPS" in tags else None)
    return PointTable(points, _other_arrays(values, layout, path.suffix.lower() == ".pts"), convention)


def _rows(file: TextIO, path: Path) -> tuple[str, Iterator[Row]]:
    separator, rows = split_rows(file, of_numbers=True)
    sample = list(islice(rows, SAMPLE_LINES))
    if path.suffix.lower() == ".pts" and 2 * sum(cells[0] == "p" for _, cells in sample) > len(sample):
        return separator, ((line, cells[1:]) for line, cells in chain(sample, rows) if cells[0] == "p" and cells[1:])
    return separator, chain(sample, rows)


def _is_count(cells: list[str]) -> bool:
    return len(cells) == 1 and cells[0].strip().isdecimal()


def _points_only(rows: Iterator[Row], layout: Layout, declared: list[int]) -> Iterator[Row]:
    """Pass over comments, notes and repeated headers, and add the counts of further scans to `declared`."""
    width, x, needed = len(layout.names), layout.axes[0], max(layout.axes) + 1
    for line, cells in rows:
        if len(cells) == width and cells[x][-1:].isdigit() and cells[0][:1] not in ("#", "/"):
            yield line, cells
        elif declared and _is_count(cells):
            declared.append(int(cells[0]))
        elif is_comment(cells, width if any(layout.names) else None) or list(map(cell_text, cells)) == layout.names:
            continue
        elif not any(map(is_number, cells)):
            if len(cells) >= needed and all(is_missing(cells[k]) for k in layout.axes):
                yield line, cells
            elif sum(bool(cell.strip()) for cell in cells) >= len(layout.axes):
                raise InputError(f"line {line} has no numbers: {' '.join(cells)[:60]!r}")
        elif len(cells) < needed:
            raise InputError(f"line {line} lacks a coordinate; the file is truncated or damaged")
        elif any(cell.strip() for cell in cells[width:]) and any(layout.names):
            raise InputError(f"line {line} has more cells than the header; are commas both separator and decimal mark?")
        else:
            yield line, cells


def _parse_column(k: int, cells: tuple[str, ...], layout: Layout, mark: Mark, lines: tuple[int, ...]) -> NDArray[Any]:
    if k not in (layout.label, layout.specimen) and not _is_text(layout, k):
        try:
            return parse_numbers(cells, mark, lines)
        except InputError:
            if k in layout.axes:
                raise
    return np.array([cell_text(cell)[:LONGEST_TEXT] for cell in cells], str)


def _alike(parts: tuple[NDArray[Any], ...]) -> list[NDArray[Any]]:
    """A column that is text in one block is text in all, and blank where a block had no values."""
    if len({part.dtype.kind for part in parts}) == 1:
        return list(parts)
    return [part if part.dtype.kind == "U" else np.where(np.isnan(part), "", part.astype(str)) for part in parts]


def _is_text(layout: Layout, column: int) -> bool:
    return layout.label is not None and plain_name(layout.names[column]) in TEXT_NAMES


def _other_arrays(values: list[NDArray[Any]], layout: Layout, leica: bool) -> dict[str, NDArray[Any]]:
    roles = {LABEL: layout.label, SPECIMEN: layout.specimen}
    arrays = {name: values[k] for name, k in roles.items() if k is not None}
    rest = [k for k in range(len(values)) if k not in (*layout.axes, *roles.values())]
    numeric = [k for k in rest if values[k].dtype.kind == "f" and not np.isnan(values[k]).all()]
    rest = [k for k in rest if k in numeric or values[k].dtype.kind == "U"]
    keys = list(map(plain_name, layout.names))
    if any(keys):
        found = {keys[k]: k for k in numeric}
        triples = [[found[key] for key in names] for names in COLOUR_NAMES + NORMAL_NAMES if found.keys() >= set(names)]
    else:  # Leica puts an intensity before the colour.
        first = int(leica and len(numeric) % 3 == 1)
        triples = [numeric[k : k + 3] for k in range(first, len(numeric) - 2)]
    for triple in triples:
        if not set(triple) <= set(rest):
            continue
        columns, named_colour = np.column_stack([values[k] for k in triple]), keys[triple[0]] in ("r", "red")
        if not named_colour and (any(keys) or np.allclose(np.linalg.norm(columns, axis=1), 1, atol=0.01)):
            name = NORMALS
        elif named_colour or np.isin(columns, np.arange(256)).all():
            name, columns = COLOURS[3], text.eight_bit(columns)
        else:
            continue
        if name not in arrays:
            arrays[name], rest = columns, [k for k in rest if k not in triple]
    return {layout.names[k] or f"column{k + 1}": values[k] for k in rest} | arrays


def write(mesh: Mesh, path: Path) -> None:
    """CSV and TSV take a header and every column; the others, which have no header, only numbers."""
    leading = {name: mesh.point_data[name] for name in (SPECIMEN, LABEL) if name in mesh.point_data}
    columns = dict(zip("xyz", mesh.vertices.T, strict=True))
    colours = colours_of(mesh.point_data)
    for name, array in mesh.point_data.items():
        if array is colours or name == NORMALS:
            columns |= zip(COLOUR_NAMES[0] if array is colours else NORMAL_NAMES[0], array.T, strict=False)
        elif array.ndim > 1:
            columns |= {f"{name}_{k}": column for k, column in enumerate(array.reshape(len(array), -1).T)}
        elif name not in leading:
            columns[f"{name}_array" if plain_name(name) in ("x", "y", "z") else name] = array
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        columns = leading | columns
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        write_rows(path, list(columns), rows, "," if suffix == ".csv" else "\t")
        return
    blocks = [column for column in columns.values() if column.dtype.kind in "iuf"]
    if LABEL in leading and suffix == ".pts":
        blocks[:3] = np.nan_to_num(mesh.vertices, nan=PLACEHOLDER).T  # Landmark Editor's mark of a missing landmark.
        blocks.insert(0, np.array(["_".join(str(label).split()) for label in leading[LABEL]]))
    with path.open("wb") as file:
        if suffix == ".pts":
            file.write(f"{LANDMARK_EDITOR}\n".encode() * (LABEL in leading) + b"%d\n" % len(mesh.vertices))
        file.writelines(text.format_rows(" ".join(["%s"] * len(blocks)) + "\n", *blocks))
