"""Keeps a plotter's actors in step with a document, and takes pictures of it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyvista as pv
from PIL import Image
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

from homolog.app.scene import annotations
from homolog.app.scene.compose import compose
from homolog.app.scene.picture import LIGHT, Pane, Picture
from homolog.app.scene.view import View
from homolog.app.state.camera import Camera, vector
from homolog.app.state.document import Document
from homolog.engine.errors import InputError

PLOTTER_OPTIONS = {"shape": (1, 2), "border": False, "lighting": "none"}
MAX_PICTURE_SIDE = 8192
MIN_PICTURE_SIDE = 16
MAX_SUPERSAMPLED_PIXELS = 2_500_000


class Scene:
    """Draws into a plotter made with `PLOTTER_OPTIONS`."""

    def __init__(self, plotter: pv.BasePlotter) -> None:
        assert plotter.render_window is not None
        self._window = plotter.render_window
        # Multisampling is slow on software renderers, and with transparency draws nothing on some.
        self._window.SetMultiSamples(0)
        self.views = [View(renderer) for renderer in plotter.renderers]
        self._subject: object = None
        self._picture = Picture(LIGHT)
        self._shown: object = None

    def draw(self, document: Document, pixel_ratio: float = 1.0, draft: bool = False, flat: str | None = None) -> None:
        """Get ready for the next render. A `draft` is coarse and quick; `flat` replaces the backdrop by one colour."""
        subject = document, document.view.grid and document.camera.facing_axis
        if subject != self._subject:
            self._subject, self._picture, self._shown = subject, compose(document), None
        picture, (width, height) = self._picture, self._window.GetSize()
        middle = width // 2 if document.split else width
        cameras = document.camera, _right_camera(document)
        parts = zip(self.views, (picture.left, picture.right), cameras, (0, middle), (middle, width), strict=True)
        for view, pane, camera, left, right in parts:
            if self._shown != (draft, pixel_ratio):
                view.show(pane, draft, pixel_ratio)
            view.renderer.SetDraw(right > left)
            if right > left:
                view.renderer.SetViewport(left / width, 0, right / width, 1)
                view.renderer.SetUseFXAA(not draft)
                view.fill(picture.backdrop, flat)
                view.aim(camera, document.view.orthographic, left, (right - left, max(height, 1)))
                self._annotate(view, pane, document, pixel_ratio)
            view.sweep()
        self._shown = draft, pixel_ratio

    def view_at(self, x: float) -> View:
        left, right = self.views
        return right if right.renderer.GetDraw() and x >= right.left else left

    def snapshot(
        self, document: Document, size: tuple[int, int], pixel_ratio: float, transparent: bool = False
    ) -> Image.Image:
        """Render at any size. With `pixel_ratio` grown in proportion, that enlarges the view faithfully."""
        if not all(MIN_PICTURE_SIDE <= side <= MAX_PICTURE_SIDE for side in size):
            raise InputError(f"a picture's sides must be from {MIN_PICTURE_SIDE} to {MAX_PICTURE_SIDE:,} pixels")
        factor = 2 if size[0] * size[1] <= MAX_SUPERSAMPLED_PIXELS and max(size) <= MAX_PICTURE_SIDE // 2 else 1
        before = self._window.GetSize()
        self._window.SetSize(size[0] * factor, size[1] * factor)
        try:
            flats = ("black", "white") if transparent else (None,)
            images = [self._render(document, pixel_ratio * factor, flat).reduce(factor) for flat in flats]
        finally:
            self._window.SetSize(*before)
        return _cut_out(*images) if transparent else images[0]

    def _render(self, document: Document, pixel_ratio: float, flat: str | None) -> Image.Image:
        self.draw(document, pixel_ratio, flat=flat)
        for view in self.views:
            view.renderer.UseFXAAOff()
        self._window.Render()
        width, height = self._window.GetSize()
        pixels = vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
        return Image.frombuffer("RGB", (width, height), pv.convert_array(pixels), "raw", "RGB", 0, -1)

    def _annotate(self, view: View, pane: Pane, document: Document, ratio: float) -> None:
        backdrop, legend = self._picture.backdrop, self._picture.legend
        (width, height), gap, look = view.size, 12 * ratio, (backdrop, ratio)
        if view.left:
            line = partial(Image.new, "RGBA", (max(1, round(ratio)), height), f"{backdrop.ghost}60")
            view.stamp(("divider", height, look), line, 0, 0, (0, 0))
        labels = view.unhidden(pane.labels)
        if not pane.layers:
            return
        places = view.project(np.array([label.point for label in labels]).reshape(-1, 3))
        for label, (x, y) in zip(labels, places, strict=True):
            if 0 <= x < width and 0 <= y < height:
                paint = partial(annotations.tag, label.text, 11, *look)
                view.stamp(
                    ("label", pane.labels.index(label), label.text, look), paint, x + 6 * ratio, y + 4 * ratio, (0, 0)
                )
        if pane.caption:
            paint = partial(annotations.tag, pane.caption, 13, *look)
            view.stamp(("caption", pane.caption, look), paint, width / 2, height - gap / 2, (0.5, 1))
        if legend and not view.left:
            top = height - gap / 2 - (20 * ratio if pane.caption else 0)
            view.stamp((legend, look), partial(annotations.legend, legend, *look), gap / 2, top, (0, 1))
        if document.view.scale_bar:
            paint = partial(annotations.scale_bar, view.units_per_pixel, *look)
            view.stamp(("scale", view.units_per_pixel, look), paint, width - gap, gap, (1, 0))
        if document.view.marker and not view.left:
            paint = partial(annotations.marker, view.camera.basis, ratio)
            view.stamp(("marker", view.camera.back, view.camera.up, ratio), paint, gap / 2, gap / 2, (0, 0))


def _right_camera(document: Document) -> Camera:
    """The same view of the right-hand shape, wherever it lies and whatever its units."""
    camera = document.camera
    if not document.split:
        return camera
    left, right = document.split[0], document.split[1].drawable
    factor = right.radius / left.radius
    return replace(
        camera, centre=vector(right.centre + factor * (camera.centre - left.centre)), span=factor * camera.span
    )


def _cut_out(on_black: Image.Image, on_white: Image.Image) -> Image.Image:
    """What shows of the backdrop gives each pixel's alpha exactly, through translucent surfaces and text alike."""
    black, white = np.asarray(on_black.getchannel("G")), np.asarray(on_white.getchannel("G"))
    alpha = Image.fromarray(255 - (np.maximum(white, black) - black))
    return Image.merge("RGBa", (*on_black.split(), alpha)).convert("RGBA")
