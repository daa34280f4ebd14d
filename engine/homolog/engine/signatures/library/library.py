"""The user's own library of shapes. Torch is imported only once a signature is needed."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from homolog.engine.errors import HomologError
from homolog.engine.formats import NO_CHOICE, SegmentChoice, ShapeLike, survey
from homolog.engine.progress import Progress, silent
from homolog.engine.signatures.library.database import transaction
from homolog.engine.signatures.library.indexing import BadFile, Source, absolute, index_file, point
from homolog.engine.signatures.library.packs import Query, best_contents, count_signatures, is_pack_due, pack_loose
from homolog.engine.signatures.neighbours import Neighbour, Neighbours, is_close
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
    notes: tuple[str, ...] = ()
    """What a folder holds that is no shape, or is in a format that Homolog does not read."""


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
        return [Entry(Path(source.path), source.name, size, not source.exists) for source, size in self._sources()]

    def add(
        self,
        paths: Iterable[PathLike],
        settings: SearchSettings = DEFAULT_SEARCH,
        *,
        choice: SegmentChoice = NO_CHOICE,
        progress: Progress = silent,
    ) -> AddReport:
        """Index files and whole folders, and of volumes the `choice`. Each file is kept once it is done."""
        from homolog.engine.signatures.encoders.models import open_model

        found, model = survey(_listed(paths)), open_model(settings.model, settings.device)
        sources = [Source.of(file, choice) for file in found.shapes]
        return replace(self._index(sources, model, settings.seed, progress), notes=tuple(found.notes))

    def remove(self, paths: Iterable[PathLike]) -> int:
        """Forget these files, and all under these folders. The files themselves are left alone. Returns how many."""
        chosen = {absolute(Path(path)) for path in _listed(paths)}
        doomed = [each for each, _ in self._sources() if chosen & {Path(each.path), *Path(each.path).parents}]
        if doomed:
            with transaction(self.path, write=True) as database:
                for source in doomed:
                    point(database, source, None)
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
        stale = [source.path for source in lacking if not source.exists]
        failed = self._index([source for source in lacking if source.exists], model, settings.seed, progress).failed
        sought = Query(model.fingerprint, query.signature, query.size if settings.match_size else None)
        with transaction(self.path) as database:
            best = best_contents(database, sought, settings.k)
            found = [each for pair in best for each in _neighbours(database, *pair, model.threshold, settings.k)]
        found = sorted(found, key=lambda each: (-each.similarity, each.path, each.name))[: settings.k]
        gone = [each.path for each in found if not Source(str(each.path)).exists]
        notes = [
            *_note("Stale, and left out, as the file has gone and was indexed with another model", stale),
            *_note("Left out, as the file can no longer be read", failed),
            *_note("Found, but the file has gone", gone),
        ]
        return Neighbours(tuple(found), model.threshold, tuple(notes))

    def _sources(self) -> list[tuple[Source, float]]:
        """Each with its size."""
        with transaction(self.path) as database:
            rows = database.execute("SELECT path, choice, size FROM files JOIN shapes USING (content) ORDER BY 1, 2")
            return [(Source(path, choice), size) for path, choice, size in rows]

    def _index(self, sources: Sequence[Source], model: "Model", seed: int, progress: Progress) -> AddReport:
        added, failed = 0, []

        def report(fraction: float, _: str = "", /) -> None:
            progress((number + fraction) / len(sources), f"Indexing {Path(sources[number].path).name}")

        for number in range(len(sources)):
            report(0)
            try:
                added += index_file(self.path, sources[number], model, seed, report)
            except BadFile as error:
                failed.append(str(error))
        self._pack(model)
        return AddReport(added, len(sources) - added - len(failed), tuple(failed))

    def _pack(self, model: "Model") -> None:
        with transaction(self.path) as database:
            due = is_pack_due(database, model.fingerprint)
        if due:
            # A library that may only be read is searched without packs, which is merely slower.
            with suppress(HomologError), transaction(self.path, write=True) as database:
                pack_loose(database, model.fingerprint, model.network.dimensions)


def _listed(paths: Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _lacking(database: sqlite3.Connection, model: "Model") -> list[Source]:
    """The entries that have no signature from this model. Counting first is far quicker than looking for them."""
    (shapes,) = database.execute("SELECT count(*) FROM shapes").fetchone()
    if shapes == count_signatures(database, model.fingerprint, model.network.dimensions):
        return []
    unsigned = "NOT EXISTS (SELECT 1 FROM members WHERE content = files.content AND model = ?)"
    rows = database.execute(f"SELECT path, choice FROM files WHERE {unsigned}", (model.fingerprint,))
    return list(map(Source._make, rows))


def _neighbours(
    database: sqlite3.Connection, similarity: float, content: str, threshold: float | None, most: int
) -> Iterator[Neighbour]:
    """One for each file with this content."""
    for path, choice, geometry, size, picture in database.execute(
        "SELECT path, choice, geometry, size, png FROM files JOIN shapes USING (content)"
        " LEFT JOIN thumbnails USING (content) WHERE content = ? ORDER BY 1, 2 LIMIT ?",
        (content, most),
    ):
        source = Source(path, choice)
        yield Neighbour(
            name=source.name,
            path=Path(path),
            choice=source.segments,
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
