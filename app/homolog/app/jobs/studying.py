"""Runs a batch or an atlas, and shows its specimens and its modes."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.jobs.study_runs import Opened, Request, open_study, run_study
from homolog.app.scene.population_pictures import over_ghost, posed
from homolog.app.state.exhibit import Exhibit
from homolog.app.state.items import Item
from homolog.app.state.numbers import count
from homolog.app.state.quantities import SHAPE_COLOURS
from homolog.app.state.results import result_item
from homolog.app.state.store import Store
from homolog.engine.populations.specimen import Specimen
from homolog.engine.populations.study import Study
from homolog.engine.populations.traits import Trait, TraitTable, match_traits
from homolog.engine.progress import portion
from homolog.engine.storage import atomic_write

if TYPE_CHECKING:
    from homolog.engine.populations.modes import Atlas

RUN, LOOK, TRAITS = "study", "study view", "study traits"
OWNER = "Population"
TITLES = {"atlas": "Building the atlas", "batch": "Running the batch", "project": "Adding to the atlas"}


class Studying(Service):
    opened_one = Signal()
    chose = Signal()
    read_traits = Signal()

    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store, pool)
        self.opened: Opened | None = None
        self.chosen: Specimen | None = None
        self.traits: list[Trait] = []
        self.traits_file: Path | None = None
        store.watch(lambda _: self.shown is None, self._follow_exhibit)

    @property
    def atlas(self) -> "Atlas | None":
        return self.opened.atlas if self.opened else None

    def run(self, request: Request, may_replace: Callable[[str], bool]) -> None:
        """`may_replace` is asked, on the event loop, before an earlier study's results are given up."""

        def work(job: Job) -> Opened:
            study = run_study(request, lambda question: job.ask(partial(may_replace, question)), job)
            return open_study(study, request.host, request.settings.device, job)

        self.pool.submit(RUN, TITLES[request.kind], work, self._announce)

    def open(self, folder: Path) -> None:
        device = self.document.registration.device
        self.pool.submit(
            RUN, "Opening the results", lambda job: open_study(Study.load(folder), None, device, job), self._keep
        )

    def choose(self, specimen: Specimen | None) -> None:
        """Show the template fitted to a specimen, beside the specimen itself."""
        self.chosen = specimen
        self.chose.emit()
        if self.opened is None or specimen is None or specimen.error:
            self.clear_view()
        else:
            self.pool.submit(LOOK, f"Opening {specimen.name}", partial(_look_at, self.opened, specimen), self.show)

    def forget_choice(self) -> None:
        if self.chosen:
            self.choose(None)

    def pose(self, deviations: Sequence[float]) -> None:
        """Show the template shot along its modes. While a slider moves, each finished shape is shown."""
        opened = self.opened
        assert opened is not None
        assert opened.atlas is not None
        self.forget_choice()

        def done(item: Item) -> None:
            self.show(over_ghost(OWNER, item, opened.template))

        work = partial(posed, opened.template, opened.atlas, list(deviations), opened.reach)
        self.pool.submit(LOOK, "Shooting the template", work, done, interrupt=False, quiet=True)

    @property
    def shown(self) -> Item | None:
        """What this has put in the view, if it is still there."""
        exhibit = self.document.exhibit
        return exhibit.item if exhibit and exhibit.owner == OWNER else None

    def clear_view(self) -> None:
        self.pool.cancel(LOOK)
        if self.shown:
            self.store.set(self.document.listing())

    def load_traits(self, path: Path) -> None:
        opened = self.opened
        assert opened is not None
        names = opened.atlas.names if opened.atlas else [specimen.name for specimen in opened.study.fitted]

        def done(table: TraitTable) -> None:
            self.traits, self.traits_file = list(table.traits), path
            self.read_traits.emit()
            if table.note:
                self.store.notify(table.note, "warning")

        self.pool.submit(TRAITS, f"Reading {path.name}", lambda _: match_traits(path, names), done)

    def copier(self, name: str, path: Path) -> Callable[[Job], None]:
        """The work of exporting one of the study's own files."""
        assert self.opened is not None
        source = self.opened.study.folder / name

        def work(_: Job) -> None:
            with atomic_write(path) as draft:
                shutil.copyfile(source, draft)

        return work

    def show(self, exhibit: Exhibit) -> None:
        """The camera stays put for another form of the shape on show."""
        same = self.shown and self.shown.key == exhibit.item.key
        document = self.document.exhibiting(exhibit)
        self.store.set(document if same else document.fitted())

    def _follow_exhibit(self, _: object) -> None:
        if self.chosen and not self.shown:  # Something else has taken the view.
            self.choose(None)

    def _keep(self, opened: Opened) -> None:
        self.pool.cancel(TRAITS)
        names = [[specimen.name for specimen in each.study.fitted] for each in (self.opened, opened) if each]
        if names[0] != names[-1] or opened.host:
            self.traits, self.traits_file = [], None
        self.opened = opened
        self.choose(None)
        self.opened_one.emit()

    def _announce(self, opened: Opened) -> None:
        self._keep(opened)
        study = opened.study
        failed = len(study.specimens) - len(study.fitted)
        outcome = f"Fitted {count(len(study.fitted), 'specimen')}" + f", and {failed:,} failed" * bool(failed)
        self.store.notify(f"{outcome}. The results are in {study.folder}.", "warning" if failed else "info")
        for specimen in study.specimens:
            if specimen.error:
                self.store.notify(specimen.error, "log")


def _look_at(opened: Opened, specimen: Specimen, job: Job) -> Exhibit:
    registration = opened.study.load_registration(specimen, opened.template.shape, portion(job, 0, 0.5))
    target = Item.of(registration.target, specimen.file, portion(job, 0.5, 0.6))
    target = replace(target, name=specimen.name, colour=SHAPE_COLOURS[1], landmarks=registration.landmarks)
    result = result_item(registration, opened.template.as_party(), target.as_party(), (), portion(job, 0.6, 1))
    return Exhibit(owner=OWNER, title=f"The template fitted to {specimen.name}", item=result, beside=target)
