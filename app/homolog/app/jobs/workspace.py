"""The store, the pool and the services, wired together: all that a widget needs."""

import importlib
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from homolog.app.jobs.analysing import Analysing
from homolog.app.jobs.comparing import Comparing
from homolog.app.jobs.compressing import Compressing
from homolog.app.jobs.computing import Computing
from homolog.app.jobs.exporting import Exporting
from homolog.app.jobs.growing import Growing
from homolog.app.jobs.loading import Loading
from homolog.app.jobs.moving import Moving
from homolog.app.jobs.playback import Playback
from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.registering import Registering
from homolog.app.jobs.reviewing import Reviewing
from homolog.app.jobs.searching import Searching
from homolog.app.jobs.sessions import Sessions
from homolog.app.jobs.studying import Studying
from homolog.app.state.document import Document
from homolog.app.state.store import Store

ENGINE_MODULES = ("shapes.decimation", "shapes.proximity", "compression", "registration", "signatures.search")


class Workspace(QObject):
    warmed = Signal()
    """The engine is loaded."""

    def __init__(self, folder: Path) -> None:
        """`folder` holds the user's preferences and autosaves."""
        super().__init__()
        self.folder = folder
        self.store = store = Store()
        self.pool = pool = Pool()
        for part in (store, pool):
            part.setParent(self)
        pool.failed.connect(lambda problem: store.notify(problem, "error"))
        self._names: dict[str, str] = {}
        store.watch(lambda document: document.items, self._cancel_orphans)
        self.computing = Computing(store, pool)
        self.loading = Loading(store, pool)
        self.compressing = Compressing(store, pool)
        self.searching = Searching(store, pool)
        self.registering = Registering(store, pool)
        self.playback = Playback(store, pool)
        self.moving = Moving(store, pool)
        self.comparing = Comparing(store, pool)
        self.exporting = Exporting(store, pool)
        self.studying = Studying(store, pool)
        self.reviewing = Reviewing(store, pool, self.studying)
        self.analysing = Analysing(store, pool, self.studying)
        self.growing = Growing(store, pool)
        self.sessions = Sessions(store, pool, folder / "recovery")

    def warm_up(self) -> None:
        """Load the engine, torch and all. Call once the window shows; jobs run one at a time until it is done."""

        def done(_: None) -> None:
            self.pool.widen()
            self.warmed.emit()
            self.computing.start()

        self.pool.submit("warm up", "Loading the engine", _warm_up, done, abandoned=self.pool.widen, quiet=True)

    def close(self) -> None:
        self.pool.close()
        self.store.blockSignals(True)
        self.sessions.close()
        self.computing.close()

    def _cancel_orphans(self, document: Document) -> None:
        before, self._names = self._names, {item.key: item.name for item in document.items}
        gone = before.keys() - self._names.keys()
        for job in [job for job in self.pool.jobs if job.keys & gone]:
            self.pool.cancel(job.channel)
            if not job.quiet:
                names = " and ".join(before[key] for key in before if key in job.keys & gone)
                self.store.notify(f"{job.title} was cancelled, because {names} left the list.", "warning")


def _warm_up(job: Job) -> None:
    for index, name in enumerate(ENGINE_MODULES):
        job(index / len(ENGINE_MODULES), job.title)
        importlib.import_module(f"homolog.engine.{name}")
