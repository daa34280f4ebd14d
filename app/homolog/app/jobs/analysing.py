"""Tests a model on the open study, and shows where shapes differ and how."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Signal

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.jobs.studying import LOOK, OWNER, Studying
from homolog.app.state.exhibit import Exhibit
from homolog.app.state.items import Item
from homolog.app.state.morphs import Dial
from homolog.app.state.quantities import Quantity
from homolog.app.state.results import morph_item
from homolog.app.state.store import Store

if TYPE_CHECKING:
    from homolog.engine.populations.statistics.results import Statistics, TermResult

CHANNEL = "statistics"


class Analysing(Service):
    changed = Signal()

    def __init__(self, store: Store, pool: Pool, studying: Studying) -> None:
        super().__init__(store, pool)
        self._studying = studying
        self.found: Statistics | None = None
        studying.opened_one.connect(partial(self._keep, None))

    def test(self, model: str, individual: str | None) -> None:
        opened, traits = self._studying.opened, self._studying.traits_file
        assert opened is not None

        def work(job: Job) -> "Statistics":
            from homolog.engine.populations.statistics.testing import analyse

            return analyse(opened.study, traits, model, individual=individual, progress=job)

        self._keep(None)
        self.pool.submit(CHANNEL, "Testing", work, self._keep)

    def show(self, term: "TermResult", ends: tuple[str, str] | None, exaggeration: float) -> None:
        """The term's map, on a shape that the timeline takes from one of its predicted shapes to another."""
        assert self._studying.opened is not None
        work = partial(_exhibit, self._studying.opened.template, term, ends, exaggeration)
        self._studying.forget_choice()
        self.pool.submit(LOOK, "Drawing the map", work, self._studying.show, quiet=True)

    def _keep(self, found: "Statistics | None") -> None:
        self.pool.cancel(CHANNEL)
        if self.found:
            self._studying.clear_view()
        self.found = found
        self.changed.emit()


def _exhibit(template: Item, term: "TermResult", ends: tuple[str, str] | None, factor: float, _: Job) -> Exhibit:
    item, title = template, f"Where shapes differ by {term.name}"
    if ends:
        first, last = (term.shapes[name] for name in ends)
        dial = Dial(f"{ends[0]} \N{RIGHTWARDS ARROW} {ends[1]}", (1 - factor) / 2, (1 + factor) / 2)
        frames = np.array([first + reading * (last - first) for reading in (dial.first, dial.last)])
        item = morph_item(template, term.name, frames, dial)
        title += f", exaggerated \N{MULTIPLICATION SIGN}{factor:g}" * (factor != 1)
    whole = Quantity("difference", "Difference, significant or not", term.difference, f"By {term.name}", is_length=True)
    tested = Quantity("f", "F", term.f, f"By {term.name}"), Quantity("p", "p", term.p, "Corrected", limits=(0, 1))
    sure = replace(whole, name="significant_difference", title="Difference", undefined="Not significant")
    sure = replace(sure, values=np.where(term.significant, term.difference, np.nan), limits=whole.spread)
    item = replace(item, key=template.key, name=term.name, quantities=(whole, *tested)).coloured_by(sure)
    return Exhibit(owner=OWNER, title=title, item=item)
