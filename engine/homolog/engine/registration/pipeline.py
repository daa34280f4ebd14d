"""A whole registration: align, fit, and measure the result."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from homolog.engine.alignment import Pair, Similarity, Start, SubjectLike
from homolog.engine.alignment.search import start_for
from homolog.engine.compiled import run_together
from homolog.engine.errors import InputError
from homolog.engine.kernels.devices import describe_device, guarded, many_small_steps
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.registration.fitting import FitStep, Fitting
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.report import FitReport
from homolog.engine.registration.result import Registration
from homolog.engine.registration.verdict import find_faults
from homolog.engine.registration.warp import Warp
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.placing import stand_in
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike

_DEFAULTS = RegistrationSettings()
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
    warp, whole = fit.warp, pair.target.whole

    source = pair.source.whole
    vertices = warp.apply(source.original.vertices, progress=portion(progress, 0.93, 0.97))
    moved = source.moved_to(vertices, whole, mirrored=warp.alignment.mirrored, scale=warp.alignment.scale)
    progress(0.97, "Measuring the fit")
    there, back = run_together(
        [lambda: distances_to(moved.vertices, whole), lambda: distances_to(whole.vertices, moved)]
    )
    faults = find_faults(moved, whole, (there, back), fit.least_jacobian, 1 / pair.frame.scale)
    warp = replace(warp, outline=stand_in(source), trusted=not faults)
    findings, both = [*faults, *start.findings], np.concatenate([there, back])
    report = FitReport(
        mean_distance=float(both.mean()),
        hausdorff=float(both.max()),
        min_jacobian=fit.least_jacobian,
        scale=warp.alignment.scale,
        mirrored=warp.alignment.mirrored,
        transform=warp.alignment.matrix.tolist(),
        alignment="similarity" if settings.chosen_align in ("auto", "pose") else settings.chosen_align,
        seconds=time.perf_counter() - began,
        device=describe_device(settings.device),
        iterations=len(fit.losses),
        stopped=fit.stopped,
        good_fit=not faults,
        mirror_fits_better=any(finding.cause == "other side" for finding in findings),
        warnings=[finding.message for finding in findings],
        findings=[finding._asdict() for finding in findings],
        notes=[pair.guides.sentence] if pair.guides else [],
        chosen=fitting.chosen(),
    )
    return Registration(
        source=pair.source.whole,
        target=whole,
        settings=settings,
        warp=warp,
        moved=moved,
        distances=there,
        landmarks=pair.landmarks and warp.carry(pair.landmarks, estimate_missing=settings.estimate_missing),
        losses=fit.losses,
        report=report,
    )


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
