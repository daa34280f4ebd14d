"""Makes aligned, mirrored, cropped and warped copies of shapes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from homolog.app.jobs.pool import Job
from homolog.app.jobs.registering import effective_settings
from homolog.app.jobs.service import Service
from homolog.app.state import regions
from homolog.app.state.items import Item
from homolog.app.state.numbers import placement
from homolog.app.state.results import moved_item
from homolog.app.state.viewing import Nudge
from homolog.engine.arrays import Floats
from homolog.engine.settings import Align
from homolog.engine.shapes.shape import Shape

if TYPE_CHECKING:
    from homolog.engine.registration import Warp


class Moving(Service):
    """Each copy is a new shape. The original is hidden, and gives the copy its role."""

    def align(self, source: Item, target: Item, how: Align) -> None:
        settings = replace(effective_settings(self.document), align=how)

        def work(job: Job) -> Item:
            from homolog.engine.alignment import align

            ours, theirs = (regions.subject_of(item.as_party()) for item in (source, target))
            marks = source.landmarks, target.landmarks
            found = align(ours, theirs, settings, source_landmarks=marks[0], target_landmarks=marks[1], progress=job)
            note = f"{source.name} was aligned to {target.name}: {placement(found.scale, found.mirrored)}."
            unit = target.unit if how == "similarity" else source.unit
            return _mapped(source, "aligned", found.matrix, target.shape, note=note, unit=unit)

        self._submit("Align", "Aligning", source, work)

    def mirror(self, item: Item) -> None:
        """In the plane of constant X through the centroid."""
        matrix = np.diag([-1.0, 1, 1, 1])
        matrix[0, 3] = 2 * item.drawable.axes.centroid[0]
        self._submit("Mirror", "Mirroring", item, lambda _: _mapped(item, "mirrored", matrix, None, unit=item.unit))

    def crop(self, item: Item) -> None:
        self._submit("Crop", "Cropping", item, partial(regions.cropped, item))

    def warp(self, item: Item, warp: "Warp | Path", inverse: bool, unit: str = "") -> None:
        settings = self.document.registration

        def work(job: Job) -> Item:
            from homolog.engine.registration import Warp

            carrier = replace(Warp.load(warp) if isinstance(warp, Path) else warp, device=settings.device)
            shape, marks = carrier.carry(item.shape, inverse=inverse, progress=job), item.landmarks
            # They ride with their own shape, which need not be the one that the warp was fitted on.
            points = carrier.apply(marks.points if marks else np.empty((0, 3)), inverse=inverse)
            landmarks = marks and replace(marks, points=points, convention=shape.original.convention)
            return moved_item(item, "unwarped" if inverse else "warped", shape, landmarks, unit=unit)

        self._submit("Apply warp", "Warping", item, work, takes_role=False)

    def _submit(self, label: str, title: str, item: Item, work: Callable[[Job], Item], takes_role: bool = True) -> None:
        self.pool.submit(f"move {item.key}", title, work, partial(self._add, label, item, takes_role), keys=[item.key])

    def _add(self, label: str, original: Item, takes_role: bool, copy: Item) -> None:
        before = self.document
        document = before.adding(copy).with_items([original.key], visible=False)
        roles = before.source_key, before.target_key
        source, target = (copy.key if takes_role and key == original.key else key for key in roles)
        self.store.edit(label, replace(document, source_key=source, target_key=target).presented())
        if copy.note:
            self.store.notify(copy.note)


def _mapped(item: Item, suffix: str, matrix: Floats, frame: Shape | None, **more: str) -> Item:
    shape, marks = item.shape.transformed(matrix, frame), item.landmarks
    moved = marks and replace(marks, points=Nudge(matrix).apply(marks.points), convention=shape.original.convention)
    return moved_item(item, suffix, shape, moved, **more)
