"""The mean shape: a template that is fitted coarsely to a few dozen subjects and moved by their mean momenta."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mode

import numpy as np
from scipy.spatial.distance import cdist, pdist

from homolog.engine.alignment import Similarity, Start, align
from homolog.engine.errors import InputError
from homolog.engine.populations.analysis.outliers import trusted
from homolog.engine.populations.cohort import Member
from homolog.engine.populations.correspondence import Corresponding
from homolog.engine.populations.fingerprints import as_fitted, recipe_of
from homolog.engine.populations.fitting import is_plain, own_device, shared_momenta, size_of
from homolog.engine.populations.run import Run
from homolog.engine.populations.running.cache import Figures, Outcomes, Work
from homolog.engine.populations.running.tasks import Shared
from homolog.engine.populations.templates import Template, with_shapes
from homolog.engine.progress import Progress, portion
from homolog.engine.registration import DeformationModel, Warp, model_for, register
from homolog.engine.registration.plan import PRESETS
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.shapes.subject import Part, Subject
from homolog.engine.storage import open_archive, save_archive

COARSE_CELLS = 60_000
MOST_SUBJECTS = 24
"""The mean of so many is within a fifth of a standard deviation of the mean of all."""
_FORMAT, _VERSION = "study checkpoint", 1
_COARSE_ITERATIONS = sum(stage.iterations for stage in PRESETS["fast"].stages)
_TYPICAL = 1.5
"""Times the least median distance of an outline from the others."""
_OUTLINE_POINTS = 600
_KEPT = "align", "mirror", "overlap", "metric", "boundary_weight", "seed", "device"


@dataclass(frozen=True, eq=False)
class _Round:
    proxy: Subject
    model: DeformationModel
    settings: RegistrationSettings
    mask: str | None


def survey(run: Run, progress: Progress) -> Outcomes:
    """Read every file once, for its kind, its parts, and an outline that does not depend on pose or size."""
    seed = run.study.settings.seed
    return run.prepare("survey", run.members, seed, lambda _: partial(_outline, seed), progress, "Reading the shapes")


def typical(members: Sequence[Member], surveyed: Outcomes) -> Member:
    """The first drawn whose outline is typical, among those with the most parts. Clouds come last.

    The most typical one would often change when a subject is added, and the template's whole mesh with it.
    """
    figures = {each: surveyed.figures[each.name] for each in _drawn(members)}
    kinds = [own["kind"] for own in figures.values()]
    kind = "curve" if mode(kinds) == "curve" else "surface" if "surface" in kinds else "points"
    alike = [each for each, own in figures.items() if own["kind"] == kind]
    counts = [figures[each]["parts"] for each in alike]
    enough = max(count for count in counts if counts.count(count) > 1 or count == mode(counts))
    alike = [each for each in alike if figures[each]["parts"] == enough]
    outlines = [figures[each]["outline"] for each in alike]
    oddness = np.median(cdist(outlines, outlines), axis=1)
    return alike[int((oddness <= _TYPICAL * oddness.min()).argmax())]


def estimate_mean(run: Run, template: Template, members: Sequence[Member], progress: Progress) -> tuple[Template, str]:
    """The template after the study's rounds, with its landmarks moved along; and a fingerprint of what led to it."""
    settings, rounds = run.study.settings, run.study.options.rounds
    coarse = RegistrationSettings(preset="fast", **{name: getattr(settings, name) for name in _KEPT})
    brief = settings.iterations is not None and settings.iterations < _COARSE_ITERATIONS
    coarse = replace(coarse, align=settings.chosen_align, iterations=settings.iterations if brief else None)
    if settings.mirror == "always":
        template = _transformed(template, align(template.shape, template.shape, replace(settings, align="none")))
    chosen, key = _drawn(members), recipe_of(template.digest)
    starts: dict[str, Start] = {}
    for index in range(rounds):
        template, model = settled(run.work / f"template-{index}.npz", key, template, coarse)
        proxy = _coarser(template.subject, settings.mask, COARSE_CELLS)
        shared, share = Shared(_Round(proxy, model, coarse, settings.mask)), 1 / rounds

        def work_for(name: str, shared: Shared[_Round] = shared, starts: dict[str, Start] = starts) -> Work:
            return partial(_fit_coarsely, shared, starts.get(name))

        key = recipe_of(key, as_fitted(coarse), settings.mask, template.digest, model.points)
        message = f"Finding the mean, round {index + 1} of {rounds}"
        stretch = portion(progress, index * share, (index + 1) * share)
        fits = run.prepare(f"round-{index + 1}", chosen, key, work_for, stretch, message)
        fits.require(2)
        chosen = [each for each in chosen if each.name in fits.figures]
        template, starts = _recentred(template, model, fits, [each.name for each in chosen], settings)
        key = recipe_of(key, [each.digest for each in chosen])
    return template, key


