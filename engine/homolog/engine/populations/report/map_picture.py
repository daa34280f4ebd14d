"""A picture of where shapes differ. It is drawn by matplotlib, so that a report needs no display."""

from io import BytesIO

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.decimation import decimate_with_indices
from homolog.engine.shapes.shape import Shape

_CELLS = 12_000
_VIEWS = np.array(
    [[[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[-1, 0, 0], [0, 1, 0], [0, 0, -1]], [[1, 0, 0], [0, 0, 1], [0, -1, 0]]]
)
"""Right, up and towards the eye, along the principal axes: from two opposite sides, and edge on."""
_GREY = 0.82


class MapPainter:
    def __init__(self, shape: Shape) -> None:
        self._coarse, kept = decimate_with_indices(shape, _CELLS)
        self._rows, axes = kept, principal_axes(self._coarse)
        self._places = (self._coarse.vertices - axes.centroid) @ axes.axes.T

    def png(self, values: Floats, coloured: Mask) -> bytes:
        """Three views, with a value for each of the shape's vertices, and grey where it is not `coloured`."""
        from matplotlib.cm import ScalarMappable
        from matplotlib.collections import PolyCollection
        from matplotlib.colors import Normalize
        from matplotlib.figure import Figure

        scale = ScalarMappable(Normalize(0, float(values.max()) or 1), "plasma")
        colours = np.where(coloured[self._rows, None], scale.to_rgba(values[self._rows])[:, :3], _GREY)
        figure, triangles = Figure((9, 2.6), dpi=130, layout="constrained"), self._coarse.triangles
        plots = figure.subplots(1, len(_VIEWS))
        for plot, view in zip(plots, _VIEWS, strict=True):
            places = self._places @ view.T
            if len(triangles):
                faces = triangles[np.argsort(places[triangles, 2].sum(axis=1))]
                normals = np.cross(*(places[faces[:, k]] - places[faces[:, 0]] for k in (1, 2)))
                light = 0.45 + 0.55 * np.abs(normals[:, 2]) / (np.linalg.norm(normals, axis=1) + 1e-300)
                shades = colours[faces].mean(axis=1) * light[:, None]
                plot.add_collection(PolyCollection([*places[faces, :2]], facecolors=shades, antialiased=False, lw=0))
            else:
                order = np.argsort(places[:, 2])
                plot.scatter(*places[order, :2].T, c=colours[order], s=6 + 2_000 / len(order))
            plot.autoscale()
            plot.set_aspect("equal")
            plot.set_axis_off()
        figure.colorbar(scale, ax=plots, label="Difference", shrink=0.8)
        figure.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()
