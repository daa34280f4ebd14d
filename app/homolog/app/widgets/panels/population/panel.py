"""A whole folder at once: a batch or an atlas, its fits, landmarks, scores, modes and tests."""

from PySide6.QtWidgets import QButtonGroup, QGridLayout, QPushButton

from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import tooltip
from homolog.app.widgets.panels.panel import Panel
from homolog.app.widgets.panels.population.fits import FitsPage
from homolog.app.widgets.panels.population.modes import ModesPage
from homolog.app.widgets.panels.population.page import Page
from homolog.app.widgets.panels.population.review import ReviewPage
from homolog.app.widgets.panels.population.scores import ScoresPage
from homolog.app.widgets.panels.population.setup import SetupPage
from homolog.app.widgets.panels.population.statistics import StatisticsPage

TABS = {
    "Set up": "Choose the specimens and run a batch or an atlas",
    "Fits": "How well each specimen was fitted",
    "Review": "Check and correct the landmarks, the most doubtful first",
    "Scores": "Where each specimen lies along the modes of variation",
    "Modes": "How much each mode matters, and what it looks like",
    "Test": "Whether shape depends on size or on your own columns, and where",
}


class PopulationPanel(Panel):
    title, icon, tip = "Population", "chart-scatter-plot", "Landmarks, a mean shape and modes for a whole folder"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.studying = context.workspace.studying
        self.setup, self.fits = SetupPage(context), FitsPage(context)
        self.scores, self.modes = ScoresPage(context), ModesPage(context)
        self.review, self.statistics = ReviewPage(context), StatisticsPage(context)
        self._pages: tuple[Page, ...] = self.setup, self.fits, self.review, self.scores, self.modes, self.statistics
        self.tabs = {title: QPushButton(title) for title in TABS}
        self._group = QButtonGroup(self)
        grid = QGridLayout()
        grid.setSpacing(4)
        for index, tab in enumerate(self.tabs.values()):
            tab.setCheckable(True)
            self._group.addButton(tab, index)
            grid.addWidget(tab, *divmod(index, 3))
        self.column.addLayout(grid)
        for page in self._pages:
            self.column.addWidget(page, 1)
        self._group.idClicked.connect(self._turn_to)
        self.studying.opened_one.connect(self._opened)
        self._enable()
        self._turn_to(0)

    def entered(self) -> None:
        self._turn_to(self._group.checkedId())

    def _enable(self) -> None:
        document = self.store.document
        reasons = [page.needs(document) for page in self._pages]
        for (title, tab), reason in zip(self.tabs.items(), reasons, strict=True):
            tab.setEnabled(reason is None)
            tab.setToolTip(tooltip(TABS[title], reason or ""))

    def _opened(self) -> None:
        self._enable()
        self.context.actions.refresh()
        self._turn_to(self._pages.index(self.fits))

    def _turn_to(self, index: int) -> None:
        self._group.button(index).setChecked(True)
        for page in sorted(self._pages, key=lambda page: page is self._pages[index]):
            page.setHidden(page is not self._pages[index])
        for page in self._pages:
            if page is not self._pages[index]:
                page.left()
        self._pages[index].entered()
