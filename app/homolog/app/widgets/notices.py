"""Notifications that do not block, and the log that keeps them."""

import logging
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTime, QTimer, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPlainTextEdit, QPushButton, QToolButton, QWidget

from homolog.app.jobs.computing import Forward
from homolog.app.state.store import Notice, Store
from homolog.app.widgets.controls import label, tooltip
from homolog.app.widgets.theme import icon
from homolog.engine.errors import NOTICES

SECONDS = {"info": 4, "warning": 15, "error": 20}
MAX_TOASTS = 3
WIDTH = 460
MAX_LOG_LINES = 5_000


class Toast(QFrame):
    dismissed = Signal()

    def __init__(self, notice: Notice, dark: bool, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("toast")
        self.notice = notice
        self.setProperty("level", notice.level)
        self.setAccessibleName(notice.text)
        # A long path has no spaces, so let it break at its separators.
        words = label(notice.text.replace("/", "/\N{ZERO WIDTH SPACE}").replace("\\", "\\\N{ZERO WIDTH SPACE}"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 6, 4, 6)
        layout.addWidget(words, 1)
        for text, run in notice.offers:
            button = QPushButton(text)
            button.clicked.connect(partial(self._take, run))
            layout.addWidget(button)
        close = QToolButton()
        close.setIcon(icon("close", dark))
        close.setToolTip(tooltip("Dismiss; the log keeps this message"))
        close.clicked.connect(self.dismissed)
        layout.addWidget(close, alignment=Qt.AlignmentFlag.AlignTop)
        if not notice.offers:
            timer = QTimer(self, interval=1000 * SECONDS[notice.level])
            timer.timeout.connect(self._expire)
            timer.start()

    def _take(self, run: Callable[[], object], *_: object) -> None:
        self.dismissed.emit()
        run()

    def _expire(self) -> None:
        if not self.underMouse():
            self.dismissed.emit()


class Toasts(QObject):
    """Stacks the newest notices over the foot of a widget."""

    def __init__(self, store: Store, over: QWidget) -> None:
        super().__init__(over)
        self.shown: list[Toast] = []
        self._store, self._over = store, over
        over.installEventFilter(self)
        store.noticed.connect(self._add)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._arrange()
        return False

    def dismiss(self, toast: Toast) -> None:
        if toast in self.shown:
            self.shown.remove(toast)
            toast.hide()
            toast.deleteLater()
            self._arrange()

    def _add(self, notice: Notice) -> None:
        if notice.level == "log":
            return
        passing = sorted((t for t in self.shown if not t.notice.offers), key=lambda t: t.notice.level != "info")
        if len(passing) >= MAX_TOASTS:
            self.dismiss(passing[0])
        toast = Toast(notice, self._store.document.dark, self._over)
        toast.dismissed.connect(partial(self.dismiss, toast))
        self.shown.append(toast)
        toast.show()
        self._arrange()

    def _arrange(self) -> None:
        width, bottom = min(WIDTH, self._over.width() - 24), self._over.height() - 44
        for toast in reversed(self.shown):
            height = toast.heightForWidth(width)
            toast.setGeometry((self._over.width() - width) // 2, bottom - height, width, height)
            toast.raise_()
            bottom -= height + 6


class Log(QPlainTextEdit):
    """Every notice, and the traceback of any unexpected failure."""

    logged = Signal(str)

    def __init__(self, store: Store) -> None:
        super().__init__(readOnly=True, maximumBlockCount=MAX_LOG_LINES, tabChangesFocus=True)
        self.setAccessibleName("Log")
        self.setPlaceholderText("Messages are kept here.")
        self.logged.connect(self._append)
        store.noticed.connect(lambda notice: self._append(notice.text))
        self._handler = Forward(self.logged.emit)
        self._handler.addFilter(lambda record: record.name != NOTICES)  # Those come as notices.
        logging.getLogger("homolog").addHandler(self._handler)

    def sizeHint(self) -> QSize:
        return QSize(400, 6 * self.fontMetrics().lineSpacing())

    def detach(self) -> None:
        logging.getLogger("homolog").removeHandler(self._handler)

    def _append(self, text: str) -> None:
        self.appendPlainText(f"{QTime.currentTime().toString()}  {text}")
