"""One of the two side-by-side views: its renderer, its actors and its camera."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyvista as pv
from PIL import Image
from vtkmodules.vtkRenderingCore import vtkActor2D, vtkImageMapper, vtkLightKit, vtkRenderer

from homolog.app.scene import sections
from homolog.app.scene.drawing import Drawing, Obstacle, image_data
from homolog.app.scene.lens import NEAREST_DEPTH, Hit, Lens
from homolog.app.scene.picture import Backdrop, Coat, Layer, Marks, Pane
from homolog.app.state.camera import DISTANCE_IN_SPANS, Camera
from homolog.app.state.geometry import Geometry
from homolog.engine.arrays import Floats, Mask

PICK_PIXELS = 5
MAX_STRETCH = 16
MOST_SIGHT_LINES = 500
"""Of more landmarks than this, the depth buffer alone hides those on the far side."""
MARK_LAYERS = "near landmarks", "far landmarks"
OUTLINE_WIDTH = 2.2


class Pick(NamedTuple):
    item: str | None
    """None on a section's fill."""
    hit: Hit
    geometry: Geometry


class View:
    def __init__(self, renderer: vtkRenderer) -> None:
        self.renderer = renderer
        self.lens = Lens(Camera(), False, (1, 1))
        self.left = 0
        self.pane = Pane()
        self.hidden: list[Mask] = []
        """For each of the pane's sets of landmarks, those that a surface hides."""
        self._layers: dict[str, Layer] = {}
        self._draft = False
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

    def show(self, pane: Pane, draft: bool, pixel_ratio: float, tinted: bool) -> None:
        """A layer's draft and detail each keep an actor, so that changing between them uploads nothing."""
        self.pane, self._draft = pane, draft
        self._layers = pane.layers | self._cut_layers()
        for key in [key for key in self._drawings if key[0] not in self._layers]:
            if not (pane.marks and key[0] in MARK_LAYERS):
                self.renderer.RemoveActor(self._drawings.pop(key).actor)
        for drawing in self._drawings.values():
            drawing.actor.VisibilityOff()
        for name, layer in self._layers.items():
            self._draw(name, layer, pixel_ratio, tinted)

    def _draw(self, name: str, layer: Layer, pixel_ratio: float, tinted: bool = False) -> None:
        coat = layer.coat(self._draft)
        key = name, layer.draft is not None and coat.geometry is layer.draft.geometry
        if key not in self._drawings:
            self._drawings[key] = Drawing()
            self.renderer.AddActor(self._drawings[key].actor)
        section, tinted = self.pane.section if layer.is_shape else None, tinted and layer.is_shape
        self._drawings[key].show(layer, coat, pixel_ratio, section, tinted and layer.depth == "true")
        self._drawings[key].actor.SetVisibility(len(coat.geometry.points) > 0)

    def _cut_layers(self) -> dict[str, Layer]:
        layers, section = {}, self.pane.section
        for number, (name, cut) in enumerate(self.pane.cuts.items()):
            assert section is not None
            loops = sections.outline(cut.draft if self._draft else cut.detail, section)
            # Each a hair further out of the plane than the last, or they would speckle each other.
            hair = 5e-4 * np.ptp(cut.draft.points, axis=0).max() * np.array(section.normal)
            lifted = replace(loops, points=loops.points + hair * (2 * len(self.pane.cuts) + (cut.fill is None)))
            layers[f"{name} outline"] = Layer(Coat(lifted, cut.outline), width=OUTLINE_WIDTH, flat=True)
            if cut.fill:
                inside = sections.fill(replace(loops, points=loops.points + hair * number), section)
                layers[f"{name} fill"] = Layer(Coat(inside, cut.fill), flat=True)
        return layers

    def fill(self, backdrop: Backdrop, flat: str | None) -> None:
        self.renderer.GradientBackgroundOn()
        self.renderer.SetDitherGradient(False)
        self.renderer.SetBackground(pv.Color(flat or backdrop.bottom).float_rgb)
        self.renderer.SetBackground2(pv.Color(flat or backdrop.top).float_rgb)

    def aim(self, lens: Lens, left: int) -> None:
        self.lens, self.left = lens, left
        camera = lens.camera
        _, up, back = camera.basis
        distance = DISTANCE_IN_SPANS * camera.span
        displaced = [
            (d.actor, self._layers[name].depth) for (name, _), d in self._drawings.items() if name in self._layers
        ]
        for actor, _ in displaced:
            actor.SetUserMatrix(None)
        near, far = self._depths(back)
        if lens.orthographic:
            # Distance changes nothing here, so stand clear of everything.
            distance = max(distance, 2 * (far - 2 * near))
        eye = self.renderer.GetActiveCamera()
        eye.SetPosition(*(camera.centre + distance * back))
        eye.SetFocalPoint(*camera.centre)
        eye.SetViewUp(*up)
        eye.SetParallelProjection(lens.orthographic)
        eye.SetParallelScale(camera.span)
        eye.SetViewAngle(2 * math.degrees(math.atan(1 / DISTANCE_IN_SPANS)))
        far = max(distance + far, distance)
        near = max(distance + near, NEAREST_DEPTH * distance, 1e-5 * far)
        ends = [near, far]
        for actor, depth in displaced:
            if depth != "true":
                stretch, shift = self._displacement(1 if depth == "back" else -1, near, far)
                ends += [stretch * near + shift, stretch * far + shift]
                matrix = np.diag([stretch, stretch, stretch, 1.0])
                matrix[:3, 3] = (1 - stretch) * np.array(eye.GetPosition()) - shift * back
                actor.SetUserMatrix(pv.vtkmatrix_from_array(matrix))
        eye.SetClippingRange(min(ends), max(ends))

    def _displacement(self, away: int, near: float, far: float) -> tuple[float, float]:
        """A stretch about the eye and a shift that put an actor past all others, yet leave its image the same."""
        return (1.0, away * (far - near)) if self.lens.orthographic else (min(far / near, MAX_STRETCH) ** away, 0.0)

    def _depths(self, back: Floats) -> tuple[float, float]:
        """How far the actors and the landmarks reach before and beyond the centre, with room for their balls."""
        bounds, camera = np.reshape(self.renderer.ComputeVisiblePropBounds(), (3, 2)), self.lens.camera
        if bounds[0, 0] > bounds[0, 1]:
            return -camera.span, camera.span
        corners = np.vstack([bounds.T, *(marks.points for marks in self.pane.marks)])
        depths = (camera.centre - np.array([corners.min(axis=0), corners.max(axis=0)])) * back
        margin = 0.1 * camera.span
        return depths.min(axis=0).sum() - margin, depths.max(axis=0).sum() + margin

    def mark(self, size: float, pixel_ratio: float) -> None:
        """Draw the landmarks as the camera sees them: balls on the near side, and on the far side at most dots."""
        known, self._obstacles, self.hidden = {each.geometry: each for each in self._obstacles}, [], []
        if not self.pane.marks:
            return
        for layer in self.pane.layers.values():
            geometry = layer.coat(draft=True).geometry
            if layer.is_shape and layer.depth == "true" and len(geometry.triangles):
                self._obstacles.append(known.get(geometry) or Obstacle(geometry))
        self.hidden = [self._behind(marks) for marks in self.pane.marks]
        points = np.concatenate([marks.points for marks in self.pane.marks])
        colours = np.concatenate([marks.colours for marks in self.pane.marks])
        hidden = np.concatenate(self.hidden)
        dots = hidden & np.concatenate([np.full(len(each.points), each.see_through) for each in self.pane.marks])
        near = Layer(Coat(Geometry(points[~hidden]), colours[~hidden]), width=size)
        far = Layer(Coat(Geometry(points[dots]), colours[dots] // 2 + 110), width=size / 2)
        for name, layer in zip(MARK_LAYERS, (near, far), strict=True):
            self._draw(name, layer, pixel_ratio)

    def _behind(self, marks: Marks) -> Mask:
        points, section = marks.points, self.pane.section
        hidden = np.zeros(len(points), bool)
        eye = np.array(self.renderer.GetActiveCamera().GetPosition())
        eyes = eye + (points - self.lens.camera.centre) * self.lens.orthographic
        if section:  # What has been cut away hides nothing, and has no landmarks.
            here, there = section.heights(points), section.heights(eyes)
            hidden = here > 0
            shares = np.divide(here, here - there, out=np.ones_like(here), where=(there > 0) & ~hidden)
            eyes = points + shares[:, None] * (eyes - points)
        for obstacle in self._obstacles if len(points) <= MOST_SIGHT_LINES else ():
            hidden |= obstacle.hides(points, eyes)
        return hidden

    def pick(self, x: float, y: float, only: str | None = None, fills: bool = False) -> Pick | None:
        """The nearest shape under a pixel of the whole window. With `fills`, a section's fill counts too."""
        found = []
        for name, layer in self._layers.items():
            if (layer.item and only in (None, layer.item)) or (fills and name.endswith(" fill")):
                geometry, section = layer.detail.geometry, self.pane.section if layer.is_shape else None
                if hit := self.lens.hit(geometry, np.array([x - self.left, y]), PICK_PIXELS, section):
                    found.append(Pick(layer.item, hit, geometry))
        return max(found, key=lambda pick: pick.hit.nearness, default=None)

    def landmark_at(self, x: float, y: float, reach: float) -> tuple[str, int] | None:
        """The shape's key and the row of the nearest landmark that can be seen within `reach` pixels."""
        found = []
        for marks, hidden in zip(self.pane.marks, self.hidden, strict=True):
            gaps = np.linalg.norm(self.lens.project(marks.points) - (x - self.left, y), axis=1)
            gaps[hidden] = np.inf
            # Of two in one place, as after a good fit, the selected one wins.
            gaps[marks.chosen if marks.chosen is not None else slice(0)] -= reach / 2
            found.append((gaps.min(), marks.item, marks.rows[gaps.argmin()]))
        gap, key, row = min(found, default=(np.inf, "", 0))
        return (key, row) if gap <= reach else None

    def stamp(
        self, key: Hashable, paint: Callable[[], Image.Image], x: float, y: float, anchor: tuple[float, float]
    ) -> tuple[int, int]:
        """Put an image on the view, painting it only if `key` is new. `anchor` is its point that lies at (x, y)."""
        if key not in self._sprites:
            image = paint()
            self._sprites[key] = _sprite(image), image.size
            self.renderer.AddViewProp(self._sprites[key][0])
        actor, (width, height) = self._sprites[key]
        actor.SetPosition(round(x - anchor[0] * width), round(y - anchor[1] * height))
        self._stamped.add(key)
        return width, height

    def sweep(self) -> None:
        """Remove the images that were not stamped since the last sweep."""
        for key in self._sprites.keys() - self._stamped:
            self.renderer.RemoveViewProp(self._sprites.pop(key)[0])
        self._stamped.clear()


def _sprite(image: Image.Image) -> vtkActor2D:
    mapper = vtkImageMapper()
    mapper.SetInputData(image_data(np.asarray(image)[::-1]))
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor = vtkActor2D()
    actor.SetMapper(mapper)
    return actor
