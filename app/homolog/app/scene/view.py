"""One of the two side-by-side views: its renderer, its actors and its camera."""

import math
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
import pyvista as pv
from PIL import Image
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkRenderingCore import vtkActor2D, vtkCellPicker, vtkImageMapper, vtkLightKit, vtkRenderer

from homolog.app.scene.drawing import Drawing, Obstacle
from homolog.app.scene.picture import Backdrop, Label, Pane
from homolog.app.state.camera import DISTANCE_IN_SPANS, Camera
from homolog.engine.arrays import Floats

PICK_PIXELS = 5
MAX_STRETCH = 16


class Pick(NamedTuple):
    item: str
    point: Floats


class View:
    def __init__(self, renderer: vtkRenderer) -> None:
        self.renderer = renderer
        self.camera = Camera()
        self.size = (1, 1)
        self.left = 0
        self._orthographic = False
        self._pane = Pane()
        self._drawings: dict[tuple[str, bool], Drawing] = {}
        self._sprites: dict[Hashable, tuple[vtkActor2D, tuple[int, int]]] = {}
        self._obstacles: list[Obstacle] = []
        self._stamped: set[Hashable] = set()
        lights = vtkLightKit()
        lights.SetKeyLightIntensity(0.85)
        lights.SetKeyLightAngle(38, -22)
        for set_warmth in (lights.SetKeyLightWarmth, lights.SetFillLightWarmth):
            set_warmth(0.5)
        renderer.RemoveAllLights()
        lights.AddLightsToRenderer(renderer)

    def show(self, pane: Pane, draft: bool, pixel_ratio: float) -> None:
        """A layer's draft and detail each keep an actor, so that changing between them uploads nothing."""
        self._pane = pane
        for key in [key for key in self._drawings if key[0] not in pane.layers]:
            self.renderer.RemoveActor(self._drawings.pop(key).actor)
        for drawing in self._drawings.values():
            drawing.actor.VisibilityOff()
        for name, layer in pane.layers.items():
            geometry, colour = layer.geometry, layer.colour
            if draft and layer.draft:
                geometry, colour = layer.draft, colour if layer.draft_colour is None else layer.draft_colour
            key = name, geometry is layer.draft
            if key not in self._drawings:
                self._drawings[key] = Drawing()
                self.renderer.AddActor(self._drawings[key].actor)
            self._drawings[key].show(layer, geometry, colour, pixel_ratio)
            self._drawings[key].actor.VisibilityOn()

    def fill(self, backdrop: Backdrop, flat: str | None) -> None:
        self.renderer.GradientBackgroundOn()
        self.renderer.SetDitherGradient(False)
        self.renderer.SetBackground(pv.Color(flat or backdrop.bottom).float_rgb)
        self.renderer.SetBackground2(pv.Color(flat or backdrop.top).float_rgb)

    def aim(self, camera: Camera, orthographic: bool, left: int, size: tuple[int, int]) -> None:
        self.camera, self._orthographic, self.left, self.size = camera, orthographic, left, size
        _, up, back = camera.basis
        distance = DISTANCE_IN_SPANS * camera.span
        displaced = [(d.actor, self._pane.layers[name].depth) for (name, _), d in self._drawings.items()]
        for actor, _ in displaced:
            actor.SetUserMatrix(None)
        near, far = self._depths(back)
        if orthographic:
            # Distance changes nothing here, so stand clear of everything.
            distance = max(distance, 2 * (far - 2 * near))
        lens = self.renderer.GetActiveCamera()
        lens.SetPosition(*(camera.centre + distance * back))
        lens.SetFocalPoint(*camera.centre)
        lens.SetViewUp(*up)
        lens.SetParallelProjection(orthographic)
        lens.SetParallelScale(camera.span)
        lens.SetViewAngle(2 * math.degrees(math.atan(1 / DISTANCE_IN_SPANS)))
        far = max(distance + far, distance)
        near = max(distance + near, 0.02 * distance, 1e-5 * far)
        ends = [near, far]
        for actor, depth in displaced:
            if depth != "true":
                stretch, shift = self._displacement(1 if depth == "back" else -1, near, far)
                ends += [stretch * near + shift, stretch * far + shift]
                matrix = np.diag([stretch, stretch, stretch, 1.0])
                matrix[:3, 3] = (1 - stretch) * np.array(lens.GetPosition()) - shift * back
                actor.SetUserMatrix(pv.vtkmatrix_from_array(matrix))
        lens.SetClippingRange(min(ends), max(ends))

    def _displacement(self, away: int, near: float, far: float) -> tuple[float, float]:
        """A stretch about the eye and a shift that put an actor past all others, yet leave its image the same."""
        return (1.0, away * (far - near)) if self._orthographic else (min(far / near, MAX_STRETCH) ** away, 0.0)

    def _depths(self, back: Floats) -> tuple[float, float]:
        """How far the actors reach before and beyond the centre, with room for points drawn as spheres."""
        bounds = np.reshape(self.renderer.ComputeVisiblePropBounds(), (3, 2))
        if bounds[0, 0] > bounds[0, 1]:
            return -self.camera.span, self.camera.span
        depths = (np.array(self.camera.centre)[:, None] - bounds) * back[:, None]
        margin = 0.1 * self.camera.span
        return depths.min(axis=1).sum() - margin, depths.max(axis=1).sum() + margin

    @property
    def units_per_pixel(self) -> float:
        return 2 * self.camera.span / self.size[1]

    def project(self, points: Floats) -> Floats:
        """(points, 2): pixels from this view's lower left corner."""
        local = self.camera.local(points)
        depth = 1 - local[:, 2:] * (not self._orthographic) / (DISTANCE_IN_SPANS * self.camera.span)
        return np.asarray(local[:, :2] / np.maximum(depth, 1e-6) / self.units_per_pixel + np.divide(self.size, 2))

    def unhidden(self, labels: list[Label]) -> list[Label]:
        """Those whose points no solid surface hides."""
        known, self._obstacles = {obstacle.geometry: obstacle for obstacle in self._obstacles}, []
        for layer in self._pane.layers.values() if labels else ():
            solid = layer.opacity == 1 and layer.depth == "true" and layer.mode in ("surface", "edges")
            if layer.draft and len(layer.draft.triangles) and solid:
                self._obstacles.append(known.get(layer.draft) or Obstacle(layer.draft))
        eye, centre = np.array(self.renderer.GetActiveCamera().GetPosition()), np.array(self.camera.centre)
        return [
            label
            for label in labels
            if not any(
                obstacle.hides(label.point, eye + (label.point - centre) * self._orthographic)
                for obstacle in self._obstacles
            )
        ]

    def pick(self, x: float, y: float, only: str | None = None) -> Pick | None:
        """The nearest shape under a pixel of the whole window. Curves and clouds are picked from a little way off."""
        for pixels in (0, PICK_PIXELS):
            picker = vtkCellPicker()
            picker.SetTolerance(max(pixels / math.hypot(*self.size), 1e-7))
            picker.PickFromListOn()
            items = {}
            for (name, _), drawing in self._drawings.items():
                layer = self._pane.layers[name]
                if layer.item and only in (None, layer.item) and bool(pixels) != bool(len(layer.geometry.triangles)):
                    items[drawing.actor] = layer.item, drawing
                    picker.AddPickList(drawing.actor)
            if items and picker.Pick(x, y, 0, self.renderer):
                item, drawing = items[picker.GetActor()]
                return Pick(item, drawing.locate(picker.GetCellId(), *np.clip(picker.GetPCoords()[:2], 0, 1)))
        return None

    def stamp(
        self, key: Hashable, paint: Callable[[], Image.Image], x: float, y: float, anchor: tuple[float, float]
    ) -> None:
        """Put an image on the view, painting it only if `key` is new. `anchor` is its point that lies at (x, y)."""
        if key not in self._sprites:
            image = paint()
            self._sprites[key] = _sprite(image), image.size
            self.renderer.AddViewProp(self._sprites[key][0])
        actor, (width, height) = self._sprites[key]
        actor.SetPosition(round(x - anchor[0] * width), round(y - anchor[1] * height))
        self._stamped.add(key)

    def sweep(self) -> None:
        """Remove the images that were not stamped since the last sweep."""
        for key in self._sprites.keys() - self._stamped:
            self.renderer.RemoveViewProp(self._sprites.pop(key)[0])
        self._stamped.clear()


def _sprite(image: Image.Image) -> vtkActor2D:
    pixels = vtkImageData()
    pixels.SetDimensions(*image.size, 1)
    pixels.GetPointData().SetScalars(pv.convert_array(np.asarray(image)[::-1].reshape(-1, 4), deep=True))
    mapper = vtkImageMapper()
    mapper.SetInputData(pixels)
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor = vtkActor2D()
    actor.SetMapper(mapper)
    return actor
