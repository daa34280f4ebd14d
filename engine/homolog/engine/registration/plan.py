"""What each preset does, and the plan that it gives for a pair of shapes. Pure: numbers in, numbers out.

Unless said, a length is a share of the target's girth.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from homolog.engine.measures.measure import resolve_sigma
from homolog.engine.registration.shooting import Scheme
from homolog.engine.settings import Metric, Preset, RegistrationSettings


@dataclass(frozen=True)
class Stage:
    sigma: float
    """The width at which the shapes are compared."""
    iterations: int
    cells: int
    """How many triangles, segments or points stand for each shape. Zero takes the whole meshes."""
    grid: float
    """Grid cells for each of the kernel's narrowest width."""
    steps: int = 1
    """Of the geodesic. One midpoint step follows it about as closely as the paper's five of Euler's."""
    stiffness: float = 0.0
    """The weight of the source's mean squared strain."""
    nearest: bool = False
    """Draw each point to its nearest partner within a few sigmas, in place of comparing the shapes."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The loss is energy / `data_weight` + the terms; see `Objective`."""

    widths: tuple[float, ...]
    """Of the Gaussians whose sum is the deformation's kernel, narrowest first."""
    stages: tuple[Stage, ...]
    most_points: int
    weights: tuple[float, ...] = (0.5, 0.7, 1)
    data_weight: float = 1.2e4
    scheme: Scheme = "midpoint"
    points: Literal["even", "leverage"] = "even"
    """How the deformation points are chosen."""
    in_file_units: bool = False
    """Widths and sigmas are lengths in the files' units, and do not adapt to the meshes or to the gap."""

    metrics: tuple[Metric, ...] = ("normal-cycle", "varifold")
    boundary_weight: float = 0.5
    m: int = 0
    """Control points of compressed matching, or zero for none."""
    relative_misfit: bool = True
    """Scale the misfit to about a mean squared gap, fade slivers, and balance the metrics. Otherwise it is raw."""
    misfit_grid: float = 1.0
    """Grid cells for each sigma."""
    finest_sigma: float = 0.8
    """In edge lengths of the coarser shape. Narrower stages are left out, and the kernel widens to match."""

    preconditioner_rank: int = 600
    """At most how many of the kernel's eigenvectors are evened out. Zero for none."""
    overrun: float = 4
    """How many times its iterations a stage may take while its loss still falls fast."""
    polishing: float = 0.2
    """The share of the last stage's iterations after each of the two times that springs are attached."""
    most_steps: int = 16
    """A fit that folds goes on with twice the steps, until it has this many."""


PRESETS: dict[Preset, Plan] = {
    "fast": Plan(
        widths=(0.05, 0.11, 0.25),
        stages=(Stage(0.15, 10, 3_000, 1.0), Stage(0.07, 12, 6_000, 1.0), Stage(0.036, 16, 12_000, 1.25)),
        most_points=3_000,
        overrun=2,
    ),
    "default": Plan(
        widths=(0.02, 0.07, 0.25),
        stages=(
            Stage(0.15, 12, 3_000, 0.8),
            Stage(0.07, 16, 6_000, 0.8),
            Stage(0.036, 24, 14_000, 1.0),
            Stage(0.022, 24, 32_000, 1.25),
            Stage(0.014, 28, 70_000, 1.25),
        ),
        most_points=10_000,
    ),
    "fine": Plan(
        widths=(0.012, 0.033, 0.09, 0.25),
        weights=(0.4, 0.55, 0.75, 1),
        stages=(
            Stage(0.15, 16, 4_000, 0.6, 3),
            Stage(0.07, 24, 8_000, 0.6, 3),
            Stage(0.036, 30, 20_000, 0.8, 3),
            Stage(0.022, 40, 40_000, 1.0, 3),
            Stage(0.013, 40, 100_000, 1.25, 3),
            Stage(0.009, 80, 200_000, 1.25, 3),
        ),
        data_weight=2e5,
        misfit_grid=1.25,
        most_points=30_000,
        finest_sigma=0.45,
    ),
    "paper": Plan(
        widths=(0.1, 0.2, 0.5, 1.0),
        weights=(1, 1, 1, 1),
        stages=(Stage(0.2, 500, 0, 2.0, 5),),
        in_file_units=True,
        data_weight=100,
        most_points=10_000,
        points="leverage",
        scheme="euler",
        metrics=("normal-cycle",),
        boundary_weight=1,
        m=10_000,
        relative_misfit=False,
        misfit_grid=2.0,
        preconditioner_rank=0,
        overrun=1,
        polishing=0,
        most_steps=0,
    ),
}

