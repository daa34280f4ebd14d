"""What the window hands to each of its parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtWidgets import QApplication

from homolog.app.jobs.workspace import Workspace
from homolog.app.scene.plots import Bars, Line
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.state.store import Store
from homolog.app.widgets.actions import Actions
from homolog.app.widgets.dialogs import PLOT_KINDS, Dialogs
from homolog.app.widgets.preferences import Preferences


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    actions: Actions
    dialogs: Dialogs
    preferences: Preferences
    show_panel: Callable[[str], None]
    """Brings up a panel, by its title."""

    @property
    def store(self) -> Store:
        return self.workspace.store

    @property
    def document(self) -> Document:
        return self.store.document

    @property
    def current(self) -> Item:
        """For actions that are blocked without one."""
        assert self.document.current is not None
        return self.document.current

    def save_plot(self, stem: str, x_title: str, y_title: str, content: Sequence[Line] | Bars) -> None:
        if path := self.dialogs.save_file("Save the plot", stem, PLOT_KINDS):
            self.workspace.exporting.plot(path, x_title, y_title, content)

    def copy_command(self, line: str, missing: list[str]) -> None:
        QApplication.clipboard().setText(line)
        self.store.notify(line, "log")
        if missing:
            self.store.notify(
                f"Copied. Before you run it, export what has no file yet: {', '.join(missing)}.", "warning"
            )
        else:
            self.store.notify("Copied the command.")
