"""3D Slicer's markups: JSON, and the older FCSV."""

import csv
import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.numerals import decimal_mark, parse_numbers, without_placeholders
from homolog.engine.formats.tables import cell_text, inert
from homolog.engine.formats.text import open_text
from homolog.engine.shapes.landmarks import FLIP, STATUSES, Detail, Entry, Group, Landmarks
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
MILLIMETRES = {"m": 1e3, "cm": 10.0, "mm": 1.0, "um": 1e-3, "\N{MICRO SIGN}m": 1e-3, "nm": 1e-6}
OWN_PROPERTIES = ("type", "name", "coordinateSystem", "coordinateUnits", "controlPoints", "measurements")
"""Those of a markup that Homolog interprets, or that moving its points makes stale. It keeps the others as they are."""
SLICER_KINDS = {"TpsCurve": "Curve", "TpsOutline": "ClosedCurve"}


def read_json(path: Path, name: str) -> list[Landmarks]:
    """The control points of every markup in the file, in millimetres and in the convention of the first."""
    try:
        with open_text(path) as file:
            tree = json.load(file, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"is truncated, or not JSON: {error}") from error
    if not isinstance(tree, dict) or not tree.get("markups"):
        raise InputError("is not a Slicer markups file: it has no 'markups'")
    conventions = [_convention(markup.get("coordinateSystem", "LPS")) for markup in tree["markups"]]
    labels, points, details = [], [np.empty((0, 3))], []
    for number, (markup, convention) in enumerate(zip(tree["markups"], conventions, strict=True)):
        unit, group = _millimetres(markup.get("coordinateUnits", "mm")), _group(markup, number, len(conventions))
        for point in markup.get("controlPoints", ()):
            labels.append(str(point.get("label", "")))
            defined = point.get("positionStatus") not in UNPLACED and point.get("position")
            position = np.array(point["position"] if defined else [math.nan] * 3, np.float64).reshape(1, 3) * unit
            points.append(position if convention == conventions[0] else position * FLIP)
            status, spread = point.get("status"), point.get("uncertainty")
            if status == "missing" and defined:
                status = "corrected"
            details.append(
                Detail(
                    status if status in STATUSES else None,
                    spread * unit if isinstance(spread, int | float) else None,
                    str(point.get("description") or ""),
                    group,
                )
            )
    return [Landmarks.from_rows(labels, without_placeholders(np.concatenate(points)), conventions[0], name, details)]


def _millimetres(unit: object) -> float:
    """A unit is a code, alone or first in a list with its scheme and its meaning."""
    code = unit[0] if isinstance(unit, list) and unit else unit
    if str(code or "mm") not in MILLIMETRES:
        raise InputError(f"its coordinateUnits are {code!r}; Homolog converts only {', '.join(MILLIMETRES)}")
    return MILLIMETRES[str(code or "mm")]


def _group(markup: dict[str, Any], number: int, markup_count: int) -> Group | None:
    kind, name = str(markup.get("type", "Fiducial")), str(markup.get("name", ""))
    style = {key: value for key, value in markup.items() if key not in OWN_PROPERTIES}
    if kind in ("Plane", "ROI"):  # Their axes and sizes would not follow a warp.
        kind, style = "Fiducial", {}
    if kind == "Fiducial" and markup_count == 1 and not style and not name:
        return None
    return Group(kind, name, number, json.dumps(style) if style else "")


def read_fcsv(path: Path, name: str) -> list[Landmarks]:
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
    at = columns.index("desc") if "desc" in columns else None
    details = [Detail(description=cell_text("".join(cells[at : at + 1]))) for cells in rows.values()] if at else []
    convention = _convention(system[1]) if system else "RAS"
    return [Landmarks.from_rows(names, without_placeholders(points), convention, name, details)]


def _convention(tag: object) -> Convention:
    if str(tag).upper() not in CONVENTIONS:
        raise InputError(f"its coordinate system is {tag!r}; save it from Slicer as LPS or RAS")
    return CONVENTIONS[str(tag).upper()]


def write_json(landmarks: Landmarks, path: Path) -> None:
    entries, markups = landmarks.entries(), []
    for group, rows in landmarks.groups() or [(None, range(0))]:
        group = group or Group("Fiducial")
        markups.append(
            {"type": SLICER_KINDS.get(group.kind, group.kind)}
            | ({"name": group.name} if group.name else {})
            | {"coordinateSystem": landmarks.convention or "LPS"}
            | json.loads(group.style or "{}")
            | {"controlPoints": [_control_point(entries[row], row + 1) for row in rows]}
        )
    path.write_text(json.dumps({"@schema": SCHEMA, "markups": markups}, indent=2) + "\n", encoding="utf-8")


def _control_point(entry: Entry, number: int) -> dict[str, Any]:
    """Slicer passes over `status` and `uncertainty`, which are Homolog's own."""
    has_place = not np.isnan(entry.point).any()
    properties = {
        "id": str(number),
        "label": entry.label,
        "description": entry.detail.description or None,
        "position": entry.point.tolist() if has_place else None,
        "positionStatus": "defined" if has_place else "missing",
        "status": entry.detail.status,
        "uncertainty": entry.detail.uncertainty,
    }
    return {key: value for key, value in properties.items() if value is not None}


def write_fcsv(landmarks: Landmarks, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("# Markups fiducial file version = 5.0\n")
        file.write(f"# CoordinateSystem = {landmarks.convention or 'LPS'}\n# columns = {FCSV_COLUMNS}\n")
        writer = csv.writer(file, lineterminator="\n")
        for number, (label, point, detail) in enumerate(landmarks.entries(), 1):
            status, position = 3 if np.isnan(point).any() else 2, np.nan_to_num(point).tolist()
            texts = (inert(" ".join(text.splitlines())) for text in (label, detail.description))
            writer.writerow([number, *position, 0, 0, 0, 1, 1, 1, 0, *texts, "", status, 0])
