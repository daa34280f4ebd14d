"""The coarser shapes that stand for a shape in each stage of a fit."""

from collections.abc import Sequence

from homolog.engine.progress import Progress, silent
from homolog.engine.registration.plan import Stage
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subdivision import subdivide

_LONGEST_EDGE = 2.0
"""In sigmas. Much longer cells would be seen as points."""
_MOST_SUBDIVIDED = 8
"""Times the cells that are to remain."""
_FEWEST_CELLS = 600
_CELLS_PER_POINT = 3
"""What a cloud's point costs, as it becomes a loose triangle."""


def make_proxies(shape: Shape, stages: Sequence[Stage], share: float, progress: Progress = silent) -> dict[int, Shape]:
    """By each stage's `cells`, of which this shape gets a `share`. Each is decimated from the next."""
    proxies: dict[int, Shape] = {}

    def simplify(shape: Shape, cells: int) -> Shape:
        return decimate(shape, cells, progress=lambda *_: progress(0, "Fitting"))

    for stage in reversed(stages):
        cells = max(round(share * stage.cells), _FEWEST_CELLS)
        if stage.cells and stage.cells not in proxies:
            shape = simplify(shape, cells // _CELLS_PER_POINT if shape.kind == "points" else cells)
            if not proxies and shape.kind != "points":
                # Cutting the long edges and then collapsing the short ones evens out the slivers of a CAD mesh.
                shape = simplify(subdivide(shape, _LONGEST_EDGE * stage.sigma, _MOST_SUBDIVIDED * cells), cells)
        proxies[stage.cells] = shape
    return proxies
