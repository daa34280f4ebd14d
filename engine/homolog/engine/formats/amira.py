"""Amira's and Avizo's surfaces and landmark sets, as text or binary."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.formats import text
from homolog.engine.formats.cells import as_indices, build_mesh
from homolog.engine.formats.numerals import PLACEHOLDER, without_placeholders
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.mesh import Cells, Mesh, check_size

VERTICES = re.compile(rb"\n\s*Vertices\s+(\d+)[^\n]*\n")
PATCHES = re.compile(rb"Patches\s+(\d+)")
PATCH = re.compile(rb"InnerRegion\s+(\S+)\s+OuterRegion\s+(\S+).*?Triangles\s+(\d+)[^\n]*\n", re.DOTALL)
MARKERS = re.compile(rb"(?:define\s+|\bn)Markers\s+(\d+)")
COORDINATES = re.compile(rb"Markers\s*\{\s*(float|double)\s*\[3\]\s*Coordinates\d*\s*\}\s*=?\s*@(\d+)")
AFTER_NUMBERS = re.compile(rb"\n\s*[A-Z{}@#]|\}|\Z")
EXTERIOR = b"Exterior"


class _Content:
    """A file's bytes, and the place up to which they have been read."""

    def __init__(self, path: Path, progress: Progress) -> None:
        first_line = text.read_head(path).partition(b"\n")[0]
        self._byte_order = "<" if b"LITTLE-ENDIAN" in first_line else ">" if b"BINARY" in first_line else ""
        self.data = path.read_bytes() if self._byte_order else text.read_ascii(path)
        self._at, self._progress = 0, progress

    def find(self, pattern: re.Pattern[bytes], what: str) -> re.Match[bytes]:
        found = pattern.search(self.data, self._at)
        if found is None:
            raise InputError(f"is truncated or damaged: its {what} cannot be found")
        self._at = found.end()
        return found

    def triples(self, count: int, binary_type: str, what: str) -> NDArray[Any]:
        values: NDArray[Any]
        if self._byte_order:
            kind = np.dtype(self._byte_order + binary_type)
            held = (len(self.data) - self._at) // kind.itemsize
            values = np.frombuffer(self.data, kind, min(3 * count, held), self._at)
            self._at += values.nbytes
        else:
            start, self._at = self._at, self.find(AFTER_NUMBERS, what).start() if count else self._at
            values = text.read_rows(self.data[start : self._at], self._progress).values
        if len(values) != 3 * count:
            raise InputError(f"is truncated or damaged: it declares {count:,} {what} and holds {len(values) // 3:,}")
        return values.reshape(-1, 3)


def read(path: Path, progress: Progress) -> Mesh:
    """All the patches of a surface, each facing the exterior if it borders on it."""
    content = _Content(path, progress)
    count = int(content.find(VERTICES, "vertices")[1])
    check_size(vertices=count)
    vertices, patches = content.triples(count, "f4", "vertices"), [np.empty((0, 3), np.int64)]
    for _ in range(int(content.find(PATCHES, "patches")[1])):
        inner, _, count_text = content.find(PATCH, "patches").groups()
        check_size(triangles=int(count_text))
        triangles = as_indices(content.triples(int(count_text), "i4", "triangles")) - 1
        patches.append(triangles[:, [0, 2, 1]] if inner == EXTERIOR else triangles)
    numbers = np.repeat(np.arange(len(patches), dtype=np.int32), list(map(len, patches)))
    return build_mesh(vertices, Cells.of_rows(np.concatenate(patches)), face_data={"patch": numbers})


def read_landmarks(path: Path, name: str) -> list[Landmarks]:
    """Each set of a file is a specimen."""
    content = _Content(path, silent)
    count, sets = MARKERS.search(content.data), COORDINATES.findall(content.data)
    if not count or not sets:
        raise InputError("is not an Amira landmark set: it defines no markers")
    specimens = []
    for precision, section in sorted(sets, key=lambda each: int(each[1])):
        content.find(re.compile(rb"\n@%d[ \t\r]*\n" % int(section)), "markers")
        points = content.triples(int(count[1]), "f4" if precision == b"float" else "f8", "markers")
        specimens.append(Landmarks.from_rows(None, without_placeholders(points.astype(np.float64)), None, ""))
    return specimens


def write_landmarks(landmarks: Landmarks, path: Path) -> None:
    points = np.nan_to_num(landmarks.rows()[1], nan=PLACEHOLDER)
    with path.open("wb") as file:
        file.write(b"# AmiraMesh 3D ASCII 2.0\n\ndefine Markers %d\n\n" % len(points))
        file.write(b'Parameters {\n    NumSets 1,\n    ContentType "LandmarkSet"\n}\n\n')
        file.write(b"Markers { float[3] Coordinates } @1\n\n# Data section follows\n@1\n")
        file.writelines(text.format_rows("%r %r %r\n", points))
