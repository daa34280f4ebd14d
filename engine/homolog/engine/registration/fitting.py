"""Fitting one pair: its plan, its terms, and going on where a first result folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.alignment import Pair, Similarity, Start, unit_frame
from homolog.engine.arrays import Floats
from homolog.engine.compiled import run_together
from homolog.engine.kernels.apart import run_beside
from homolog.engine.kernels.devices import choose_device
from homolog.engine.kernels.sums import as_rows
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.plan import (
    LONG_STEPS,
    Scales,
    for_gap,
    for_mending,
    plan_for,
    with_iterations,
    with_steps,
)
from homolog.engine.registration.proxies import Proxies, make_proxies
from homolog.engine.registration.solver import Iterate, Solver, Staged
from homolog.engine.registration.terms import Matches
from homolog.engine.registration.terms.stages import StagedSurface
from homolog.engine.registration.terms.surface import SurfaceTerm
from homolog.engine.registration.warp import Warp
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.sampling import sample
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import join

_PROBES = 20_000
_PROBE_SCATTER = 1.5
"""In narrowest widths: how far around the source folds are looked for."""
_CLOUD_AREA = 4.0
"""In square girths: what a cloud is taken to cover, for its spacing."""
_NEARLY_ALL = 0.98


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


@dataclass(frozen=True, eq=False)
class Fit:
    warp: Warp
    least_jacobian: float
    losses: list[float]
    stopped: bool
    girth: float
    """In the target's units."""
    terms: list[SurfaceTerm]
    """Of the last stage."""
    proxies: list[tuple[Proxies, Proxies]]
    """Of each pair of parts."""


def model_for(shape: Shape, settings: RegistrationSettings) -> DeformationModel:
    """The deformation points and the kernel that suit a template, in its own frame, for many fits to share."""
    frame = unit_frame(shape)
    plan = plan_for(
        settings, Scales(girth=1 / frame.scale, longest_side=shape.size, edge_length=edge_length(shape, frame))
    )
    model = DeformationModel.on([in_frame(shape, frame.apply)], with_steps(plan, LONG_STEPS), settings.seed)
    return model.placed(frame.inverse())


def edge_length(shape: Shape, frame: Similarity) -> float:
    """A typical one, as a share of the girth."""
    sizes = shape.simplices()[1]
    if shape.kind == "points":
        return float((_CLOUD_AREA / len(sizes)) ** 0.5)
    return float(sizes.mean() if shape.kind == "curve" else (sizes.mean() * 4 / 3**0.5) ** 0.5) * frame.scale


def in_frame(shape: Shape, place: Callable[[Floats], Floats], mirrored: bool = False) -> Shape:
    # A mirror turns the normals inwards, which a current would see.
    triangles = np.ascontiguousarray(shape.triangles[:, ::-1]) if mirrored else shape.triangles
    return Shape.from_clean(place(shape.vertices), triangles, shape.segments, name=shape.name)


