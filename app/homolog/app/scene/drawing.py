"""One layer as a VTK actor, updated in place."""

from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData, vtkPlane, vtkStaticCellLocator
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper, vtkTexture

from homolog.app.scene.picture import Coat, Layer
from homolog.app.state.geometry import Geometry
from homolog.app.state.skins import Skin
from homolog.app.state.viewing import Section
from homolog.engine.arrays import Floats

CLEARANCE = 0.02
BACK_FACE_COLOUR = "#b0409a"

# Vertex colours are blended across a triangle, so crisp squares have to be made for each pixel.
_CHECKS = (
    ("Vertex", "//VTK::Color::Dec", "in vec3 checks; out vec3 checksVSOutput;"),
    ("Vertex", "//VTK::Color::Impl", "checksVSOutput = checks;"),
    ("Fragment", "//VTK::Color::Dec", "in vec3 checksVSOutput;"),
)
_DARKEN = """
vec3 wave = sin(3.14159265 * checksVSOutput);
vec3 side = clamp(wave / (1.5 * fwidth(checksVSOutput) + 1e-6), -1.0, 1.0);
float shade = 0.8 + 0.2 * side.x * side.y * side.z;
ambientColor *= shade; diffuseColor *= shade;
"""
_TINT = f"""
if (!gl_FrontFacing) {{
    vec3 tint = vec3{pv.Color(BACK_FACE_COLOUR).float_rgb};
    ambientColor = ambientIntensity * tint; diffuseColor = diffuseIntensity * tint;
}}
"""


