"""What the text formats share: lines of numbers in and out, and Slicer's tag of the convention."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import Convention
from homolog.engine.storage import PathLike

CHUNK_BYTES = 1 << 19
"""Small enough that other threads, and a cancellation, get their turn many times a second."""
CHUNK_ROWS = 1 << 14
COMMENT = re.compile(rb"#[^\n]*")


class Rows(NamedTuple):
    """The numbers of the lines that have any."""

    values: Floats
    sizes: Indices

    @property
    def starts(self) -> Indices:
        return np.cumsum(self.sizes) - self.sizes

    def columns(self, count: int, what: str) -> Floats:
        """The first `count` numbers of each row."""
        if (self.sizes < count).any():
            row = int((self.sizes < count).argmax())
            raise InputError(f"{what} {row + 1:,} has {self.sizes[row]} of {count} numbers; it is truncated or damaged")
        return self.values.take(self.starts[:, None] + np.arange(count))

    def part(self, start: int, count: int, what: str) -> "Rows":
        """The `count` rows from `start` that a header promised."""
        sizes = self.sizes[start : start + count]
        if len(sizes) < count:
            raise InputError(f"is truncated: it declares {count:,} {what} and holds {len(sizes):,}")
        first = int(self.sizes[:start].sum())
        return Rows(self.values[first : first + sizes.sum()], sizes)


def open_text(path: PathLike, newline: str | None = None) -> TextIO:
    """A byte that is not UTF-8, as in a label saved on an older Windows, shows as an escape and is not lost."""
    return Path(path).open(encoding="utf-8-sig", errors="backslashreplace", newline=newline)


def read_head(path: Path, size: int = 1024) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def count_in(path: Path, marker: bytes, limit: int) -> int:
    """How often `marker` occurs, near enough to refuse a text file past `limit` without parsing it."""
    if path.stat().st_size < limit * len(marker):
        return 0
    with path.open("rb") as file:
        return sum(block.count(marker) for block in iter(lambda: file.read(CHUNK_BYTES), b""))


def read_ascii(path: Path) -> bytes:
    """A text format's bytes with plain line ends. Only comments and names may be other than ASCII."""
    return plain_lines(path.read_bytes().removeprefix(BOM_UTF8))


def plain_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def chunks(data: bytes, progress: Progress) -> Iterator[bytes]:
    """Whole lines, a few at a time."""
    start = 0
    while start < len(data):
        progress(start / len(data), "Reading")
        end = data.find(b"\n", start + CHUNK_BYTES) + 1 or len(data)
        yield data[start:end]
        start = end


def parse_rows(text: bytes) -> Rows:
    words = text.replace(b"nan(ind)", b"nan").split()  # As Windows programs spell it.
    try:
        values = np.fromiter(map(float, words), np.float64, len(words))
    except ValueError as error:
        raise InputError(f"has {str(error).partition(': b')[2][:40]} where a number should be") from None
    characters = np.frombuffer(b" " + text + b"\n", np.uint8)
    blank = characters <= ord(" ")
    word_starts = np.flatnonzero(blank[:-1] & ~blank[1:])
    sizes = np.diff(np.searchsorted(word_starts, np.flatnonzero(characters == ord("\n"))), prepend=0)
    return Rows(values, sizes[sizes > 0])


def joined_rows(parts: list[Rows]) -> Rows:
    values, sizes = zip(parse_rows(b""), *parts, strict=True)
    return Rows(np.concatenate(values), np.concatenate(sizes))


def read_rows(data: bytes, progress: Progress) -> Rows:
    """Every line of `data` as numbers, less its comment."""
    return joined_rows([parse_rows(COMMENT.sub(b"", chunk)) for chunk in chunks(data, progress)])


def format_rows(template: str, *blocks: NDArray[Any]) -> Iterator[bytes]:
    """Fill `template` with each row of the arrays, side by side. `%r` keeps every digit."""
    for start in range(0, len(blocks[0]), CHUNK_ROWS):
        rows = np.column_stack([block[start : start + CHUNK_ROWS].astype(object) for block in blocks])
        yield ((template * len(rows)) % tuple(rows.ravel())).encode()


def eight_bit(colours: NDArray[Any]) -> NDArray[np.uint8]:
    """Colours given from 0 to 1, or from 0 to 255."""
    colours = np.nan_to_num(colours)
    scale = 255.0 if colours.max(initial=0) <= 1 else 1.0
    return np.array(np.rint(colours * scale).clip(0, 255), np.uint8)


def tagged_convention(header: bytes) -> Convention:
    """As in Slicer, a mesh is LPS unless its header says otherwise."""
    return "RAS" if b"SPACE=RAS" in header else "LPS"
