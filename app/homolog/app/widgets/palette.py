"""Finds any action by a few of its words."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from homolog.app.widgets.actions import Actions
from homolog.app.widgets.controls import label, tooltip

Key = Qt.Key


class Palette(QDialog):
    def __init__(self, actions: Actions, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Find a command")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(520, 400)
        self._actions = actions
        self.query = QLineEdit(placeholderText="Type a few letters of a command")
        self.query.setToolTip(tooltip("Up and Down choose a command; Enter runs it"))
        self.matches = QTreeWidget(columnCount=2)
        self.matches.setHeaderHidden(True)
        self.matches.setRootIsDecorated(False)
        self.matches.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.matches.header().setStretchLastSection(False)
        self.matches.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.explanation = label(role="muted")
        self.explanation.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        layout = QVBoxLayout(self)
        for part in (self.query, self.matches, self.explanation):
            layout.addWidget(part)
        self.query.installEventFilter(self)
        self.query.textChanged.connect(self._search)
        self.query.returnPressed.connect(self._run)
        self.matches.itemClicked.connect(self._run)
        self.matches.currentItemChanged.connect(self._explain)
        self._search("")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in (Key.Key_Up, Key.Key_Down, Key.Key_PageUp, Key.Key_PageDown):
            return QApplication.sendEvent(self.matches, event)
        return False

    def _search(self, text: str) -> None:
        words, ranked = text.lower().split(), []
        for name, action in self._actions.declared.items():
            title = f"{action.menu.rpartition('/')[2]}: {action.text}"
            if all(word in f"{title} {action.tip}".lower() for word in words):
                in_title = all(word in title.lower() for word in words)
                ranked.append((not in_title, self._actions.reason(name) is not None, name, title))
        self.matches.clear()
        for _, blocked, name, title in sorted(ranked, key=lambda entry: entry[:2]):
            line = QTreeWidgetItem(self.matches, [title, self._actions.keys(name)])
            line.setData(0, Qt.ItemDataRole.UserRole, name)
            if blocked:
                line.setForeground(0, self.palette().color(self.palette().ColorGroup.Disabled, self.foregroundRole()))
        if first := self.matches.topLevelItem(0):
            self.matches.setCurrentItem(first)

    def _chosen(self) -> str | None:
        line = self.matches.currentItem()
        return str(line.data(0, Qt.ItemDataRole.UserRole)) if line else None

    def _explain(self) -> None:
        name = self._chosen()
        self.explanation.setText(self._actions[name].statusTip() if name else "No command matches.")

    def _run(self) -> None:
        name = self._chosen()
        if name and self._actions[name].isEnabled():
            self.accept()
            self._actions[name].trigger()
