"""TPS files: many specimens, each with its landmarks, the points of its curves, and a scale."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.numerals import parse_numbers
from homolog.engine.formats.text import open_text
from homolog.engine.shapes.landmarks import Landmarks

KEYWORD = re.compile(r"\s*([A-Za-z]\w*)\s*=(.*)")


@dataclass
class _Record:
    line: int
    expected: int = 0
    rows: dict[int, list[str]] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)


def read(path: Path, name: str) -> list[Landmarks]:
    records: list[_Record] = []
    with open_text(path) as file:
        lines = file.readlines()
    for number, line in enumerate(lines, 1):
        keyword = KEYWORD.match(line)
        key, value = (keyword[1].upper(), keyword[2].strip()) if keyword else ("", "")
        if key in ("LM", "LM3"):
            records.append(_Record(number))
        if not records or not line.strip() or line.lstrip().startswith("#"):
            continue
        if key in ("LM", "LM3", "POINTS"):
            if not value.isdecimal():
                raise InputError(f"line {number}: {key}= must be followed by a number of points")
            records[-1].expected += int(value)
        elif key:
            records[-1].fields[key] = value
        else:
            records[-1].rows[number] = line.split()
    if not records:
        raise InputError("is not a TPS file: it has no LM= or LM3= line")
    scaled = ["SCALE" in record.fields for record in records if record.expected]
    if any(scaled) and not all(scaled):
        start = next(record.line for record in records if record.expected and "SCALE" not in record.fields)
        raise InputError(f"the specimen on line {start} has no SCALE= and others do, so their units would differ")
    names = [name] if len(records) == 1 else [f"{name} {k + 1}" for k in range(len(records))]
    return [_specimen(record, default) for record, default in zip(records, names, strict=True)]


def _specimen(record: _Record, default_name: str) -> Landmarks:
    if len(record.rows) != record.expected:
        raise InputError(
            f"is truncated or damaged: the specimen on line {record.line} declares {record.expected:,} points "
            f"and has {len(record.rows):,}"
        )
    width = max(map(len, record.rows.values()), default=3)
    for line, row in record.rows.items():
        if len(row) != width or width not in (2, 3):
            raise InputError(f"line {line} has {len(row)} coordinates; all of a specimen's points need 2, or all 3")
    # TPS has no thousands separators, so a comma is always a decimal mark.
    cells = [cell.replace(",", ".") for row in record.rows.values() for cell in row]
    points = np.zeros((len(record.rows), 3))
    points[:, :width] = parse_numbers(cells, ".", np.repeat(list(record.rows), width).tolist()).reshape(-1, width)
    skipped = (points[:, :2] == -1).all(axis=1)
    if "IMAGE" in record.fields and width == 2 and (points[~skipped] >= 0).all():
        points[skipped] = np.nan  # How tpsDig marks a missing landmark among an image's pixels.
    scale = parse_numbers([record.fields.get("SCALE", "1").replace(",", ".")], ".", [record.line])[0]
    if not 0 < scale < math.inf:
        raise InputError(
            f"the specimen on line {record.line} has SCALE={record.fields['SCALE']}; it must be above zero"
        )
    identity, image = record.fields.get("ID", ""), PureWindowsPath(record.fields.get("IMAGE", "")).stem
    name = image if image and (not identity or identity.isdecimal()) else identity
    return Landmarks.from_rows(None, points * scale, None, name or default_name)


def write(specimens: Sequence[Landmarks], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for specimen in specimens:
            points = specimen.rows()[1].tolist()
            file.write(f"LM3={len(points)}\n")
            file.writelines(" ".join(map(repr, point)).replace("nan", "NA") + "\n" for point in points)
            file.write(f"ID={' '.join(specimen.name.splitlines())}\n")
