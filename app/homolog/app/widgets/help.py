"""The list of mouse gestures and keys, made from the actions themselves."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from homolog.app.widgets.actions import Actions
from homolog.app.widgets.viewport import MOUSE_HELP


class KeysDialog(QDialog):
    def __init__(self, actions: Actions, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Mouse and keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 560)
        groups = {
            "In the 3D view": list(MOUSE_HELP.items()),
            "In the list of shapes": [("Double-click", "Show only that shape")],
        }
        for name, action in actions.declared.items():
            if keys := actions.keys(name):
                text = action.text.removesuffix("…")
                groups.setdefault(action.menu.rpartition("/")[2], []).append((keys, text))
        self.table = QTreeWidget(columnCount=2)
        self.table.setHeaderHidden(True)
        bold = self.font()
        bold.setBold(True)
        for title, rows in groups.items():
            group = QTreeWidgetItem(self.table, [title])
            group.setFont(0, bold)
            group.addChildren([QTreeWidgetItem(list(row)) for row in rows])
        self.table.expandAll()
        self.table.resizeColumnToContents(0)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self.table)
        layout.addWidget(buttons)
