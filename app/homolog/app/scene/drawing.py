"""One layer as a VTK actor, updated in place."""

from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkStaticCellLocator
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from homolog.app.scene.picture import Colours, Layer
from homolog.app.state.geometry import Geometry
from homolog.engine.arrays import Floats

CLEARANCE = 0.02


class Drawing:
    def __init__(self) -> None:
        self._mapper = vtkPolyDataMapper()
        self._mapper.SetColorModeToDirectScalars()
        self._mesh = pv.PolyData()
        self._geometry: Geometry | None = None
        self._colour: str | Colours | None = None
        self.actor = vtkActor()
        self.actor.SetMapper(self._mapper)

    def show(self, layer: Layer, geometry: Geometry, colour: str | Colours, pixel_ratio: float) -> None:
        if geometry is not self._geometry:
            self._move(geometry)
        if colour is not self._colour:
            self._paint(colour)
        self._style(layer, geometry, pixel_ratio)

    def locate(self, cell: int, u: float, v: float) -> Floats:
        """The point of a cell at VTK's parametric coordinates, in full precision. VTK numbers segments first."""
        assert self._geometry is not None
        points, triangles, segments = self._geometry.points, self._geometry.triangles, self._geometry.segments
        if cell < len(segments):
            return np.asarray(np.array([1 - u, u]) @ points[segments[cell]])
        if len(triangles):
            return np.asarray(np.array([1 - u - v, u, v]) @ points[triangles[cell - len(segments)]])
        return np.array(points[cell])

    def _move(self, geometry: Geometry) -> None:
        before, self._geometry = self._geometry, geometry
        # The card works in float32, so it gets offsets; VTK adds the actor's position in float64.
        origin = geometry.points[0] if len(geometry.points) else np.zeros(3)
        points = (geometry.points - origin).astype(np.float32)
        self.actor.SetPosition(*origin)
        if before and _same_cells(before, geometry):
            self._mesh.points = points
        else:
            self._mesh = _polydata(points, geometry)
            self._mapper.SetInputData(self._mesh)
            self._colour = None
        normals = None if geometry.normals is None else pv.convert_array(geometry.normals.astype(np.float32))
        self._mesh.GetPointData().SetNormals(normals)

    def _paint(self, colour: str | Colours) -> None:
        self._colour = colour
        self._mapper.SetScalarVisibility(not isinstance(colour, str))
        if isinstance(colour, str):
            self.actor.GetProperty().SetColor(*pv.Color(colour).float_rgb)
        else:
            self._mesh.GetPointData().SetScalars(pv.convert_array(colour))

    def _style(self, layer: Layer, geometry: Geometry, pixel_ratio: float) -> None:
        style = self.actor.GetProperty()
        solid = len(geometry.triangles) > 0
        dots = layer.mode == "points" or not (solid or len(geometry.segments))
        lines = not dots and (layer.mode == "wireframe" or not solid)
        style.SetRepresentation(0 if dots else 1 if lines else 2)
        style.SetRenderPointsAsSpheres(dots)
        style.SetEdgeVisibility(layer.mode == "edges" and solid)
        style.SetEdgeColor(0.13, 0.15, 0.18)
        style.SetLighting(not lines or geometry.normals is not None)
        style.SetInterpolationToPhong()
        style.SetOpacity(layer.opacity)
        faint = layer.depth == "back"
        style.SetAmbient(0.72 if faint else 0.18)
        # A thin line in a shape's pale colour would be lost on the light backdrop.
        style.SetDiffuse(0.26 if faint else 0.62 if lines and isinstance(layer.colour, str) else 0.76)
        style.SetSpecular(0 if faint else 0.12)
        style.SetSpecularPower(40)
        style.SetSpecularColor(1, 1, 1)
        style.SetPointSize(layer.width * pixel_ratio)
        style.SetLineWidth(layer.width * pixel_ratio)


class Obstacle:
    """A surface that can hide a point from the viewer."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self._origin, self._size = geometry.points[0], np.ptp(geometry.points, axis=0).max()
        self._locator = vtkStaticCellLocator()
        self._locator.SetDataSet(_polydata((geometry.points - self._origin) / self._size, geometry))
        self._locator.BuildLocator()

    def hides(self, point: Floats, eye: Floats) -> bool:
        """The line of sight starts a little way off the point, which usually lies on this very surface."""
        start, end = (point - self._origin) / self._size, (eye - self._origin) / self._size
        start += CLEARANCE * (end - start) / np.linalg.norm(end - start)
        unused: list[Any] = [reference(0.0), [0.0] * 3, [0.0] * 3, reference(0)]
        return bool(self._locator.IntersectWithLine(start.tolist(), end.tolist(), 1e-9, *unused))


def _same_cells(a: Geometry, b: Geometry) -> bool:
    return len(a.points) == len(b.points) and a.triangles is b.triangles and a.segments is b.segments


def _cells(rows: Any) -> pv.CellArray:
    return pv.CellArray.from_regular_cells(rows)


def _polydata(points: Any, geometry: Geometry) -> pv.PolyData:
    mesh = pv.PolyData()
    mesh.points = points
    if len(geometry.triangles):
        mesh.SetPolys(_cells(geometry.triangles))
    if len(geometry.segments):
        mesh.SetLines(_cells(geometry.segments))
    if not mesh.n_cells:
        mesh.SetVerts(_cells(np.arange(len(geometry.points))[:, None]))
    return mesh
