"""Starts the application."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

import platformdirs
from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QOpenGLContext
from PySide6.QtWidgets import QApplication

from homolog.app.scene.graphics import NO_OPENGL
from homolog.app.widgets.window import Window
from homolog.engine.errors import HomologError
from homolog.engine.formats import NO_CHOICE, SegmentChoice
from homolog.engine.settings import Device

SWITCH_SECONDS = 0.0005
"""Each call into Qt may hand the interpreter to a job. Python's default would let the job keep it for 5 ms."""
COLLECTION_MILLISECONDS = 1_000
YOUNG_OBJECTS, ROUNDS_PER_FULL_COLLECTION = 2_000, 10

log = logging.getLogger(__name__)


def user_folder() -> Path:
    return Path(os.environ.get("HOMOLOG_HOME") or platformdirs.user_data_path("homolog", appauthor=False))


def start_application() -> QApplication:
    application = QApplication(["homolog"])
    application.setApplicationName("Homolog")
    application.setStyle("Fusion")
    sys.setswitchinterval(SWITCH_SECONDS)
    return application


def open_window(
    paths: Sequence[Path] = (), samples: bool = False, device: Device = "auto", choice: SegmentChoice = NO_CHOICE
) -> Window:
    """Show the window first; only then read the files and load the engine."""
    window = Window(user_folder())
    if device != "auto":
        window.workspace.computing.choose(device)
    window.show()
    QApplication.processEvents()
    if samples:
        window.files.open_samples()
    elif paths:
        window.files.open(paths, choice)
    window.workspace.warm_up()
    QTimer.singleShot(0, window, window.workspace.sessions.offer_recovery)
    return window


def collect_on_event_loop(window: Window) -> None:
    """Python collects cycles in whichever thread allocates, but Qt's and VTK's objects must die in this one."""

    def collect() -> None:
        young, _, rounds = gc.get_count()
        if young > YOUNG_OBJECTS:
            gc.collect(2 if rounds >= ROUNDS_PER_FULL_COLLECTION else 1)

    gc.disable()
    timer = QTimer(window, interval=COLLECTION_MILLISECONDS)
    timer.timeout.connect(collect)
    # Torch brings a million objects that never die; a collection over them would stall the window.
    window.workspace.warmed.connect(gc.freeze)
    window.workspace.warmed.connect(timer.start)


def _explain_start(kind: QtMsgType, _: QMessageLogContext, message: str) -> None:
    """Qt is about to abort if the display cannot be reached, or a library that it needs is missing."""
    if kind == QtMsgType.QtFatalMsg:
        print(
            "homolog: the window cannot open; check the display, or run `homolog doctor`", file=sys.stderr, flush=True
        )
        os._exit(2)
    print(message, file=sys.stderr)


def launch(paths: Sequence[Path], samples: bool, device: Device, choice: SegmentChoice) -> None:
    qInstallMessageHandler(_explain_start)
    application = start_application()
    qInstallMessageHandler(None)
    if not QOpenGLContext().create():
        raise HomologError(NO_OPENGL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window = open_window(paths, samples, device, choice)
    collect_on_event_loop(window)

    def report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        problem = str(error)
        if not isinstance(error, HomologError):
            log.error("Unexpected failure", exc_info=(kind, error, traceback))
            problem = f"Something failed unexpectedly ({error}). The log has the details."
        window.store.notify(problem, "error")

    sys.excepthook = report
    application.exec()
