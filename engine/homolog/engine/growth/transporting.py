"""One subject's growth, carried onto another."""

from dataclasses import replace

import numpy as np

from homolog.engine.alignment import Similarity, SubjectLike
from homolog.engine.errors import InputError
from homolog.engine.growth.course import Growth
from homolog.engine.growth.parallel import carry_along
from homolog.engine.growth.placings import scale_of, scaling
from homolog.engine.growth.results import Transport
from homolog.engine.growth.sightings import as_subject
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.registration import Warp, register
from homolog.engine.settings import RegistrationSettings

_DEFAULTS = RegistrationSettings()
_MOST_DRIFT = 0.02
"""Of the momenta's norm."""


def transport(
    growth: Growth,
    subject: SubjectLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    time: float | None = None,
    progress: Progress = silent,
) -> Transport:
    """The growth that `subject` would have if it changed as the other did, by parallel transport.

    `time` is when the subject was seen, by the growth's clock; by default, at the time of the growth's baseline.
    """
    if settings.align == "pose":
        raise InputError("a growth cannot be carried into another pose; give a subject in the pose of the series")
    if settings.chosen_align == "auto":
        settings = replace(settings, align="similarity")
    subject, time = as_subject(subject), growth.baseline_time if time is None else time
    scale, own = scale_of(growth.placing(time)), replace(growth.geodesic, device=settings.device)
    then, momenta = growth.baseline.moved_like(growth.at(time)), own.momenta
    model = own.model
    if elapsed := float(growth.elapsed(time)):
        path = replace(own, momenta=elapsed * momenta)
        points, momenta, _ = carry_along(path, momenta, settings.seed, progress=portion(progress, 0, 0.1))
        model = replace(model, points=points)
    placing = Similarity(growth.placing(time))
    fit = register(then, subject, settings, model=model.placed(placing), progress=portion(progress, 0.1, 0.7))
    momenta = (fit.warp.alignment @ placing).apply_to_vectors(momenta)
    carried = carry_along(fit.warp, momenta, settings.seed, progress=portion(progress, 0.7, 1))
    geodesic = Warp.of(replace(fit.warp.model, points=carried.points, steps=2 * own.steps), carried.momenta, own.device)

    first, last = (scale_of(growth.placing(each)) for each in growth.span)
    drift = scaling(carried.points.mean(axis=0), 1 + (last - first) / scale) - np.eye(4)
    drifted = f"The transport is inexact: it changed the norm of the momenta by {carried.norm_ratio - 1:+.1%}."
    return Transport(
        growth=Growth(baseline=subject, baseline_time=time, clock=growth.clock, geodesic=geodesic, drift=drift),
        settings=settings,
        norm_ratio=carried.norm_ratio,
        report=fit.report,
        notes=fit.report.notes,
        doubts=fit.report.warnings + [drifted] * (not abs(carried.norm_ratio - 1) <= _MOST_DRIFT),
    )
