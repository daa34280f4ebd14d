"""The demo's four pictures: the window's work on the shipped samples, with no window."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from homolog.app.scene import annotations, pictures
from homolog.app.scene.figures import Figure, make_figure
from homolog.app.scene.offscreen import completed, offscreen_scene
from homolog.app.scene.picture import LIGHT
from homolog.app.scene.scene import Scene
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.state.opening import load_item, open_document
from homolog.app.state.quantities import CHECKERBOARD, SHAPE_COLOURS, Colouring
from homolog.app.state.results import result_item, showing_result
from homolog.engine.progress import Progress, portion
from homolog.engine.registration import register
from homolog.engine.settings import Device
from homolog.engine.signatures.neighbours import Neighbours
from homolog.engine.signatures.search import find_neighbours
from homolog.resources import demo_paths

SIZE = (960, 720)
ANIMATION_SIZE = (640, 480)
COLUMNS, ROWS = 4, 2
FILES = ("axes.png", "neighbours.png", "control_points.png", "registration.gif")


def write_demo(folder: Path, device: Device, progress: Progress) -> dict[str, Any]:
    axes, neighbours, control_points, animation = (folder / name for name in FILES)
    with offscreen_scene() as scene:
        pair = open_document(demo_paths()[:2], portion(progress, 0, 0.05), device)
        source, target = pair.items
        alone = pair.showing_only([source.key])
        pictures.save_picture(axes, scene.snapshot(alone.with_view(axes=True).fitted(), SIZE, 1.2))
        found = find_neighbours(source.shape, pair.search, progress=portion(progress, 0.05, 0.15))
        pictures.save_picture(neighbours, _gallery(scene, source, found))
        compressed = completed(alone.with_view(control_points=True).fitted(), portion(progress, 0.15, 0.25))
        pictures.save_picture(control_points, scene.snapshot(compressed, SIZE, 1.2))
        registration = register(source.shape, target.shape, pair.registration, progress=portion(progress, 0.25, 0.75))
        moved = result_item(registration, source.as_party(), target.as_party())
        result = showing_result(pair, replace(moved, colouring=Colouring(CHECKERBOARD))).fitted()
        snapshot = partial(
            make_figure, figure=Figure(size=ANIMATION_SIZE, pixel_ratio=0.9, moving=True), take=scene.take
        )
        frames = pictures.animate(result, pictures.FRAMES, snapshot, portion(progress, 0.75, 1), detail=False)
        pictures.save_animation(animation, frames)
    assert compressed.control_points is not None
    return {
        "files": [str(folder / name) for name in FILES],
        "nearest": found.neighbours[0].name,
        "relative_error": compressed.control_points.compression.relative_error,
        "mean_distance": registration.report.mean_distance,
    }


def _gallery(scene: Scene, query: Item, found: Neighbours) -> Image.Image:
    """The query, then its neighbours in order."""
    tiles = [(query, f"Query: {query.name}")]
    for rank, neighbour in enumerate(found.neighbours[: COLUMNS * ROWS - 1], 1):
        assert neighbour.path is not None
        item = replace(load_item(neighbour.path), colour=SHAPE_COLOURS[1 if neighbour.close else -1])
        tiles.append((item, f"{rank}. {neighbour.name}  {neighbour.similarity:.2f}"))
    width, height = SIZE[0] // COLUMNS, SIZE[1] // ROWS
    sheet = Image.new("RGB", SIZE, LIGHT.top)
    for index, (item, caption) in enumerate(tiles):
        document = Document(items=(item,), aspect=width / height).with_view(marker=False, scale_bar=False).fitted()
        tile, tag = scene.snapshot(document, (width, height), 1), annotations.tag(caption, 13, LIGHT, 1)
        tile.paste(tag, ((width - tag.width) // 2, height - tag.height - 12), tag)
        sheet.paste(tile, (index % COLUMNS * width, index // COLUMNS * height))
    return sheet
