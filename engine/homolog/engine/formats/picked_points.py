"""MeshLab's picked points."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.numerals import parse_points
from homolog.engine.formats.text import open_text
from homolog.engine.shapes.landmarks import Landmarks


def read(path: Path, name: str) -> list[Landmarks]:
    try:
        with open_text(path) as file:
            picked = ElementTree.fromstring(file.read().lstrip()).findall("point")
    except ElementTree.ParseError as error:
        raise InputError(f"is truncated, or not MeshLab's picked points: {error}") from error
    words = [
        (number, point.get(axis, "") if point.get("active") != "0" else "")
        for number, point in enumerate(picked, 1)
        for axis in "xyz"
    ]
    return [Landmarks.from_rows([point.get("name", "") for point in picked], parse_points(words, 3), None, name)]


def write(landmarks: Landmarks, path: Path) -> None:
    root = ElementTree.Element("PickedPoints")
    for label, point, _ in landmarks.entries():
        position = dict(zip("xyz", map(repr, np.nan_to_num(point).tolist()), strict=True))
        ElementTree.SubElement(root, "point", position, active="0" if np.isnan(point).any() else "1", name=label)
    ElementTree.indent(root)
    path.write_text(f"<!DOCTYPE PickedPoints>\n{ElementTree.tostring(root, 'unicode')}\n", encoding="utf-8")
