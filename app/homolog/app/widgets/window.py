"""The main window: puts the parts together."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QMainWindow,
    QMenu,
    QSizePolicy,
    QStackedLayout,
    QToolBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from homolog.app.jobs.workspace import Workspace
from homolog.app.state.document import Document
from homolog.app.widgets.actions import Actions
from homolog.app.widgets.banner import Banner
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import tooltip
from homolog.app.widgets.dialogs import Dialogs
from homolog.app.widgets.exports import Exports
from homolog.app.widgets.files import Files
from homolog.app.widgets.notices import Log, Toasts
from homolog.app.widgets.preferences import Preferences
from homolog.app.widgets.properties import Properties
from homolog.app.widgets.shape_actions import ShapeActions
from homolog.app.widgets.shape_list import ShapeList
from homolog.app.widgets.status import StatusBar
from homolog.app.widgets.theme import application_icon, apply_theme, icon, is_dark, theme_for
from homolog.app.widgets.timeline import Timeline
from homolog.app.widgets.tools import Tools
from homolog.app.widgets.view_actions import declare_view_actions
from homolog.app.widgets.viewport import Viewport
from homolog.app.widgets.welcome import Welcome
from homolog.app.widgets.window_actions import (
    declare_device_actions,
    declare_help_actions,
    declare_layout_actions,
    declare_theme_actions,
)

MENUS = ("&File", "&Edit", "&View", "&Shape", "&Tools", "E&xport", "&Help")
TOOLBAR = (
    ("file.open", "file.save"),
    ("edit.undo", "edit.redo"),
    ("view.fit", "view.orthographic", "view.side_by_side"),
    ("export.screenshot", "export.animation"),
)
Area = Qt.DockWidgetArea


class Window(QMainWindow):
    def __init__(self, folder: Path) -> None:
        """`folder` holds the user's preferences and autosaves."""
        super().__init__()
        self.workspace = workspace = Workspace(folder)
        workspace.setParent(self)
        self.store = workspace.store
        self.preferences = Preferences(folder)
        self._may_close = False
        self._apply_theme()
        self.commands = actions = Actions(self.store, self)
        self.context = context = Context(
            workspace, actions, Dialogs(self, self.preferences), self.preferences, self.show_panel
        )
        self.stage = QWidget()
        self.viewport = Viewport(workspace, self.stage)
        self.files = Files(context)
        self.shape_actions = ShapeActions(context)
        declare_view_actions(context)
        self.exports = Exports(context, self.viewport)
        self.banner = Banner(context)
        self.shapes = ShapeList(context)
        self.properties = Properties(self.store)
        self.tools = Tools(context)
        self.timeline = Timeline(context)
        self.log = Log(self.store)
        declare_device_actions(context)
        self.status = StatusBar(context)
        self.setStatusBar(self.status)
        self._add_docks()
        declare_layout_actions(context, self.docks, self._reset_layout)
        declare_theme_actions(context, self._apply_theme)
        declare_help_actions(context)
        self._add_stage()
        self._add_menus()
        self._add_toolbar()
        self.setAcceptDrops(True)
        self.setWindowIcon(application_icon())
        self._restore_layout()
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self.viewport.painted.connect(workspace.registering.pace)
        workspace.sessions.changed.connect(self._retitle)
        self.store.watch(lambda document: document.items, lambda _: self._retitle())
        self.store.watch(lambda document: bool(document.items or document.exhibit), self._greet)

    def show_panel(self, title: str) -> None:
        self.docks["Tools"].show()
        self.tools.turn_to(title)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        # Always a copy: after a move, the file manager would delete the originals.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.files.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close:
            event.ignore()
            self.files.after_asking(self._close_soon)
            if not self._may_close:
                return
        event.accept()
        self.preferences.keep("geometry", self.saveGeometry())
        self.preferences.keep("layout", self.saveState())
        self.preferences.keep("panel", self.tools.title)
        self.preferences.flush()
        self.workspace.close()
        self.log.detach()
        self.viewport.close()  # Left open, it can crash a graphics driver at exit.

    def _close_soon(self) -> None:
        """Called inside `closeEvent`, where Qt ignores a second close, or later, once the session is saved."""
        self._may_close = True
        self.close()

    def _add_docks(self) -> None:
        self.docks: dict[str, QDockWidget] = {}
        for title, part, area in (
            ("Shapes", self.shapes, Area.LeftDockWidgetArea),
            ("Properties", self.properties, Area.LeftDockWidgetArea),
            ("Tools", self.tools, Area.RightDockWidgetArea),
            ("Log", self.log, Area.BottomDockWidgetArea),
        ):
            dock = self.docks[title] = QDockWidget(title, self)
            dock.setObjectName(title)
            dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
            dock.setWidget(part)
            self.addDockWidget(area, dock)
        self.properties.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * 29))
        self.docks["Log"].hide()
        self.docks["Tools"].setWindowTitle(self.tools.title)
        self.tools.turned.connect(self.docks["Tools"].setWindowTitle)
        self.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
        self.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def _add_stage(self) -> None:
        self.welcome = Welcome(self.commands)
        layers = QStackedLayout(self.stage)
        layers.setStackingMode(QStackedLayout.StackingMode.StackAll)
        layers.addWidget(self.viewport)
        layers.addWidget(self.welcome)
        self.toasts = Toasts(self.store, self.stage)
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.banner)
        layout.addWidget(self.stage, 1)
        layout.addWidget(self.timeline)
        self.setCentralWidget(centre)

    def _add_menus(self) -> None:
        self.menus = {title: self.commands.fill(QMenu(title, self), title.replace("&", "")) for title in MENUS}
        for menu in self.menus.values():
            self.menuBar().addMenu(menu)
        self.recent = QMenu("Open recent", self)
        self.recent.aboutToShow.connect(lambda: self.files.fill_recent(self.recent))
        self.menus["&File"].insertMenu(self.commands["file.samples"], self.recent)

    def _add_toolbar(self) -> None:
        bar = QToolBar("Toolbar", self, movable=False, iconSize=QSize(20, 20))
        bar.setObjectName("toolbar")
        for index, names in enumerate(TOOLBAR):
            if index:
                bar.addSeparator()
            bar.addActions([self.commands[name] for name in names])
        views = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        views.setToolTip(tooltip("Look from one of six standard sides (1 to 6)"))
        views.setMenu(self.commands.fill(QMenu(views), "View/Standard views"))
        self.store.watch(lambda d: d.dark, lambda document: views.setIcon(icon("cube-outline", document.dark)))
        bar.insertWidget(self.commands["view.orthographic"], views)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(gap)
        bar.addActions([self.commands["help.palette"], self.commands["help.keys"]])
        self.addToolBar(bar)

    def _restore_layout(self) -> None:
        self.resize(QSize(1360, 840).boundedTo(QApplication.primaryScreen().availableSize()))
        self.resizeDocks([self.docks["Shapes"], self.docks["Tools"]], [1, 1], Qt.Orientation.Horizontal)
        self._first_layout = self.saveState()
        self.restoreGeometry(self.preferences.data("geometry"))
        self.restoreState(self.preferences.data("layout"))
        self.tools.turn_to(self.preferences.text("panel"))
        self.commands.refresh()

    def _reset_layout(self) -> None:
        self.restoreState(self._first_layout)
        self.commands.refresh()

    def _apply_theme(self) -> None:
        dark = is_dark(self.preferences.theme)
        apply_theme(self, theme_for(dark))
        self.store.update(dark=dark)

    def _greet(self, document: Document) -> None:
        empty = not (document.items or document.exhibit)
        self.welcome.setVisible(empty)
        self.viewport.lower()
        if not empty:
            self.viewport.setFocus()

    def _retitle(self) -> None:
        sessions = self.workspace.sessions
        self.setWindowTitle(f"{sessions.path.name}[*] \N{EN DASH} Homolog" if sessions.path else "Homolog[*]")
        self.setWindowModified(sessions.unsaved)
