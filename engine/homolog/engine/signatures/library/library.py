"""The user's own library of shapes. Torch is imported only once a signature is needed."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from homolog.engine.errors import HomologError, InputError
from homolog.engine.formats import ShapeLike, find_shape_files, load, stem_of
from homolog.engine.formats.catalogue import reading
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.signatures.library.database import transaction
from homolog.engine.signatures.library.packs import Query, best_contents, count_signatures, is_pack_due, pack_loose
from homolog.engine.signatures.library.thumbnails import thumbnail
from homolog.engine.signatures.neighbours import Neighbour, Neighbours, geometry_digest, is_close
from homolog.engine.signatures.settings import DEFAULT_SEARCH, SearchSettings
from homolog.engine.storage import PathLike

if TYPE_CHECKING:
    from homolog.engine.signatures.encoders.models import Model
    from homolog.engine.signatures.encoding import Encoded

_NAMED_IN_NOTES = 3


@dataclass(frozen=True)
class Entry:
    path: Path
    name: str
    size: float
    missing: bool
    """The file has gone. It is still found with the models that it was indexed with, and is stale for others."""


@dataclass(frozen=True)
class AddReport:
    added: int
    unchanged: int
    failed: tuple[str, ...]
    """One line for each file that was passed over, with the cause."""


class Library:
    """Signatures and thumbnails of files, which stay where they are. Any thread or process may use it at any time."""

    def __init__(self, path: PathLike | None = None) -> None:
        """By default the file is `$HOMOLOG_LIBRARY`, or else `library.sqlite` in the platform's data folder."""
        default = platformdirs.user_data_path("homolog", appauthor=False) / "library.sqlite"
        self.path = Path(path or os.environ.get("HOMOLOG_LIBRARY") or default).absolute()

    def __len__(self) -> int:
        with transaction(self.path) as database:
            return int(database.execute("SELECT count(*) FROM files").fetchone()[0])

    def entries(self) -> list[Entry]:
        with transaction(self.path) as database:
            rows = database.execute("SELECT path, size FROM files JOIN shapes USING (content) ORDER BY path").fetchall()
        return [Entry(Path(path), stem_of(path), size, not _exists(path)) for path, size in rows]

    def add(
        self, paths: Iterable[PathLike], settings: SearchSettings = DEFAULT_SEARCH, *, progress: Progress = silent
    ) -> AddReport:
        """Index files and whole folders. Each file is kept once it is done, and known content is not parsed again."""
        from homolog.engine.signatures.encoders.models import open_model

        files = [_absolute(file) for file in find_shape_files(_listed(paths))]
        return self._index(files, open_model(settings.model, settings.device), settings.seed, progress)

    def remove(self, paths: Iterable[PathLike]) -> int:
        """Forget these files, and all under these folders. The files themselves are left alone. Returns how many."""
        chosen = {_absolute(Path(path)) for path in _listed(paths)}
        doomed = [entry.path for entry in self.entries() if not chosen.isdisjoint([entry.path, *entry.path.parents])]
        if doomed:
            with transaction(self.path, write=True) as database:
                for path in doomed:
                    _point(database, path, None)
        return len(doomed)

    def search(
        self, query: ShapeLike, settings: SearchSettings = DEFAULT_SEARCH, *, progress: Progress = silent
    ) -> Neighbours:
        """The entries most like `query`, itself included. Those indexed with another model are first computed again."""
        from homolog.engine.signatures.encoders.models import open_model
        from homolog.engine.signatures.encoding import encode

        model = open_model(settings.model, settings.device)
        return self.nearest(encode(query, model, settings.seed), model, settings, progress=progress)

    def nearest(
        self, query: "Encoded", model: "Model", settings: SearchSettings, *, progress: Progress = silent
    ) -> Neighbours:
        """`search`, for a query that is already encoded by `model`."""
        with transaction(self.path) as database:
            lacking = _lacking(database, model)
        stale = [path for path in lacking if not _exists(path)]
        failed = self._index([path for path in lacking if _exists(path)], model, settings.seed, progress).failed
        sought = Query(model.fingerprint, query.signature, query.size if settings.match_size else None)
        with transaction(self.path) as database:
            best = best_contents(database, sought, settings.k)
            found = [each for pair in best for each in _neighbours(database, *pair, model.threshold, settings.k)]
        found = sorted(found, key=lambda each: (-each.similarity, each.path))[: settings.k]
        gone = [each.path for each in found if each.path and not _exists(each.path)]
        notes = [
            *_note("Stale, and left out, as the file has gone and was indexed with another model", stale),
            *_note("Left out, as the file can no longer be read", failed),
            *_note("Found, but the file has gone", gone),
        ]
        return Neighbours(tuple(found), model.threshold, tuple(notes))

    def _index(self, files: Sequence[Path], model: "Model", seed: int, progress: Progress) -> AddReport:
        added, failed = 0, []
        for number, file in enumerate(files):
            report = portion(progress, number / len(files), (number + 1) / len(files))
            report(0, f"Indexing {file.name}")
            try:
                added += self._index_file(file, model, seed, report)
            except _BadFile as error:
                failed.append(str(error))
        self._pack(model)
        return AddReport(added, len(files) - added - len(failed), tuple(failed))

    def _pack(self, model: "Model") -> None:
        with transaction(self.path) as database:
            due = is_pack_due(database, model.fingerprint)
        if due:
            # A library that may only be read is searched without packs, which is merely slower.
            with suppress(HomologError), transaction(self.path, write=True) as database:
                pack_loose(database, model.fingerprint, model.network.dimensions)

    def _index_file(self, file: Path, model: "Model", seed: int, progress: Progress) -> bool:
        from homolog.engine.signatures.encoding import encode

        with _blaming_the_file():
            content = _content_digest(file)
        key = content, model.fingerprint
        with transaction(self.path) as database:
            known = _is_known(database, key)
            if known and _content_of(database, file) == content:
                return False
        if known:
            with transaction(self.path, write=True) as database:
                if _is_known(database, key):  # Another process may have removed it since.
                    _point(database, file, content)
                    return True
        with _blaming_the_file():
            shape = load(file, progress=lambda fraction, _: progress(fraction, f"Indexing {file.name}"))
            encoded = encode(replace(shape, name=str(file)), model, seed)
            if _content_digest(file) != content:
                raise InputError(f"{file}: changed while it was being read")
        geometry, picture, vector = geometry_digest(shape), thumbnail(shape), encoded.signature.astype("<f4").tobytes()
        with transaction(self.path, write=True) as database:
            # What is there already stays, since a pack may hold a copy of it.
            database.execute("INSERT OR IGNORE INTO shapes VALUES (?, ?, ?)", (content, geometry, encoded.size))
            database.execute("INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", (content, picture))
            database.execute(
                "INSERT OR IGNORE INTO signatures (content, model, vector) VALUES (?, ?, ?)", (*key, vector)
            )
            _point(database, file, content)
        return True


