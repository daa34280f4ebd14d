"""Finds the current shape's neighbours, and keeps the user's library."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.state.document import Document
from homolog.app.state.exhibit import Exhibit
from homolog.app.state.items import Item
from homolog.app.state.numbers import count
from homolog.app.state.opening import load_item
from homolog.app.state.quantities import SHAPE_COLOURS
from homolog.app.state.store import Store
from homolog.engine.errors import HomologError, InputError
from homolog.engine.formats import NO_CHOICE
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.neighbours import Neighbour, Neighbours
from homolog.engine.signatures.settings import SearchSettings

if TYPE_CHECKING:
    from homolog.engine.signatures.library import AddReport, Library

SEARCH, PREVIEW = "search", "preview neighbour"
OWNER = "Neighbours"


def query_of(document: Document) -> Item | None:
    """The current shape, unless that is only a neighbour on show beside it."""
    return document.exhibit.item if document.exhibit else document.current


def _question(document: Document) -> tuple[Shape, SearchSettings, tuple[Shape, ...]] | None:
    """A result is its source's mesh in its target's form, and would only crowd out real neighbours."""
    query = query_of(document)
    others = tuple(item.shape for item in document.items if not item.origin)
    return (query.shape, document.search, others) if query else None


class Searching(Service):
    changed = Signal()

    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store, pool)
        self.found: Neighbours | None = None
        self.refusal = ""
        """Why the current shape cannot be searched for, as for a curve."""
        self.library_size: int | None = None
        self._wanted = False
        self._asked: object = None
        self._library: Library | None = None
        store.watch(_question, lambda _: self._refresh())

    def want(self, wanted: bool) -> None:
        """Search only while someone is looking."""
        self._wanted = wanted
        if not wanted:
            self.show(None)
        self._refresh()

    def rerank(self) -> None:
        question = _question(self.document)
        assert question is not None
        query, settings, loaded = question

        def work(job: Job) -> tuple[Neighbours | str, int | None]:
            from homolog.engine.signatures.poses import for_poses, same_pose_first

            found, size = self._search(query, for_poses(settings), loaded, job)
            return found if isinstance(found, str) else same_pose_first(query, found, settings, progress=job), size

        self.pool.submit(SEARCH, "Comparing poses", work, self._adopt)

    @property
    def showing(self) -> bool:
        return bool(self.document.exhibit and self.document.exhibit.owner == OWNER)

    def show(self, neighbour: Neighbour | None) -> None:
        """Put a neighbour beside the current shape, or take it away."""
        if neighbour:
            self._fetch(neighbour, self._put_beside)
            return
        self.pool.cancel(PREVIEW)
        if self.showing:
            self.store.set(self.document.listing())

    def make_target(self, neighbour: Neighbour, then: Callable[[], object]) -> None:
        """Make the current shape the source, and the neighbour the target, adding them to the list if need be."""
        query = query_of(self.document)
        assert query is not None

        def done(item: Item) -> None:
            document = self.document
            for each in (query, item):
                document = document if document.find(each.key) else document.adding(each)
            document = replace(document.showing_only([query.key, item.key]), source_key=query.key, target_key=item.key)
            self.store.edit("Choose a neighbour", document.selecting([query.key]).presented())
            then()

        self._fetch(neighbour, done)

    def add_to_library(self, paths: Sequence[Path]) -> None:
        settings = self.document.search

        def done(report: "AddReport") -> None:
            self.store.notify(f"Added {count(report.added, 'shape')} to your library; {report.unchanged:,} unchanged.")
            for note in report.notes:
                self.store.notify(note, "warning")
            for problem in report.failed:
                self.store.notify(problem, "error")
            self.search_again()

        def work(job: Job) -> "AddReport":
            return self.library().add(paths, settings, progress=job)

        self.pool.submit(f"index {paths}", "Adding to the library", work, done, abandoned=self.search_again)

    def library(self) -> "Library":
        """Call it in a job."""
        from homolog.engine.signatures.library import Library

        if self._library is None:
            self._library = Library()
        return self._library

    def search_again(self) -> None:
        self._asked = None
        self._refresh()

    def _refresh(self) -> None:
        question = _question(self.document)
        if question == self._asked:
            return
        self.pool.cancel(SEARCH)
        self.show(None)
        self.found, self.refusal, self._asked = None, "", None
        if question and self._wanted:
            self._asked = question
            self.pool.submit(SEARCH, "Searching", partial(self._search, *question), self._adopt, abandoned=self._forget)
        self.changed.emit()

    def _search(
        self, query: Shape, settings: SearchSettings, loaded: Sequence[Shape], job: Job
    ) -> tuple[Neighbours | str, int | None]:
        from homolog.engine.signatures.search import find_neighbours

        library, size = self.library(), None
        with suppress(HomologError):  # The search says in a note why the library could not be read.
            size = len(library)
        try:
            return find_neighbours(query, settings, loaded=loaded, library=library, progress=job), size
        except InputError as refusal:
            return str(refusal), size

    def _adopt(self, answer: tuple[Neighbours | str, int | None]) -> None:
        found, self.library_size = answer
        if isinstance(found, str):
            self.found, self.refusal = None, found
        else:
            self.found = replace(found, neighbours=tuple(map(self._as_listed, found.neighbours)))
        self.changed.emit()

    def _listed(self, neighbour: Neighbour) -> Item | None:
        return next((item for item in self.document.items if item.shape is neighbour.shape), None)

    def _as_listed(self, neighbour: Neighbour) -> Neighbour:
        item = self._listed(neighbour)
        return replace(neighbour, name=item.name, path=Path(item.path) if item.path else None) if item else neighbour

    def _forget(self) -> None:
        self._asked = None
        self.changed.emit()

    def _fetch(self, neighbour: Neighbour, done: Callable[[Item], None]) -> None:
        query, path = query_of(self.document), neighbour.path
        if listed := self._listed(neighbour):
            self.pool.cancel(PREVIEW)
            done(listed)
        elif query and path:
            colour = next(colour for colour in SHAPE_COLOURS[1:] if colour != query.colour)
            title = f"Opening {path.name}"

            def work(job: Job) -> Item:
                item = replace(load_item(path, job, neighbour.choice), colour=colour)
                return item if neighbour.choice == NO_CHOICE else replace(item, name=neighbour.name, path=None)

            self.pool.submit(PREVIEW, title, work, done, keys=[query.key])

    def _put_beside(self, item: Item) -> None:
        if query := query_of(self.document):
            exhibit = Exhibit(owner=OWNER, title=f"{query.name} and its neighbour {item.name}", item=query, beside=item)
            self.store.set(self.document.exhibiting(exhibit).fitted())
