"""Animations of an atlas's modes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL.Image import Image

from homolog.app.scene import pictures
from homolog.app.state.camera import Camera, vector
from homolog.app.state.document import Document
from homolog.app.state.exhibit import Exhibit
from homolog.app.state.items import Item
from homolog.app.state.quantities import OUTLYING_PERCENT, Quantity
from homolog.engine.populations.settings import SHOWN_DEVIATIONS, SHOWN_MODES
from homolog.engine.progress import Progress, portion

if TYPE_CHECKING:
    from homolog.engine.populations.modes import Atlas

ANIMATION_SIZE = 640, 480


def reach_of(atlas: "Atlas", mode: int, progress: Progress) -> float:
    """The top of the colour map: about the furthest that a mode moves the mean, as far as it is animated."""
    shifts = atlas.shape_at([0.0] * mode + [SHOWN_DEVIATIONS], progress).vertices - atlas.template.vertices
    return float(np.percentile(np.linalg.norm(shifts, axis=1), 100 - OUTLYING_PERCENT))


def posed(template: Item, atlas: "Atlas", deviations: list[float], reach: float, progress: Progress) -> Item:
    """The template's item, so many standard deviations along each of the first modes, coloured by how far it moved."""
    shape = atlas.shape_at(deviations, progress)
    shifts = np.linalg.norm(shape.vertices - template.shape.vertices, axis=1)
    moved = Quantity("displacement", "Displacement", shifts, "From the mean", is_length=True, limits=(0, reach))
    return replace(template, drawable=template.drawable.moved_like(shape), landmarks=None).coloured_by(moved)


def over_ghost(owner: str, item: Item, mean: Item) -> Exhibit:
    return Exhibit(owner=owner, title="The mean shape, moved along its modes", item=item, ghost=mean)


def mode_frames(
    template: Item, atlas: "Atlas", mode: int, snapshot: Callable[[Item], Image], progress: Progress
) -> Iterator[Image]:
    """One swing from the mean to either side and back. Each pose is drawn once and shown twice."""
    quarter, reach = pictures.FRAMES // 3, reach_of(atlas, mode, portion(progress, 0, 0))
    drawn: dict[int, Image] = {}
    for step in (*range(quarter), *range(quarter, -quarter, -1), *range(-quarter, 1)):
        if step not in drawn:
            share = portion(progress, *[len(drawn) / (2 * quarter + 1)] * 2)
            deviations = SHOWN_DEVIATIONS * float(np.sin(np.pi / 2 * step / quarter))
            drawn[step] = snapshot(posed(template, atlas, [0.0] * mode + [deviations], reach, share))
        yield drawn[step]


def write_mode_animations(folder: Path, atlas: "Atlas", progress: Progress) -> None:
    """pc1.gif and so on, with no display."""
    from homolog.app.scene.figures import Figure, make_figure
    from homolog.app.scene.offscreen import offscreen_scene

    template, modes = Item.of(atlas.template), min(SHOWN_MODES, len(atlas.variances))
    longest, middle, shortest = template.drawable.axes.axes
    camera = Camera(back=vector(shortest + 0.5 * middle + 0.3 * longest), up=vector(middle))
    document = Document(items=(template,), camera=camera, aspect=ANIMATION_SIZE[0] / ANIMATION_SIZE[1]).fitted()
    document = replace(document, camera=document.camera.zoomed(0.8))
    with offscreen_scene() as scene:

        def draw(item: Item) -> Image:
            figure = Figure(size=ANIMATION_SIZE, pixel_ratio=1, moving=True)
            return make_figure(replace(document, exhibit=over_ghost("", item, template)), figure, scene.take)

        for mode in range(modes):
            share = portion(progress, mode / modes, (mode + 1) / modes)
            frames = mode_frames(template, atlas, mode, draw, share)
            pictures.save_animation(folder / f"pc{mode + 1}.gif", frames)
