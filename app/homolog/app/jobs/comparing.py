"""Compares the source with the target with no warp, and measures again after a nudge."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from homolog.app.jobs.pool import Job
from homolog.app.jobs.service import Service
from homolog.app.state.fits import Party
from homolog.app.state.items import Item
from homolog.app.state.results import comparison_item, showing_result
from homolog.app.state.viewing import Nudge
from homolog.engine.arrays import Floats

CHANNEL = "compare"


class Comparing(Service):
    def start(self, **options: Any) -> None:
        """With the options of the engine's `compare`."""
        source, target = self.document.source, self.document.target
        assert source is not None
        assert target is not None
        work = partial(self._compare, source.as_party(), target.as_party(), options)
        self.pool.submit(CHANNEL, "Comparing", work, self._keep, keys=[source.key, target.key])

    def nudge(self, turn: Floats, shift: Floats) -> None:
        """Turn the displayed comparison about its centre, by a rotation vector, and shift it."""
        from scipy.spatial.transform import Rotation

        item, before = self.document.comparison, self.document.nudge or Nudge(np.eye(4))
        if item:
            self.pool.cancel(CHANNEL)
            centre, step = before.apply(item.drawable.axes.centroid[None])[0], np.eye(4)
            step[:3, :3] = Rotation.from_rotvec(turn).as_matrix()
            step[:3, 3] = centre + shift - step[:3, :3] @ centre
            self.store.update(nudge=Nudge(step @ before.matrix))

    def settle(self) -> None:
        """Measure the comparison where it has been nudged to."""
        item, nudge = self.document.comparison, self.document.nudge
        if not (item and item.compared and nudge):
            self.store.update(nudge=None)
            return
        compared = item.compared
        options = {"transform": nudge.matrix @ np.array(compared.report["transform"])}
        work = partial(self._compare, compared.source, compared.target, options)
        self.pool.submit(CHANNEL, "Comparing", work, partial(self._replace, item.key), keys=[item.key], quiet=True)

    def _compare(self, source: Party, target: Party, options: dict[str, Any], job: Job) -> Item:
        from homolog.engine.comparison import compare

        settings = self.document.registration
        shapes, marks = (source.drawable.shape, target.drawable.shape), (source.landmarks, target.landmarks)
        found = compare(*shapes, landmarks=marks, seed=settings.seed, device=settings.device, progress=job, **options)
        return comparison_item(found, source, target)

    def _keep(self, item: Item) -> None:
        document = showing_result(replace(self.document, nudge=None), item)
        self.store.edit("Compare", document.with_view(side_by_side=False).fitted())

    def _replace(self, key: str, item: Item) -> None:
        measured = {name: getattr(item, name) for name in ("drawable", "quantities", "landmarks", "compared")}
        self.store.edit("Nudge", replace(self.document.with_items([key], **measured), nudge=None), ("nudge", key))
