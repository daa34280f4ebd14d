"""Landmarks as a table with one row for each landmark: what its columns beside x, y and z mean."""

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from homolog.engine.formats.point_columns import plain_name
from homolog.engine.formats.point_table import SPECIMEN, PointTable
from homolog.engine.formats.tables import write_rows
from homolog.engine.shapes.landmarks import STATUSES, Detail, Group, Landmarks, Status
from homolog.engine.shapes.mesh import LABEL

NOT_SPECIMENS = {"status", "uncertainty", "description", "desc", "defined", "selected", "visible", "locked"}
NOT_SPECIMENS |= {"group", "group type", "group number", "curve", "patch", "side", "type"}
"""Columns that may tell a specimen's landmarks apart, but never one specimen from another."""
LIKELY_SPECIMENS = ("sample", "id", "file", "image", "name", "column1")


def specimens_of(table: PointTable, name: str) -> list[Landmarks]:
    columns = {plain_name(title): column for title, column in table.arrays.items() if column.ndim == 1}
    points = table.landmark_points()
    details = _details(columns, points)
    owners, labels = _owners_and_labels(columns, len(points))
    rows_of: dict[str, list[int]] = {}
    for row, owner in enumerate(owners):
        rows_of.setdefault(owner, []).append(row)
    return [
        Landmarks.from_rows(
            labels and [labels[row] for row in rows],
            points[rows],
            table.convention,
            owner or (name if len(rows_of) == 1 else ""),
            [details[row] for row in rows if details],
        )
        for owner, rows in rows_of.items()
    ]


def _owners_and_labels(columns: dict[str, NDArray[Any]], count: int) -> tuple[list[str], list[str] | None]:
    """Each row's specimen. Whatever its title, a column names specimens if each of its values has the same labels."""
    owners = _filled_down(columns[SPECIMEN]) if SPECIMEN in columns else [""] * count
    labels = list(map(str, columns[LABEL])) if LABEL in columns else None
    others = {title: column for title, column in columns.items() if title not in (SPECIMEN, LABEL, *NOT_SPECIMENS)}
    if labels is not None and SPECIMEN not in columns and _in_equal_runs(labels):
        owners = labels  # What looked like the labels, such as a column called ID, names specimens.
        candidates = (list(map(_spelled, column)) for column in others.values() if column.dtype.kind == "U")
        return owners, next((each for each in candidates if _are_distinct(owners, each)), None)
    if labels is None:
        likely = (_filled_down(column) for title, column in others.items() if title.startswith(LIKELY_SPECIMENS))
        return owners if SPECIMEN in columns else next(filter(_in_equal_runs, likely), owners), None
    for column in others.values():  # Two may be needed: the specimen, and who measured it.
        if 3 * len(set(zip(owners, labels, strict=True))) > 2 * count:
            break
        split = [f"{owner} {value}".strip() for owner, value in zip(owners, _filled_down(column), strict=True)]
        if len(set(owners)) < len(set(split)) <= count // 2 and _share_labels(split, labels):
            owners = split
    period = len(set(labels))
    unexplained = len(set(owners)) == 1 and NOT_SPECIMENS.isdisjoint(set(columns) - {"status", "uncertainty"})
    if unexplained and 3 <= period < count and not count % period and labels[period:] == labels[:-period]:
        owners = [f"{owners[0] or SPECIMEN} {row // period + 1}" for row in range(count)]
    return owners, labels


def _spelled(value: Any) -> str:
    return str(value) if isinstance(value, str) else "" if math.isnan(value) else f"{value:.15g}"


def _filled_down(column: NDArray[Any]) -> list[str]:
    """Spreadsheets often name a specimen on its first row only."""
    names: list[str] = []
    for value in column:
        names.append(_spelled(value) or "".join(names[-1:]))
    return names


def _in_equal_runs(values: list[str]) -> bool:
    lengths = [len(list(run)) for _, run in groupby(values)]
    return 1 < len(lengths) == len(set(values)) and min(lengths) == max(lengths) >= 3


def _are_distinct(owners: list[str], labels: list[str]) -> bool:
    return len(set(zip(owners, labels, strict=True))) == len(labels)


def _share_labels(owners: list[str], labels: list[str]) -> bool:
    """Whether the typical owner has most of the labels."""
    return 2 * len(set(zip(owners, labels, strict=True))) > len(set(owners)) * len(set(labels))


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
