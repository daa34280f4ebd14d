"""Keeps a plotter's actors in step with a document, and takes pictures of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyvista as pv
from PIL import Image
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

from homolog.app.scene.compose import compose
from homolog.app.scene.lens import Lens
from homolog.app.scene.picture import LIGHT, Picture
from homolog.app.scene.stamping import annotate
from homolog.app.scene.view import View
from homolog.app.state.camera import Camera
from homolog.app.state.document import Document
from homolog.engine.errors import InputError

PLOTTER_OPTIONS = {"shape": (1, 2), "border": False, "lighting": "none"}
MAX_PICTURE_SIDE = 8192
MIN_PICTURE_SIDE = 16
MAX_SUPERSAMPLED_PIXELS = 2_500_000


@dataclass(frozen=True, eq=False)
class Shot:
    """All that one rendering needs, as values that can go to another process."""

    picture: Picture
    camera: Camera
    size: tuple[int, int]
    pixel_ratio: float
    """Grown in proportion to the size, it enlarges the view faithfully."""
    transparent: bool = False

    def __post_init__(self) -> None:
        check_sides(self.size)


def check_sides(size: tuple[int, int]) -> None:
    if not all(MIN_PICTURE_SIDE <= side <= MAX_PICTURE_SIDE for side in size):
        limits = f"from {MIN_PICTURE_SIDE} to {MAX_PICTURE_SIDE:,} pixels"
        raise InputError(f"a picture's sides must be {limits}, not {size[0]:,} and {size[1]:,}")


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
        self._shown: tuple[Picture, bool, float] | None = None

    def draw(self, document: Document, pixel_ratio: float = 1.0, draft: bool = False) -> None:
        """Get ready for the next render. A `draft` is coarse and quick."""
        subject = document, document.view.grid and document.camera.facing_axis
        if subject != self._subject:
            self._subject, self._picture = subject, compose(document)
        self._present(self._picture, document.camera, pixel_ratio, draft)

    @property
    def drafting(self) -> bool:
        return bool(self._shown and self._shown[1])

    def view_at(self, x: float) -> View:
        left, right = self.views
        return right if right.renderer.GetDraw() and x >= right.left else left

    def snapshot(self, document: Document, size: tuple[int, int], pixel_ratio: float) -> Image.Image:
        return self._take(Shot(compose(document), document.camera, size, pixel_ratio))

    def take(self, shots: Sequence[Shot]) -> list[Image.Image]:
        return [self._take(shot) for shot in shots]

    def _take(self, shot: Shot) -> Image.Image:
        width, height = shot.size
        factor = 2 if width * height <= MAX_SUPERSAMPLED_PIXELS and max(shot.size) <= MAX_PICTURE_SIDE // 2 else 1
        before = self._window.GetSize()
        self._window.SetSize(width * factor, height * factor)
        try:
            flats = ("black", "white") if shot.transparent else (None,)
            images = [self._render(shot, shot.pixel_ratio * factor, flat).reduce(factor) for flat in flats]
        finally:
            self._window.SetSize(*before)
        return _cut_out(*images) if shot.transparent else images[0]

    def _present(self, picture: Picture, camera: Camera, ratio: float, draft: bool, flat: str | None = None) -> None:
        """`flat` replaces the backdrop by one colour."""
        (width, height), linkage = self._window.GetSize(), picture.linkage
        middle = width // 2 if linkage else width
        cameras = camera, linkage.camera(camera) if linkage else camera
        before, self._shown = self._shown, (picture, draft, ratio)
        parts = zip(self.views, (picture.left, picture.right), cameras, (0, middle), (middle, width), strict=True)
        for view, pane, its_camera, left, right in parts:
            if before != self._shown:
                view.show(pane, draft, ratio, picture.view.back_faces)
            view.renderer.SetDraw(right > left)
            if right > left:
                view.renderer.SetViewport(left / width, 0, right / width, 1)
                view.renderer.SetUseFXAA(not draft)
                view.fill(picture.backdrop, flat)
                view.aim(Lens(its_camera, picture.view.orthographic, (right - left, max(height, 1))), left)
                view.mark(picture.view.landmark_size, ratio)
                annotate(view, picture, ratio)
            view.sweep()

    def _render(self, shot: Shot, pixel_ratio: float, flat: str | None) -> Image.Image:
        self._present(shot.picture, shot.camera, pixel_ratio, False, flat)
        for view in self.views:
            view.renderer.UseFXAAOff()
        self._window.Render()
        width, height = self._window.GetSize()
        pixels = vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
        return Image.frombuffer("RGB", (width, height), pv.convert_array(pixels), "raw", "RGB", 0, -1)


def _cut_out(on_black: Image.Image, on_white: Image.Image) -> Image.Image:
    """What shows of the backdrop gives each pixel's alpha exactly, through translucent surfaces and text alike."""
    black, white = np.asarray(on_black.getchannel("G")), np.asarray(on_white.getchannel("G"))
    alpha = Image.fromarray(255 - (np.maximum(white, black) - black))
    return Image.merge("RGBa", (*on_black.split(), alpha)).convert("RGBA")
