"""Goes through a study's landmarks, the most doubtful first, and writes each decision to its files."""

from collections import deque
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Signal

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.jobs.study_runs import Opened
from homolog.app.jobs.studying import Studying
from homolog.app.state import marking
from homolog.app.state.exhibit import Exhibit
from homolog.app.state.items import Item
from homolog.app.state.parts import joined
from homolog.app.state.quantities import SHAPE_COLOURS
from homolog.app.state.results import mapped_item
from homolog.app.state.store import Store

if TYPE_CHECKING:
    from homolog.engine.populations.landmarking.review import Decision, Doubt, Review

OWNER = "Review"
READ, LOOK, WRITE = "read review", "review view", "write review"
KEPT_SPECIMENS = 6


class Pair(NamedTuple):
    specimen: Item
    template: Item
    """Laid on the specimen, so that both views look at the landmark from the same side."""


class Reviewing(Service):
    listed = Signal()
    decided = Signal()

    def __init__(self, store: Store, pool: Pool, studying: Studying) -> None:
        super().__init__(store, pool)
        self._studying = studying
        self.review: Review | None = None
        self.queue: list[Doubt] = []
        """Decided landmarks stay in it until it is read again, so that one can go back to them."""
        self.verdicts: dict[tuple[str, int], str] = {}
        """By specimen and row."""
        self._pairs: dict[str, Pair] = {}
        self._pending: deque[tuple[str, str, Decision]] = deque()
        studying.opened_one.connect(self._forget)

    @property
    def shown(self) -> tuple[str, int] | None:
        """The specimen and the row of the landmark under review."""
        document = self.document
        exhibit = document.exhibit if document.exhibit and document.exhibit.owner == OWNER else None
        if exhibit is None or exhibit.beside_is_current or document.landmark is None:
            return None
        return exhibit.item.name, document.landmark

    def read(self, recalibrate: bool = False) -> None:
        opened = self._studying.opened
        assert opened is not None

        def work(job: Job) -> tuple["Review", list["Doubt"]]:
            from homolog.engine.populations.landmarking.review import Review

            review = Review.of(opened.study)
            review = review.recalibrate(job) if recalibrate else review
            return review, review.queue()

        title = "Placing the landmarks again" if recalibrate else "Reading the landmarks"
        self.pool.submit(READ, title, work, self._list, precious=recalibrate)

    def go(self, doubt: "Doubt") -> None:
        opened, review = self._studying.opened, self.review
        assert opened is not None
        assert review is not None
        if doubt.specimen in self._pairs:
            self.pool.cancel(LOOK)
            self._show(doubt, self._pairs[doubt.specimen])
            return
        # Until it is on show, no key may decide about the landmark before it.
        self.store.update(landmark=None)
        work = partial(_load, opened, review, doubt.specimen)
        self.pool.submit(LOOK, f"Opening {doubt.specimen}", work, partial(self._show, doubt))

    def decide(self, decision: "Decision") -> None:
        """About the landmark on show. It is written in the background, in the order of deciding."""
        if self.review and (shown := self.shown):
            words = {"accept": self.verdicts.get(shown) or "accepted", "missing": "missing", "undo": ""}
            self.verdicts[shown] = words[decision] if isinstance(decision, str) else "moved"
            self._pending.append((shown[0], self.review.placement.keys[shown[1]], decision))
            if not self.pool.find(WRITE):
                self._write()
            self.decided.emit()

    def _write(self) -> None:
        review, decisions = self.review, list(self._pending)
        assert review is not None
        self._pending.clear()

        def work(_: Job) -> "Review":
            latest = review
            for each in decisions:
                latest = latest.decide(*each)
            return latest

        self.pool.submit(WRITE, "Saving the landmarks", work, self._written, abandoned=self._lost, precious=True)

    def _written(self, review: "Review") -> None:
        opened = self._studying.opened
        if not (self.review and opened and opened.study.folder == review.study.folder):
            return
        self._adopt(review)
        if self._pending:
            self._write()
        elif (exhibit := self.document.exhibit) and exhibit.owner == OWNER:
            self.store.set(self.document.with_items([exhibit.item.key], landmarks=review.landmarks(exhibit.item.name)))

    def _lost(self) -> None:
        """Show what the files hold, and not what could not be written to them."""
        self._forget()
        self.read()

    def _adopt(self, review: "Review") -> None:
        assert self._studying.opened is not None
        self.review, self._studying.opened = review, replace(self._studying.opened, study=review.study)

    def _list(self, found: tuple["Review", list["Doubt"]]) -> None:
        self.close()
        self._adopt(found[0])
        self.queue, self.verdicts = found[1], {}
        self.listed.emit()

    def _show(self, doubt: "Doubt", pair: Pair) -> None:
        assert self.review is not None
        self._pairs.pop(doubt.specimen, None)
        self._pairs = dict([*self._pairs.items(), (doubt.specimen, pair)][-KEPT_SPECIMENS:])
        # Its edits may not have been written yet.
        item = self.document.find_shown(pair.specimen.key)
        exhibit = Exhibit(
            owner=OWNER,
            title=f"The landmarks of {doubt.specimen}, beside the template's",
            item=item or replace(pair.specimen, landmarks=self.review.landmarks(doubt.specimen)),
            beside=pair.template,
            same_frame=True,
            on_mark=self.decide,
        )
        document = self.document.exhibiting(exhibit).with_view(landmarks=True, section=None)
        self.store.set(marking.looking_at(document if item else document.fitted(), doubt.row))

    def close(self) -> None:
        self.pool.cancel(LOOK)
        if self.document.exhibit and self.document.exhibit.owner == OWNER:
            self.store.set(self.document.listing())

    def _forget(self) -> None:
        self.pool.cancel(READ)
        self.close()
        self._pending.clear()
        self.review, self.queue, self.verdicts, self._pairs = None, [], {}, {}
        self.listed.emit()


def _load(opened: Opened, review: "Review", name: str, job: Job) -> Pair:
    from homolog.engine.registration import Warp

    study = opened.study
    specimen = Item.of(joined(study.load_specimen(study.named(name), job)), None, job)
    matrix = Warp.load(Path(study.folder, name, "warp.npz"), "cpu").alignment.matrix
    template = mapped_item(replace(opened.template, landmarks=review.template), "", matrix, specimen.shape)
    return Pair(replace(specimen, name=name, colour=SHAPE_COLOURS[1]), replace(template, name="template"))