class Fitting:
    """Works in a unit frame. With a `model`, in the source's frame, or a warp to `resume`, it uses those."""

    def __init__(
        self,
        pair: Pair,
        start: Start,
        settings: RegistrationSettings,
        model: DeformationModel | None = None,
        resume: Warp | None = None,
    ) -> None:
        self._pair, self._start, self._settings = pair, start, settings
        self._losses: list[float] = []
        self._stopped = False
        self._iterate: Iterate | None = None
        own_frame = unit_frame(pair.ours)
        # A fragment would make everything finer than it is for the whole.
        self._frame = unit_frame(in_frame(pair.ours, start.apply) if start.partial else pair.theirs)
        self._own_girth = 1 / own_frame.scale
        self._sources = [self._place_source(ours.visible) for ours, _ in pair.parts]
        self._targets = [self._place_target(theirs.visible) for _, theirs in pair.parts]
        self._guides = np.empty((0, 3)), np.empty((0, 3))
        if pair.guides and any(kept := [label not in start.strays for label in pair.guides.labels]):
            self._guides = self._place(pair.guides.points[0][kept]), self._frame.apply(pair.guides.points[1][kept])
        scales = Scales(
            girth=1 / self._frame.scale,
            longest_side=pair.theirs.size,
            edge_length=max(edge_length(pair.ours, own_frame), edge_length(pair.theirs, self._frame)),
            area=pair.ours.area * own_frame.scale**2,
            landmark_gap=self._landmark_gap(self._guides[0]),
            partial=start.partial,
        )
        plan = plan_for(settings, scales)
        if resume:
            self._model = resume.model.placed(self._frame)
        elif model:
            self._model = replace(model.placed(self._frame @ start.similarity), points=self._place(model.points))
        else:
            self._model = DeformationModel.on(self._sources, plan, settings.seed)
        if resume:
            plan = with_steps(plan, self._model.steps)
        self._momenta = self._frame.apply_to_vectors(resume.momenta) if resume else np.zeros_like(self._model.points)
        self._plan = with_iterations(for_gap(plan, self._gap()), settings.iterations)

    def run(
        self, progress: Progress, on_step: Callable[[FitStep], None] | None, should_stop: Callable[[], bool] | None
    ) -> Fit:
        progress(0, "Fitting")
        plan, device = self._plan, choose_device(self._settings.device)
        preparations: list[Callable[[], Any]] = [
            partial(self._surfaces, progress),
            partial(Solver, self._model, plan.preconditioner_rank, self._settings.seed, device),
        ]
        surfaces, solver = run_beside(preparations, device)
        terms: list[Staged] = [*surfaces]
        if len(self._guides[0]):
            terms.append(lambda _: Matches(*self._guides))
        while True:
            self._model = replace(self._model, steps=plan.stages[-1].steps)
            for iterate in solver.solve(terms, plan, self._momenta):
                self._losses.append(iterate.loss)
                self._iterate = iterate
                if on_step:
                    done, preview = len(self._losses), self._preview(surfaces, iterate)
                    on_step(FitStep(done, done + iterate.left, iterate.stage, iterate.loss, preview))
                progress(0.96 * iterate.fraction, "Fitting")
                if should_stop and should_stop():
                    self._stopped = True
                    break
            self._momenta = self._iterate.momenta if self._iterate else self._momenta
            geodesic = self._geodesic()
            least, drift = self._probe(geodesic, surfaces, portion(progress, 0.96, 1))
            mending = for_mending(plan, least, drift, 0 if self._stopped else len(self._losses))
            if mending is None:
                last = [surface.latest for surface in surfaces if surface.latest]
                proxies = [(surface.source, surface.target) for surface in surfaces]
                warp = self._after_start(geodesic)
                return Fit(warp, least, self._losses, self._stopped, 1 / self._frame.scale, last, proxies)
            plan, progress = mending, portion(progress, 1, 1)

    def chosen(self) -> dict[str, Any]:
        """What the plan made of the settings, under their own names and in the target's units."""
        plan, girth = self._plan, 1 / self._frame.scale
        return {
            "widths": [width * girth for width in self._model.widths],
            "sigma": plan.stages[-1].sigma * girth,
            "boundary_weight": plan.boundary_weight,
            "m": plan.m,
            "iterations": sum(stage.iterations for stage in plan.stages),
        }

    def _place(self, points: Floats) -> Floats:
        return self._frame.apply(self._start.apply(points))

    def _place_source(self, shape: Shape) -> Shape:
        return in_frame(shape, self._place, self._start.similarity.mirrored)

    def _place_target(self, shape: Shape) -> Shape:
        return in_frame(shape, self._frame.apply)

    def _surfaces(self, progress: Progress) -> list[StagedSurface]:
        parts, plan, broken = self._pair.parts, self._plan, self._start.partial
        weights = np.array([ours.weight for ours, _ in parts])
        counts = np.array([len(source.simplices()[0]) for source in self._sources])
        surfaces = []
        for row, ((ours, theirs), source, target) in enumerate(zip(parts, self._sources, self._targets, strict=True)):
            share = counts[row] / counts.sum()
            # Cells of one size on both, however much of either there is.
            extent = min(target.area / source.area, 3) if broken and source.area and target.area else 1
            own, other = run_together(
                [
                    partial(make_proxies, ours.visible, plan.stages, share, self._own_girth, progress),
                    partial(make_proxies, theirs.visible, plan.stages, share * extent, 1 / self._frame.scale, silent),
                ]
            )
            sides = Proxies(own, self._place_source), Proxies(other, self._place_target)
            weight = weights[row] / weights.sum()
            surfaces.append(StagedSurface(*sides, plan, self._settings, weight, target.vertices, self._carry, broken))
        return surfaces

    def _carry(self, points: Floats) -> Floats:
        """To where the fit has them so far."""
        momenta = self._iterate.momenta if self._iterate else self._momenta
        return Warp.of(self._model, momenta, self._settings.device).apply(points) if momenta.any() else points

    def _geodesic(self) -> Warp:
        """In the target's own frame, with no alignment."""
        to_file = self._frame.inverse()
        return Warp.of(self._model.placed(to_file), to_file.apply_to_vectors(self._momenta), self._settings.device)

    def _after_start(self, geodesic: Warp) -> Warp:
        conventions = self._pair.source.whole.original.convention, self._pair.target.whole.original.convention
        return geodesic.annotated(
            alignment=self._start.similarity, bending=self._start.bending, conventions=conventions
        )

    def _gap(self) -> float:
        """How far nearly all of each shape is from the other, as the fit begins."""
        there, goal = (sample(side, _PROBES, self._settings.seed).points for side in (self._sources, self._targets))
        there, guides = np.split(self._carry(np.concatenate([there, self._guides[0]])), [len(there)])
        gaps = [KDTree(b, balanced_tree=False).query(a[::10], eps=0.2)[0] for a, b in ((there, goal), (goal, there))]
        return max(*(float(np.quantile(each, _NEARLY_ALL)) for each in gaps), 2 * self._landmark_gap(guides))

    def _landmark_gap(self, places: Floats) -> float:
        return float(np.linalg.norm(places - self._guides[1], axis=1).max(initial=0))

    def _probe(self, geodesic: Warp, surfaces: list[StagedSurface], progress: Progress) -> tuple[float, float]:
        """The least Jacobian on and around the source, and how far the warp ends from where the fit's grids did."""
        terms, random = [surface.latest for surface in surfaces], np.random.default_rng(self._settings.seed)
        ended = [(term.passengers, term.moved) for term in terms if term and term.moved is not None]
        before, after = map(np.concatenate, zip(*ended, strict=True)) if ended else (self._model.points, None)
        chosen = random.permutation(len(before))[:_PROBES]
        around = random.choice(before, _PROBES) + random.normal(0, _PROBE_SCATTER * self._model.widths[0], (_PROBES, 3))
        probes = self._frame.inverse().apply(np.concatenate([before[chosen], around]))
        places, jacobians = geodesic.probe(probes, progress=progress)
        if after is None or self._stopped:
            return float(jacobians.min()), 0.0
        drifts = np.linalg.norm(self._frame.apply(places[: len(chosen)]) - after[chosen], axis=1)
        return float(jacobians.min()), float(np.quantile(drifts, 0.99))

    def _preview(self, surfaces: list[StagedSurface], iterate: Iterate) -> Shape:
        to_file = self._frame.inverse().apply
        shapes = [each.proxy_at(to_file(as_rows(moved))) for each, moved in zip(surfaces, iterate.moved, strict=False)]
        return join(shapes, self._pair.source.name)
