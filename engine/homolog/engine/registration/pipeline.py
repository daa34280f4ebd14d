"""A whole registration: align, fit, and measure the result."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from homolog.engine.alignment import Pair, Similarity, Start, SubjectLike
from homolog.engine.alignment.search import start_for
from homolog.engine.errors import InputError
from homolog.engine.kernels.devices import describe_device, guarded, many_small_steps
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.registration.coverage import SEEN
from homolog.engine.registration.fitting import FitStep, Fitting
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.outcome import Outcome
from homolog.engine.registration.report import FitReport
from homolog.engine.registration.result import Registration
from homolog.engine.registration.verdict import doubts_of, judge
from homolog.engine.registration.warp import Warp
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.sampling import deal
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.uncertainty import ErrorGuesser
from homolog.engine.shapes.vertex_arrays import with_arrays
from homolog.engine.storage import PathLike

_DEFAULTS = RegistrationSettings()
_UNCERTAINTY_POINTS = 5_000
_MOST_RATIO, _MOST_APART = 20, 3
"""Of the two sizes; and in lengths of the larger shape."""


@guarded
@many_small_steps()
def register(
    source: SubjectLike,
    target: SubjectLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    source_landmarks: Landmarks | PathLike | None = None,
    target_landmarks: Landmarks | PathLike | None = None,
    start: Start | None = None,
    model: DeformationModel | None = None,
    resume: Warp | None = None,
    progress: Progress = silent,
    on_step: Callable[[FitStep], None] | None = None,
    should_stop: Callable[[], bool] | None = None,
) -> Registration:
    """Align the source to the target, then deform it onto the target along an LDDMM geodesic.

    Landmarks on the source are carried along; with landmarks on the target too, the pairs guide the fit.
    A `start` from `find_start` spares the alignment, and a `model` from `model_for` fixes the points and the kernel.
    `should_stop` ends the fit and keeps it; `resume` goes on from such a warp, with its alignment, points and widths.

    >>> from homolog.resources import demo_paths
    >>> result = register(*demo_paths()[:2], RegistrationSettings(preset="fast"))
    >>> result.report.mean_distance < 0.01 * result.target.size, result.report.min_jacobian > 0
    (True, True)
    """
    began = time.perf_counter()
    pair = Pair.of(source, target, settings, source_landmarks, target_landmarks)
    start = resume.start if resume else start or start_for(pair, settings, portion(progress, 0, 0.05))
    _check_reach(pair.ours, pair.theirs, start.similarity)
    fitting = Fitting(pair, start, settings, model, resume)
    fit = fitting.run(portion(progress, 0.05, 0.93), on_step, should_stop)
    source, target, warp = pair.source.whole, pair.target.whole, fit.warp
    vertices = warp.apply(source.original.vertices, progress=portion(progress, 0.93, 0.97))
    moved = source.moved_to(vertices, target, mirrored=warp.alignment.mirrored, scale=warp.alignment.scale)
    progress(0.97, "Measuring the fit")
    outcome = Outcome(pair, start, fit, moved)
    start = replace(start, findings=doubts_of(start, warp))
    findings = judge(outcome.parts, fit.terms, start, fit.least_jacobian, fit.girth)
    good = not any(finding.spoils_the_fit for finding in findings)
    warp = warp.annotated(
        outline=outcome.outline(),
        arrival=outcome.arrival(),
        coverage=outcome.coverage(),
        doubts=start.findings,
        trusted=good,
    )
    if warp.coverage:
        moved = with_arrays(moved, {SEEN: warp.seen(source.vertices).astype(np.uint8)})
    overlap, mode = outcome.overlap(), settings.chosen_align
    report = FitReport(
        **outcome.figures(),
        min_jacobian=fit.least_jacobian,
        scale=warp.alignment.scale,
        mirrored=warp.alignment.mirrored,
        transform=warp.alignment.matrix.tolist(),
        alignment="pose" if warp.bending else mode if mode in ("none", "rigid") else "similarity",
        overlap=overlap,
        seconds=time.perf_counter() - began,
        device=describe_device(settings.device),
        iterations=len(fit.losses),
        stopped=fit.stopped,
        good_fit=good,
        mirror_fits_better=any(finding.cause == "other side" for finding in findings),
        warnings=[finding.message for finding in findings],
        findings=[finding._asdict() for finding in findings],
        notes=_notes(pair, start, overlap),
        chosen=fitting.chosen(),
    )
    return Registration(
        source=source,
        target=target,
        settings=settings,
        warp=warp,
        moved=moved,
        distances=outcome.distances(),
        landmarks=_carried(pair.landmarks, warp, source, moved, settings) if pair.landmarks else None,
        losses=fit.losses,
        report=report,
    )


def _carried(marks: Landmarks, warp: Warp, source: Shape, moved: Shape, settings: RegistrationSettings) -> Landmarks:
    """With their statuses, and with uncertainties from how far the geodesic deformed their surroundings."""
    cells, sizes = source.simplices()
    rows = cells[deal(sizes, _UNCERTAINTY_POINTS, np.random.default_rng(settings.seed))[0], 0]
    places, carried = source.vertices[rows], warp.carry(marks, estimate_missing=settings.estimate_missing)
    guesser = ErrorGuesser(source, places, np.full(len(rows), 1 / len(rows)))
    errors = np.full(marks.row_count, np.nan)
    errors[marks.placed_rows] = guesser.errors(marks.points, moved.vertices[rows] - warp.start.apply(places))
    return carried.with_rows(carried.rows()[1], statuses=carried.statuses, uncertainties=errors)


def _notes(pair: Pair, start: Start, overlap: dict[str, float]) -> list[str]:
    """What was decided for the user."""
    notes = [pair.guides.sentence] if pair.guides else []
    if start.similarity.mirrored:
        notes.append("The source was mirrored: one shape is a left and the other a right.")
    if start.bending:
        notes.append("The source was bent into the target's pose before it was fitted.")
    if start.partial:
        shares = f"{overlap['source']:.0%} of the source and {overlap['target']:.0%} of the target"
        notes.append(f"The overlap is partial: {shares} have a counterpart. The rest is unmatched, and was not fitted.")
    for subject, paired in zip((pair.source, pair.target), zip(*pair.parts, strict=True), strict=True):
        if alone := [part.name for part in subject.parts if part not in paired]:
            notes.append(f"Only {subject.name} has {', '.join(alone)}, which took no part in the fit.")
    return notes


def _check_reach(source: Shape, target: Shape, alignment: Similarity) -> None:
    """Refuse shapes that the chosen alignment leaves out of any deformation's reach."""
    ratio = source.size * alignment.scale / target.size
    apart = np.linalg.norm(alignment.apply(source.bounds.mean(axis=0)) - target.bounds.mean(axis=0)) / target.size
    if not 1 / _MOST_RATIO < ratio < _MOST_RATIO:
        cause = f"is {ratio:.3g} times the size of"
    elif apart > _MOST_APART * max(1, ratio):
        cause = f"lies {apart:.3g} lengths away from"
    else:
        return
    raise InputError(f"{source.name} {cause} {target.name}, too much to deform away: align them by similarity")
