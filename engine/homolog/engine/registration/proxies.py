"""The coarser shapes that stand for a shape in each stage of a fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from homolog.engine.progress import Progress, silent
from homolog.engine.registration.plan import Stage
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.spatial import spatial_order
from homolog.engine.shapes.subdivision import subdivide

_LONGEST_EDGE = 2.0
"""In sigmas. Much longer cells would be seen as points."""
_MOST_SUBDIVIDED = 8
"""Times the cells that are to remain."""
_FEWEST_CELLS = 600
_CELLS_PER_POINT = 3
"""What a cloud's point costs, as it becomes a loose triangle."""

_kept: WeakKeyDictionary[Shape, dict[tuple[float, ...], Shape]] = WeakKeyDictionary()
"""For each shape that is still in use, its latest proxies by how they were made: a template serves many fits."""


class Proxies(NamedTuple):
    by_cells: dict[int, Shape]
    """In the shape's own frame, the finest first."""
    place: Callable[[Shape], Shape]
    """To the unit frame."""

    @property
    def finest(self) -> Shape:
        return next(iter(self.by_cells.values()))

    @property
    def coarsest(self) -> Shape:
        return next(reversed(self.by_cells.values()))


def make_proxies(
    shape: Shape, stages: Sequence[Stage], share: float, girth: float = 1, progress: Progress = silent
) -> dict[int, Shape]:
    """By each stage's `cells`, of which this shape gets a `share`. Each is decimated from the next."""
    proxies: dict[int, Shape] = {}
    recipe: tuple[float, ...] = (stages[-1].sigma * girth,)
    proxy, made = shape, {key: each for key, each in _kept.get(shape, {}).items() if key[0] == recipe[0]}

    def simplify(shape: Shape, cells: int) -> Shape:
        return decimate(shape, cells, progress=lambda *_: progress(0, "Fitting"))

    for stage in reversed(stages):
        if stage.cells and stage.cells not in proxies:
            cells = max(round(share * stage.cells), _FEWEST_CELLS)
            if (recipe := (*recipe, cells)) not in made:
                made[recipe] = simplify(proxy, cells // _CELLS_PER_POINT if shape.kind == "points" else cells)
                if not proxies and shape.kind != "points":
                    # Cutting the long edges and then collapsing the short ones evens out the slivers of a CAD mesh.
                    finer = subdivide(made[recipe], _LONGEST_EDGE * recipe[0], _MOST_SUBDIVIDED * cells)
                    made[recipe] = _in_spatial_order(simplify(finer, cells))
            proxy = made[recipe]
        proxies[stage.cells] = proxy
    _kept[shape] = made
    return proxies


def _in_spatial_order(shape: Shape) -> Shape:
    """Renumbered so that neighbours lie close in memory, as they do on a grid."""
    order = spatial_order(shape.vertices)
    numbers = np.argsort(order)
    triangles = numbers[shape.triangles]
    triangles = triangles[np.argsort(triangles[:, 0], kind="stable")]
    return Shape.from_clean(shape.vertices[order], triangles, numbers[shape.segments], name=shape.name)
