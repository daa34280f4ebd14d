"""What each preset does, and the plan that it gives for a pair of shapes."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.measures.measure import resolve_sigma
from homolog.engine.measures.representations import choose_metric
from homolog.engine.registration.shooting import Scheme
from homolog.engine.registration.similarity import Similarity
from homolog.engine.settings import Metric, Preset, RegistrationSettings
from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.shape import Shape


@dataclass(frozen=True)
class Stage:
    sigma: float
    iterations: int
    cells: int
    """How many triangles, segments or points stand for the source."""
    grid: float
    """Grid cells for each of the kernel's narrowest width."""
    steps: int = 2
    stiffness: float = 0.0
    """The weight of the source's mean squared strain."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Lengths are in the unit frame. The loss is energy / `data_weight` + misfit; see `Objective`."""

    widths: tuple[float, ...]
    stages: tuple[Stage, ...]
    most_points: int
    weights: tuple[float, ...] = (0.5, 0.7, 1)
    data_weight: float = 1.2e4
    finest_sigma: float = 0.8
    """In edge lengths of the coarser shape. Narrower stages are left out, and the kernel widens to match."""
    metrics: tuple[Metric, ...] = ("normal-cycle", "varifold")
    boundary_weight: float = 0.5
    m: int = 0
    overrun: float = 4
    """How many times its iterations a stage may take while its loss still falls fast."""
    scheme: Scheme = "midpoint"
    as_published: bool = False
    """Absolute weights, the whole meshes, no preconditioner, and no mending of folds."""


# Lengths here are shares of the target's girth, the cube root of its box's volume.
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
        most_points=30_000,
        finest_sigma=0.45,
    ),
    # And here they are in the files' units.
    "paper": Plan(
        widths=(0.1, 0.2, 0.5, 1.0),
        weights=(1, 1, 1, 1),
        stages=(Stage(0.2, 500, 0, 2.0, 5),),
        data_weight=100,
        most_points=10_000,
        metrics=("normal-cycle",),
        boundary_weight=1,
        m=10_000,
        scheme="euler",
        overrun=1,
        as_published=True,
    ),
}
_THINNEST = 0.2
_WIDEST_SIGMA = 0.5
_TYPICAL_AREA = 4.0
_LEAST_STAGES = 3
_CHANGE_OF_POSE = 0.15
_STIFFNESS, _LIMB_WIDTH = 0.07, 0.035


def unit_frame(shape: Shape) -> Similarity:
    """To coordinates along the shape's principal axes in which its girth is 1, whatever its pose and units."""
    axes = principal_axes(shape)
    turned = Similarity.between(axes.centroid, axes.axes, np.zeros(3)).apply(shape.vertices)
    sides: Floats = np.array([np.ptp(column) for column in turned.T])
    # Specks far from the shape would stretch its box, but hardly its variances.
    sides = np.minimum(sides, 8 * np.sqrt(axes.variances))
    girth = np.prod(np.maximum(sides, _THINNEST * sides.max())) ** (1 / 3)
    return Similarity.between(axes.centroid, axes.axes / girth, np.zeros(3))


def make_plan(
    settings: RegistrationSettings, source: Shape, target: Shape, frame: Similarity, landmark_gap: float = 0
) -> Plan:
    """The preset with the user's own choices, for a target that `frame` takes to unit size."""
    plan = PRESETS[settings.preset]
    if plan.as_published:
        stages = tuple(replace(stage, sigma=stage.sigma * frame.scale) for stage in plan.stages)
        plan = replace(plan, widths=tuple(width * frame.scale for width in plan.widths), stages=stages)
    else:
        plan = _for_meshing(plan, max(_edge_length(source, unit_frame(source)), _edge_length(target, frame)))
        if landmark_gap * frame.scale > _CHANGE_OF_POSE:
            plan = _for_change_of_pose(plan)
    if settings.widths:
        widths = sorted(resolve_sigma(width, target.size) * frame.scale for width in settings.widths)
        ramp = np.geomspace(plan.weights[-1], plan.weights[0], len(widths))[::-1]
        plan = replace(plan, widths=tuple(widths), weights=tuple(ramp.tolist()))
    if settings.sigma is not None:
        sigma = resolve_sigma(settings.sigma, target.size) * frame.scale
        wider = [stage for stage in plan.stages[:-1] if stage.sigma > 1.3 * sigma]
        plan = replace(plan, stages=(*wider, replace(plan.stages[-1], sigma=sigma)))
    return replace(
        plan,
        metrics=_metrics(settings, plan, source, target),
        data_weight=plan.data_weight * settings.data_weight,
        boundary_weight=plan.boundary_weight if settings.boundary_weight is None else settings.boundary_weight,
        m=plan.m if settings.m is None else settings.m,
    )


