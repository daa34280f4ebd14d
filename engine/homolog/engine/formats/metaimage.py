"""MetaImage volumes: a few lines of text, and plain or deflated voxels after them or in another file.

The libraries for it either ignore a volume's orientation, or hold it twice over and trust its stated compressed size.
"""

import io
import zlib
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats.text import CHUNK_BYTES
from homolog.engine.formats.volume import Slabs, Volume, placement, streamed

TYPES = {"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8"}
TYPES |= {f"U{name}": code.replace("i", "u") for name, code in TYPES.items()} | {"FLOAT": "f4", "DOUBLE": "f8"}
MOST_LINES = 10_000


def open_volume(path: Path) -> Volume:
    fields, offset = _header(path)

    def numbers(keys: str, default: list[float]) -> list[float]:
        return next((list(map(float, fields[key].split())) for key in keys.split() if key in fields), default)

    size, name = tuple(map(int, fields["dimsize"].split())), fields["elementdatafile"]
    if numbers("elementnumberofchannels", [1]) != [1] or fields["elementtype"].removeprefix("MET_") not in TYPES:
        raise InputError("holds colours or vectors; save it with one number for each voxel")
    if name.split()[0] == "LIST" or "%0" in name or "%d" in name or fields.get("binarydata", "").lower() == "false":
        raise InputError("keeps its voxels as text or in many files; open it in 3D Slicer, and save it as NRRD")
    to_world = np.eye(4)
    if len(size) == 3:
        axes = np.reshape(numbers("transformmatrix orientation rotation", [1, 0, 0, 0, 1, 0, 0, 0, 1]), (3, 3))
        spacing = np.array(numbers("elementspacing elementsize", [1, 1, 1]))
        to_world = placement(axes * spacing[:, None], np.array(numbers("offset position origin", [0, 0, 0])))
    source = (path, offset) if name.upper() == "LOCAL" else (path.parent / name, int(fields.get("headersize", 0)))
    return Volume(size, to_world, _slabs(*source, fields, size))


def _header(path: Path) -> tuple[dict[str, str], int]:
    fields = {}
    with path.open("rb") as file:
        for _ in range(MOST_LINES):
            key, _sign, value = file.readline(1 << 16).decode(errors="surrogateescape").partition("=")
            fields[key.strip().lower()] = value.strip()
            if fields.get("elementdatafile") and {"dimsize", "elementtype"} <= fields.keys():
                return fields, file.tell()
    raise InputError("is not a MetaImage: it lacks DimSize, ElementType or ElementDataFile")


def _slabs(path: Path, offset: int, fields: dict[str, str], size: tuple[int, ...]) -> Slabs:
    true = {key for key, value in fields.items() if value.lower() == "true"}
    order = ">" if true & {"binarydatabyteordermsb", "elementbyteordermsb"} else "<"
    kind = np.dtype(order + TYPES[fields["elementtype"].removeprefix("MET_")])
    with path.open("rb") as file:
        # A header size of -1 means that the voxels end where the file does.
        file.seek(offset if offset >= 0 else max(path.stat().st_size - prod(size) * kind.itemsize, 0))
        yield from streamed(io.BufferedReader(_Inflating(file)) if "compresseddata" in true else file, kind, size)


class _Inflating(io.RawIOBase):
    """A zlib stream as a file, which the standard library offers only for gzip."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._stream = file, zlib.decompressobj(zlib.MAX_WBITS | 32)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._stream.eof:
            packed = self._stream.unconsumed_tail or self._file.read(CHUNK_BYTES)
            if (data := self._stream.decompress(packed, len(buffer))) or not packed:
                buffer[: len(data)] = data
                return len(data)
        return 0
