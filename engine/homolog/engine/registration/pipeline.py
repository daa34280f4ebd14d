"""A whole registration: align, fit, make sure that nothing folds, and measure the result."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.arrays import Floats
from homolog.engine.compiled import run_together
from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape, landmarks_on
from homolog.engine.kernels.devices import choose_device, describe_device, many_small_steps, plain_memory_errors
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.registration.alignment import Alignment, find_alignment
from homolog.engine.registration.fitting import FitStep, Watcher, choose_points, fit_momenta, pose_problem
from homolog.engine.registration.plan import Plan, for_gap, make_plan, unit_frame, with_iterations
from homolog.engine.registration.quality import find_faults
from homolog.engine.registration.result import FitReport, Registration
from homolog.engine.registration.similarity import Similarity
from homolog.engine.registration.warp import Warp
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks, pair_landmarks
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike

_DEFAULTS = RegistrationSettings()
_PROBES = 20_000
_MOST_STEPS, _SQUEEZED = 16, 0.02
_MOST_RATIO, _MOST_APART = 20, 3
_MENDING_ITERATIONS, _MENDING_GRID = 12, 2.0


def align(
    source: ShapeLike,
    target: ShapeLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    source_landmarks: Landmarks | PathLike | None = None,
    target_landmarks: Landmarks | PathLike | None = None,
    progress: Progress = silent,
) -> Similarity:
    """The alignment alone, which `register` starts from."""
    source, target = _with_extent(source), _with_extent(target)
    pairs = _pairs(landmarks_on(source, source_landmarks), landmarks_on(target, target_landmarks))
    return find_alignment(source, target, settings, pairs, progress).similarity


@plain_memory_errors()
@many_small_steps()
def register(
    source: ShapeLike,
    target: ShapeLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    source_landmarks: Landmarks | PathLike | None = None,
    target_landmarks: Landmarks | PathLike | None = None,
    resume: Warp | None = None,
    progress: Progress = silent,
    on_step: Callable[[FitStep], None] | None = None,
    should_stop: Callable[[], bool] | None = None,
) -> Registration:
    """Align the source to the target, then deform it onto the target along an LDDMM geodesic.

    Landmarks on the source are carried along; with landmarks on the target too, the pairs guide the fit.
    `should_stop` ends the fit and keeps it; `resume` goes on from such a warp, with its alignment, points and widths.

    >>> from homolog.resources import demo_paths
    >>> result = register(*demo_paths()[:2], RegistrationSettings(preset="fast"))
    >>> result.report.mean_distance < 0.01 * result.target.size, result.report.min_jacobian > 0
    (True, True)
    """
    began = time.perf_counter()
    source, target = _with_extent(source), _with_extent(target)
    carried = landmarks_on(source, source_landmarks)
    pairs = _pairs(carried, landmarks_on(target, target_landmarks))
    frame = unit_frame(target)
    if resume is None:
        alignment = find_alignment(source, target, settings, pairs, portion(progress, 0, 0.05))
    else:
        alignment = Alignment(resume.alignment)
    _check_overlap(source, target, alignment.similarity)
    plan = make_plan(settings, source, target, frame, _landmark_gap(alignment.similarity.apply, pairs))
    if resume is None:
        warp = start_warp(source, target, alignment.similarity, plan, frame, settings)
    else:
        warp = replace(resume, device=settings.device)
        widths = tuple(width * frame.scale for width in warp.widths)
        stages = tuple(replace(stage, steps=max(stage.steps, warp.steps)) for stage in plan.stages)
        plan = replace(plan, widths=widths, weights=warp.weights, scheme=warp.scheme, stages=stages)
    carry = warp.apply if warp.momenta.any() else warp.alignment.apply
    gap = max(_gap(carry, source, target, settings.seed), 2 * _landmark_gap(carry, pairs))
    plan = with_iterations(for_gap(plan, gap * frame.scale), settings.iterations)

    watcher = Watcher(on_step, should_stop)
    fit = partial(_fit, source, target, pairs, frame, settings.seed, watcher)
    warp, jacobians, drift = fit(warp, plan, portion(progress, 0.05, 0.93))
    last = plan.stages[-1]
    while not plan.as_published and _needs_mending(warp.steps, jacobians.min(), drift / last.sigma):
        # The fit leant on its own coarseness. With shorter steps and a finer grid it ends a little elsewhere.
        iterations = 0 if watcher.stopped else min(_MENDING_ITERATIONS, len(watcher.losses))
        last = replace(last, steps=2 * last.steps, grid=max(last.grid, _MENDING_GRID), iterations=iterations)
        warp, jacobians, drift = fit(warp, replace(plan, stages=(last,), overrun=1), portion(progress, 0.93, 0.93))

    moved = warp.carry(source, progress=portion(progress, 0.93, 0.97))
    progress(0.97, "Measuring the fit")
    there, back = run_together(
        [lambda: distances_to(moved.vertices, target), lambda: distances_to(target.vertices, moved)]
    )
    faults = find_faults(moved, target, (there, back), jacobians, 1 / frame.scale)
    hints = ["The source's mirror image fits far better: is one a left and the other a right? Allow mirroring."]
    both = np.concatenate([there, back])
    report = FitReport(
        mean_distance=float(both.mean()),
        hausdorff=float(both.max()),
        min_jacobian=float(jacobians.min()),
        scale=warp.alignment.scale,
        mirrored=warp.alignment.mirrored,
        transform=warp.alignment.matrix.tolist(),
        seconds=time.perf_counter() - began,
        device=describe_device(settings.device),
        iterations=len(watcher.losses),
        stopped=watcher.stopped,
        good_fit=not faults,
        mirror_fits_better=alignment.mirror_fits_better,
        warnings=faults + hints * alignment.mirror_fits_better,
    )
    return Registration(
        source=source,
        target=target,
        settings=settings,
        warp=warp,
        moved=moved,
        distances=there,
        landmarks=carried and warp.carry(carried),
        losses=watcher.losses,
        report=report,
    )


def start_warp(
    source: Shape, target: Shape, alignment: Similarity, plan: Plan, frame: Similarity, settings: RegistrationSettings
) -> Warp:
    """The alignment with deformation points on the source, and no momentum yet."""
    points = frame.inverse().apply(choose_points(_in_frame(source, frame @ alignment), plan, settings.seed))
    return Warp(
        alignment=alignment,
        points=points,
        momenta=np.zeros_like(points),
        widths=tuple(float(width / frame.scale) for width in plan.widths),
        weights=tuple(map(float, plan.weights)),
        steps=plan.stages[-1].steps,
        scheme=plan.scheme,
        conventions=(source.original.convention, target.original.convention),
        device=settings.device,
    )


def _fit(
    source: Shape,
    target: Shape,
    pairs: tuple[Floats, Floats] | None,
    frame: Similarity,
    seed: int,
    watcher: Watcher,
    warp: Warp,
    plan: Plan,
    progress: Progress,
) -> tuple[Warp, Floats, float]:
    """A better warp, its Jacobians on and around the source, and how far it ends from where the fit's grids did."""
    progress(0, "Fitting")
    from_source, to_file = frame @ warp.alignment, frame.inverse()
    pairs = pairs and (from_source.apply(pairs[0]), frame.apply(pairs[1]))
    problem = pose_problem(plan, frame.apply(warp.points), pairs, seed, choose_device(warp.device))
    shapes, start = (_in_frame(source, from_source), _in_frame(target, frame)), frame.apply_to_vectors(warp.momenta)
    momenta, before, after = fit_momenta(problem, *shapes, start, to_file, watcher, portion(progress, 0, 0.96))
    warp = replace(warp, momenta=to_file.apply_to_vectors(momenta), steps=plan.stages[-1].steps)

    random = np.random.default_rng(seed)
    chosen = random.permutation(len(before))[:_PROBES]
    around = random.choice(before, _PROBES) + random.normal(0, 1.5 * plan.widths[0], (_PROBES, 3))
    probes = from_source.inverse().apply(np.concatenate([before[chosen], around]))
    places, jacobians = warp.probe(probes, progress=portion(progress, 0.96, 1))
    if after is None:
        return warp, jacobians, 0
    return (
        warp,
        jacobians,
        np.quantile(np.linalg.norm(frame.apply(places[: len(chosen)]) - after[chosen], axis=1), 0.99),
    )


