"""Reading PLY. The libraries misread strips, extra face lists or double precision, or refuse them."""

import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Indices
from homolog.engine.errors import InputError
from homolog.engine.formats.cells import NO_CELLS, as_indices, build_mesh, joined, spans, strip_triangles
from homolog.engine.formats.text import (
    CHUNK_ROWS,
    Rows,
    eight_bit,
    plain_lines,
    read_head,
    read_rows,
    tagged_convention,
)
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import COLOURS, NORMALS, TEXTURE, Cells, Mesh, check_size

TYPE_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
TYPE_NAMES |= {"f4": "float", "f8": "double"}
TYPES = {name: code for code, name in TYPE_NAMES.items()}
TYPES |= {np.dtype(code).name: code for code in (*TYPE_NAMES, "i8", "u8")}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
LONGEST_HEADER = 1 << 20
CHANNELS = ("red", "green", "blue", "alpha")
NORMAL_COLUMNS = ("nx", "ny", "nz")


class Property(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    count_dtype: np.dtype[Any] | None
    """Only a list has one."""


@dataclass
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)

    def truncated(self) -> InputError:
        return InputError(f"is truncated or damaged: its {self.count:,} {self.name} records are not all there")


class Lists(NamedTuple):
    sizes: Indices
    values: NDArray[Any]


Record: TypeAlias = dict[str, NDArray[Any] | Lists]


def read(path: Path, progress: Progress) -> Mesh:
    head = read_head(path, LONGEST_HEADER)
    first_line = re.match(rb"(?:\xef\xbb\xbf)?\s*ply[ \t]*(\r\n|\r|\n)", head, re.IGNORECASE)
    if not first_line:
        raise InputError("is not a PLY file: it does not begin with 'ply'")
    # Binary data may begin with a byte that looks like a line end, so a lone CR is only one where the header's are.
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*" + (rb"\r" if first_line[1] == b"\r" else rb"\r?\n"), head)
    if not end:
        raise InputError("is truncated: its header has no end")
    header, position = head[: end.start()], end.end()
    encoding, elements = _parse_header(header)
    data = path.read_bytes()
    rows = read_rows(plain_lines(data[position:]).rstrip(b"\0\x1a"), progress) if encoding == "ascii" else None
    records: dict[str, Record] = {}
    line = 0
    for element in elements:
        if not element.count or not element.properties:
            continue
        if rows:
            records[element.name] = _read_text(rows.part(line, element.count, f"{element.name} records"), element)
            line += element.count
        else:
            records[element.name], position = _read_binary(data, position, element, progress)
    if rows and line < len(rows.sizes):
        raise InputError(f"is damaged: it holds {len(rows.sizes):,} records, and its header declares {line:,}")
    return _assemble(records, header, progress)


def _parse_header(header: bytes) -> tuple[str, list[Element]]:
    encoding, elements = "", list[Element]()
    for line in header.splitlines():
        match line.decode(errors="backslashreplace").split():
            case ["format", name, *_] if name in BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if count.isdecimal():
                elements.append(Element(name, int(count)))
                check_size(vertices=int(count) * (name == "vertex"), triangles=int(count) * (name == "face"))
            case ["property", "list", size, kind, name] if encoding and elements and {size, kind} <= TYPES.keys():
                dtype, count_dtype = (np.dtype(BYTE_ORDERS[encoding] + TYPES[each]) for each in (kind, size))
                elements[-1].properties.append(Property(name, dtype, count_dtype))
            case ["property", kind, first, *rest] if encoding and elements and kind in TYPES:
                dtype = np.dtype(BYTE_ORDERS[encoding] + TYPES[kind])
                elements[-1].properties.append(Property(" ".join([first, *rest]), dtype, None))
            case ["format" | "element" | "property", *_] as words:
                raise InputError(f"its header has a line that is not PLY: {' '.join(words)[:60]!r}")
    return encoding, elements


def _read_text(rows: Rows, element: Element) -> Record:
    at, ends = rows.starts, np.cumsum(rows.sizes)
    record: Record = {}
    for name, dtype, count_dtype in element.properties:
        if (at >= ends).all() and element.name == "face" and record:
            break  # Some writers declare face colours and leave them out.
        if (at >= ends).any():
            raise element.truncated()
        values, at = rows.values[at], at + 1
        if count_dtype:
            sizes = as_indices(values)
            if ((sizes < 0) | (sizes > ends - at)).any():
                raise element.truncated()
            record[name], at = Lists(sizes, rows.values[spans(at, sizes)]), at + sizes
        else:
            with np.errstate(all="ignore"):
                narrow = values.astype(dtype)
            record[name] = narrow if dtype.kind != "f" and (narrow == values).all() else values
    return record


def _read_binary(data: bytes, start: int, element: Element, progress: Progress) -> tuple[Record, int]:
    """Nearly always, every record has the first one's layout, and the columns are mere views of the bytes."""
    stride = int(_record_starts(data, start, element, 1, progress)[1]) - start
    if start + stride * element.count > len(data):
        return _read_ragged(data, start, element, progress)
    record: Record = {}
    at = start
    for name, dtype, count_dtype in element.properties:
        column: NDArray[Any] = np.ndarray(element.count, count_dtype or dtype, data, at, stride)
        record[name], at = column, at + column.itemsize
        if count_dtype:
            size = int(column[0])
            if (column != size).any():
                return _read_ragged(data, start, element, progress)
            values: NDArray[Any] = np.ndarray((element.count, size), dtype, data, at, (stride, dtype.itemsize))
            record[name], at = Lists(as_indices(column), values), at + size * dtype.itemsize
    return record, start + stride * element.count


