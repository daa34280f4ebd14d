"""Saves and opens sessions, and keeps a copy of unsaved work in case of a crash."""

import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QTimer, Signal

from homolog.app.jobs import growing
from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.state.session import SESSION_SUFFIX, load_session, save_session
from homolog.app.state.store import Notice, Store

AUTOSAVE_MILLISECONDS = 10_000
OPEN, AUTOSAVE = "open session", "autosave"


def _is_work(item: Item) -> bool:
    """Whether opening files again would not bring it back."""
    marked = item.landmarks is not None and item.landmarks_path is None
    return item.path is None or marked or item.ignored is not None


def _lock(copy: Path) -> QLockFile:
    lock = QLockFile(str(copy.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # Stale only once its process has gone, however old it is.
    return lock


class Sessions(Service):
    changed = Signal()
    """The session's path changed, or it was saved."""

    def __init__(self, store: Store, pool: Pool, folder: Path) -> None:
        super().__init__(store, pool)
        self.path: Path | None = None
        self._saved: tuple[Item, ...] = ()
        self._session = object()
        self._folder = folder
        self._copy = folder / f"{uuid.uuid4().hex}{SESSION_SUFFIX}"
        self._locks = {self._copy: _lock(self._copy)}
        self._timer = QTimer(self, singleShot=True, interval=AUTOSAVE_MILLISECONDS)
        self._timer.timeout.connect(self.autosave)
        store.watch(lambda document: document.items, lambda _: self._timer.isActive() or self._timer.start())

    @property
    def unsaved(self) -> bool:
        items = self.document.items
        return items != self._saved and (self.path is not None or any(map(_is_work, items)))

    def new(self) -> None:
        self._adopt(None, Document())

    def open(self, path: Path) -> None:
        given_up = self.document.items

        def done(document: Document) -> None:
            if self.unsaved and self.document.items != given_up:
                self.store.notify(
                    f"{path.name} was not opened, since there is new work that it would replace.", "warning"
                )
            else:
                self._adopt(path, document)

        self.pool.submit(OPEN, f"Opening {path.name}", partial(self._load, path), done)

    def save(self, path: Path, then: Callable[[], object] | None = None) -> None:
        document, session = self.document, self._session

        def done(_: None) -> None:
            if session is self._session:  # Or the next Save would put another session's shapes into this file.
                self.path, self._saved = path, document.items
            self.changed.emit()
            self.store.notify(f"Saved {path.name}.")
            self.autosave()
            if then:
                then()

        work = partial(save_session, path, document)
        self.pool.submit(f"write {path}", f"Saving {path.name}", lambda _: work(), done, interrupt=False, precious=True)

    def autosave(self) -> None:
        document = self.document if self.unsaved else None
        self.pool.submit(AUTOSAVE, "Autosaving", lambda _: self._keep(document), interrupt=False, quiet=True)

    def offer_recovery(self) -> None:
        """For each copy whose window is gone without having closed."""
        for copy in sorted(self._folder.glob(f"[!.]*{SESSION_SUFFIX}")):
            lock = _lock(copy)
            if copy not in self._locks and lock.tryLock(0):
                self._locks[copy] = lock
                when = time.strftime("%d %b at %H:%M", time.localtime(copy.stat().st_mtime))
                text = f"Homolog did not close properly. Unsaved work from {when} was kept."
                offers = ("Recover", partial(self._recover, copy)), ("Discard", partial(self._discard, copy))
                self.store.noticed.emit(Notice(text, "warning", offers))

    def close(self) -> None:
        """Call once the pool has stopped. A copy that was offered but not answered stays for the next start."""
        self._timer.stop()
        self._discard(self._copy)
        for lock in self._locks.values():
            lock.unlock()

    def _load(self, path: Path, job: Job) -> Document:
        return load_session(path, job, self.document.registration.device)

    def _keep(self, document: Document | None) -> None:
        if document is None:
            self._copy.unlink(missing_ok=True)
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        if not self._locks[self._copy].isLocked():
            self._locks[self._copy].tryLock(0)
        save_session(self._copy, document)

    def _recover(self, copy: Path) -> None:
        def done(recovered: Document) -> None:
            # Added to whatever was opened meanwhile, so that recovering never discards anything.
            others = tuple(item for item in self.document.items if not recovered.find(item.key))
            document = replace(
                self.store.adapted(recovered), items=(*recovered.items, *others), live=self.document.live
            )
            self.store.edit("Recover", document)
            self.pool.submit(
                f"replace {copy}",
                "Autosaving",
                lambda _: self._keep(document),
                lambda _: self._discard(copy),
                quiet=True,
            )

        self.pool.submit(f"recover {copy}", "Recovering", partial(self._load, copy), done)

    def _discard(self, copy: Path) -> None:
        copy.unlink(missing_ok=True)
        self._locks[copy].unlock()

    def _adopt(self, path: Path | None, document: Document) -> None:
        self.pool.cancel_where(lambda job: bool(job.keys) or job.channel == growing.CHANNEL)
        self.path, self._saved, self._session = path, document.items, object()
        self.store.reset(document)
        self.changed.emit()
