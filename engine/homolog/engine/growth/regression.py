"""A growth through a series of shapes: correspondence, then size, pace and baseline, then the geodesic."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.alignment import Similarity, SubjectLike
from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.growth.clock import Clock, fit_lines
from homolog.engine.growth.course import Growth
from homolog.engine.growth.geodesic import fit_geodesic
from homolog.engine.growth.placings import fit_placings, place, scale_of, scaling
from homolog.engine.growth.results import Regression, Visit
from homolog.engine.growth.sightings import Sighting, as_subject, sight_all, spread_over
from homolog.engine.populations.fitting import size_of
from homolog.engine.populations.settings import Workers
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.subject import Subject

_DEFAULTS, _WORKERS = RegistrationSettings(), Workers()
_UNSEEN = 1e-4
"""The weight of a place that was only inferred. It decides only where nothing was seen."""
_MOST_SIZE_RATIO = 2.0


def regress(
    shapes: Sequence[SubjectLike],
    times: ArrayLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    unit: str = "time",
    template: SubjectLike | None = None,
    keep_size: bool = True,
    steady: bool = False,
    workers: Workers = _WORKERS,
    progress: Progress = silent,
) -> Regression:
    """Fit one geodesic through shapes that were seen at these `times`, in any order and any pose.

    It has the mesh of `template`, by default the shape nearest the mean time, and starts from an estimate of the
    shape at the first time, to which all visits contribute. Unless it is to be `steady`, its pace may fall or rise.
    """
    ages = _checked_times(times, len(shapes), unit)
    if settings.preset == "paper":
        raise InputError("the paper's preset is for two shapes; choose fast, default or fine for a growth")
    if not keep_size and settings.align in ("none", "rigid"):
        raise InputError(f"size cannot be left out under the alignment {settings.align!r}, which does not measure it")
    order = np.argsort(ages, kind="stable")
    ages, subjects = ages[order], [as_subject(shapes[index]) for index in order]
    model = subjects[np.abs(ages - ages.mean()).argmin()] if template is None else as_subject(template)
    sightings = sight_all(model, subjects, settings, workers, portion(progress, 0, 0.8))
    series = _Series(model, subjects, ages, sightings, keep_size, settings.seed)
    clock = Clock(float(ages[0]), float(ages[-1]), unit)
    clock = clock if steady else clock.paced_by(ages, series.coordinates)
    growth, visits, explained = series.fit(clock, settings, portion(progress, 0.8, 1))
    reports = [(subject.name, each.report) for subject, each in zip(subjects, sightings, strict=True) if each.report]
    return Regression(
        growth=growth,
        settings=settings,
        template=model.name,
        visits=visits,
        explained=explained,
        notes=[*_pace_notes(clock), *(f"{name}: {note}" for name, report in reports for note in report.notes)],
        doubts=[f"{name}: {warning}" for name, report in reports for warning in report.warnings],
    )


class _Series:
    """The visits as points that correspond. Sums over a surface are over its `rows`, weighted by their `shares`."""

    def __init__(
        self, model: Subject, subjects: list[Subject], ages: Floats, sightings: list[Sighting], sized: bool, seed: int
    ) -> None:
        self._model, self._subjects, self._ages, self._sightings, self._sized = model, subjects, ages, sightings, sized
        self._rows, self._shares = spread_over(model, seed)
        self._centre = self._shares @ model.whole.original.vertices[self._rows]
        self._scales = np.array([each.alignment.scale if sized else 1.0 for each in sightings])
        offsets = np.array([each.points[self._rows] - self._centre for each in sightings])
        self.coordinates = (self._scales[:, None, None] * offsets * self._shares[:, None] ** 0.5).reshape(len(ages), -1)

    def fit(
        self, clock: Clock, settings: RegistrationSettings, progress: Progress
    ) -> tuple[Growth, list[Visit], float]:
        phases, whole = clock.phase(self._ages).clip(0, 1), self._model.whole
        alignments = [each.alignment if self._sized else Similarity() for each in self._sightings]
        first, change = fit_placings(alignments, phases, self._centre, whole.size)
        self._check_sizes(np.array([scale_of(first + phase * change) for phase in phases]))
        places = np.array([place(first, each.points) for each in self._sightings])
        trust = np.array([each.seen for each in self._sightings]) + _UNSEEN
        start = fit_lines(phases, places, trust)[0]
        baseline = self._model.moved_like(whole.moved_to(start))
        geodesic = fit_geodesic(baseline, phases, places, trust, settings, progress=portion(progress, 0, 0.6))
        drift = change @ np.linalg.inv(first)
        growth = Growth(baseline=baseline, baseline_time=clock.first, clock=clock, geodesic=geodesic, drift=drift)
        # A geodesic is neither straight nor as rough as the lines were, so it has a best start of its own.
        gaps = places - growth.follow(start, self._ages, progress=portion(progress, 0.6, 0.7))
        start = start + (gaps * trust[..., None]).sum(axis=0) / trust.sum(axis=0)[:, None]
        growth = replace(growth, baseline=self._model.moved_like(whole.moved_to(start)))
        visits, left = [], 0.0
        for index in range(len(phases)):
            progress(0.7 + 0.3 * index / len(phases), "Measuring the fit")
            visit, squared = self._measure(growth, index, first + phases[index] * change)
            visits.append(visit)
            left += squared
        total = float(self.coordinates.var(axis=0).sum()) * len(phases)
        return growth, visits, max(1 - left / total, 0.0) if total else 0.0

    def _check_sizes(self, fitted: Floats) -> None:
        ratios = np.abs(np.log(self._scales / fitted.clip(1e-9)))
        if ratios.max() > np.log(_MOST_SIZE_RATIO):
            relative = self._scales / np.median(self._scales)
            odd = np.abs(np.log(relative)).argmax()
            raise InputError(
                f"{self._subjects[odd].name} is {relative[odd]:.3g} times the usual size, "
                "and the sizes follow no trend: check the files' units and the times, or leave size out"
            )

    def _measure(self, growth: Growth, index: int, placing: Floats) -> tuple[Visit, float]:
        """A visit beside the growth at its time, and the mean squared gap between their corresponding points."""
        subject, sighting, age = self._subjects[index], self._sightings[index], float(self._ages[index])
        placing = scaling(place(placing, self._centre), self._scales[index] / scale_of(placing)) @ placing
        fitted, found = growth.at(age), self._model.whole.moved_to(place(placing, sighting.points))
        ours, theirs = (shape.original.vertices[self._rows] for shape in (fitted, found))
        weights, report = self._shares * sighting.seen[self._rows], sighting.report
        posed = report is not None and report.alignment == "pose"
        visit = Visit(
            name=subject.name,
            time=age,
            size=size_of(found),
            fitted_size=size_of(fitted),
            mean_distance=float(np.average(distances_to(theirs, fitted), weights=weights + _UNSEEN * self._shares)),
            mirrored=sighting.alignment.mirrored,
            good_fit=report is None or report.good_fit,
            shape=found if posed else subject.whole.transformed(placing @ sighting.alignment.inverse().matrix, fitted),
        )
        return visit, float(weights @ ((ours - theirs) ** 2).sum(axis=1))


def _checked_times(times: ArrayLike, count: int, unit: str) -> Floats:
    ages = np.asarray(times, np.float64)
    if ages.shape != (count,) or not np.isfinite(ages).all():
        raise InputError(f"{count} shape(s) need as many finite times, one for each, not {ages.tolist()}")
    if len(set(ages.tolist())) < 2:
        raise InputError(f"a growth needs shapes of at least two different values of {unit}")
    return ages


def _pace_notes(clock: Clock) -> list[str]:
    verb, factor = "slows" if clock.slowing > 0 else "speeds up", np.exp(abs(clock.slowing))
    return [f"The change {verb} by a factor of {factor:.3g} from the first visit to the last."] * bool(clock.slowing)
