"""Makes aligned, mirrored, cropped and warped copies of shapes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from homolog.app.jobs.pool import Job
from homolog.app.jobs.registering import effective_settings
from homolog.app.jobs.service import Service
from homolog.app.state import regions
from homolog.app.state.fits import Fit
from homolog.app.state.items import Item
from homolog.app.state.numbers import placement
from homolog.app.state.parts import joined, parted
from homolog.app.state.quantities import FROM_FILE, Colouring
from homolog.app.state.results import mapped_item, moved_item
from homolog.engine.settings import Align
from homolog.engine.shapes.subject import Part, Subject
from homolog.engine.shapes.vertex_arrays import with_arrays

if TYPE_CHECKING:
    from homolog.engine.registration import Warp

REGION = "region"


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
            return mapped_item(source, "aligned", found.matrix, target.shape, note=note, unit=unit)

        self._submit("Align", "Aligning", source, work)

    def mirror(self, item: Item) -> None:
        """In the plane of constant X through the centroid."""
        matrix = np.diag([-1.0, 1, 1, 1])
        matrix[0, 3] = 2 * item.drawable.axes.centroid[0]
        self._submit("Mirror", "Mirroring", item, lambda _: mapped_item(item, "mirrored", matrix, None, unit=item.unit))

    def crop(self, item: Item) -> None:
        self._submit("Crop", "Cropping", item, partial(regions.cropped, item))

    def combine(self, items: Sequence[Item]) -> None:
        """As the parts of one subject, which take their names from the list."""

        def work(_: Job) -> Item:
            subject = Subject(tuple(Part(item.name, item.shape) for item in items))
            return replace(Item.of(joined(subject)), unit=items[0].unit, note="Its parts pair with another's by name.")

        def done(copy: Item) -> None:
            document = self.document.with_items([item.key for item in items], visible=False)
            roles = [
                None if key in {item.key for item in items} else key
                for key in (document.source_key, document.target_key)
            ]
            self.store.edit(
                "Combine", replace(document, source_key=roles[0], target_key=roles[1]).adding(copy).presented()
            )

        self.pool.submit(f"move {items[0].key}", "Combining", work, done, keys=[item.key for item in items])

    def carry_arrays(self, fit: Fit, giver: Item) -> None:
        """Put the arrays and the painted region of a fit's source on a copy of its target, or the reverse."""
        back = giver.key == fit.target.key
        ours, theirs = (fit.target, fit.source) if back else (fit.source, fit.target)
        taker = self.document.find(theirs.key) or Item.of_party(theirs)

        def work(job: Job) -> Item:
            from homolog.engine.transfer import arrays_to_source, arrays_to_target

            arrays = {each.name: each.values for each in giver.quantities}
            if giver.ignored is not None:
                arrays[REGION] = giver.ignored.astype(np.uint8)
            given, taken = parted(with_arrays(giver.shape, arrays)), parted(taker.shape, theirs.ignored)
            shape = arrays_to_source(fit.warp, taken, given) if back else arrays_to_target(fit.warp, given, taken)
            copy = Item.of(shape, None, job)
            shown = REGION if giver.ignored is not None else giver.colouring.by.removeprefix(FROM_FILE)
            colouring = Colouring(FROM_FILE + shown) if FROM_FILE + shown in copy.all_quantities else copy.colouring
            note = f"It has the arrays of {ours.name}, carried by their registration."
            return replace(copy, name=f"{taker.name} labelled", unit=taker.unit, note=note, colouring=colouring)

        def done(copy: Item) -> None:
            document = self.document.adding(copy).showing_only([copy.key]).with_view(side_by_side=False)
            self.store.edit("Carry the arrays", replace(document, tool=None).fitted())

        self.pool.submit(f"move {giver.key}", "Carrying the arrays", work, done, keys=[giver.key])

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