_WIDEST_SIGMA = 0.5
_SIGMAS_PER_GAP = 3
"""The first stage's sigma spans at least the gap over this."""
_LEAST_STAGES = 3
_LAST_STAGE_EXTRA = 8
"""Iterations that a stage gains when those after it are left out."""
_INTRICATE, _INTRICATE_CELLS = (4, 6.5), 60_000
"""A ball has an area of 3. One this large means thin plates, which fewer cells would wear away at random."""
_WIDTH_FOLLOWS_SIGMA = 0.75
"""The power of the last sigma by which the narrowest width grows on coarse meshes."""
_DISTINCT_SIGMAS = 1.3
"""The least ratio between a user's sigma and the stage before it."""
_COMPRESSED_GRID = 2.0
"""Cells for each sigma where a projection's solve magnifies the grid's error."""
_FAR_LANDMARKS = 0.15
"""Pairs that an alignment leaves this far apart mean that limbs must swing."""
_LEAD_ITERATIONS, _LEAD_STIFFNESS, _STIFFEST_SIGMA, _LIMB_WIDTH = 6, 0.07, 0.15, 0.035
"""Times the first stage's; for each girth of sigma, up to that sigma; and the narrowest width that then serves."""
_LONG_GAP, LONG_STEPS = 0.18, 2
"""Past that gap, and wherever a geodesic is followed beyond its data, one step is too few."""
_NEAR = 0.065
"""The gap within which nearest points are good partners."""
_NARROW = 0.03
"""The sigma below which a fragment can be compared with a whole."""
_NEAREST_CELLS, _NEAREST_GRID = 16_000, 0.8
_NEAREST_ROUNDS = {False: ((0.06, 0.045, 0.03), 4), True: ((0.06, 0.05, 0.04, 0.03), 6)}
"""Their sigmas and the iterations of each: for whole shapes, and for a fragment, which starts farther off."""
_MENDING_ITERATIONS, _MENDING_GRID = 12, 2.0
_SQUEEZED, _FEW_STEPS = 0.02, 4
"""Fewer steps can take a Jacobian determinant that low only by nearly folding, and may fold between the probes."""
_MOST_DRIFT = 0.5
"""In sigmas: how far from where the fit's coarse grids put it the warp may end."""


@dataclass(frozen=True, kw_only=True)
class Scales:
    """What a plan needs to know of a pair."""

    girth: float
    """The target's, in its own units."""
    longest_side: float
    """The target's, in its own units: what a user's percentage refers to."""
    edge_length: float
    """A typical edge of the coarser shape."""
    area: float = 0
    """The source's."""
    landmark_gap: float = 0
    """The farthest that the alignment leaves paired landmarks apart."""
    partial: bool = False


def plan_for(settings: RegistrationSettings, scales: Scales) -> Plan:
    """The preset, suited to the pair, with the user's own choices."""
    plan = PRESETS[settings.preset]
    if plan.in_file_units:
        stages = tuple(replace(stage, sigma=stage.sigma / scales.girth) for stage in plan.stages)
        plan = replace(plan, widths=tuple(width / scales.girth for width in plan.widths), stages=stages)
    else:
        plan = _for_meshing(plan, scales.edge_length, scales.area)
        if scales.landmark_gap > _FAR_LANDMARKS:
            plan = _led_by_landmarks(plan)
    if settings.widths:
        widths = sorted(resolve_sigma(width, scales.longest_side) / scales.girth for width in settings.widths)
        ramp = np.geomspace(plan.weights[-1], plan.weights[0], len(widths))[::-1]
        plan = replace(plan, widths=tuple(widths), weights=tuple(ramp.tolist()))
    if settings.sigma is not None:
        sigma = resolve_sigma(settings.sigma, scales.longest_side) / scales.girth
        wider = [stage for stage in plan.stages[:-1] if stage.sigma > _DISTINCT_SIGMAS * sigma]
        plan = replace(plan, stages=(*wider, replace(plan.stages[-1], sigma=sigma)))
    if scales.partial:  # A rim is a break, and wide kernels would draw what is lost in across it.
        plan = replace(_led_by_nearest(plan, True), boundary_weight=0)
    m = plan.m if settings.m is None else settings.m
    return replace(
        plan,
        metrics=plan.metrics if settings.metric == "auto" else (settings.metric,),
        data_weight=plan.data_weight * settings.data_weight,
        boundary_weight=plan.boundary_weight if settings.boundary_weight is None else settings.boundary_weight,
        m=m,
        misfit_grid=_COMPRESSED_GRID if m else plan.misfit_grid,
    )


