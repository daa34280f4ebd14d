"""NRRD volumes through pynrrd, with the names, colours and layers of Slicer's segmentations."""

import gzip
import io
import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats.volume import Declared, Slabs, Volume, colour_of, placement, slab_ranges, streamed

TO_LPS = {"ras": (-1, -1, 1), "right-anterior-superior": (-1, -1, 1)}
TO_LPS |= {"las": (1, -1, 1), "left-anterior-superior": (1, -1, 1)}
UNITS = dict.fromkeys(("um", "micron", "microns"), "\N{MICRO SIGN}m")
SEGMENT = re.compile(r"Segment(\d+)_ID")


def open_volume(path: Path) -> Volume:
    with path.open("rb") as file:
        if file.read(4) != b"NRRD":
            raise InputError("is not an NRRD file: it does not begin as one")
        file.seek(0)
        # Given bytes, pynrrd would drop every letter of a name that is not ASCII.
        lines = [line.decode(errors="backslashreplace") for line in takewhile(bytes.strip, file)]
        header, offset = nrrd.read_header(lines), file.tell()
    sizes, declared = header["sizes"].tolist(), _declared(header)
    layered = len(sizes) == 4 and (sizes[0] == 1 or bool(declared))
    size = tuple(side for k, side in enumerate(sizes[layered:]) if k < 3 or side > 1)
    unit = next(iter(header.get("space units", ["mm"] if declared else [])), "")
    slabs = _slabs(path, header, offset, size, sizes[0] if layered else 1)
    to_world = _to_world(header, layered) if len(size) == 3 else np.eye(4)
    return Volume(size, to_world, slabs, declared, UNITS.get(unit, unit))


def _to_world(header: dict[str, Any], layered: bool) -> Floats:
    spatial = slice(layered, layered + 3)
    spacing = np.nan_to_num(header.get("spacings", np.ones(4))[spatial], nan=1.0)
    axes = header["space directions"][spatial, :3] if "space directions" in header else np.diag(spacing)
    signs = np.array(TO_LPS.get(header.get("space", "").lower(), (1, 1, 1)))
    return placement(axes * signs, header.get("space origin", np.zeros(3))[:3] * signs)


def _declared(header: dict[str, Any]) -> list[Declared]:
    """Before Slicer 4.11, each segment had a layer of its own, and no value."""
    numbers = sorted(int(match[1]) for key in header if (match := SEGMENT.fullmatch(key)))
    return [
        Declared(
            int(header.get(f"Segment{k}_LabelValue", 1)),
            header.get(f"Segment{k}_Name", ""),
            colour_of(header.get(f"Segment{k}_Color", "").split()),
            int(header.get(f"Segment{k}_Layer", k)),
        )
        for k in numbers
    ]


def _slabs(path: Path, header: dict[str, Any], offset: int, size: tuple[int, ...], layers: int) -> Slabs:
    detached = header.get("data file", header.get("datafile"))
    skips = any(header.get(key) for key in ("byte skip", "byteskip", "line skip", "lineskip"))
    with (path.parent / detached if detached else path).open("rb") as file:
        file.seek(0 if detached else offset)
        if header["encoding"] in ("raw", "gzip", "gz") and not skips:
            content: Any = file if header["encoding"] == "raw" else gzip.GzipFile(fileobj=file)
            yield from streamed(content, _voxel_type(header), size, layers)
        else:
            whole = nrrd.read_data(header, file, str(path), "C").reshape(*size[::-1], layers)
            yield from (whole[planes.start : planes.stop] for planes in slab_ranges(size, layers))


def _voxel_type(header: dict[str, Any]) -> np.dtype[Any]:
    """pynrrd tells it only by reading a voxel."""
    single: dict[str, Any] = {key: header[key] for key in ("type", "endian") if key in header}
    single |= {"encoding": "raw", "dimension": 1, "sizes": np.array([1])}
    kind: np.dtype[Any] = nrrd.read_data(single, io.BytesIO(bytes(8))).dtype
    return kind
