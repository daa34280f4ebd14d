"""Opens shapes and landmarks."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal

from homolog.app.jobs.pool import Job
from homolog.app.jobs.service import Service
from homolog.app.state.items import Item
from homolog.app.state.numbers import count
from homolog.app.state.opening import files_in, landmark_owner, load_item, separate
from homolog.app.state.parts import joined
from homolog.app.state.store import Level
from homolog.app.state.volumes import Question, Unpacking, unpack
from homolog.engine.errors import Cancelled, HomologError
from homolog.engine.formats import NO_CHOICE, SegmentChoice, is_volume, load_landmarks, load_subject
from homolog.engine.progress import portion
from homolog.engine.shapes.landmarks import Landmarks

MAX_SHOWN_AT_ONCE = 4
"""Of a larger batch only the first is shown, since a pile of shapes hides them all."""


class Loading(Service):
    asked = Signal(Path, object, Future)
    """A volume, its `Question`, and where to put the `Unpacking` that the user chooses, or None."""

    def open(
        self,
        paths: Sequence[Path],
        shown: int | None = None,
        then: Callable[[], object] | None = None,
        choice: SegmentChoice = NO_CHOICE,
    ) -> None:
        """Open files and folders. Each shape appears as soon as it is read, and a bad file fails alone."""
        work = partial(self._read, list(paths), shown, Unpacking(choice))
        self.pool.submit(f"open {uuid.uuid4()}", "Opening", work, lambda _: then and then())

    def open_subject(self, folder: Path) -> None:
        """A folder's shapes as the parts of one."""

        def work(job: Job) -> None:
            item = Item.of(joined(load_subject(folder, progress=job)))
            job.ask(
                partial(self._add, replace(item, note=f"The shapes of {folder.name}, as its parts."), item.key, job)
            )

        self.pool.submit(f"open {uuid.uuid4()}", "Opening", work)

    def open_landmarks(self, path: Path, item: Item) -> None:
        work = partial(self._read_landmarks, path, item, "info")
        self.pool.submit(f"landmarks {item.key}", "Opening landmarks", work, keys=[item.key])

    def _read(self, paths: list[Path], shown: int | None, wanted: Unpacking, job: Job) -> None:
        files: list[Path] = []
        for path in paths:
            with self._alone(job):
                files += files_in(path, lambda note: job.post(partial(self.store.notify, note, "warning")))
        shapes, marks = separate(files, has_shapes=bool(self.document.items))
        shown = shown or (MAX_SHOWN_AT_ONCE if len(shapes) <= MAX_SHOWN_AT_ONCE else 1)
        opened: list[str] = []
        for index, path in enumerate(shapes):
            with self._alone(job):
                share = portion(job, index / len(shapes), (index + 1) / len(shapes))
                # One answer holds for all the volumes that are opened together.
                ask = partial(self._ask, job)
                items, wanted = (
                    unpack(path, wanted, ask, share) if is_volume(path) else ([load_item(path, share)], wanted)
                )
                opened.append(items[0].key)
                for item in items:
                    job.ask(partial(self._add, replace(item, visible=len(opened) <= shown), opened[0], job))
        for path in marks:
            with self._alone(job):
                self._read_landmarks(
                    path, landmark_owner(self.document, path, len(marks) == 1), "log" if shapes else "info", job
                )

    def _ask(self, job: Job, path: Path, question: Question) -> Unpacking:
        answer: Future[Unpacking | None] = Future()
        job.post(partial(self.asked.emit, path, question, answer))
        if (unpacking := job.wait_for(answer)) is None:
            raise Cancelled
        return unpacking

    @contextmanager
    def _alone(self, job: Job) -> Iterator[None]:
        try:
            yield
        except HomologError as error:
            job.post(partial(self.store.notify, str(error), "error"))

    def _add(self, item: Item, first: str, job: Job) -> None:
        before = self.document
        document = before.adding(item)
        if item.key != first:
            document = document.selecting(before.selected)
        elif document.split and item.key not in (document.source_key, document.target_key):
            document = document.with_view(side_by_side=False)
        self.store.edit("Open", document.presented() if item.visible else document, gesture=job.channel)
        self.store.notify(" ".join([f"Opened {item.path or item.name}.", *item.shape.repairs]), "log")

    def _read_landmarks(self, path: Path, item: Item, level: Level, job: Job) -> None:
        job.post(partial(self._attach, item, load_landmarks(path, on=item.shape), path, level))

    def _attach(self, item: Item, landmarks: Landmarks, path: Path, level: Level) -> None:
        document = self.document.with_items([item.key], landmarks=landmarks, landmarks_path=str(path.resolve()))
        self.store.edit("Open landmarks", replace(document, landmark=None).with_view(landmarks=True))
        self.store.notify(f"Put {count(len(landmarks.labels), 'landmark')} from {path.name} on {item.name}.", level)
