"""A mean template for a population, every subject's fit from it, and the modes in which they vary."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from homolog.engine.alignment import SubjectLike
from homolog.engine.arrays import Floats
from homolog.engine.errors import NOTICES, InputError
from homolog.engine.populations.cohort import Member, Paths, find_members
from homolog.engine.populations.export import export
from homolog.engine.populations.fitting import Design, points_for
from homolog.engine.populations.landmarking.carrying import Marking, outside_voter
from homolog.engine.populations.landmarking.known import Known, known_files, match_known
from homolog.engine.populations.landmarking.placement import Voter
from homolog.engine.populations.mean import estimate_mean, settled, survey, typical
from homolog.engine.populations.run import open_run
from homolog.engine.populations.running.cache import Outcomes
from homolog.engine.populations.settings import DEFAULT_ROUNDS, Names, ScoreKind, StudyOptions, Workers
from homolog.engine.populations.study import Study
from homolog.engine.populations.templates import Template
from homolog.engine.populations.traits import match_traits
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import DEFAULT_SIGMA, CompressionSettings, RegistrationSettings, resolve_length
from homolog.engine.shapes.landmarks import Landmarks, Status
from homolog.engine.storage import PathLike
from homolog.engine.transfer import choose_arrays

_DEFAULTS, _LOCAL = RegistrationSettings(), Workers()


def build_atlas(
    subjects: Paths,
    output: PathLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    start: SubjectLike | Template | None = None,
    landmarks: Landmarks | PathLike | None = None,
    calibration: Known = (),
    rounds: int = DEFAULT_ROUNDS,
    snap: bool = False,
    scores: ScoreKind = "points",
    parts: bool | None = None,
    labels: Names = (),
    threshold: float | None = None,
    carry: Names = (),
    carry_back: Names = (),
    traits: PathLike | None = None,
    colour_by: str | None = None,
    workers: Workers = _LOCAL,
    force: bool = False,
    progress: Progress = silent,
) -> Study:
    """Estimate the mean of the files and folders `subjects`, fit it to each, and find the modes of variation.

    The template has the mesh and the pose of `start`, by default a typical subject. `landmarks` lie on `start`,
    or without one on the first subject. The column `colour_by` of the table `traits` colours the plot of the scores.
    The rest is as for `run_batch`. `Study.load_atlas` gives the model. Run again, this goes on where it was.
    """
    options = StudyOptions.of(
        scores=scores,
        snap=snap,
        rounds=rounds,
        parts=parts,
        labels=labels,
        threshold=threshold,
        carry=carry,
        carry_back=carry_back,
    )
    members, reading = find_members(subjects, options, settings.mask), portion(progress, 0, 0)
    if len(members) < 2:
        raise InputError(f"{members[0].path}: an atlas needs at least two shapes")
    if start is not None:
        start = Template.of(start, landmarks, reading, options)
    marked = start or (None if landmarks is None else Template.of(members[0].path, landmarks, reading, options))
    given = match_known(calibration, members, marked.landmarks if marked else None)
    files = [*known_files(calibration), *(marked.files if marked else ()), *([traits] if traits else ())]
    study = Study(folder=Path(output), kind="atlas", settings=settings, options=options)
    study = replace(
        study, given_template=start.digest if start else "", colouring=_colouring(traits, colour_by, members)
    )
    with open_run(study, members, files, workers, force) as run:
        surveyed = survey(run, portion(progress, 0, 0.05))
        surveyed.require(2)
        read = [each for each in members if each.name in surveyed.figures]
        first = start or Template.of(typical(read, surveyed).path, None, portion(progress, 0.05, 0.05), options)
        choose_arrays(first.subject, options.carry)
        mean, key = estimate_mean(run, first, read, portion(progress, 0.05, 0.3))
        mean, model = settled(run.work / "template.npz", key, _renamed(mean), settings)
        compression = CompressionSettings(
            sigma=resolve_length(DEFAULT_SIGMA, mean.shape.size),
            metric="varifold" if any(own["kind"] == "points" for own in surveyed.figures.values()) else "auto",
            seed=settings.seed,
            device=settings.device,
        )
        design = Design(mean.subject, model, points_for(mean.shape, settings), settings, compression)
        fits = run.fit(design, read, portion(progress, 0.3, 0.9), "Fitting the mean")
        fits.errors |= surveyed.errors
        fits.require(2)
        marking = _marking(marked, mean, design, fits, read, given) if marked else None
        return export(run, design, fits, marking, portion(progress, 0.9, 1))


def _marking(
    marked: Template,
    mean: Template,
    design: Design,
    fits: Outcomes,
    members: Sequence[Member],
    given: dict[str, Floats],
) -> Marking | None:
    """Landmarks on the start have moved with the mean. Those on a subject are only carried back to it."""
    if marked.landmarks is None:
        return None
    source, marks = next((each.name for each in members if each.geometry == marked.geometry), ""), mean.landmarks
    if source in fits.folders:
        voter = outside_voter(source, marked.landmarks.rows()[1], fits.folders[source], design)
        voter = replace(voter, landmarks=marks.rows()[1]) if marks else voter
    elif marks:
        voter = Voter.template(marks, mean.shape, design.points)
    else:
        raise InputError(f"{marked.files[0]}: has the landmarks, but could not be fitted; give it as the template")
    statuses: list[Status] | None = None
    if not (marks or fits.figures[source]["good_fit"]):
        statuses = ["doubtful"] * len(voter.landmarks)
        advice = "so all landmarks are doubtful; give it as the template, or calibrate"
        logging.getLogger(NOTICES).warning(f"{marked.files[0]}: has the landmarks, but fits poorly, {advice}.")
    marks = marked.landmarks.with_rows(voter.landmarks, statuses=statuses)
    marks = replace(marks, convention=mean.shape.original.convention)
    return Marking(template=marks, outsiders=[voter], given={name: given[name] for name in given.keys() - {source}})


def _renamed(template: Template) -> Template:
    subject = template.subject
    if len(subject.parts) == 1:
        subject = subject.moved_like(replace(subject.whole, name="template"))
    return replace(template, subject=replace(subject, name="template"))


def _colouring(traits: PathLike | None, column: str | None, members: Sequence[Member]) -> Mapping[str, Any] | None:
    if traits is None:
        return None
    names = [each.name for each in members]
    table = match_traits(traits, names)
    if table.note:
        logging.getLogger(NOTICES).warning(table.note)
    for trait in table.traits:
        if column is None or trait.name.casefold() == column.casefold():
            return {"name": trait.name, "cells": dict(zip(names, trait.cells, strict=True))}
    raise InputError(f"{traits}: has no column {column!r}, only {', '.join(trait.name for trait in table.traits)}")
