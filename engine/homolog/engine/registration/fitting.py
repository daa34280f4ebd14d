"""Finding the momenta: stages from wide to narrow sigma, each on as coarse a source as that sigma allows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from homolog.engine.arrays import Floats
from homolog.engine.compiled import run_together
from homolog.engine.compression.samplers import order_centres
from homolog.engine.kernels.sums import as_columns, as_rows
from homolog.engine.measures.measure import Measure
from homolog.engine.measures.representations import as_patches
from homolog.engine.progress import Progress, silent
from homolog.engine.registration.objective import Objective, Problem
from homolog.engine.registration.optimiser import History, descend
from homolog.engine.registration.plan import Plan
from homolog.engine.registration.preconditioner import Preconditioner
from homolog.engine.registration.similarity import Similarity
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.spatial import spatial_order, thin
from homolog.engine.shapes.subdivision import subdivide

_LONGEST_EDGE = 2.0
_POLISHING_SHARE = 0.2
_FAST_FALL = 0.06
"""Over four iterations."""
_OVERRUN_CELLS = 60_000
"""A stage on a tenth of these cells is cheap enough to run ten times as long."""


@dataclass(frozen=True)
class FitStep:
    """One iteration, as it is shown live."""

    iteration: int
    iterations: int
    """As now expected; it grows while a stage still gains fast."""
    stage: int
    """Losses are comparable only within a stage."""
    loss: float
    preview: Shape
    """A proxy of the source as it now lies in the target's frame. Its cells change between stages."""


@dataclass
class Watcher:
    """Who hears of a fit's iterations, and may stop it while keeping the fit so far."""

    on_step: Callable[[FitStep], None] | None = None
    should_stop: Callable[[], bool] | None = None
    losses: list[float] = field(default_factory=list)
    stopped: bool = False


def choose_points(source: Shape, plan: Plan, seed: int) -> Floats:
    """Deformation points on a source in the unit frame, about the narrowest width apart."""
    if plan.as_published:
        vertices = as_columns(source.vertices, torch.device("cpu"))
        chosen = order_centres(Measure(vertices, vertices), plan.widths[0], plan.most_points, "rls", seed)
        return source.vertices[chosen.tolist()]
    samples = source.vertices if source.kind == "points" else sample_points(source, 6 * plan.most_points, seed)
    spacing = plan.widths[0]
    while len(kept := thin(samples, spacing)) > plan.most_points:
        spacing *= 1.02 * (len(kept) / plan.most_points) ** 0.5
    points: Floats = samples[kept][spatial_order(samples[kept])]
    return points


def pose_problem(
    plan: Plan, points: Floats, landmarks: tuple[Floats, Floats] | None, seed: int, device: torch.device
) -> Problem:
    columns = as_columns(points, device)
    precondition = torch.clone if plan.as_published else Preconditioner(columns, plan.widths, plan.weights, seed)
    starts, goals = landmarks or (points[:0], points[:0])
    return Problem(plan, columns, precondition, (as_columns(starts, device), as_columns(goals, device)), seed)


def fit_momenta(
    problem: Problem,
    source: Shape,
    target: Shape,
    start: Floats,
    to_file: Similarity,
    watcher: Watcher,
    progress: Progress = silent,
) -> tuple[Floats, Floats, Floats | None]:
    """Better momenta than `start`; some points of the source; and where the last stage took them, if it ran.

    Both shapes are in the unit frame, which `to_file` takes to the target's.
    """
    plan = problem.plan
    momenta, box = as_columns(start, problem.points.device), source.bounds
    costs = np.cumsum([0, *(stage.iterations * (stage.cells + 5_000) for stage in plan.stages)])
    sources, targets = run_together(
        [partial(_proxies, source, plan, progress), partial(_proxies, target, plan, silent)]
    )
    for index, (stage, proxy, goal) in enumerate(zip(plan.stages, sources, targets, strict=True)):
        if watcher.stopped or not stage.iterations:
            continue
        patches = as_patches(proxy)
        objective = Objective(problem, stage, patches, as_patches(goal), momenta, box)
        polished = index == len(plan.stages) - 1 and not plan.as_published and "points" not in (proxy.kind, goal.kind)
        tighten = partial(_attach_springs, objective, proxy, target, stage.sigma) if polished else None
        best = torch.zeros(momenta.numel())
        later = sum(each.iterations for each in plan.stages[index + 1 :])
        most = int(stage.iterations * np.clip(_OVERRUN_CELLS / (stage.cells or 1), 1, plan.overrun))
        for iteration, (best, loss) in enumerate(_iterate(objective, best, stage.iterations, most, tighten), 1):  # noqa: B007, B020
            watcher.losses.append(loss)
            done, left = len(watcher.losses), max(stage.iterations - iteration, 0)
            if watcher.on_step:
                preview = _preview(proxy, to_file.apply(as_rows(objective.moved)))
                watcher.on_step(FitStep(done, done + left + later, index, loss, preview))
            progress(np.interp(index + 1 - left / stage.iterations, range(len(costs)), costs / costs[-1]), "Fitting")
            if watcher.should_stop and watcher.should_stop():
                watcher.stopped = True
                break
        momenta, box = objective.momenta(best), objective.reached
        if index == len(plan.stages) - 1:
            objective(best)  # A failed line search leaves another point's vertices behind.
            return as_rows(momenta), patches.vertices, as_rows(objective.moved)
    return as_rows(momenta), sources[-1].vertices, None


def _iterate(
    objective: Objective, point: Tensor, iterations: int, most: int, tighten: Callable[[], None] | None
) -> Iterator[tuple[Tensor, float]]:
    """Descend, for up to `most` iterations while the loss is high and falls fast. Twice near the end, `tighten` it."""
    history: History = []
    late = int(_POLISHING_SHARE * iterations) if tighten else 0
    losses: list[float] = []
    for point, loss in islice(descend(objective, point, history), 1, 1 + most - 2 * late):  # noqa: B020
        yield point, loss
        losses.append(loss)
        if (
            len(losses) >= iterations - 2 * late
            and not objective.close_enough < loss < (1 - _FAST_FALL) * losses[-5:][0]
        ):
            break
    for tightening in [tighten] * 2 if tighten and late else []:
        tightening()
        for point, loss in islice(descend(objective, point, history), 1, 1 + late):  # noqa: B020
            yield point, loss


def _attach_springs(objective: Objective, source: Shape, target: Shape, sigma: float) -> None:
    objective.springs.attach(source, as_rows(objective.moved), target, sigma)


def _proxies(shape: Shape, plan: Plan, progress: Progress) -> list[Shape]:
    """A shape for each stage, each decimated from the next. Cells much longer than sigma would be seen as points."""
    if plan.as_published:
        return [shape] * len(plan.stages)
    proxies: list[Shape] = []
    simplify = partial(decimate, progress=lambda *_: progress(0, "Fitting"))
    for stage in reversed(plan.stages):
        shape = simplify(shape, stage.cells // (3 if shape.kind == "points" else 1))
        if not proxies and shape.kind != "points":
            # Cutting the long edges and then collapsing the short ones evens out the slivers of a CAD mesh.
            shape = simplify(subdivide(shape, _LONGEST_EDGE * stage.sigma, 8 * stage.cells), stage.cells)
        proxies.append(shape)
    return proxies[::-1]


def _preview(proxy: Shape, vertices: Floats) -> Shape:
    if proxy.kind == "points":
        vertices = vertices.reshape(-1, 3, 3).mean(axis=1)
    return Shape.from_clean(vertices, proxy.triangles, proxy.segments, name=proxy.name)
