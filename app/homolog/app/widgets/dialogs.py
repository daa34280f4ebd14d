"""Asks for files and folders, starting where the user last was."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from homolog.app.scene.plots import PLOT_SUFFIXES
from homolog.app.widgets.preferences import Preferences

Button = QMessageBox.StandardButton
Kinds = Mapping[str, Iterable[str]]
"""The suffixes of each kind of file."""


def kinds_of(suffixes: Iterable[str]) -> Kinds:
    """Each suffix as a kind of its own."""
    return {suffix[1:].upper(): [suffix] for suffix in suffixes}


TABLE_KINDS = {"Tables": [".csv", ".tsv", ".txt", ".xlsx"]}
PLOT_KINDS = kinds_of(PLOT_SUFFIXES)


def _filters(kinds: Kinds) -> dict[str, list[str]]:
    return {
        f"{name} ({' '.join(f'*{suffix}' for suffix in suffixes)})": list(suffixes) for name, suffixes in kinds.items()
    }


class Dialogs:
    def __init__(self, window: QWidget, preferences: Preferences) -> None:
        self.window, self._preferences = window, preferences

    def open_files(self, title: str, kinds: Kinds) -> list[Path]:
        names, _ = QFileDialog.getOpenFileNames(self.window, title, self._start, self._with_all(kinds))
        return [self._chosen(name) for name in names]

    def open_file(self, title: str, kinds: Kinds) -> Path | None:
        name, _ = QFileDialog.getOpenFileName(self.window, title, self._start, self._with_all(kinds))
        return self._chosen(name) if name else None

    def open_folder(self, title: str) -> Path | None:
        name = QFileDialog.getExistingDirectory(self.window, title, self._start)
        return self._chosen(name) if name else None

    def save_file(self, title: str, stem: str, kinds: Kinds) -> Path | None:
        """A name without one of the suffixes gets that of the chosen kind."""
        filters = _filters(kinds)
        first = next(iter(filters.values()))
        suggestion = Path(
            self._start, re.sub(r'[\\/:*?"<>|]', "_", stem.replace("\N{RIGHTWARDS ARROW}", "to")) + first[0]
        )
        name, kind = QFileDialog.getSaveFileName(self.window, title, str(suggestion), ";;".join(filters))
        if not name:
            return None
        if name.lower().endswith(tuple(suffix for suffixes in filters.values() for suffix in suffixes)):
            return self._chosen(name)
        path = self._chosen(name + filters.get(kind, first)[0])
        if path.exists() and self.ask(f"{path.name} already exists. Replace it?", Button.Yes | Button.No) != Button.Yes:
            return None
        return path

    def results_folder(self, title: str) -> Path | None:
        """A folder to write into. One that holds files is taken only after asking."""
        folder = self.open_folder(title)
        if folder and folder.is_dir() and any(folder.iterdir()):
            question = f"{folder.name} is not empty, and files of the same names will be replaced. Write there?"
            return folder if self.ask(question, Button.Yes | Button.No) == Button.Yes else None
        return folder

    def ask(self, question: str, buttons: Button) -> Button:
        box = QMessageBox(QMessageBox.Icon.Question, "Homolog", question, buttons, self.window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        answer = Button(box.exec())
        box.deleteLater()
        return answer

    @property
    def _start(self) -> str:
        return self._preferences.text("folder")

    def _with_all(self, kinds: Kinds) -> str:
        return ";;".join([*_filters(kinds), "All files (*)"])

    def _chosen(self, name: str) -> Path:
        self._preferences.keep("folder", str(Path(name).parent))
        return Path(name)