def _read_ragged(data: bytes, start: int, element: Element, progress: Progress) -> tuple[Record, int]:
    def gather(dtype: np.dtype[Any], positions: Indices) -> NDArray[Any]:
        return np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, 0, 1)[positions]

    starts = _record_starts(data, start, element, element.count, progress)
    at = starts[:-1]
    record: Record = {}
    for name, dtype, count_dtype in element.properties:
        column = gather(count_dtype or dtype, at)
        record[name], at = column, at + column.itemsize
        if count_dtype:
            sizes = as_indices(column)
            positions = np.repeat(at, sizes) + spans(np.zeros_like(sizes), sizes) * dtype.itemsize
            record[name], at = Lists(sizes, gather(dtype, positions)), at + sizes * dtype.itemsize
    return record, int(starts[-1])


def _record_starts(data: bytes, at: int, element: Element, count: int, progress: Progress) -> Indices:
    """Where each of `count` records begins, and where the last ends."""
    if at + count * sum((each.count_dtype or each.dtype).itemsize for each in element.properties) > len(data):
        raise element.truncated()
    steps = [
        (size and struct.Struct(size.str[0].replace("|", "<") + size.char.replace("l", "q")), dtype.itemsize)
        for _, dtype, size in element.properties
    ]
    starts = np.empty(count + 1, np.int64)
    for index in range(count):
        if not index % CHUNK_ROWS:
            progress(at / len(data), "Reading")
        starts[index] = at
        for counter, width in steps:
            if not counter:
                at += width
            elif at + counter.size <= len(data) and 0 <= (size := counter.unpack_from(data, at)[0]) < len(data):
                at += counter.size + width * int(size)
            else:
                raise element.truncated()
    if at > len(data):
        raise element.truncated()
    starts[count] = at
    return starts


def _assemble(records: dict[str, Record], header: bytes, progress: Progress) -> Mesh:
    vertex, face, edge = (records.get(name, {}) for name in ("vertex", "face", "edge"))
    columns = [vertex.pop(axis if axis in vertex else axis.upper(), None) for axis in "xyz"]
    coordinates = [column for column in columns if isinstance(column, np.ndarray)]
    if len(coordinates) < 3:
        raise InputError("holds no vertices with x, y and z")
    faces, face_data = _corner_lists(face), _arrays(face)
    if strips := records.get("tristrips"):
        faces, face_data = joined(faces, Cells.of_rows(strip_triangles(_corner_lists(strips))[0])), {}
    lines = NO_CELLS
    if {"vertex1", "vertex2"} <= edge.keys():
        lines = Cells.of_rows(as_indices(np.column_stack([edge.pop("vertex1"), edge.pop("vertex2")])))
    return build_mesh(
        np.column_stack(coordinates),
        faces,
        lines,
        progress=progress,
        point_data=_arrays(vertex),
        face_data=face_data,
        line_data=_arrays(edge) if len(lines.sizes) else {},
        convention=tagged_convention(header),
    )


def _corner_lists(record: Record) -> Cells:
    if not record:
        return NO_CELLS
    for name in ("vertex_indices", "vertex_index", *(name for name in record if name != TEXTURE)):
        if isinstance(lists := record.get(name), Lists):
            del record[name]
            return Cells(lists.sizes, as_indices(lists.values).ravel())
    raise InputError("its faces have no list of vertices")


def _arrays(record: Record) -> dict[str, NDArray[Any]]:
    """The other properties, with colours, normals and `name_0`, `name_1`... gathered into one array each."""
    arrays = {}
    for name, column in record.items():
        if isinstance(column, Lists):
            if (column.sizes != column.sizes[0]).any() or not column.sizes[0]:
                continue
            column = column.values.reshape(len(column.sizes), -1)
        arrays[name] = column.astype(column.dtype.newbyteorder("="))

    def gather(names: list[str]) -> NDArray[Any]:
        return np.column_stack([arrays.pop(name) for name in names])

    for prefix in ("", "diffuse_"):
        if {prefix + channel for channel in CHANNELS[:3]} <= arrays.keys():
            colours = gather([prefix + channel for channel in CHANNELS if prefix + channel in arrays])
            colours = colours >> 8 if colours.dtype == np.uint16 and colours.max() > 255 else colours
            arrays[COLOURS[colours.shape[1]]] = (
                eight_bit(colours) if colours.dtype.kind == "f" else colours.astype("u1")
            )
            break
    if set(NORMAL_COLUMNS) <= arrays.keys():
        arrays[NORMALS] = gather(list(NORMAL_COLUMNS))
    for stem in [name.removesuffix("_0") for name in arrays if name.endswith("_0")]:
        width = next(k for k in range(len(arrays) + 1) if f"{stem}_{k}" not in arrays)
        if width > 1 and stem not in arrays:
            arrays[stem] = gather([f"{stem}_{k}" for k in range(width)])
    return arrays
