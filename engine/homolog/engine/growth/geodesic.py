"""Fitting one geodesic that passes near every visit, each at its own phase.

The visits' surfaces have been matched already, so points that correspond stand for them, at little cost for each.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from homolog.engine.alignment import unit_frame
from homolog.engine.arrays import Floats
from homolog.engine.growth.clock import fit_lines
from homolog.engine.growth.sightings import spread_over
from homolog.engine.kernels.devices import choose_device, guarded, many_small_steps
from homolog.engine.kernels.sums import as_columns
from homolog.engine.progress import Progress
from homolog.engine.registration import Warp, model_for
from homolog.engine.registration.plan import PRESETS, Stage
from homolog.engine.registration.solver import Solver
from homolog.engine.registration.terms import Term
from homolog.engine.registration.terms.term import Loss
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.subject import Subject

_ITERATIONS = 50
_STEPS = 3, 6, 12
"""Tried in turn, until the geodesic does not fold."""
_WEIGHT_PER_RATIO = 100
"""About how many patches of a surface vary independently between visits, over the sum of the kernel's weights."""


class _Track(Term):
    """The weighted squared gaps between the passengers and their goals, at one phase."""

    def __init__(self, passengers: Floats, goals: Floats, weights: Floats, phase: float) -> None:
        self.passengers, self.goals, self._weights, self.time = passengers, goals, weights, phase

    def loss(self, box: Floats, device: torch.device) -> Loss:
        goals, weights = as_columns(self.goals, device), as_columns(self._weights[:, None], device)
        return lambda moved: ((moved - goals).square() * weights).sum()


@guarded
@many_small_steps()
def fit_geodesic(
    baseline: Subject,
    phases: Floats,
    places: Floats,
    trust: Floats,
    settings: RegistrationSettings,
    *,
    progress: Progress,
) -> Warp:
    """`places` (visits, n, 3) are where the baseline's own vertices were seen, and `trust` (visits, n) how surely."""
    frame, plan = unit_frame(baseline.whole), PRESETS[settings.preset]
    model = model_for(baseline.whole, settings).placed(frame)
    rows, shares = spread_over(baseline, settings.seed)
    passengers, goals = frame.apply(baseline.whole.original.vertices[rows]), frame.apply(places[:, rows])
    weights = shares * trust[:, rows]
    # The less a trend stands out from the scatter of the visits, the smoother it is made.
    data_weight = min(plan.data_weight, _WEIGHT_PER_RATIO * _variance_ratio(phases, goals, weights))
    terms = [
        partial(_in_any_stage, _Track(passengers, own, weight / (phases**2).sum(), phase))
        for phase, own, weight in zip(phases.tolist(), goals, weights, strict=True)
        if phase > 0
    ]
    solver = Solver(model, plan.preconditioner_rank, settings.seed, choose_device(settings.device))
    momenta = np.zeros_like(model.points)
    for steps in _STEPS:
        stages = (replace(plan.stages[-1], iterations=_ITERATIONS, steps=steps),)
        own_plan = replace(plan, stages=stages, overrun=1, data_weight=data_weight * settings.data_weight)
        for iterate in solver.solve(terms, own_plan, momenta):
            progress(iterate.fraction, "Fitting the growth")
            momenta = iterate.momenta
        model = replace(model, steps=steps)
        if Warp.of(model, momenta, settings.device).probe(passengers)[1].min() > 0:
            break
    return Warp.of(model.placed(frame.inverse()), frame.inverse().apply_to_vectors(momenta), settings.device)


def _variance_ratio(phases: Floats, places: Floats, weights: Floats) -> float:
    """Fisher's F for straight paths, and at least 1. Two visits show no scatter."""
    start, slope = fit_lines(phases, places, weights)
    gaps = places - start - phases[:, None, None] * slope, (phases - phases.mean())[:, None, None] * slope
    scatter, trend = (float(((each**2).sum(axis=2) * weights).sum()) for each in gaps)
    return max(trend * (len(phases) - 2) / scatter, 1) if scatter and len(phases) > 2 else np.inf


def _in_any_stage(term: Term, _: Stage) -> Term:
    return term
