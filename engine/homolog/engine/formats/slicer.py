"""3D Slicer's markups: JSON, and the older FCSV."""

import csv
import json
import math
import re
from pathlib import Path

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.numerals import decimal_mark, parse_numbers
from homolog.engine.formats.tables import cell_text, inert
from homolog.engine.formats.text import open_text
from homolog.engine.shapes.landmarks import FLIP, Landmarks
from homolog.engine.shapes.mesh import Convention

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
"""Slicer reads the format's version from this name; nothing is fetched."""
FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
SLICER_3_COLUMNS = "label,x,y,z,sel,vis"
UNPLACED = ("undefined", "missing", "preview")
CONVENTIONS: dict[str, Convention] = {"RAS": "RAS", "0": "RAS", "LPS": "LPS", "1": "LPS"}


def read_json(path: Path, name: str) -> Landmarks:
    """The control points of every markup in the file, in the convention of the first."""
    try:
        with open_text(path) as file:
            tree = json.load(file, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"is truncated, or not JSON: {error}") from error
    if not isinstance(tree, dict) or not tree.get("markups"):
        raise InputError("is not a Slicer markups file: it has no 'markups'")
    conventions = [_convention(markup.get("coordinateSystem", "LPS")) for markup in tree["markups"]]
    labels, points = [], [np.empty((0, 3))]
    for markup, convention in zip(tree["markups"], conventions, strict=True):
        for point in markup.get("controlPoints", ()):
            labels.append(str(point.get("label", "")))
            defined = point.get("positionStatus") not in UNPLACED and point.get("position")
            position = np.array(point["position"] if defined else [math.nan] * 3, np.float64).reshape(1, 3)
            points.append(position if convention == conventions[0] else position * FLIP)
    return Landmarks.from_rows(labels, np.concatenate(points), conventions[0], name)


def read_fcsv(path: Path, name: str) -> Landmarks:
    with open_text(path, newline="") as file:
        content = file.read()
    # Slicer leaves bare carriage returns inside rows, so they end a line only in a file that has nothing else.
    lines = content.replace("\r", "").split("\n") if "\n" in content else content.split("\r")
    header = "\n".join(line.lstrip('"') for line in lines if line.startswith(("#", '"#')))
    system = re.search(r"CoordinateSystem\s*=\s*(\w+)", header, re.IGNORECASE)
    declared = re.search(r"columns\s*=(.*)", header, re.IGNORECASE)
    separator = max(",;\t", key=(declared[1] if declared else content).count)
    reader = csv.reader(("" if line.startswith(("#", '"#')) else line for line in lines), delimiter=separator)
    rows = {line: cells for line, cells in enumerate(reader, 1) if "".join(cells).strip()}
    usual = FCSV_COLUMNS if max(map(len, rows.values()), default=0) > 11 else SLICER_3_COLUMNS
    columns = [column.strip(' "').lower() for column in re.split("[,;\t]", declared[1] if declared else usual)]
    if not {"x", "y", "z"} <= set(columns):
        raise InputError("its '# columns' line names no x, y and z")
    wanted = [columns.index(column) for column in ("x", "y", "z", "label") if column in columns]
    for line, cells in rows.items():
        if len(cells) <= max(wanted):
            raise InputError(f"line {line} has too few cells; the file is truncated, or not FCSV")
    x, y, z, *labels = ([cells[k] for cells in rows.values()] for k in wanted)
    mark = decimal_mark(x + y + z, separator)
    points = np.column_stack([parse_numbers(column, mark, list(rows)) for column in (x, y, z)])
    if declared and len(columns) == len(FCSV_COLUMNS.split(",")):  # Slicer 5 appends a status, unnamed: 2 is placed.
        points[[len(cells) == len(columns) + 2 and cells[-2] in ("0", "1", "3") for cells in rows.values()]] = np.nan
    names = list(map(cell_text, labels[0])) if labels else None
    return Landmarks.from_rows(names, points, _convention(system[1]) if system else "RAS", name)


def _convention(tag: object) -> Convention:
    if str(tag).upper() not in CONVENTIONS:
        raise InputError(f"its coordinate system is {tag!r}; save it from Slicer as LPS or RAS")
    return CONVENTIONS[str(tag).upper()]


def write_json(landmarks: Landmarks, path: Path) -> None:
    control_points = [
        {"id": str(number), "label": label}
        | ({"positionStatus": "missing"} if np.isnan(point).any() else {"position": point.tolist()})
        for number, (label, point) in enumerate(zip(*landmarks.rows(), strict=True), 1)
    ]
    for point in control_points:
        point.setdefault("positionStatus", "defined")
    markup = {"type": "Fiducial", "coordinateSystem": landmarks.convention or "LPS", "controlPoints": control_points}
    path.write_text(json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=2) + "\n", encoding="utf-8")


def write_fcsv(landmarks: Landmarks, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("# Markups fiducial file version = 5.0\n")
        file.write(f"# CoordinateSystem = {landmarks.convention or 'LPS'}\n# columns = {FCSV_COLUMNS}\n")
        writer = csv.writer(file, lineterminator="\n")
        for number, (label, point) in enumerate(zip(*landmarks.rows(), strict=True), 1):
            status, position = 3 if np.isnan(point).any() else 2, np.nan_to_num(point).tolist()
            writer.writerow([number, *position, 0, 0, 0, 1, 1, 1, 0, inert(label), "", "", status, 0])