def settled(
    path: Path, key: str, template: Template, settings: RegistrationSettings
) -> tuple[Template, DeformationModel]:
    """The template and its model as first stored under this key: rounding elsewhere could choose other points."""
    key, shape = recipe_of(key, as_fitted(settings)), template.shape
    with suppress(InputError), open_archive(path, _FORMAT, _VERSION) as stored:
        if str(stored["key"]) == key:
            if not np.array_equal(stored["vertices"], shape.original.vertices, equal_nan=True):
                subject = template.subject.moved_like(shape.moved_to(stored["vertices"]))
                template = replace(template, subject=subject)
            return template, Warp.from_arrays(stored).model
    model = model_for(shape, settings)
    arrays = {"key": key, "vertices": shape.original.vertices} | Warp.of(model, 0 * model.points).to_arrays()
    save_archive(path, _FORMAT, _VERSION, arrays)
    return template, model


def _drawn(members: Sequence[Member]) -> list[Member]:
    """Digests fall at random whatever the files' order, and another subject changes the draw by one at most."""
    return sorted(members, key=lambda each: each.digest)[:MOST_SUBJECTS]


def _outline(seed: int, subject: Subject, folder: Path, progress: Progress) -> Figures:
    shape = subject.whole
    if not shape.size > 0:
        raise InputError("a single point cannot be registered")
    chords = pdist(sample_points(shape, _OUTLINE_POINTS, seed)) / size_of(shape)
    outline = np.quantile(chords, np.linspace(0.02, 0.98, 25)).tolist()
    return {"kind": shape.kind, "parts": len(subject.parts), "outline": outline}


def _coarser(subject: Subject, mask: str | None, cells: int) -> Subject:
    """About that many cells in all, of what is not masked."""
    total = sum(len(part.shape.simplices()[0]) for part in subject.parts)

    def reduced(part: Part) -> Part:
        share = len(part.shape.simplices()[0]) / total
        return replace(part, shape=decimate(part.visible, max(round(cells * share), cells // 10)), mask=None)

    return replace(subject, parts=tuple(map(reduced, subject.masked(mask).parts)))


def _fit_coarsely(
    shared: Shared[_Round], start: Start | None, subject: Subject, folder: Path, progress: Progress
) -> Figures:
    work, subject = shared.value, _coarser(subject, shared.value.mask, COARSE_CELLS)
    result = register(work.proxy, subject, work.settings, start=start, model=work.model, progress=progress)
    warp, points = result.warp, work.model.points
    Corresponding(points[:0], warp.seen(points), shared_momenta(warp, work.model)).save(folder / "fit.npz")
    return {"good_fit": result.report.good_fit, "plain": is_plain(result), "transform": warp.alignment.matrix.tolist()}


def _recentred(
    template: Template, model: DeformationModel, fits: Outcomes, names: Sequence[str], settings: RegistrationSettings
) -> tuple[Template, dict[str, Start]]:
    """Shot along the mean momenta and given the mean size; and the alignments that the next round need not seek."""
    figures = {name: fits.figures[name] for name in names}
    alignments = {name: Similarity(np.array(own["transform"])) for name, own in figures.items()}
    counted = np.compress(trusted([own["good_fit"] for own in figures.values()]), names).tolist()
    loaded = [Corresponding.load(fits.folders[name] / "fit.npz") for name in counted]
    present = np.array([each.present for each in loaded])[..., None]
    momenta = (present * [each.momenta for each in loaded]).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    shot = Warp.of(model, momenta, own_device(settings)).apply
    subject = with_shapes(template.subject, lambda shape: shape.moved_to(shot(shape.original.vertices)))
    marks = template.landmarks and template.landmarks.with_points(shot(template.landmarks.points))
    middle, scale = model.points.mean(axis=0), np.exp(np.mean([np.log(alignments[name].scale) for name in counted]))
    resize = Similarity.between(middle, scale * np.eye(3), middle)
    sure = (name for name, own in figures.items() if own["good_fit"] and own["plain"])
    starts = {name: Start(alignments[name] @ resize.inverse()) for name in sure}
    return _transformed(replace(template, subject=subject, landmarks=marks), resize), starts


def _transformed(template: Template, by: Similarity) -> Template:
    marks = template.landmarks and template.landmarks.with_points(by.apply(template.landmarks.points))
    subject = with_shapes(template.subject, lambda shape: shape.transformed(by.matrix))
    return replace(template, subject=subject, landmarks=marks)
