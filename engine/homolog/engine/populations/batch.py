"""One template registered to every specimen."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from homolog.engine.alignment import SubjectLike
from homolog.engine.arrays import Floats
from homolog.engine.errors import NOTICES, InputError
from homolog.engine.populations.cohort import Paths, find_members
from homolog.engine.populations.export import export
from homolog.engine.populations.fingerprints import subject_digest
from homolog.engine.populations.fitting import Design, fit_specimen, points_for
from homolog.engine.populations.landmarking.carrying import Marking, outside_voter
from homolog.engine.populations.landmarking.known import Known, in_rows_of, known_files, match_known
from homolog.engine.populations.landmarking.placement import Voter
from homolog.engine.populations.mean import settled
from homolog.engine.populations.run import Run, open_run, recipe_for
from homolog.engine.populations.running.tasks import Shared
from homolog.engine.populations.settings import Names, ScoreKind, StudyOptions, Workers
from homolog.engine.populations.study import Study
from homolog.engine.populations.templates import Template
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.subject import Subject
from homolog.engine.storage import PathLike
from homolog.engine.transfer import choose_arrays

_DEFAULTS, _LOCAL = RegistrationSettings(), Workers()


def run_batch(
    template: SubjectLike | Template,
    targets: Paths,
    output: PathLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    landmarks: Landmarks | PathLike | None = None,
    calibration: Known = (),
    more_templates: Sequence[Template] = (),
    snap: bool = False,
    scores: ScoreKind = "points",
    parts: bool | None = None,
    labels: Names = (),
    threshold: float | None = None,
    carry: Names = (),
    carry_back: Names = (),
    workers: Workers = _LOCAL,
    force: bool = False,
    progress: Progress = silent,
) -> Study:
    """Register the template to each of the files and folders `targets`, score them, and carry its landmarks over.

    The landmarks are calibrated by those that some targets have by hand, `calibration`, and by `more_templates`, which
    cost one fit each. `snap` moves them onto the surface. With `parts`, a folder or a segmentation is one target.
    The vertex arrays `carry` go from the template to each target's own mesh, and `carry_back` the other way.
    A target that fails has an `error` in its row. Run again, this redoes only what is missing or has changed.

    >>> from homolog.resources import SAMPLES
    >>> human, gorilla = SAMPLES / "molar-human.ply", SAMPLES / "molar-gorilla.ply"
    >>> study = run_batch(human, gorilla, "study", RegistrationSettings(preset="fast"))
    >>> study.specimens[0].relative_distance < 0.01
    True
    """
    options = StudyOptions.of(
        scores=scores, snap=snap, parts=parts, labels=labels, threshold=threshold, carry=carry, carry_back=carry_back
    )
    template = Template.of(template, landmarks, portion(progress, 0, 0), options)
    choose_arrays(template.subject, options.carry)
    members, marks = find_members(targets, options, settings.mask), template.landmarks
    given = match_known(calibration, members, marks)
    outsiders = [_Outsider.of(each, marks, settings.mask) for each in more_templates]
    files = [*known_files(calibration), *(file for each in (template, *more_templates) for file in each.files)]
    study = Study(folder=Path(output), kind="batch", settings=settings, options=options, given_template=template.digest)
    with open_run(study, members, files, workers, force) as run:
        template, model = settled(run.work / "template.npz", template.digest, template, settings)
        design = Design(template.subject, model, points_for(template.shape, settings), settings)
        fits = run.fit(design, members, portion(progress, 0, 0.85), "Registering")
        fits.require(1)
        itself = next((each.name for each in members if each.geometry == template.geometry), "")
        given.pop(itself, None)  # The template has its vote already.
        specimens = {each.geometry: each.name for each in members if each.name in fits.figures}
        given |= {specimens[each.geometry]: each.landmarks for each in outsiders if each.geometry in specimens}
        outsiders = [each for each in outsiders if each.geometry not in specimens]
        voters = _voters(run, design, outsiders, portion(progress, 0.85, 0.9))
        marking = None
        if marks:
            own = Voter.template(marks, template.shape, design.points)
            marking = Marking(template=marks, outsiders=[own, *voters], given=given)
        return export(run, design, fits, marking, portion(progress, 0.9, 1))


@dataclass(eq=False)
class _Outsider:
    """A further template, which is fitted like a specimen, though only for its vote."""

    name: str
    path: Path
    digest: str
    geometry: str
    subject: Subject
    landmarks: Floats

    @classmethod
    def of(cls, other: Template, first: Landmarks | None, mask: str | None) -> "_Outsider":
        if first is None or other.landmarks is None:
            raise InputError("several templates only serve to place landmarks, so each of them needs its own")
        digest, path = subject_digest(other.subject, mask), Path(other.files[0] if other.files else other.subject.name)
        marks = in_rows_of(first, other.landmarks)
        return cls(digest[:16], path, digest, other.geometry, other.subject, marks)

    def load(self, progress: Progress) -> Subject:
        return self.subject


def _voters(run: Run, design: Design, outsiders: Sequence[_Outsider], progress: Progress) -> list[Voter]:
    work, message = partial(fit_specimen, Shared(design)), "Registering the further templates"
    fits = run.prepare("templates", outsiders, recipe_for(design), lambda _: work, progress, message)
    if fits.errors:
        raise InputError(next(iter(fits.errors.values())))
    voters = []
    for each in outsiders:
        if fits.figures[each.name]["good_fit"]:
            voters.append(outside_voter(each.subject.name, each.landmarks, fits.folders[each.name], design))
        else:
            logging.getLogger(NOTICES).warning(f"{each.path}: the first template fits it poorly, so it is not used.")
    return voters
