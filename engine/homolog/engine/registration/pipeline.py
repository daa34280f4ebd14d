"""A whole registration: align, fit, make sure that nothing folds, and measure the result."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.arrays import Floats
from homolog.engine.compiled import run_together
from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape, load_landmarks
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
_MOST_STEPS = 32
_MENDING_ITERATIONS = 10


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
    pairs = _pairs(_landmarks_on(source, source_landmarks), _landmarks_on(target, target_landmarks))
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
    carried = _landmarks_on(source, source_landmarks)
    pairs = _pairs(carried, _landmarks_on(target, target_landmarks))
    frame = unit_frame(target)
    plan = make_plan(settings, source, target, frame)
    if resume is None:
        alignment = find_alignment(source, target, settings, pairs, portion(progress, 0, 0.05))
        warp = start_warp(source, target, alignment.similarity, plan, frame, settings)
    else:
        alignment, warp = Alignment(resume.alignment), replace(resume, device=settings.device)
        widths = tuple(width * frame.scale for width in warp.widths)
        stages = tuple(replace(stage, steps=max(stage.steps, warp.steps)) for stage in plan.stages)
        plan = replace(plan, widths=widths, weights=warp.weights, scheme=warp.scheme, stages=stages)
    landmark_gap = np.linalg.norm(warp.apply(pairs[0]) - pairs[1], axis=1).max() if pairs else 0
    plan = for_gap(plan, _gap(warp, source, target, settings.seed) * frame.scale, landmark_gap * frame.scale)
    plan = with_iterations(plan, settings.iterations)

    watcher = Watcher(on_step, should_stop)
    warp = _fit(warp, source, target, pairs, plan, frame, settings.seed, watcher, portion(progress, 0.05, 0.9))
    probes = _probes(source, plan.widths[0] / (frame @ warp.alignment).scale, settings.seed)
    jacobians = warp.jacobians(probes, progress=portion(progress, 0.9, 0.93))
    while jacobians.min() <= 0 and not plan.as_published and warp.steps < _MOST_STEPS:
        # Shorter steps follow the geodesic more closely, and so end a little elsewhere.
        last = replace(plan.stages[-1], steps=2 * warp.steps, iterations=min(_MENDING_ITERATIONS, len(watcher.losses)))
        mending, still = replace(plan, stages=(last,)), portion(progress, 0.93, 0.93)
        warp = _fit(warp, source, target, pairs, mending, frame, settings.seed, watcher, still)
        jacobians = warp.jacobians(probes, progress=still)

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
    warp: Warp,
    source: Shape,
    target: Shape,
    pairs: tuple[Floats, Floats] | None,
    plan: Plan,
    frame: Similarity,
    seed: int,
    watcher: Watcher,
    progress: Progress,
) -> Warp:
    """Improve the warp's momenta, working in the unit frame."""
    progress(0, "Fitting")
    from_source, to_file = frame @ warp.alignment, frame.inverse()
    pairs = pairs and (from_source.apply(pairs[0]), frame.apply(pairs[1]))
    problem = pose_problem(plan, frame.apply(warp.points), pairs, seed, choose_device(warp.device))
    shapes = _in_frame(source, from_source), _in_frame(target, frame)
    momenta = fit_momenta(problem, *shapes, frame.apply_to_vectors(warp.momenta), to_file, watcher, progress)
    return replace(warp, momenta=to_file.apply_to_vectors(momenta), steps=plan.stages[-1].steps)


def _gap(warp: Warp, source: Shape, target: Shape, seed: int) -> float:
    """How far nearly all of each shape is from the other, as the warp leaves them."""
    there, goal = (sample_points(shape, _PROBES, seed) for shape in (source, target))
    there = warp.apply(there) if warp.momenta.any() else warp.alignment.apply(there)
    return max(np.quantile(KDTree(b).query(a[::10], eps=0.2)[0], 0.98) for a, b in ((there, goal), (goal, there)))


def _in_frame(shape: Shape, frame: Similarity) -> Shape:
    # A mirror turns the normals inwards, which a current would see.
    triangles = np.ascontiguousarray(shape.triangles[:, ::-1]) if frame.mirrored else shape.triangles
    return Shape.from_clean(frame.apply(shape.vertices), triangles, shape.segments, name=shape.name)


def _probes(source: Shape, width: float, seed: int) -> Floats:
    """Where to look for folds: on the source, and around it as far as the narrowest kernel reaches."""
    random = np.random.default_rng(seed)
    vertices = source.vertices[random.permutation(len(source.vertices))[:_PROBES]]
    return np.concatenate([vertices, vertices + random.normal(0, 1.5 * width, vertices.shape)])


def _with_extent(shape_like: ShapeLike) -> Shape:
    shape = as_shape(shape_like)
    if not shape.size > 0:
        raise InputError(f"{shape.name}: a single point cannot be registered")
    return shape


def _landmarks_on(shape: Shape, landmarks: Landmarks | PathLike | None) -> Landmarks | None:
    if landmarks is None or isinstance(landmarks, Landmarks):
        return landmarks and landmarks.converted(shape.original.convention)
    return load_landmarks(landmarks, on=shape)


def _pairs(source: Landmarks | None, target: Landmarks | None) -> tuple[Floats, Floats] | None:
    return pair_landmarks(source, target) if source and target else None
