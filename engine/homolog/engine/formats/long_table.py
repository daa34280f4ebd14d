"""Landmarks as a table with one row for each landmark: what its columns beside x, y and z mean."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from homolog.engine.formats.numerals import without_placeholders
from homolog.engine.formats.point_columns import plain_name
from homolog.engine.formats.point_table import LABEL, SPECIMEN, PointTable
from homolog.engine.formats.tables import write_rows
from homolog.engine.shapes.landmarks import STATUSES, Detail, Group, Landmarks, Status


def specimens_of(table: PointTable, name: str) -> list[Landmarks]:
    columns = {plain_name(title): column for title, column in table.arrays.items() if column.ndim == 1}
    points = without_placeholders(table.points)
    if "defined" in columns:  # Slicer writes zeros for a point that is not placed.
        points[columns["defined"] == 0] = np.nan
    details, labels = _details(columns, points), table.arrays.get(LABEL)
    rows_of: dict[str, list[int]] = {}
    for row, owner in enumerate(table.arrays.get(SPECIMEN, [name] * len(points))):
        name = str(owner) or name  # Spreadsheets often name a specimen on its first row only.
        rows_of.setdefault(name, []).append(row)
    return [
        Landmarks.from_rows(
            None if labels is None else labels[rows].tolist(),
            points[rows],
            table.convention,
            owner,
            [details[row] for row in rows if details],
        )
        for owner, rows in rows_of.items()
    ]


def _details(columns: dict[str, NDArray[Any]], points: NDArray[Any]) -> list[Detail]:
    titles = "status", "description", "group", "group type", "group number"
    if columns.keys().isdisjoint(("status", "uncertainty", "description", "group type")):
        return []
    texts = [list(map(str, columns.get(title, [""] * len(points)))) for title in titles]
    spreads = columns.get("uncertainty")
    if spreads is None or spreads.dtype.kind != "f":
        spreads = np.full(len(points), np.nan)
    details = []
    for point, spread, status, description, group, kind, number in zip(points, spreads.tolist(), *texts, strict=True):
        status = status.casefold()
        if status == "missing" and math.isnan(spread) and np.isfinite(point).all() and point.any():
            status = "corrected"  # Someone has typed a position into a row that Homolog left empty.
        details.append(
            Detail(
                cast(Status, status) if status in STATUSES else None,
                None if math.isnan(spread) else spread,
                description,
                Group(kind, group, int(number) if number.isdecimal() else 0) if kind else None,
            )
        )
    return details


def detail_columns(specimens: Sequence[Landmarks]) -> dict[str, list[Any]]:
    """The columns after x, y and z, of which only those that say something are written."""
    details = [entry.detail for specimen in specimens for entry in specimen.entries()]
    columns: dict[str, list[Any]] = {}
    if any(detail.status or detail.uncertainty is not None for detail in details):
        columns["status"] = [status for specimen in specimens for status in specimen.statuses]
        columns["uncertainty"] = [detail.uncertainty for detail in details]
    if any(detail.description for detail in details):
        columns["description"] = [detail.description for detail in details]
    groups = {detail.group for detail in details}
    if len(groups) > 1 or any(group and group.kind != "Fiducial" for group in groups):
        for title, field in (("group", "name"), ("group_type", "kind"), ("group_number", "number")):
            columns[title] = [str(getattr(detail.group, field, "")) for detail in details]
    return columns


def write(specimens: Sequence[Landmarks], names: Sequence[str] | None, path: Path, separator: str) -> None:
    labels, points = zip(*(specimen.rows() for specimen in specimens), strict=True)
    columns: dict[str, list[Any]] = {}
    if names is not None:
        columns[SPECIMEN] = [name for name, own in zip(names, labels, strict=True) for _ in own]
    columns[LABEL] = [label for own in labels for label in own]
    for axis, values in zip("xyz", np.concatenate(points).T.tolist(), strict=True):
        columns[axis] = [None if math.isnan(value) else value for value in values]
    columns |= detail_columns(specimens)
    write_rows(path, list(columns), zip(*columns.values(), strict=True), separator)
