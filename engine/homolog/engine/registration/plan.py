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
    steps: int
    stiffness: float = 0.0
    """The weight of the source's mean squared strain."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Lengths are in the unit frame. The loss is energy / `data_weight` + misfit; see `Objective`."""

    widths: tuple[float, ...]
    weights: tuple[float, ...]
    stages: tuple[Stage, ...]
    data_weight: float
    most_points: int
    metrics: tuple[Metric, ...] = ("normal-cycle", "varifold")
    boundary_weight: float = 0.5
    m: int = 0
    scheme: Scheme = "midpoint"
    as_published: bool = False
    """Absolute weights, the whole meshes, no preconditioner, and no mending of folds."""


# Lengths here are shares of the target's girth, the cube root of its box's volume.
PRESETS: dict[Preset, Plan] = {
    "fast": Plan(
        widths=(0.05, 0.12, 0.3),
        weights=(0.1, 0.3, 1),
        stages=(Stage(0.15, 10, 3_000, 1.2, 2), Stage(0.07, 12, 6_000, 1.2, 2), Stage(0.04, 16, 12_000, 1.5, 2)),
        data_weight=1e3,
        most_points=2_500,
    ),
    "default": Plan(
        widths=(0.028, 0.08, 0.25),
        weights=(0.1, 0.3, 1),
        stages=(
            Stage(0.15, 12, 4_000, 1.0, 2),
            Stage(0.07, 16, 8_000, 1.0, 2),
            Stage(0.04, 24, 16_000, 1.25, 3),
            Stage(0.022, 36, 36_000, 1.5, 3),
        ),
        data_weight=1e4,
        most_points=6_000,
    ),
    "fine": Plan(
        widths=(0.016, 0.05, 0.2),
        weights=(0.1, 0.3, 1),
        stages=(
            Stage(0.15, 20, 4_000, 1.0, 3),
            Stage(0.07, 30, 10_000, 1.0, 3),
            Stage(0.035, 50, 30_000, 1.25, 3),
            Stage(0.02, 60, 60_000, 1.5, 4),
            Stage(0.012, 80, 150_000, 1.5, 4),
        ),
        data_weight=1e5,
        most_points=20_000,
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
        as_published=True,
    ),
}
_THINNEST = 0.2


def unit_frame(shape: Shape) -> Similarity:
    """To coordinates along the shape's principal axes in which its girth is 1, whatever its pose and units."""
    axes = principal_axes(shape)
    turned = Similarity.between(axes.centroid, axes.axes, np.zeros(3)).apply(shape.vertices)
    sides: Floats = np.array([np.ptp(column) for column in turned.T])
    # Specks far from the shape would stretch its box, but hardly its variances.
    sides = np.minimum(sides, 8 * np.sqrt(axes.variances))
    girth = np.prod(np.maximum(sides, _THINNEST * sides.max())) ** (1 / 3)
    return Similarity.between(axes.centroid, axes.axes / girth, np.zeros(3))


def make_plan(settings: RegistrationSettings, source: Shape, target: Shape, frame: Similarity) -> Plan:
    """The preset with the user's own choices, for a target that `frame` takes to unit size."""
    plan = PRESETS[settings.preset]
    if plan.as_published:
        stages = tuple(replace(stage, sigma=stage.sigma * frame.scale) for stage in plan.stages)
        plan = replace(plan, widths=tuple(width * frame.scale for width in plan.widths), stages=stages)
    if settings.widths:
        widths = sorted(resolve_sigma(width, target.size) * frame.scale for width in settings.widths)
        ramp = np.geomspace(plan.weights[-1], plan.weights[0], len(widths))[::-1]
        plan = replace(plan, widths=tuple(widths), weights=tuple(ramp.tolist()))
    if settings.sigma is not None:
        sigma = resolve_sigma(settings.sigma, target.size) * frame.scale
        wider = [stage for stage in plan.stages[:-1] if stage.sigma > 1.3 * sigma]
        plan = replace(plan, stages=(*wider, replace(plan.stages[-1], sigma=sigma)))
    if settings.iterations is not None:
        ends = np.cumsum([0, *(stage.iterations for stage in plan.stages)])
        counts = np.diff(np.round(ends * settings.iterations / ends[-1])).astype(int).tolist()
        stages = tuple(replace(stage, iterations=count) for stage, count in zip(plan.stages, counts, strict=True))
        plan = replace(plan, stages=stages)
    return replace(
        plan,
        metrics=_metrics(settings, plan, source, target),
        data_weight=plan.data_weight * settings.data_weight,
        boundary_weight=plan.boundary_weight if settings.boundary_weight is None else settings.boundary_weight,
        m=plan.m if settings.m is None else settings.m,
    )


def _metrics(settings: RegistrationSettings, plan: Plan, source: Shape, target: Shape) -> tuple[Metric, ...]:
    if (source.kind == "curve") != (target.kind == "curve"):
        raise InputError(f"{source.name} and {target.name}: a curve can be registered only to another curve")
    metric = choose_metric(settings.metric, source, target)
    return plan.metrics if settings.metric == "auto" and metric == "normal-cycle" else (metric,)
