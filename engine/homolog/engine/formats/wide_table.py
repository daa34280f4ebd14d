"""Landmarks as a table with one row for each specimen, as geomorph and MorphoJ have them."""

import math
from collections.abc import Sequence
from pathlib import Path

from homolog.engine.errors import InputError
from homolog.engine.formats.point_table import SPECIMEN
from homolog.engine.formats.tables import write_rows
from homolog.engine.shapes.landmarks import Landmarks


def write(specimens: Sequence[Landmarks], names: Sequence[str], path: Path, separator: str) -> None:
    labels = specimens[0].rows()[0]
    if odd := [specimen.name for specimen in specimens if specimen.rows()[0] != labels]:
        raise InputError(f"one row for each specimen needs the same landmarks in all, and {odd[0]} has others")
    rows = (
        [name, *("NA" if math.isnan(value) else value for value in specimen.rows()[1].ravel().tolist())]
        for name, specimen in zip(names, specimens, strict=True)
    )
    write_rows(path, [SPECIMEN, *(f"{label}_{axis}" for label in labels for axis in "xyz")], rows, separator)
