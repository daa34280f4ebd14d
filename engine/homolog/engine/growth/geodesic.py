"""Fitting one geodesic that passes near every visit, each at its own phase.

The visits' surfaces have been matched already, so points that correspond stand for them, at little cost for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from homolog.engine.alignment import unit_frame
from homolog.engine.arrays import Floats, Mask
from homolog.engine.growth.sightings import spread_over
from homolog.engine.kernels.devices import choose_device, guarded, many_small_steps
from homolog.engine.kernels.sums import as_columns
from homolog.engine.progress import Progress
from homolog.engine.registration import DeformationModel, Warp
from homolog.engine.registration.fitting import edge_length, in_frame
from homolog.engine.registration.plan import Scales, Stage, plan_for
from homolog.engine.registration.solver import Solver
from homolog.engine.registration.terms import Term
from homolog.engine.registration.terms.term import Loss
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.subject import Subject

_ITERATIONS, _STEPS = 60, 3


@dataclass(frozen=True, eq=False)
class Waypoint:
    """One visit, in the baseline's frame."""

    phase: float
    points: Floats
    """Where the baseline's own vertices are on it."""
    seen: Mask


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
    baseline: Subject, waypoints: Sequence[Waypoint], settings: RegistrationSettings, *, progress: Progress
) -> Warp:
    whole, frame = baseline.whole, unit_frame(baseline.whole)
    plan = plan_for(
        settings, Scales(girth=1 / frame.scale, longest_side=whole.size, edge_length=edge_length(whole, frame))
    )
    model = replace(DeformationModel.on(in_frame(whole, frame.apply), plan, settings.seed), steps=_STEPS)
    rows, shares = spread_over(baseline, settings.seed)
    passengers, later = frame.apply(whole.original.vertices[rows]), [each for each in waypoints if each.phase > 0]
    leverage = sum(each.phase**2 for each in later)  # So that the warp is as smooth as one between two shapes.
    tracks = [
        _Track(passengers, frame.apply(each.points[rows]), shares * each.seen[rows] / leverage, each.phase)
        for each in later
    ]
    solver = Solver(model, plan.preconditioner_rank, settings.seed, choose_device(settings.device))
    stage = replace(plan.stages[-1], iterations=_ITERATIONS, steps=_STEPS)
    momenta = np.zeros_like(model.points)
    terms = [partial(_in_any_stage, track) for track in tracks]
    for iterate in solver.solve(terms, replace(plan, stages=(stage,), overrun=1), momenta):
        progress(iterate.fraction, "Fitting the growth")
        momenta = iterate.momenta
    to_file = frame.inverse()
    return Warp.of(model.placed(to_file), to_file.apply_to_vectors(momenta), settings.device)


def _in_any_stage(term: Term, _: Stage) -> Term:
    return term