def for_gap(plan: Plan, gap: float) -> Plan:
    """Stages wide enough to span the gap, and no wider: those compare amounts of surface, and make it slide."""
    if plan.in_file_units or plan.stages[0].nearest:
        return plan
    stages = plan.stages[sum(stage.sigma > gap for stage in plan.stages[1:]) :]
    while stages[0].sigma < min(gap / _SIGMAS_PER_GAP, _WIDEST_SIGMA):
        stages = (replace(stages[0], sigma=2 * stages[0].sigma), *stages)
    plan = with_steps(replace(plan, stages=stages), LONG_STEPS if gap > _LONG_GAP else 1)
    return _led_by_nearest(plan, False) if gap < _NEAR and len(stages) > 2 and not stages[0].stiffness else plan


def with_steps(plan: Plan, steps: int) -> Plan:
    """With at least that many steps in every stage."""
    return replace(plan, stages=tuple(replace(stage, steps=max(stage.steps, steps)) for stage in plan.stages))


def with_iterations(plan: Plan, iterations: int | None) -> Plan:
    """That many in all, shared among the stages as the preset shares its own."""
    if iterations is None:
        return plan
    ends = np.cumsum([0, *(stage.iterations for stage in plan.stages)])
    counts = np.diff(np.round(ends * iterations / ends[-1])).astype(int).tolist()
    return replace(
        plan, overrun=1, stages=tuple(replace(each, iterations=n) for each, n in zip(plan.stages, counts, strict=True))
    )


def for_mending(plan: Plan, least_jacobian: float, drift: float, most_iterations: int) -> Plan | None:
    """Where a fit leant on its own coarseness: the last stage again, with shorter steps and a finer grid."""
    last = plan.stages[-1]
    nearly_folded = least_jacobian <= (_SQUEEZED if last.steps < _FEW_STEPS else 0)
    if last.steps >= plan.most_steps or not (nearly_folded or drift > _MOST_DRIFT * last.sigma):
        return None
    iterations = min(_MENDING_ITERATIONS, most_iterations)
    again = replace(last, steps=2 * last.steps, grid=max(last.grid, _MENDING_GRID), iterations=iterations)
    return replace(plan, stages=(again,), overrun=1)


def _for_meshing(plan: Plan, edge_length: float, area: float) -> Plan:
    resolved = sum(stage.sigma >= plan.finest_sigma * edge_length for stage in plan.stages)
    *wider, last = plan.stages[: max(_LEAST_STAGES, resolved)]
    finest = plan.stages[-1]
    if last is not finest:
        last = replace(last, grid=finest.grid, iterations=last.iterations + _LAST_STAGE_EXTRA)
    last = replace(last, cells=max(last.cells, int(np.interp(area, _INTRICATE, (0, _INTRICATE_CELLS)))))
    narrowest = plan.widths[0] * (last.sigma / finest.sigma) ** _WIDTH_FOLLOWS_SIGMA
    widths = np.geomspace(narrowest, plan.widths[-1], len(plan.widths))
    return replace(plan, stages=(*wider, last), widths=tuple(widths.tolist()))


def _led_by_nearest(plan: Plan, partial: bool) -> Plan:
    """Nearest points do the work of the wide stages, at a fraction of the cost and with less sliding."""
    narrow = [stage for stage in plan.stages[:-1] if partial and stage.sigma < _NARROW] + [plan.stages[-1]]
    cells, (sigmas, iterations) = min(narrow[0].cells, _NEAREST_CELLS), _NEAREST_ROUNDS[partial]
    wide = replace(narrow[0], iterations=iterations, cells=cells, grid=_NEAREST_GRID, nearest=True)
    return replace(plan, stages=(*(replace(wide, sigma=sigma) for sigma in sigmas), *narrow))


def _led_by_landmarks(plan: Plan) -> Plan:
    """The geodesic itself has to swing the limbs: the landmarks lead them, and stiffness brings along what is between.

    So long a geodesic magnifies every error, and needs finer grids and shorter steps.
    """
    lead = replace(plan.stages[0], sigma=_WIDEST_SIGMA, iterations=_LEAD_ITERATIONS * plan.stages[0].iterations)
    stages = tuple(
        replace(
            stage,
            steps=2 * max(stage.steps, LONG_STEPS),
            grid=plan.stages[-1].grid,
            stiffness=_LEAD_STIFFNESS * min(stage.sigma, _STIFFEST_SIGMA),
        )
        for stage in (lead, *plan.stages)
    )
    return replace(plan, stages=stages, widths=(max(plan.widths[0], _LIMB_WIDTH), *plan.widths[1:]))
