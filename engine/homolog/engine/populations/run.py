"""One run of a study in its folder. Until it ends, the results of the run before stay whole."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from homolog.engine.errors import InputError
from homolog.engine.populations.cohort import Member
from homolog.engine.populations.fingerprints import as_fitted, recipe_of
from homolog.engine.populations.fitting import Design, fit_specimen
from homolog.engine.populations.landmarking.edits import current_corrections
from homolog.engine.populations.layout import WORK
from homolog.engine.populations.running.cache import Outcomes, Source, Work, work_through
from homolog.engine.populations.running.folder import check_folder, locked
from homolog.engine.populations.running.tasks import Runner, Shared
from homolog.engine.populations.running.workers import open_runner
from homolog.engine.populations.settings import Workers
from homolog.engine.populations.study import Study
from homolog.engine.populations.templates import Template, with_shapes
from homolog.engine.progress import Progress
from homolog.engine.storage import PathLike, atomic_files

PENDING = "pending"
"""Under `Run.work`: new fits of specimens whose earlier ones are still in use."""


@dataclass(frozen=True, eq=False)
class Run:
    study: Study
    """The new one, as yet without specimens."""
    earlier: Study
    members: Sequence[Member]
    runner: Runner

    @property
    def work(self) -> Path:
        return self.study.folder / WORK

    def prepare(
        self,
        step: str,
        sources: Sequence[Source],
        recipe: object,
        work_for: Callable[[str], Work],
        progress: Progress,
        message: str,
    ) -> Outcomes:
        """Work whose files are no results."""
        places, key = self.work / step, recipe_of(step, recipe)
        return work_through(sources, key, work_for, lambda name: [places / name], self.runner, progress, message)

    def fit(self, design: Design, members: Sequence[Member], progress: Progress, message: str) -> Outcomes:
        # A copy leaves behind what the template has cached, which would travel with every task.
        work = partial(fit_specimen, Shared(replace(design, template=with_shapes(design.template, replace))))
        in_use = {specimen.name for specimen in self.earlier.specimens}

        def places_for(name: str) -> list[Path]:
            return [self.study.folder / name, *[self.work / PENDING / name] * (name in in_use)]

        return work_through(members, recipe_for(design), lambda _: work, places_for, self.runner, progress, message)


def recipe_for(design: Design) -> str:
    compression = design.compression and replace(design.compression, device="auto")
    shared = design.model.points, design.points.indices, as_fitted(design.settings), compression
    return recipe_of(Template(design.template).digest, *shared)


@contextmanager
def open_run(
    study: Study, members: Sequence[Member], inputs: Iterable[PathLike], workers: Workers, force: bool
) -> Iterator[Run]:
    """Refuse a folder that is not this kind of study's own, and keep other runs out of it."""
    folder = study.folder
    check_folder(folder, study.kind, [*inputs, *(each.path for each in members)], force)
    with open_runner(workers, study.settings.device, len(members)) as runner, locked(folder):
        earlier = None
        with suppress(InputError):
            earlier = Study.read(folder)
        if earlier is None:
            with atomic_files(folder) as draft:
                study.write(draft)
        current_corrections(earlier or study)  # A table that was edited beyond reading is refused now, not at the end.
        yield Run(study, earlier or study, members, runner)
