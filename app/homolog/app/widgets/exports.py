"""The Export menu's pictures, animations, meshes and warps."""

import math
from collections.abc import Sequence
from functools import partial

from PIL.Image import Image
from PIL.ImageQt import ImageQt
from PySide6.QtWidgets import QApplication

from homolog.app.jobs.pool import Job
from homolog.app.scene import pictures
from homolog.app.scene.apart import take_apart
from homolog.app.scene.figures import Figure, make_figure
from homolog.app.scene.scene import Shot
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.widgets.actions import Action, needs_comparison, needs_course, needs_result, needs_scene, needs_shape
from homolog.app.widgets.context import Context
from homolog.app.widgets.dialogs import kinds_of
from homolog.app.widgets.export_dialogs import AnimationDialog, FigureDialog
from homolog.app.widgets.viewport import Viewport
from homolog.engine.formats import writable_suffixes


class Exports:
    def __init__(self, context: Context, viewport: Viewport) -> None:
        self._context, self._viewport = context, viewport
        self._exporting = context.workspace.exporting
        add = partial(Action, menu="Export", icon="tray-arrow-down", blocked=needs_result)
        context.actions.add(
            add(
                "export.screenshot",
                "Picture…",
                "Save or copy a picture of the view, for the screen or for print",
                self._ask_for_figure,
                shortcut="Ctrl+E",
                icon="camera-outline",
                blocked=needs_scene,
            ),
            add(
                "export.copy",
                "Copy the view",
                "Put a picture of the view on the clipboard",
                lambda: self.copy(viewport.figure_of(self._view_size)),
                shortcut="Ctrl+Shift+C",
                icon="content-copy",
                blocked=needs_scene,
            ),
            add(
                "export.animation",
                "Animation…",
                "Save the timeline as a GIF or an MP4",
                self._ask_for_animation,
                icon="filmstrip",
                blocked=needs_course,
            ),
            add(
                "export.result",
                "Moved mesh…",
                "Save the displayed result as it lies at the timeline's moment, with every colouring as an array",
                lambda: self._save_shape(self._result),
                blocked=needs_course,
                starts_group=True,
            ),
            add(
                "export.comparison",
                "Compared mesh…",
                "Save the displayed comparison, with its signed distances as an array",
                lambda: self._save_shape(context.document.comparison or context.current),
                blocked=needs_comparison,
            ),
            add(
                "export.warp",
                "Warp…",
                "Save the displayed registration's warp, to apply it to other shapes later",
                self._save_warp,
            ),
            add(
                "export.shape",
                "Export the current shape…",
                "Save the current shape in any mesh format",
                lambda: self._save_shape(context.current),
                blocked=needs_shape,
            ),
        )

    def copy(self, figure: Figure) -> None:
        def done(image: Image) -> None:
            QApplication.clipboard().setImage(ImageQt(image).copy())
            self._context.store.notify(
                f"Copied a picture of {image.width:,} \N{MULTIPLICATION SIGN} {image.height:,} pixels."
            )

        work = partial(self._draw, self._context.document, figure)
        self._context.workspace.pool.submit("copy the view", "Copying the view", work, done)

    def save_figure(self, figure: Figure) -> None:
        opaque = {} if figure.ground == "transparent" else {"JPEG": [".jpg", ".jpeg"], "PDF": [".pdf"]}
        kinds, document = {"PNG": [".png"], "TIFF": [".tif", ".tiff"], **opaque}, self._context.document
        if path := self._context.dialogs.save_file("Save the picture", "view", kinds):
            self._exporting.write(
                path, lambda job: pictures.save_picture(path, self._draw(document, figure, job), figure.dpi)
            )

    def _draw(self, document: Document, figure: Figure, job: Job) -> Image:
        def take(shots: Sequence[Shot]) -> list[Image]:
            quick = sum(shot.size[0] * shot.size[1] for shot in shots) <= job.ask(lambda: math.prod(self._view_size))
            return job.ask(partial(self._viewport.take, shots)) if quick else take_apart(shots, job)

        return make_figure(pictures.in_detail(document), figure, take)

    def save_animation(self, suffix: str, size: tuple[int, int], frames: int, detail: bool) -> None:
        document = self._context.document
        if path := self._context.dialogs.save_file("Save the animation", self._result.name, kinds_of([suffix])):

            def work(job: Job) -> None:
                def snapshot(frame: Document) -> Image:
                    return job.ask(partial(self._viewport.frame, frame, size))

                pictures.save_animation(path, pictures.animate(document, frames, snapshot, job, detail))

            self._exporting.write(path, work)

    @property
    def _result(self) -> Item:
        assert self._context.document.running is not None
        return self._context.document.running

    @property
    def _view_size(self) -> tuple[int, int]:
        size = self._viewport.size() * self._viewport.devicePixelRatioF()
        return size.width(), size.height()

    def _ask_for_figure(self) -> None:
        dialog = FigureDialog(self._view_size, self._viewport.height(), self._context.dialogs.window)
        dialog.copy_asked.connect(self.copy)
        dialog.save_asked.connect(self.save_figure)
        dialog.open()

    def _ask_for_animation(self) -> None:
        dialog = AnimationDialog(self._view_size, self._context.dialogs.window)
        dialog.save_asked.connect(self.save_animation)
        dialog.open()

    def _save_shape(self, item: Item) -> None:
        document = self._context.document
        time = document.view.time if item is document.running else 1.0
        stem = item.name if time == 1 else f"{item.name} at {item.morph.dial.reading(time) if item.morph else time:.2f}"
        kinds = kinds_of(writable_suffixes(item.shape.kind))
        if path := self._context.dialogs.save_file("Export the shape", stem, kinds):
            self._exporting.shape(path, item)

    def _save_warp(self) -> None:
        item = self._result
        fit = item.fit
        if fit and (
            path := self._context.dialogs.save_file("Export the warp", f"{item.name} warp", {"Warp": [".npz"]})
        ):
            self._exporting.write(path, lambda _: fit.warp.save(path))