def _edge_length(shape: Shape, frame: Similarity) -> float:
    """A typical one, as a share of the girth."""
    sizes = shape.simplices()[1]
    if shape.kind == "points":
        return float((_TYPICAL_AREA / len(sizes)) ** 0.5)
    return float(sizes.mean() if shape.kind == "curve" else (sizes.mean() * 4 / 3**0.5) ** 0.5) * frame.scale


def _for_meshing(plan: Plan, edge_length: float) -> Plan:
    stages = plan.stages[
        : max(_LEAST_STAGES, sum(stage.sigma >= plan.finest_sigma * edge_length for stage in plan.stages))
    ]
    narrowest = plan.widths[0] * (stages[-1].sigma / plan.stages[-1].sigma) ** 0.75
    if stages != plan.stages:
        stages = (*stages[:-1], replace(stages[-1], grid=plan.stages[-1].grid, iterations=stages[-1].iterations + 8))
    return replace(
        plan, stages=stages, widths=tuple(np.geomspace(narrowest, plan.widths[-1], len(plan.widths)).tolist())
    )


def _for_change_of_pose(plan: Plan) -> Plan:
    """Limbs have to swing far: the landmarks lead them, and stiffness brings along what lies between.

    So long a geodesic magnifies every error, and needs finer grids and shorter steps.
    """
    lead = replace(plan.stages[0], sigma=_WIDEST_SIGMA, iterations=6 * plan.stages[0].iterations)
    stages = tuple(
        replace(each, steps=2 * each.steps, grid=plan.stages[-1].grid, stiffness=_STIFFNESS * min(each.sigma, 0.15))
        for each in (lead, *plan.stages)
    )
    return replace(plan, stages=stages, widths=(max(plan.widths[0], _LIMB_WIDTH), *plan.widths[1:]))


def for_gap(plan: Plan, gap: float) -> Plan:
    """Stages wide enough to span the gap, and no wider: those compare amounts of surface, and make it slide."""
    needless = sum(stage.sigma > gap for stage in plan.stages[1:])
    stages = plan.stages[needless:]
    while stages[0].sigma < min(gap / 3, _WIDEST_SIGMA) and not plan.as_published:
        stages = (replace(stages[0], sigma=2 * stages[0].sigma), *stages)
    return replace(plan, stages=stages)


def with_iterations(plan: Plan, iterations: int | None) -> Plan:
    """That many in all, shared among the stages as the preset shares its own."""
    if iterations is None:
        return plan
    ends = np.cumsum([0, *(stage.iterations for stage in plan.stages)])
    counts = np.diff(np.round(ends * iterations / ends[-1])).astype(int).tolist()
    return replace(
        plan, overrun=1, stages=tuple(replace(each, iterations=n) for each, n in zip(plan.stages, counts, strict=True))
    )


def _metrics(settings: RegistrationSettings, plan: Plan, source: Shape, target: Shape) -> tuple[Metric, ...]:
    if (source.kind == "curve") != (target.kind == "curve"):
        raise InputError(f"{source.name} and {target.name}: a curve can be registered only to another curve")
    metric = choose_metric(settings.metric, source, target)
    return plan.metrics if settings.metric == "auto" and metric == "normal-cycle" else (metric,)
