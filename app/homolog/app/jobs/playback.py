"""Plays a result's timeline, and fetches the full detail once it rests."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QElapsedTimer, QTimer

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.state.document import Document
from homolog.app.state.morphs import Course, Still
from homolog.app.state.store import Store

CHANNEL = "still"
SECONDS = 2.5
"""From start to end, at ordinary speed."""
HOLD = 0.25
"""How long a loop rests at the end, as a share of the timeline."""
STEP = 0.05
FRAME_MILLISECONDS = 16
REST_MILLISECONDS = 150


def _moment(document: Document) -> tuple[Course | None, float, bool]:
    return document.course, document.view.time, document.playing


class Playback(Service):
    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store, pool)
        self.speed = 1.0
        self.loop = False
        self._position = 0.0
        self._clock = QElapsedTimer()
        self._frames = QTimer(self, interval=FRAME_MILLISECONDS)
        self._frames.timeout.connect(self._advance)
        self._rest = QTimer(self, singleShot=True, interval=REST_MILLISECONDS)
        self._rest.timeout.connect(self._refine)
        store.watch(_moment, self._follow)

    def toggle(self) -> None:
        document = self.document
        self._position = document.view.time if document.playing or document.view.time < 1 else 0.0
        self._clock.start()
        self.store.set(replace(document, playing=not document.playing).with_view(time=self._position))

    def seek(self, time: float) -> None:
        self.store.set(replace(self.document, playing=False).with_view(time=min(max(time, 0.0), 1.0)))

    def step(self, steps: int) -> None:
        self.seek(round((round(self.document.view.time / STEP) + steps) * STEP, 6))

    def _advance(self) -> None:
        self._position += self._clock.restart() / 1000 * self.speed / SECONDS
        if self._position >= 1 and not self.loop:
            self.seek(1.0)
            return
        self._position %= 1 + HOLD
        self.store.update_view(time=min(self._position, 1.0))

    def _follow(self, document: Document) -> None:
        course, time, playing = _moment(document)
        self.pool.cancel(CHANNEL)
        self._rest.stop()
        if course and playing:
            if not self._frames.isActive():
                self._frames.start()
            return
        self._frames.stop()
        if course and time < 1:
            self._rest.start()
        elif course is None:
            self.store.update(playing=False, still=None)

    def _refine(self) -> None:
        course, time, _ = _moment(self.document)
        if course:
            work = partial(_still, course, time)
            self.pool.submit(CHANNEL, "Adding detail", work, lambda still: self.store.update(still=still), quiet=True)


def _still(course: Course, time: float, job: Job) -> Still:
    return Still(course, time, course.detail_at(time, job))
