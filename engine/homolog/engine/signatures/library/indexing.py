"""Putting a file into the library. Entries point to contents, so a file that is renamed or copied is not read again."""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from homolog.engine.errors import InputError
from homolog.engine.formats import NO_CHOICE, SegmentChoice, is_volume, load, stem_of
from homolog.engine.formats.catalogue import reading
from homolog.engine.progress import Progress
from homolog.engine.signatures.library.database import transaction
from homolog.engine.signatures.library.thumbnails import thumbnail
from homolog.engine.signatures.neighbours import geometry_digest

if TYPE_CHECKING:
    from homolog.engine.signatures.encoders.models import Model

_HEADERS = ".mhd", ".nhdr"
_DATA_FILE = re.compile(rb"^\s*(?:ElementDataFile\s*=|data ?file:)(.+)", re.IGNORECASE | re.MULTILINE)


class Source(NamedTuple):
    """What an entry is read from, as the `files` table holds it. Each choice from one volume is an entry of its own."""

    path: str
    choice: str = ""

    @classmethod
    def of(cls, file: Path, choice: SegmentChoice) -> "Source":
        chooses = choice != NO_CHOICE and is_volume(file)
        return cls(str(absolute(file)), json.dumps(astuple(choice)) if chooses else "")

    @property
    def segments(self) -> SegmentChoice:
        return SegmentChoice.of(*json.loads(self.choice)) if self.choice else NO_CHOICE

    @property
    def name(self) -> str:
        return " ".join([stem_of(self.path), *self.segments.labels])

    @property
    def exists(self) -> bool:
        return os.path.isfile(self.path)  # noqa: PTH113 (pathlib raises where a folder may not be read)


class BadFile(Exception):
    """A fault of one file, after which indexing goes on. A fault of the library itself ends it."""


def absolute(path: Path) -> Path:
    """A link to a file keeps its own name, since that says the format."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def index_file(library: Path, source: Source, model: "Model", seed: int, progress: Progress) -> bool:
    """Whether the library has changed."""
    from homolog.engine.signatures.encoding import encode

    with _blaming_the_file():
        content = _content_digest(source)
    key = content, model.fingerprint
    with transaction(library) as database:
        known = _is_known(database, key)
        if known and _content_of(database, source) == content:
            return False
    if known:
        with transaction(library, write=True) as database:
            if _is_known(database, key):  # Another process may have removed it since.
                point(database, source, content)
                return True
    with _blaming_the_file():
        shape = load(source.path, source.segments, progress=progress)
        encoded = encode(replace(shape, name=source.path), model, seed)
        if _content_digest(source) != content:
            raise InputError(f"{source.path}: changed while it was being read")
    geometry, picture, vector = geometry_digest(shape), thumbnail(shape), encoded.signature.astype("<f4").tobytes()
    with transaction(library, write=True) as database:
        # What is there already stays, since a pack may hold a copy of it.
        database.execute("INSERT OR IGNORE INTO shapes VALUES (?, ?, ?)", (content, geometry, encoded.size))
        database.execute("INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", (content, picture))
        database.execute("INSERT OR IGNORE INTO signatures (content, model, vector) VALUES (?, ?, ?)", (*key, vector))
        point(database, source, content)
    return True


def point(database: sqlite3.Connection, source: Source, content: str | None) -> None:
    """Tie an entry to its content, or to none, and drop the content that no entry then holds."""
    before = _content_of(database, source)
    database.execute("DELETE FROM files WHERE path = ? AND choice = ?", source)
    if content:
        database.execute("INSERT INTO files VALUES (?, ?, ?)", (*source, content))
    if not database.execute("SELECT 1 FROM files WHERE content = ?", (before,)).fetchone():
        for table in ("shapes", "thumbnails", "signatures"):
            database.execute(f"DELETE FROM {table} WHERE content = ?", (before,))


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise BadFile(str(error)) from error


def _content_digest(source: Source) -> str:
    if any("\ud800" <= character <= "\udfff" for character in source.path):
        raise InputError(f"{source.path!a}: the path is not valid text; rename the file")
    if not source.exists:
        raise InputError(f"{source.path}: no such file")
    digest = hashlib.sha256()
    with reading(file := Path(source.path)):
        for each in (file, *_voxel_files(file)):
            with each.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
    digest.update(source.choice.encode())
    return digest.hexdigest()[:32]


def _voxel_files(file: Path) -> list[Path]:
    """The one that a volume's header points to, if any. Different scans often have the very same header."""
    names = _DATA_FILE.findall(file.read_bytes())[:1] if file.suffix.lower() in _HEADERS else []
    return [path for name in names if (path := file.parent / os.fsdecode(name.strip())).is_file()]


def _is_known(database: sqlite3.Connection, key: tuple[str, str]) -> bool:
    return bool(database.execute("SELECT 1 FROM signatures WHERE content = ? AND model = ?", key).fetchone())


def _content_of(database: sqlite3.Connection, source: Source) -> str | None:
    row = database.execute("SELECT content FROM files WHERE path = ? AND choice = ?", source).fetchone()
    return row[0] if row else None
