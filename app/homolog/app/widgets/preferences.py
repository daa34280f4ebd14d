"""What is remembered between runs: layout, theme and recent files."""

from pathlib import Path
from typing import cast, get_args

from PySide6.QtCore import QByteArray, QSettings

from homolog.app.widgets.theme import ThemeChoice

VERSION = 1
MAX_RECENT = 10


class Preferences:
    def __init__(self, folder: Path) -> None:
        self._settings = QSettings(str(folder / f"preferences-{VERSION}.ini"), QSettings.Format.IniFormat)

    def text(self, key: str) -> str:
        return str(self._settings.value(key, "", str))

    def data(self, key: str) -> QByteArray:
        return cast(QByteArray, self._settings.value(key, QByteArray(), QByteArray))

    def keep(self, key: str, value: object) -> None:
        self._settings.setValue(key, value)

    def flush(self) -> None:
        self._settings.sync()

    @property
    def theme(self) -> ThemeChoice:
        stored = self.text("theme")
        return cast(ThemeChoice, stored if stored in get_args(ThemeChoice) else "system")

    @property
    def recent(self) -> list[Path]:
        return [Path(path) for path in cast(list[str], self._settings.value("recent", [], list))]

    def remember(self, paths: list[Path]) -> None:
        newest_first = dict.fromkeys([*(path.absolute() for path in paths), *self.recent])
        self.keep("recent", [str(path) for path in newest_first][:MAX_RECENT])