class _BadFile(Exception):
    """A fault of one file, after which indexing goes on. A fault of the library itself ends it."""


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _BadFile(str(error)) from error


def _absolute(path: Path) -> Path:
    """A link to a file keeps its own name, since that says the format."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _exists(path: PathLike) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (pathlib raises where a folder may not be read)


def _listed(paths: Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _content_digest(file: Path) -> str:
    if any("\ud800" <= character <= "\udfff" for character in str(file)):
        raise InputError(f"{str(file)!a}: the path is not valid text; rename the file")
    if not _exists(file):
        raise InputError(f"{file}: no such file")
    with reading(file), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def _is_known(database: sqlite3.Connection, key: tuple[str, str]) -> bool:
    return bool(database.execute("SELECT 1 FROM signatures WHERE content = ? AND model = ?", key).fetchone())


def _content_of(database: sqlite3.Connection, file: Path) -> str | None:
    row = database.execute("SELECT content FROM files WHERE path = ?", (str(file),)).fetchone()
    return row[0] if row else None


def _point(database: sqlite3.Connection, file: Path, content: str | None) -> None:
    """Tie a path to its content, or to none, and drop the content that no path then holds."""
    before = _content_of(database, file)
    database.execute("DELETE FROM files WHERE path = ?", (str(file),))
    if content:
        database.execute("INSERT INTO files VALUES (?, ?)", (str(file), content))
    if not database.execute("SELECT 1 FROM files WHERE content = ?", (before,)).fetchone():
        for table in ("shapes", "thumbnails", "signatures"):
            database.execute(f"DELETE FROM {table} WHERE content = ?", (before,))


def _lacking(database: sqlite3.Connection, model: "Model") -> list[Path]:
    """The files that have no signature from this model. Counting first is far quicker than looking for them."""
    (shapes,) = database.execute("SELECT count(*) FROM shapes").fetchone()
    if shapes == count_signatures(database, model.fingerprint, model.network.dimensions):
        return []
    select = (
        "SELECT path FROM files WHERE NOT EXISTS (SELECT 1 FROM members WHERE content = files.content AND model = ?)"
    )
    return [Path(path) for (path,) in database.execute(select, (model.fingerprint,))]


def _neighbours(
    database: sqlite3.Connection, similarity: float, content: str, threshold: float | None, most: int
) -> Iterator[Neighbour]:
    """One for each file with this content."""
    for path, geometry, size, picture in database.execute(
        "SELECT path, geometry, size, png FROM files JOIN shapes USING (content) LEFT JOIN thumbnails USING (content)"
        " WHERE content = ? ORDER BY path LIMIT ?",
        (content, most),
    ):
        yield Neighbour(
            name=stem_of(path),
            path=Path(path),
            similarity=similarity,
            size=size,
            thumbnail=picture,
            origin="library",
            geometry=geometry,
            close=is_close(similarity, threshold),
        )


def _note(what: str, items: Sequence[object]) -> list[str]:
    more = f"; and {len(items) - _NAMED_IN_NOTES:,} more" if len(items) > _NAMED_IN_NOTES else ""
    return [f"{what}: {'; '.join(map(str, items[:_NAMED_IN_NOTES]))}{more}."] if items else []
