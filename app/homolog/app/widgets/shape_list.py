"""The list of shapes: an eye, a name and a role for each."""

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QPersistentModelIndex, QPoint, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QMenu,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.state.store import Store
from homolog.app.widgets.actions import Action, needs_listed
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import tooltip
from homolog.app.widgets.theme import icon, swatch, theme_for

EYE, NAME = range(2)
ROLE = Qt.ItemDataRole.UserRole


def _rows(document: Document) -> list[Item]:
    """An exhibit's own shapes come last, for as long as they are on show."""
    return [*document.items, *(item for item in document.shown if document.exhibit and not document.find(item.key))]


def _listed(document: Document) -> object:
    rows = [(item.key, item.name, item in document.shown, item.colour) for item in _rows(document)]
    return rows, document.source_key, document.target_key, document.dark


def _chosen(document: Document) -> tuple[str, ...]:
    return (document.exhibit.current.key,) if document.exhibit else document.selected


class NameWithRole(QStyledItemDelegate):
    """Writes "source" or "target" at the end of a row, taking no room from the rows that are neither."""

    def __init__(self, store: Store, parent: QTreeWidget) -> None:
        super().__init__(parent)
        self._store = store

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        role, name = index.data(ROLE), QStyleOptionViewItem(option)
        if role:
            name.rect = option.rect.adjusted(0, 0, -option.fontMetrics.horizontalAdvance(role) - 8, 0)
            if option.state & QStyle.StateFlag.State_Selected:
                painter.fillRect(option.rect, theme_for(self._store.document.dark).tint)
            painter.setPen(option.palette.placeholderText().color())
            alignment = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(option.rect.adjusted(0, 0, -6, 0), alignment, role)
        super().paint(painter, name, index)


class ShapeList(QTreeWidget):
    def __init__(self, context: Context) -> None:
        super().__init__(columnCount=2)
        self._context, self._store = context, context.store
        self._keys: list[str] = []
        self.setObjectName("shapes")
        self.setAccessibleName("Shapes")
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(16)
        self.header().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.setItemDelegateForColumn(NAME, NameWithRole(self._store, self))
        self.setColumnWidth(EYE, 26)
        self.itemSelectionChanged.connect(self._selected)
        self.itemChanged.connect(self._renamed)
        self.doubleClicked.connect(self._double_clicked)
        self.customContextMenuRequested.connect(self._pop_up)
        tip = "Give the current shape another name in the list; its file is not touched"
        context.actions.add(Action("shape.rename", "Rename", tip, self._rename, "Edit", "F2", blocked=needs_listed))
        self._store.watch(_listed, self._fill)
        self._store.watch(_chosen, self._select)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if index.isValid() and index.column() == EYE and event.button() == Qt.MouseButton.LeftButton:
            self._flip(_rows(self._store.document)[index.row()])
        elif index.isValid():
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.indexAt(event.position().toPoint()).column() == EYE:
            self.mousePressEvent(event)
        else:
            super().mouseDoubleClickEvent(event)

    def _flip(self, item: Item) -> None:
        before = self._store.document
        document = before.with_items([item.key], visible=item not in before.shown).listing()
        if document.split and document.split.right.key == item.key and item in before.shown:
            document = document.with_view(side_by_side=False).fitted()
        self._store.edit("Show or hide", document, gesture="visibility")

    def _fill(self, document: Document) -> None:
        theme, keys = theme_for(document.dark), [item.key for item in _rows(document)]
        eyes = {True: icon("eye-outline", document.dark), False: icon("eye-off-outline", document.dark, theme.disabled)}
        with QSignalBlocker(self):
            if keys[: len(self._keys)] != self._keys:
                self.clear()
            self._keys = keys
            for index, item in enumerate(_rows(document)):
                shown = item in document.shown
                line = self.topLevelItem(index) or QTreeWidgetItem(self)
                role = {document.source_key: "source", document.target_key: "target"}.get(item.key, "")
                role = role if document.find(item.key) else "on show"
                line.setFlags(line.flags() | Qt.ItemFlag.ItemIsEditable)
                line.setIcon(EYE, eyes[shown])
                line.setToolTip(EYE, tooltip("Hide this shape" if shown else "Show this shape"))
                line.setIcon(NAME, icon("transfer", document.dark) if item.fit else swatch(item.colour))
                line.setText(NAME, item.name)
                line.setToolTip(NAME, tooltip(item.name, item.path or ""))
                line.setForeground(NAME, QColor(theme.text if shown else theme.muted))
                line.setData(NAME, ROLE, role)
        self._select(document)

    def _select(self, document: Document) -> None:
        with QSignalBlocker(self):
            for index, key in enumerate(self._keys):
                if line := self.topLevelItem(index):
                    line.setSelected(key in _chosen(document))
                    if _chosen(document)[:1] == (key,) and line is not self.currentItem():
                        self.setCurrentItem(line, NAME, QItemSelectionModel.SelectionFlag.NoUpdate)

    def _selected(self) -> None:
        rows = sorted(
            (index.row() for index in self.selectionModel().selectedRows()), key=self.currentIndex().row().__ne__
        )
        document, keys = self._store.document, [self._keys[row] for row in rows]
        self._store.set(document.selecting(keys if len(keys) == 1 else filter(document.find, keys)))

    def _double_clicked(self, index: QModelIndex) -> None:
        self._context.actions["shape.solo"].trigger()

    def _rename(self) -> None:
        if line := self.currentItem():
            self.setFocus()
            self.editItem(line, NAME)

    def _renamed(self, line: QTreeWidgetItem) -> None:
        document, name = self._store.document, line.text(NAME).strip()
        item = document.items[self.indexOfTopLevelItem(line)]
        if name and name != item.name:
            self._store.edit("Rename", document.with_items([item.key], name=name))
        else:
            self._fill(document)

    def _pop_up(self, position: QPoint) -> None:
        actions = self._context.actions
        menu = actions.fill(QMenu(self), "Shape")
        menu.addSeparator()
        menu.addActions([actions[name] for name in ("export.shape", "shape.rename", "shape.remove")])
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.viewport().mapToGlobal(position))
