"""Pictures with no window."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyvista as pv

from homolog.app.scene import pictures
from homolog.app.scene.figures import Figure, make_figure
from homolog.app.scene.graphics import opengl_renderer
from homolog.app.scene.scene import PLOTTER_OPTIONS, Scene
from homolog.app.state.document import ControlPoints, Document
from homolog.app.state.results import rank_for_sliders
from homolog.engine.errors import InputError
from homolog.engine.progress import Progress, silent


@contextmanager
def offscreen_scene(probed: bool = False) -> Iterator[Scene]:
    """`probed` where OpenGL is known to work."""
    if not probed:
        opengl_renderer()
    options: dict[str, Any] = {**PLOTTER_OPTIONS, "off_screen": True}
    # VTK warns of each back end that it tries in vain, on the way to one that works.
    with pv.vtk_verbosity("error"):
        plotter = pv.Plotter(**options)
        try:
            yield Scene(plotter)
        finally:
            plotter.close()


def completed(document: Document, progress: Progress = silent) -> Document:
    """With what the window's jobs would have filled in: the control points, and a result's full detail."""
    item, settings = document.current, document.compression
    if item and document.view.control_points:
        compression = rank_for_sliders(item.shape, settings, progress).at(settings.m)
        document = replace(document, control_points=ControlPoints(item.shape, settings, compression))
    return pictures.in_detail(document)


def write_picture(path: Path, document: Document, figure: Figure, progress: Progress = silent) -> None:
    """A picture or an animation, by the suffix of `path`."""
    pictures.check_suffix(path, pictures.PICTURE_SUFFIXES + pictures.ANIMATION_SUFFIXES)
    moving, clear = path.suffix.lower() in pictures.ANIMATION_SUFFIXES, figure.ground == "transparent"
    if moving and (clear or not document.course):
        cause = "cannot be transparent" if clear else "needs a session that shows a registration"
        raise InputError(f"{path}: an animation {cause}")
    with offscreen_scene() as scene:
        snapshot = partial(make_figure, figure=replace(figure, moving=moving), take=scene.take)
        if moving:
            pictures.save_animation(path, pictures.animate(document, pictures.FRAMES, snapshot, progress, detail=False))
        else:
            pictures.save_picture(path, snapshot(completed(document, progress)), figure.dpi)
