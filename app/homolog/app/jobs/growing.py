"""Fits a growth through a series of shapes, and carries it onto another subject."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.registering import effective_settings
from homolog.app.jobs.service import Service
from homolog.app.state.items import Item
from homolog.app.state.morphs import Dial
from homolog.app.state.parts import joined
from homolog.app.state.regions import subject_of
from homolog.app.state.results import morph_item
from homolog.app.state.store import Store
from homolog.engine.progress import portion

if TYPE_CHECKING:
    from homolog.engine.growth import Growth, Regression, Transport

CHANNEL = "growth"
FRAMES = 17


@dataclass(frozen=True, eq=False)
class Grown:
    growth: "Growth"
    outcome: "Regression | Transport | None"
    """None for one that was opened from its file."""
    warnings: Sequence[str] = ()


class Growing(Service):
    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store, pool)
        self._grown: dict[str, Grown] = {}

    @property
    def shown(self) -> Grown | None:
        """What is known of the growth that the timeline plays. A session keeps only its frames."""
        running = self.document.running
        return self._grown.get(running.key) if running else None

    def regress(self, times: Mapping[Item, float], unit: str, keep_size: bool) -> None:
        settings = effective_settings(self.document)

        def work(job: Job) -> Grown:
            from homolog.engine.growth import regress

            series = [replace(subject_of(item.as_party()), name=item.name) for item in times]
            share = portion(job, 0, 0.95)
            found = regress(series, list(times.values()), settings, unit=unit, keep_size=keep_size, progress=share)
            return Grown(found.growth, found, found.warnings)

        self._submit("Fitting the growth", f"Growth by {unit}", next(iter(times)).unit, work)

    def transport(self, item: Item, time: float | None) -> None:
        settings, known = effective_settings(self.document), self.shown
        assert known is not None

        def work(job: Job) -> Grown:
            from homolog.engine.growth import transport

            share = portion(job, 0, 0.95)
            found = transport(known.growth, subject_of(item.as_party()), settings, time=time, progress=share)
            return Grown(found.growth, found, found.warnings)

        self._submit("Carrying the growth", f"{item.name} growing", item.unit, work)

    def open(self, path: Path) -> None:
        device = self.document.registration.device

        def work(_: Job) -> Grown:
            from homolog.engine.growth import Growth

            return Grown(Growth.load(path, device), None)

        self._submit("Opening the growth", f"Growth of {path.parent.name}", "", work)

    def _submit(self, title: str, name: str, unit: str, find: Callable[[Job], Grown]) -> None:
        def work(job: Job) -> tuple[Item, Grown]:
            grown = find(job)
            growth, baseline = grown.growth, Item.of(joined(grown.growth.baseline))
            frames = growth.trajectory(baseline.shape.vertices, FRAMES, progress=portion(job, 0.95, 1))
            baseline = replace(baseline, unit=unit or baseline.unit)
            return morph_item(baseline, name, frames, Dial(growth.unit, *growth.span)), grown

        self.pool.submit(CHANNEL, title, work, self._keep, precious=True)

    def _keep(self, made: tuple[Item, Grown]) -> None:
        item, self._grown[made[0].key] = made
        document = self.document.adding(item).showing_only([item.key])
        self.store.edit("Add the growth", document.with_view(side_by_side=False, time=1.0).fitted())
