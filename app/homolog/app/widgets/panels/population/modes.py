"""A scree plot, and sliders that shoot the mean template along several modes at once."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PIL.Image import Image
from PySide6.QtWidgets import QPushButton

from homolog.app.jobs.pool import Job
from homolog.app.jobs.studying import OWNER
from homolog.app.scene import pictures
from homolog.app.scene.legends import as_colours
from homolog.app.scene.plots import LINE_COLOURS, Bars
from homolog.app.scene.population_pictures import ANIMATION_SIZE, mode_frames, over_ghost
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, Slider, explained, form, label, row, show_rows, tooltip
from homolog.app.widgets.dialogs import kinds_of
from homolog.app.widgets.panels.population.page import Page
from homolog.app.widgets.plot import styled_plot
from homolog.app.widgets.viewport import Viewport
from homolog.engine.formats import save, writable_suffixes

SLIDERS = 5
BARS = 10
REACH = 3
SCREE_TITLES = "Mode", "Variance %"


class ModesPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._declare_actions()
        self.plot: Any = None
        self._modes = 0
        tip = "How far the mean shape moves along this mode, in standard deviations"
        self.sliders = [Slider(-REACH, REACH, tip, decimals=1, suffix=" SD") for _ in range(SLIDERS)]
        self._form = form({f"PC{number}": slider for number, slider in enumerate(self.sliders, 1)})
        self.reset = explained(QPushButton("Mean shape"), "Put every slider back to zero")
        self.animated = Choice({}, "The mode to animate")
        actions = context.actions
        self.add(
            label("Each slider deforms the mean shape along one mode; they add up.", "muted"),
            self._form,
            row(self.reset, actions.button("export.mode_shape", "Save the mesh…")),
            row(self.animated, actions.button("export.mode_animation", "Save an animation…")),
        )
        for slider in self.sliders:
            slider.moved.connect(self.shoot)
        self.reset.clicked.connect(self._to_mean)
        self.studying.opened_one.connect(self._fill)
        self.store.watch(lambda document: document.dark, lambda _: self._restyle())

    @property
    def deviations(self) -> list[float]:
        return [slider.box.value() for slider in self.sliders[: self._modes]]

    def needs(self, document: Document) -> str | None:
        return self.needs_atlas(document)

    def entered(self) -> None:
        self.shoot()

    def shoot(self) -> None:
        self.studying.pose(self.deviations)

    def _declare_actions(self) -> None:
        add = partial(Action, menu="Export/Population", blocked=self.needs_atlas)
        self.context.actions.add(
            add(
                "export.mode_shape", "Shape along the modes…", "Save the mean as the sliders move it", self._save_shape
            ),
            add("export.mode_animation", "Animation of a mode…", "Save one mode as a GIF or an MP4", self._animate),
            add("export.scree", "Plot of the modes' shares…", "Save the bar plot as SVG or PDF", self._save_scree),
        )

    def _fill(self) -> None:
        if not (atlas := self.studying.atlas):
            return
        from pyqtgraph import BarGraphItem

        if self.plot is None:
            self.plot = styled_plot(*SCREE_TITLES, self.store.document.dark)
            self.plot.setFixedHeight(160)
            self.plot.setToolTip(tooltip("The share of all variation in shape that each mode accounts for"))
            self.column.insertWidget(0, self.plot)
        shares = 100 * atlas.shares[:BARS]
        numbers = np.arange(1, len(shares) + 1)
        self.plot.clear()
        self.bars = BarGraphItem(x=numbers, height=shares, width=0.7, brush=LINE_COLOURS[0], pen=LINE_COLOURS[0])
        self.plot.addItem(self.bars)
        self.plot.getAxis("bottom").setTicks([[(number, str(number)) for number in numbers]])
        self._modes = min(SLIDERS, len(shares))
        show_rows(self._form, {slider: mode < self._modes for mode, slider in enumerate(self.sliders)})
        self._zero()
        self.animated.offer({mode: f"PC{mode + 1}" for mode in range(self._modes)})

    def _restyle(self) -> None:
        if self.plot is not None:
            styled_plot(*SCREE_TITLES, self.store.document.dark, self.plot)

    def _zero(self) -> None:
        for slider in self.sliders:
            slider.display(0)

    def _to_mean(self) -> None:
        self._zero()
        self.shoot()

    def _save_scree(self) -> None:
        assert self.studying.atlas is not None
        shares = 100 * self.studying.atlas.shares[:BARS]
        colours = as_colours(LINE_COLOURS[0]).repeat(len(shares), axis=0) / 255
        self.context.save_plot("modes", *SCREE_TITLES, Bars(np.arange(len(shares) + 1) + 0.5, shares, colours))

    def _save_shape(self) -> None:
        atlas, deviations = self.studying.atlas, self.deviations
        assert atlas is not None
        stem = " ".join(f"pc{mode + 1} {value:+g}" for mode, value in enumerate(deviations) if value) or "mean"
        kinds = kinds_of(writable_suffixes(atlas.template.kind))
        if path := self.context.dialogs.save_file("Export the shape", stem, kinds):
            self.context.workspace.exporting.write(path, lambda job: save(atlas.shape_at(deviations, job), path))

    def _animate(self) -> None:
        opened, mode = self.studying.opened, self.animated.currentIndex()
        viewport = self.context.dialogs.window.findChild(Viewport)
        assert opened is not None
        atlas, template, document = opened.atlas, opened.template, self.store.document
        exhibit = over_ghost(OWNER, template, template)
        if not document.find_shown(template.key):
            document = document.exhibiting(exhibit).fitted()
        kinds = kinds_of(pictures.writable_animations())
        if (
            atlas
            and viewport
            and (path := self.context.dialogs.save_file("Save the animation", f"pc{mode + 1}", kinds))
        ):

            def work(job: Job) -> None:
                def snapshot(item: Item) -> Image:
                    frame = document.exhibiting(replace(exhibit, item=item))
                    return job.ask(partial(viewport.frame, frame, ANIMATION_SIZE))

                pictures.save_animation(path, mode_frames(template, atlas, mode, snapshot, job))

            self.context.workspace.exporting.write(path, work)
