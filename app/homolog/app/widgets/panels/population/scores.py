"""A scatter plot of an atlas's scores, coloured by the user's own table."""

import html
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF

from homolog.app.scene.annotations import shortened
from homolog.app.state.document import Document
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, form, label, row, say, tooltip
from homolog.app.widgets.dialogs import PLOT_KINDS, TABLE_KINDS
from homolog.app.widgets.panels.population.fits import describe
from homolog.app.widgets.panels.population.page import MENU, Page
from homolog.app.widgets.plot import styled_plot
from homolog.app.widgets.theme import theme_for
from homolog.engine.populations.report.score_plot import MOST_NAMES, colour_by, save_score_plot, score_axes
from homolog.engine.populations.specimen import Specimen
from homolog.engine.populations.traits import Trait

HINT = "Each dot is a specimen, and near dots have like shapes. Click one to see it."
LONGEST_GROUP = 28
PLOT_PIXELS = 230
"""About the least side of the plot within its axes."""
SYMBOLS = {"t1": "\N{BLACK UP-POINTING TRIANGLE}&nbsp;flagged", "s": "\N{BLACK SQUARE}&nbsp;added"}


class ScoresPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._declare_actions()
        self.plot: Any = None
        self.names: list[Any] = []
        self.across, self.up = (Choice({}, f"What the {side} axis shows") for side in ("horizontal", "vertical"))
        self.colour = Choice({}, "A column of your own table of specimens")
        self.key = label()
        self.key.setTextFormat(Qt.TextFormat.RichText)
        self.details = label(HINT, "muted")
        actions = context.actions
        colouring = row(self.colour, actions.button("population.traits", "Table…"), stretch=self.colour)
        controls = form({"Across": self.across, "Up": self.up, "Colour": colouring})
        self.add(self.key, controls, self.details, actions.button("export.score_plot", "Save the plot…"))
        for choice in (self.across, self.up, self.colour):
            choice.chosen.connect(self._draw)
        self.studying.opened_one.connect(self._fill)
        self.studying.read_traits.connect(self._offer_traits)
        self.studying.chose.connect(self._draw)
        self.store.watch(lambda document: document.dark, lambda _: self._draw())

    def needs(self, document: Document) -> str | None:
        return self.needs_atlas(document)

    def _declare_actions(self) -> None:
        self.context.actions.add(
            Action(
                "population.traits",
                "Open your table of specimens…",
                "Open a table with a row for each specimen: one column of names, and others such as species or age",
                self._ask_for_traits,
                MENU,
                blocked=self.needs_study,
            ),
            Action(
                "export.score_plot",
                "Plot of the scores…",
                "Save the scatter plot as a picture",
                self._export,
                "Export/Population",
                blocked=self.needs_atlas,
                starts_group=True,
            ),
        )

    @property
    def _trait(self) -> Trait | None:
        index = self.colour.currentIndex()
        return self.studying.traits[index - 1] if 0 < index <= len(self.studying.traits) else None

    def _fill(self) -> None:
        if not (atlas := self.studying.atlas):
            return
        if self.plot is None:
            self._make_plot()
        for index, choice in enumerate((self.across, self.up)):
            choice.offer(dict(enumerate(score_axes(atlas))))
            choice.display(index)
        self._offer_traits()

    def _make_plot(self) -> None:
        from pyqtgraph import ScatterPlotItem

        self.plot = styled_plot("", "", self.store.document.dark)
        self.plot.setFixedHeight(280)
        self.dots = ScatterPlotItem(size=10, hoverable=True, hoverSize=13, tip=lambda x, y, data: tooltip(data))
        self.ring = ScatterPlotItem(size=19, brush=None)
        for item in (self.ring, self.dots):
            self.plot.addItem(item)
        self.dots.sigClicked.connect(self._clicked)
        self.column.insertWidget(0, self.plot)

    def _offer_traits(self) -> None:
        self.colour.offer(dict(enumerate(["None", *(trait.name for trait in self.studying.traits)])))
        self.colour.display(1 if self.studying.traits else 0)
        self._draw()

    def _draw(self) -> None:
        atlas, chosen = self.studying.atlas, self.studying.chosen
        axes = list(score_axes(atlas).items()) if atlas else []
        if not atlas or self.plot is None or self.across.count() != len(axes):
            return
        (x_title, x), (y_title, y) = axes[self.across.currentIndex()], axes[self.up.currentIndex()]
        dark = self.store.document.dark
        styled_plot(x_title, y_title, dark, self.plot)
        colours, key = colour_by(self._trait, len(atlas.names))
        specimens = self._specimens()
        flags = [each.flags if each else () for each in specimens]
        added = bool(self.studying.opened and self.studying.opened.host)
        symbols = ["t1" if own else "s" if added and each else "o" for each, own in zip(specimens, flags, strict=True)]
        tips = [", ".join([name, *own]) for name, own in zip(atlas.names, flags, strict=True)]
        self.dots.setData(x, y, brush=colours, pen=theme_for(dark).base, symbol=symbols, data=tips)
        named = sorted(range(len(tips)), key=lambda dot: symbols[dot] == "o")[:MOST_NAMES]
        rows = [specimens.index(chosen)] if chosen and chosen in specimens else []
        self.ring.setData(x[rows], y[rows], pen={"color": theme_for(dark).text, "width": 2})
        self.plot.setAspectLocked("Size" not in (x_title, y_title))
        self.plot.autoRange(padding=0.15, items=[self.dots])
        self._write_names([(tips[dot], x[dot], y[dot], bool(flags[dot])) for dot in named])
        entries = (
            f'<span style="color: {colour}">\N{BLACK CIRCLE}</span>&nbsp;{html.escape(text[:LONGEST_GROUP])}'
            for text, colour in key
        )
        marks = [words for symbol, words in SYMBOLS.items() if symbol in symbols]
        say(self.key, "&nbsp;&nbsp; ".join([*entries, *marks]))
        self.details.setText(describe(chosen) if chosen else HINT)

    def _specimens(self) -> list[Specimen | None]:
        """For each dot. Those of an atlas that this study only adds to are not at hand."""
        opened = self.studying.opened
        assert opened is not None
        assert opened.atlas is not None
        return [*[None] * (len(opened.atlas.names) - len(opened.study.fitted)), *opened.study.fitted]

    def _write_names(self, dots: list[tuple[str, float, float, bool]]) -> None:
        """In their order, leaving out those that would cover an earlier one. Pointing at a dot names any."""
        from pyqtgraph import TextItem

        theme, font = theme_for(self.store.document.dark), self.plot.getAxis("left").style["tickFont"]
        (left, right), (bottom, top) = self.plot.viewRange()
        for name in self.names:
            self.plot.removeItem(name)
        self.names, taken = [], list[QRectF]()
        for text, x, y, flagged in dots:
            words, leftwards = shortened(text, LONGEST_GROUP), int(x > (left + right) / 2)
            box = QFontMetricsF(font).boundingRect(words)
            across, down = PLOT_PIXELS * (x - left) / (right - left), PLOT_PIXELS * (top - y) / (top - bottom)
            box.moveTo(across - leftwards * box.width(), down)
            if not any(map(box.intersects, taken)):
                name = TextItem(words, theme.warning if flagged else theme.muted, anchor=(leftwards, 1))
                name.setFont(font)
                name.setPos(x, y)
                self.plot.addItem(name, ignoreBounds=True)
                self.names.append(name)
                taken.append(box)

    def _clicked(self, _: object, spots: Any, *__: object) -> None:
        self.studying.choose(self._specimens()[spots[0].index()])

    def _ask_for_traits(self) -> None:
        if path := self.context.dialogs.open_file("Open a table of specimens", TABLE_KINDS):
            self.studying.load_traits(path)

    def _export(self) -> None:
        atlas, trait = self.studying.atlas, self._trait
        axes = self.across.currentIndex(), self.up.currentIndex()
        if atlas and (path := self.context.dialogs.save_file("Save the plot", "scores", PLOT_KINDS)):
            self.context.workspace.exporting.write(path, lambda _: save_score_plot(path, atlas, trait, axes))
