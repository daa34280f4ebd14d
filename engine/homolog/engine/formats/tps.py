"""TPS files: many specimens, each with its landmarks, the points of its curves, and a scale."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from pathlib import Path, PureWindowsPath

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.numerals import parse_numbers, parse_points
from homolog.engine.formats.text import open_text
from homolog.engine.shapes.landmarks import Detail, Group, Landmarks

KEYWORD = re.compile(r"\s*([A-Za-z]\w*)\s*=(.*)")
SECTIONS = {"CURVES": "TpsCurve", "OUTLINES": "TpsOutline"}


@dataclass
class _Record:
    line: int
    expected: int = 0
    rows: dict[int, list[str]] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)
    details: list[Detail] = field(default_factory=list)
    section: str = "CURVES"
    group: Group | None = None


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
        record = records[-1]
        if key in ("LM", "LM3", "POINTS"):
            count, *title = value.split(maxsplit=1) or [""]
            if not count.isdecimal():
                raise InputError(f"line {number}: {key}= must be followed by a number of points")
            record.expected += int(count)
            if key == "POINTS":
                record.group = Group(SECTIONS[record.section], number=record.group.number + 1 if record.group else 1)
            elif title:
                record.fields["NAME"] = title[0]
        elif key in SECTIONS:
            record.section = key
        elif key:
            record.fields[key] = value
        else:
            record.rows[number] = line.split()
            record.details.append(Detail(group=record.group))
    if not records:
        raise InputError("is not a TPS file: it has no LM= or LM3= line")
    scaled = ["SCALE" in record.fields for record in records if record.expected]
    if any(scaled) and not all(scaled):
        start = next(record.line for record in records if record.expected and "SCALE" not in record.fields)
        raise InputError(f"the specimen on line {start} has no SCALE= and others do, so their units would differ")
    return list(map(_specimen, records))


def _specimen(record: _Record) -> Landmarks:
    if len(record.rows) != record.expected:
        raise InputError(
            f"is truncated or damaged: the specimen on line {record.line} declares {record.expected:,} points "
            f"and has {len(record.rows):,}"
        )
    width = max(map(len, record.rows.values()), default=3)
    for line, row in record.rows.items():
        if len(row) != width or width not in (2, 3):
            raise InputError(f"line {line} has {len(row)} coordinates; all of a specimen's points need 2, or all 3")
    points = parse_points([(line, cell) for line, row in record.rows.items() for cell in row], width)
    skipped = (points[:, :2] == -1).all(axis=1)
    if "IMAGE" in record.fields and width == 2 and not (points[~skipped] < 0).any():
        points[skipped] = np.nan  # How tpsDig marks a missing landmark among an image's pixels.
    scale = parse_numbers([record.fields.get("SCALE", "1").replace(",", ".")], ".", [record.line])[0]
    if not 0 < scale < math.inf:
        raise InputError(
            f"the specimen on line {record.line} has SCALE={record.fields['SCALE']}; it must be above zero"
        )
    identity, image = record.fields.get("ID", ""), PureWindowsPath(record.fields.get("IMAGE", "")).stem
    title = record.fields.get("NAME") or image
    name = title if title and (not identity or identity.isdecimal()) else identity
    return Landmarks.from_rows(None, points * scale, None, name, record.details)


def write(specimens: Sequence[Landmarks], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for specimen in specimens:
            lines = [" ".join(map(repr, point)).replace("nan", "NA") + "\n" for point in specimen.rows()[1].tolist()]
            # geomorph skips curves unless it is asked for them, so only those that came from TPS are written as such.
            curves = list(takewhile(lambda run: _section(run[0]), reversed(specimen.groups())))[::-1]
            fixed = curves[0][1].start if curves else len(lines)
            file.writelines([f"LM3={fixed}\n", *lines[:fixed]])
            for section, runs in groupby(curves, lambda run: _section(run[0])):
                spans = [rows for _, rows in runs]
                file.write(f"{section}={len(spans)}\n")
                for rows in spans:
                    file.writelines([f"POINTS={len(rows)}\n", *lines[rows.start : rows.stop]])
            file.write(f"ID={' '.join(specimen.name.splitlines())}\n")


def _section(group: Group | None) -> str | None:
    return next((section for section, kind in SECTIONS.items() if group and group.kind == kind), None)
