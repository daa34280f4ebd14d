"""Each shape of a series, seen through a registration of the template to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from homolog.engine.alignment import Similarity, SubjectLike, fit_similarities
from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.errors import InputError
from homolog.engine.formats import as_shape
from homolog.engine.populations.running.tasks import Failure
from homolog.engine.populations.running.workers import open_runner
from homolog.engine.populations.settings import Workers
from homolog.engine.progress import Progress
from homolog.engine.registration import FitReport, register
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Subject

_TRACKED = 8_000
_REWEIGHTINGS = 20


@dataclass(frozen=True, eq=False)
class Sighting:
    points: Floats
    """Where the template's own vertices are on this shape, in the template's pose, place and size."""
    seen: Mask
    alignment: Similarity
    """From the template to the shape."""
    report: FitReport | None = None
    """None for the template itself."""

    @classmethod
    def of_template(cls, template: Subject) -> "Sighting":
        points = template.whole.original.vertices
        return cls(points, np.ones(len(points), bool), Similarity())


def as_subject(given: SubjectLike) -> Subject:
    return given if isinstance(given, Subject) else Subject.of(as_shape(given))


def spread_over(subject: Subject, seed: int) -> tuple[Indices, Floats]:
    """Some of the file's own vertices, and each one's share of the subject. Parts count by their weights."""
    shares = []
    for part in subject.parts:
        cells, sizes = part.shape.simplices()
        own = np.bincount(cells.ravel(), sizes.repeat(cells.shape[1]), len(part.shape.vertices))
        shares.append(part.weight * own / own.sum())
    weights, origins = np.concatenate(shares) / sum(part.weight for part in subject.parts), subject.whole.origins
    if len(weights) <= _TRACKED:
        return origins, weights
    counts = np.random.default_rng(seed).multinomial(_TRACKED, weights)
    return origins[counts > 0], counts[counts > 0] / _TRACKED


def sight_all(
    template: Subject, subjects: Sequence[Subject], settings: RegistrationSettings, workers: Workers, progress: Progress
) -> list[Sighting]:
    found = {index: Sighting.of_template(template) for index, each in enumerate(subjects) if each is template}
    tasks = [(k, partial(_sight, template, each, settings)) for k, each in enumerate(subjects) if k not in found]

    def tick(fraction: float, note: str) -> None:
        message = f"Fitting the visits: {len(found)} of {len(subjects)} done"
        progress((len(found) + fraction) / len(subjects), note or message)

    with open_runner(workers, settings.device, len(tasks)) as runner:
        for index, result in runner.run(tasks, tick):
            if isinstance(result, Failure):
                raise InputError(f"{subjects[index].name} could not be fitted: {result.cause}")
            found[index] = result
    return [found[index] for index in range(len(subjects))]


def _sight(template: Subject, shape: Subject, settings: RegistrationSettings, progress: Progress) -> Sighting:
    fit, mesh = register(template, shape, settings, progress=progress), template.whole.original
    points = fit.warp.unposed(Shape.from_clean(mesh.vertices, mesh.triangles, mesh.segments))
    seen, rest = fit.warp.seen(mesh.vertices), Similarity()
    if settings.align != "none":
        rows, shares = spread_over(template, settings.seed)
        rest = _resistant_fit(mesh.vertices[rows], points[rows], shares * seen[rows], settings.align != "rigid")
    return Sighting(rest.inverse().apply(points), seen, fit.warp.alignment @ rest, fit.report)


def _resistant_fit(sources: Floats, targets: Floats, shares: Floats, scaled: bool) -> Similarity:
    """The least sum of distances. That of their squares would spread a local change over the whole shape."""
    weights, floor = shares + 1e-12, 1e-4 * np.ptp(sources, axis=0).max()
    for _ in range(_REWEIGHTINGS):
        fit = Similarity(fit_similarities(sources[None], targets[None], weights[None], np.ones(1), scaled)[0])
        weights = shares / (np.linalg.norm(fit.apply(sources) - targets, axis=1) + floor) + 1e-12
    return fit
