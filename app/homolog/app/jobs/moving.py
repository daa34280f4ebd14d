"""Makes aligned, mirrored and warped copies of shapes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from homolog.app.jobs.pool import Job
from homolog.app.jobs.registering import effective_settings
from homolog.app.jobs.service import Service
from homolog.app.state.items import Item
from homolog.app.state.results import moved_item
from homolog.engine.arrays import Floats
from homolog.engine.shapes.mesh import Convention

if TYPE_CHECKING:
    from homolog.engine.registration import Warp


class Moving(Service):
    """Each copy is a new shape. The original is hidden, and gives the copy its role."""

    def align(self, source: Item, target: Item) -> None:
        settings = effective_settings(self.document)
        if settings.align in (None, "none"):
            settings = replace(settings, align="similarity")

        def work(job: Job) -> Item:
            from homolog.engine.registration import align

            marks = {"source_landmarks": source.landmarks, "target_landmarks": target.landmarks}
            similarity = align(source.shape, target.shape, settings, **marks, progress=job)
            return _mapped(source, "aligned", similarity.apply, target.shape.original.convention)

        self._submit("Align", "Aligning", source, work)

    def mirror(self, item: Item) -> None:
        """In the plane of constant X through the centroid."""

        def reflect(points: Floats) -> Floats:
            return np.column_stack([2 * item.drawable.axes.centroid[0] - points[:, 0], points[:, 1:]])

        self._submit("Mirror", "Mirroring", item, lambda _: _mapped(item, "mirrored", reflect, None))

    def warp(self, item: Item, warp: "Warp | Path", inverse: bool) -> None:
        def work(job: Job) -> Item:
            from homolog.engine.registration import Warp

            carrier = Warp.load(warp) if isinstance(warp, Path) else warp
            landmarks = item.landmarks and carrier.carry(item.landmarks, inverse=inverse)
            shape = carrier.carry(item.shape, inverse=inverse, progress=job)
            return moved_item(item, "unwarped" if inverse else "warped", shape, landmarks)

        self._submit("Apply warp", "Warping", item, work, takes_role=False)

    def _submit(self, label: str, title: str, item: Item, work: Callable[[Job], Item], takes_role: bool = True) -> None:
        self.pool.submit(f"move {item.key}", title, work, partial(self._add, label, item, takes_role), keys=[item.key])

    def _add(self, label: str, original: Item, takes_role: bool, copy: Item) -> None:
        before = self.document
        document = before.adding(copy).with_items([original.key], visible=False)
        roles = before.source_key, before.target_key
        source, target = (copy.key if takes_role and key == original.key else key for key in roles)
        self.store.edit(label, replace(document, source_key=source, target_key=target, beside=None).presented())


def _mapped(item: Item, suffix: str, move: Callable[[Floats], Floats], convention: Convention | None) -> Item:
    shape = item.shape.moved_to(move(item.shape.original.vertices), convention)
    marks = item.landmarks
    moved = marks and replace(marks, points=move(marks.points), convention=shape.original.convention)
    return moved_item(item, suffix, shape, moved)
