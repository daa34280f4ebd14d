"""Runs a batch or an atlas, and shows its specimens and its modes."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.scene.population_pictures import posed
from homolog.app.state.exhibit import Exhibit
from homolog.app.state.items import Item
from homolog.app.state.numbers import count
from homolog.app.state.quantities import SHAPE_COLOURS
from homolog.app.state.results import result_item
from homolog.app.state.store import Store
from homolog.engine.populations.specimen import Specimen
from homolog.engine.populations.study import Study, StudyKind
from homolog.engine.populations.traits import Trait, read_traits
from homolog.engine.progress import portion
from homolog.engine.settings import RegistrationSettings
from homolog.engine.storage import atomic_write

if TYPE_CHECKING:
    from homolog.engine.populations.modes import Atlas

RUN, LOOK, TRAITS = "study", "study view", "study traits"
OWNER = "Population"


@dataclass(frozen=True)
class Request:
    kind: StudyKind
    specimens: Path
    output: Path
    templates: tuple[Item, ...]
    """For an atlas, none stands for the most typical specimen."""
    settings: RegistrationSettings
    snap: bool


@dataclass(frozen=True)
class Opened:
    study: Study
    template: Item
    atlas: "Atlas | None"


class Studying(Service):
    opened_one = Signal()
    chose = Signal()
    read_traits = Signal()

    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store, pool)
        self.opened: Opened | None = None
        self.chosen: Specimen | None = None
        self.traits: list[Trait] = []
        store.watch(lambda _: self.shown is None, self._follow_exhibit)

    @property
    def atlas(self) -> "Atlas | None":
        return self.opened.atlas if self.opened else None

    def run(self, request: Request) -> None:
        title = "Building the atlas" if request.kind == "atlas" else "Running the batch"
        self.pool.submit(RUN, title, lambda job: _open(_run(request, job), job), self._announce)

    def open(self, folder: Path) -> None:
        self.pool.submit(RUN, "Opening the results", lambda job: _open(Study.load(folder), job), self._keep)

    def choose(self, specimen: Specimen | None) -> None:
        """Show the template fitted to a specimen, beside the specimen itself."""
        self.chosen = specimen
        self.chose.emit()
        if self.opened is None or specimen is None or specimen.error:
            self.clear_view()
        else:
            work, title = partial(_look_at, self.opened, specimen), f"The template fitted to {specimen.name}"
            self.pool.submit(LOOK, f"Opening {specimen.name}", work, lambda items: self._show(title, *items))

    def pose(self, deviations: Sequence[float]) -> None:
        """Show the template shot along its modes. While a slider moves, each finished shape is shown."""
        opened = self.opened
        assert opened is not None
        assert opened.atlas is not None
        if self.chosen:
            self.choose(None)

        def done(item: Item) -> None:
            self._show("The mean shape, moved along its modes", item, None)

        work = partial(posed, opened.template, opened.atlas, list(deviations))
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
        names = [specimen.name for specimen in opened.study.fitted]

        def done(traits: list[Trait]) -> None:
            self.traits = traits
            self.read_traits.emit()

        self.pool.submit(TRAITS, f"Reading {path.name}", lambda _: read_traits(path, names), done)

    def copier(self, name: str, path: Path) -> Callable[[Job], None]:
        """The work of exporting one of the study's own files."""
        assert self.opened is not None
        source = self.opened.study.folder / name

        def work(_: Job) -> None:
            with atomic_write(path) as draft:
                shutil.copyfile(source, draft)

        return work

    def _show(self, title: str, item: Item, beside: Item | None) -> None:
        same = self.shown and self.shown.key == item.key
        document = self.document.exhibiting(Exhibit(owner=OWNER, title=title, item=item, beside=beside))
        self.store.set(document if same else document.fitted())

    def _follow_exhibit(self, _: object) -> None:
        if self.chosen and not self.shown:  # Something else has taken the view.
            self.choose(None)

    def _keep(self, opened: Opened) -> None:
        self.pool.cancel(TRAITS)
        names = [[specimen.name for specimen in each.study.fitted] for each in (self.opened, opened) if each]
        self.traits = self.traits if names[0] == names[-1] else []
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


def _run(request: Request, job: Job) -> Study:
    from homolog.engine.populations.atlas import build_atlas
    from homolog.engine.populations.batch import run_batch
    from homolog.engine.populations.templates import Template

    templates = [
        replace(Template.of(item.shape, item.landmarks), files=tuple(filter(None, (item.path, item.landmarks_path))))
        for item in request.templates
    ]
    common = request.specimens, request.output, request.settings
    if request.kind == "atlas":
        return build_atlas(*common, start=next(iter(templates), None), snap=request.snap, progress=job)
    return run_batch(templates[0], *common, more_templates=templates[1:], snap=request.snap, progress=job)


def _open(study: Study, job: Job) -> Opened:
    atlas = study.load_atlas() if study.kind == "atlas" else None
    template = Item.of(atlas.template if atlas else study.load_template(portion(job, 1, 1)), None, portion(job, 1, 1))
    return Opened(study, template, atlas)


def _look_at(opened: Opened, specimen: Specimen, job: Job) -> tuple[Item, Item]:
    registration = opened.study.load_registration(specimen, opened.template.shape, portion(job, 0, 0.5))
    target = Item.of(registration.target, specimen.file, portion(job, 0.5, 0.6))
    target = replace(target, name=specimen.name, colour=SHAPE_COLOURS[1], landmarks=registration.landmarks)
    return result_item(registration, opened.template.as_party(), target.as_party(), (), portion(job, 0.6, 1)), target
