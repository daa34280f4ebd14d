"""What a finished fit left of each part: its gaps, and how much of it has a counterpart."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from homolog.engine.alignment import Pair, Start
from homolog.engine.arrays import Floats, Mask
from homolog.engine.registration.coverage import Coverage
from homolog.engine.registration.fitting import Fit
from homolog.engine.registration.proxies import Proxies
from homolog.engine.registration.sharing import partners_between, shared
from homolog.engine.registration.verdict import Gaps
from homolog.engine.shapes.placing import stand_in
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Part, join

_REACH = 0.02
"""In girths: a point that a partial fit leaves farther off has no counterpart."""
_COVERAGE_POINTS = 120_000


class Outcome:
    def __init__(self, pair: Pair, start: Start, fit: Fit, moved: Shape) -> None:
        self._pair, self._partial, self._fit = pair, start.partial, fit
        self._moved = {part.name: part.shape for part in pair.source.moved_like(moved).parts}
        self.parts = [self._gaps(*parts, *proxies) for parts, proxies in zip(pair.parts, fit.proxies, strict=True)]
        self._by_name = {ours.name: gaps for (ours, _), gaps in zip(pair.parts, self.parts, strict=True)}

    def figures(self) -> dict[str, Any]:
        """The report's distances."""

        def of(gaps: Floats) -> dict[str, float]:
            return {"mean_distance": float(gaps.mean()), "hausdorff": float(gaps.max())}

        counted = {
            name: gaps.counted if len(gaps.counted) else gaps.distances[0] for name, gaps in self._by_name.items()
        }
        several = len(self._pair.source.parts) > 1
        return {
            **of(np.concatenate([*counted.values()])),
            "parts": {name: of(own) for name, own in counted.items() if several},
        }

    def overlap(self) -> dict[str, float]:
        """By area; or, where not all parts are surfaces, the mean over the parts."""
        shares = {}
        for side, name in enumerate(("source", "target")):
            shapes = [part.shape for part in (self._pair.source, self._pair.target)[side].parts]
            by_area = all(shape.kind == "surface" for shape in shapes)
            found = [
                gaps.extent(side, gaps.shared[side]) / (1 if by_area else gaps.extent(side)) for gaps in self.parts
            ]
            shares[name] = round(sum(found) / (sum(shape.area for shape in shapes) if by_area else len(shapes)), 6)
        return shares

    def distances(self) -> Floats:
        """From each of the moved source's vertices to its own part of the target, or else to any."""
        return np.concatenate(
            [
                self._by_name[name].distances[0]
                if name in self._by_name
                else distances_to(shape.vertices, self._pair.theirs)
                for name, shape in self._moved.items()
            ]
        )

    def coverage(self) -> Coverage | None:
        if not self._partial and len(self.parts) == len(self._moved):
            return None
        seen = [
            self._by_name[name].shared[0] if name in self._by_name else np.zeros(len(shape.vertices), bool)
            for name, shape in self._moved.items()
        ]
        points = self._pair.source.whole.vertices
        step = 1 + len(points) // _COVERAGE_POINTS
        return Coverage(points[::step], np.concatenate(seen)[::step])

    def outline(self) -> Shape:
        whole = self._pair.source.whole
        if self._pair.masked or len(self.parts) < len(self._moved):
            return stand_in(whole)
        return stand_in(whole, join([own.coarsest for own, _ in self._fit.proxies], whole.name))

    def arrival(self) -> Shape:
        target = self._pair.target.whole
        return Shape.from_arrays(target.vertices[:1], name=target.name).moved_to(target.vertices[:1], target)

    def _gaps(self, ours: Part, theirs: Part, *proxies: Proxies) -> Gaps:
        kept = [~ours.ignored, ~theirs.ignored]
        if self._partial:
            source, target = (each.finest for each in proxies)
            places = self._fit.warp.apply(source.vertices)
            both = partners_between(source, places, target, _REACH * self._fit.girth)
            for own, part, proxy, partners in zip(kept, (ours, theirs), (source, target), both, strict=True):
                own &= _spread(proxy, shared(proxy, partners.presence), part.shape)
        return Gaps(ours.shape, self._moved[ours.name], theirs.shape, (kept[0], kept[1]))


def _spread(proxy: Shape, values: Mask, shape: Shape) -> Mask:
    spread: Mask = values[KDTree(proxy.vertices, balanced_tree=False).query(shape.vertices, eps=0.1)[1]]
    return spread