class Drawing:
    def __init__(self) -> None:
        self._mapper: Any = vtkPolyDataMapper()
        self._mapper.SetColorModeToDirectScalars()
        self._mesh = pv.PolyData()
        self._coat: Coat | None = None
        self._effects = False, False
        self._section: Section | None = None
        self.actor = vtkActor()
        self.actor.SetMapper(self._mapper)

    def show(
        self, layer: Layer, coat: Coat, ratio: float, section: Section | None = None, tinted: bool = False
    ) -> None:
        before, geometry = self._coat, coat.geometry
        if before is None or not _same_cells(before, coat):
            before = None
            self._make(coat)
        self._coat = coat
        if before is None or before.geometry is not geometry:
            self._move(coat)
        if before is None or before.colour is not coat.colour:
            self._paint(coat)
        solid = len(geometry.triangles) > 0 and layer.mode == "surface"
        self._shade(coat.checks is not None and solid, tinted and solid)
        self._clip(section)
        self._style(layer, coat, ratio)

    def _make(self, coat: Coat) -> None:
        geometry, skin = coat.geometry, coat.skin
        if skin:
            geometry = Geometry(geometry.points[skin.origins], skin.triangles)
        self._mesh = _polydata(np.zeros((len(geometry.points), 3), np.float32), geometry)
        self._mapper.SetInputData(self._mesh)
        self.actor.SetTexture(skin and _texture(skin))  # type: ignore[arg-type]
        if skin:
            self._mesh.GetPointData().SetTCoords(pv.convert_array(skin.uv.astype(np.float32)))

    def _move(self, coat: Coat) -> None:
        geometry, rows = coat.geometry, coat.skin.origins if coat.skin else slice(None)
        # The card works in float32, so it gets offsets; VTK adds the actor's position in float64.
        origin = geometry.points[0] if len(geometry.points) else np.zeros(3)
        self.actor.SetPosition(*origin)
        self._mesh.points = (geometry.points[rows] - origin).astype(np.float32)
        normals = None if geometry.normals is None else pv.convert_array(geometry.normals[rows].astype(np.float32))
        self._mesh.GetPointData().SetNormals(normals)

    def _paint(self, coat: Coat) -> None:
        self._mapper.SetScalarVisibility(not isinstance(coat.colour, str))
        if isinstance(coat.colour, str):
            self.actor.GetProperty().SetColor(*pv.Color(coat.colour).float_rgb)
        else:
            self._mesh.GetPointData().SetScalars(pv.convert_array(coat.colour))
        if coat.checks is not None:
            self._mesh.GetPointData().AddArray(pv.convert_array(coat.checks.astype(np.float32), "checks"))

    def _shade(self, checked: bool, tinted: bool) -> None:
        if (checked, tinted) == self._effects:
            return
        self._effects = checked, tinted
        shaders = self.actor.GetShaderProperty()
        shaders.ClearAllShaderReplacements()
        self._mapper.RemoveAllVertexAttributeMappings()
        if checked:
            self._mapper.MapDataArrayToVertexAttribute("checks", "checks", vtkDataObject.FIELD_ASSOCIATION_POINTS, -1)
        effects = "Fragment", "//VTK::Light::Impl", _DARKEN * checked + _TINT * tinted
        for stage, place, code in (*_CHECKS * checked, effects):
            getattr(shaders, f"Add{stage}ShaderReplacement")(place, True, f"{code}\n{place}", False)

    def _clip(self, section: Section | None) -> None:
        if section == self._section:
            return
        if section and not self._section:
            self._mapper.AddClippingPlane(vtkPlane())
        self._section = section
        if section:
            plane = self._mapper.GetClippingPlanes().GetItem(0)
            plane.SetOrigin(*section.point)
            plane.SetNormal(*np.negative(section.normal))
        else:
            self._mapper.RemoveAllClippingPlanes()

    def _style(self, layer: Layer, coat: Coat, pixel_ratio: float) -> None:
        style, geometry = self.actor.GetProperty(), coat.geometry
        solid = len(geometry.triangles) > 0
        dots = layer.mode == "points" or not (solid or len(geometry.segments))
        lines = not dots and (layer.mode == "wireframe" or not solid)
        style.SetRepresentation(0 if dots else 1 if lines else 2)
        style.SetRenderPointsAsSpheres(dots)
        style.SetEdgeVisibility(layer.mode == "edges" and solid)
        style.SetEdgeColor(0.13, 0.15, 0.18)
        style.SetLighting(not layer.flat and (not lines or geometry.normals is not None))
        style.SetInterpolationToPhong()
        style.SetOpacity(layer.opacity)
        faint = layer.depth == "back"
        style.SetAmbient(0.72 if faint else 0.24 if layer.flat else 0.18)
        # A thin line in a shape's pale colour would be lost on the light backdrop.
        darker = lines and isinstance(coat.colour, str) and not layer.flat
        style.SetDiffuse(0.26 if faint else 0.62 if darker else 0.76)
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

    def hides(self, points: Floats, eyes: Floats) -> list[bool]:
        """Each line of sight starts a little way off its point, which usually lies on this very surface."""
        starts, ends = (points - self._origin) / self._size, (eyes - self._origin) / self._size
        lengths = np.linalg.norm(ends - starts, axis=1, keepdims=True)
        starts += (ends - starts) * CLEARANCE / np.maximum(lengths, CLEARANCE)
        unused: list[Any] = [reference(0.0), [0.0] * 3, [0.0] * 3, reference(0)]
        lines = zip(starts.tolist(), ends.tolist(), strict=True)
        return [bool(self._locator.IntersectWithLine(start, end, 1e-9, *unused)) for start, end in lines]


def image_data(pixels: Any) -> vtkImageData:
    """From (rows, columns, channels), with the bottom row first."""
    image = vtkImageData()
    image.SetDimensions(pixels.shape[1], pixels.shape[0], 1)
    image.GetPointData().SetScalars(pv.convert_array(pixels.reshape(-1, pixels.shape[2]), deep=True))
    return image


def _texture(skin: Skin) -> vtkTexture:
    texture = vtkTexture()
    texture.SetInputData(image_data(skin.image))
    texture.InterpolateOn()
    texture.MipmapOn()
    return texture


def _same_cells(before: Coat, now: Coat) -> bool:
    a, b = before.geometry, now.geometry
    same = len(a.points) == len(b.points) and a.triangles is b.triangles and a.segments is b.segments
    return same and before.skin is now.skin


def _cells(rows: Any) -> pv.CellArray:
    return pv.CellArray.from_regular_cells(rows)


def _polydata(points: Any, geometry: Geometry) -> pv.PolyData:
    mesh = pv.PolyData()
    mesh.points = points
    if len(geometry.triangles):
        mesh.SetPolys(_cells(geometry.triangles))
    if len(geometry.segments):
        mesh.SetLines(_cells(geometry.segments))
    if len(points) and not mesh.n_cells:
        mesh.SetVerts(_cells(np.arange(len(points))[:, None]))
    return mesh
