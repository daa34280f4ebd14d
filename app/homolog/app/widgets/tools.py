"""The panels, and the rail of tabs that chooses among them."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QSizePolicy, QStackedWidget, QVBoxLayout, QWidget

from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.panels.axes import AxesPanel
from homolog.app.widgets.panels.compare import ComparePanel
from homolog.app.widgets.panels.compress import CompressPanel
from homolog.app.widgets.panels.growth import GrowthPanel
from homolog.app.widgets.panels.inspect import InspectPanel
from homolog.app.widgets.panels.landmarks import LandmarksPanel
from homolog.app.widgets.panels.neighbours import NeighboursPanel
from homolog.app.widgets.panels.panel import Panel
from homolog.app.widgets.panels.population import PopulationPanel
from homolog.app.widgets.panels.regions import RegionsPanel
from homolog.app.widgets.panels.register import RegisterPanel

PANELS: tuple[type[Panel], ...] = (
    AxesPanel,
    NeighboursPanel,
    CompressPanel,
    LandmarksPanel,
    RegionsPanel,
    RegisterPanel,
    ComparePanel,
    InspectPanel,
    PopulationPanel,
    GrowthPanel,
)
PANEL_CHARACTERS = 39
"""A panel's least width, in digits of the window's font."""


class Tools(QWidget):
    turned = Signal(str)

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._actions = context.actions
        self.panels: dict[str, Panel] = {}
        self.title = PANELS[0].title
        self._stack = QStackedWidget()
        self._stack.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * PANEL_CHARACTERS) + 20)
        rail = QFrame()
        rail.setObjectName("rail")
        tabs = QVBoxLayout(rail)
        tabs.setContentsMargins(4, 2, 3, 2)
        tabs.setSpacing(2)
        for number, kind in enumerate(PANELS, 1):
            name, run = f"panel.{kind.title.lower()}", partial(context.show_panel, kind.title)
            checked = partial(self._is_current, kind.title)
            self._actions.add(
                Action(name, kind.title, kind.tip, run, "View/Panels", f"Ctrl+{number % 10}", kind.icon, None, checked)
            )
            tab = self._actions.tool_button(name)
            tab.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            tab.setIconSize(QSize(20, 20))
            tab.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            tabs.addWidget(tab)
            page = QScrollArea(widgetResizable=True)
            page.setFrameShape(QFrame.Shape.NoFrame)
            page.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            page.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.panels[kind.title] = kind(context)
            page.setWidget(self.panels[kind.title])
            self._stack.addWidget(page)
        tabs.addStretch()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self._stack, 1)
        layout.addWidget(rail)

    def turn_to(self, title: str) -> None:
        if title == self.title or title not in self.panels:
            return
        self.panels[self.title].left()
        self.title = title
        self._stack.setCurrentIndex(list(self.panels).index(title))
        self.panels[title].entered()
        self._actions.refresh()
        self.turned.emit(title)

    def _is_current(self, title: str, _: object) -> bool:
        return title == self.title
