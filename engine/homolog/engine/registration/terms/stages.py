"""One pair of shapes as each stage of a fit sees it."""

from collections.abc import Callable
from dataclasses import replace

from homolog.engine.arrays import Floats
from homolog.engine.measures.representations import as_patches, choose_metric
from homolog.engine.progress import Progress, silent
from homolog.engine.registration.plan import Plan, Stage
from homolog.engine.registration.proxies import make_proxies
from homolog.engine.registration.terms.misfit import Side
from homolog.engine.registration.terms.surface import SurfaceTerm
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.shape import Shape


class StagedSurface:
    """Called with a stage, gives the term for it. Both shapes are in the unit frame."""

    latest: SurfaceTerm | None = None

    def __init__(
        self, source: Shape, target: Shape, plan: Plan, settings: RegistrationSettings, weight: float, share: float
    ) -> None:
        metric = choose_metric(settings.metric, source, target)
        self._plan = plan if metric == "normal-cycle" else replace(plan, metrics=(metric,))
        self._shapes, self._seed, self._weight, self._share = (source, target), settings.seed, weight, share
        self._proxies: list[dict[int, Shape]] = [{}, {}]

    def preparations(self, progress: Progress) -> list[Callable[[], None]]:
        def prepare(side: int, progress: Progress) -> None:
            self._proxies[side] = make_proxies(self._shapes[side], self._plan.stages, self._share, progress)

        return [lambda: prepare(0, progress), lambda: prepare(1, silent)]

    def __call__(self, stage: Stage) -> SurfaceTerm:
        self._proxy, goal = (proxies[stage.cells] for proxies in self._proxies)
        anchors = None if "points" in (self._proxy.kind, goal.kind) else self._shapes[1].vertices
        sides = Side(as_patches(self._proxy)), Side(as_patches(goal))
        self.latest = SurfaceTerm(*sides, self._plan, stage, self._seed, anchors=anchors, weight=self._weight)
        return self.latest

    def proxy_at(self, passengers: Floats) -> Shape:
        """The latest stage's source, with its term's passengers at these places."""
        proxy = self._proxy
        vertices = passengers.reshape(-1, 3, 3).mean(axis=1) if proxy.kind == "points" else passengers
        return Shape.from_clean(vertices, proxy.triangles, proxy.segments, name=proxy.name)
