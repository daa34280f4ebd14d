"""Keeps the control points in step with the current shape and the sliders."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, get_args

from PySide6.QtCore import Signal

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.state.document import ControlPoints, Document
from homolog.app.state.items import Item
from homolog.app.state.results import MAX_SLIDER_POINTS, rank_for_sliders
from homolog.app.state.store import Store
from homolog.engine.progress import portion
from homolog.engine.settings import CompressionSettings, Sampler
from homolog.engine.shapes.shape import Shape

if TYPE_CHECKING:
    from homolog.engine.compression import Ranking

RANK, PROJECT, COMPARE = "rank control points", "project control points", "compare samplers"


def _ordering(document: Document) -> tuple[Shape, CompressionSettings] | None:
    """What an ordering depends on: everything but m."""
    if not (document.view.control_points and document.current):
        return None
    return document.current.shape, replace(document.compression, m=1)


def _is_whole(ranking: "Ranking") -> bool:
    return len(ranking.errors) >= min(MAX_SLIDER_POINTS, ranking.n)


class Compressing(Service):
    ranked = Signal()

    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store, pool)
        self.rankings: dict[Sampler, Ranking] = {}
        """Of the current shape at the current sigma."""
        self._ranked_for: object = None
        store.watch(_ordering, self._reorder)
        store.watch(lambda document: document.compression.m, lambda _: self._project())
        store.watch(lambda document: document.view.compare_samplers, lambda _: self._compare())

    def _reorder(self, document: Document) -> None:
        ordering = _ordering(document)
        subject = ordering and (ordering[0], replace(ordering[1], sampler="rls"))
        if subject != self._ranked_for:
            self._ranked_for, self.rankings = subject, {}
        self.rankings = {name: ranking for name, ranking in self.rankings.items() if _is_whole(ranking)}
        self.pool.cancel(PROJECT, COMPARE)
        points = document.control_points
        if points and (ordering is None or points.shape is not ordering[0]):
            self.store.update(control_points=None)
        if ordering is None:
            self.pool.cancel(RANK)
            self.ranked.emit()
        elif ordering[1].sampler in self.rankings:
            self.pool.cancel(RANK)
            self._adopt(ordering[1].sampler, self.rankings[ordering[1].sampler])
        else:
            done = partial(self._adopt, ordering[1].sampler)
            work = partial(self._rank, ordering[0], document.compression)
            give_up = partial(self._give_up, ordering)
            self.pool.submit(RANK, "Choosing control points", work, done, abandoned=give_up)

    def _rank(self, shape: Shape, settings: CompressionSettings, job: Job) -> "Ranking":
        """First only as many points as are shown, which is quicker. A longer ordering begins with the same ones."""
        from homolog.engine.compression import rank_control_points

        if shape.size and settings.m < MAX_SLIDER_POINTS:
            shown = rank_control_points(shape, settings, progress=portion(job, 0, 0.4))
            job.post(partial(self._adopt, settings.sampler, shown))
        return rank_for_sliders(shape, settings, portion(job, 0.4, 1))

    def _give_up(self, ordering: object) -> None:
        if ordering == _ordering(self.document):
            self.store.update_view(control_points=False)

    def _adopt(self, sampler: Sampler, ranking: "Ranking") -> None:
        self.rankings[sampler] = ranking
        self.ranked.emit()
        if sampler == self.document.compression.sampler:
            self._project()
        self._compare()

    def _project(self) -> None:
        item, settings = self.document.current, self.document.compression
        if item and (ranking := self.rankings.get(settings.sampler)):
            work = partial(_project, item, settings, ranking)
            self.pool.submit(PROJECT, "Weighing control points", work, self._show, interrupt=False, quiet=True)

    def _show(self, points: ControlPoints) -> None:
        self.store.update(control_points=points)

    def _compare(self) -> None:
        """Rank with one more sampler; adopting it asks for the next."""
        ordering = _ordering(self.document)
        missing = [sampler for sampler in get_args(Sampler) if sampler not in self.rankings]
        if not self.document.view.compare_samplers:
            self.pool.cancel(COMPARE)
        elif ordering and missing and ordering[1].sampler in self.rankings:
            work = partial(rank_for_sliders, ordering[0], replace(ordering[1], sampler=missing[0]))
            self.pool.submit(COMPARE, "Comparing samplers", work, partial(self._adopt, missing[0]))


def _project(item: Item, settings: CompressionSettings, ranking: "Ranking", job: Job) -> ControlPoints:
    return ControlPoints(item.shape, settings, ranking.at(settings.m))