def _needs_mending(steps: int, least_jacobian: float, drift_in_sigmas: float) -> bool:
    # Few steps can squeeze that hard only by nearly folding, and may fold between the probes.
    nearly_folded = least_jacobian <= (_SQUEEZED if steps < 4 else 0)
    return steps < _MOST_STEPS and (nearly_folded or drift_in_sigmas > 0.5)


def _check_overlap(source: Shape, target: Shape, alignment: Similarity) -> None:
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


def _gap(carry: Callable[[Floats], Floats], source: Shape, target: Shape, seed: int) -> float:
    """How far nearly all of each shape is from the other."""
    there, goal = carry(sample_points(source, _PROBES, seed)), sample_points(target, _PROBES, seed)
    ways = (there, goal), (goal, there)
    return max(float(np.quantile(KDTree(b, balanced_tree=False).query(a[::10], eps=0.2)[0], 0.98)) for a, b in ways)


def _landmark_gap(carry: Callable[[Floats], Floats], pairs: tuple[Floats, Floats] | None) -> float:
    return float(np.linalg.norm(carry(pairs[0]) - pairs[1], axis=1).max()) if pairs else 0.0


def _in_frame(shape: Shape, frame: Similarity) -> Shape:
    # A mirror turns the normals inwards, which a current would see.
    triangles = np.ascontiguousarray(shape.triangles[:, ::-1]) if frame.mirrored else shape.triangles
    return Shape.from_clean(frame.apply(shape.vertices), triangles, shape.segments, name=shape.name)


def _with_extent(shape_like: ShapeLike) -> Shape:
    shape = as_shape(shape_like)
    if not shape.size > 0:
        raise InputError(f"{shape.name}: a single point cannot be registered")
    return shape


def _pairs(source: Landmarks | None, target: Landmarks | None) -> tuple[Floats, Floats] | None:
    return pair_landmarks(source, target) if source and target else None
