import gc
import shutil
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from PySide6.QtCore import QCoreApplication, QEvent, QThreadPool
from PySide6.QtWidgets import QApplication, QFileDialog

from homolog.app.widgets.dialogs import Button, Dialogs
from homolog.engine.formats import save
from homolog.engine.shapes.shape import Shape
from tests.app.window.driver import User, start_display


@pytest.fixture(scope="session")
def display():
    if sys.platform != "linux":
        return None
    if not shutil.which("Xvfb"):
        pytest.skip("the window's tests need Xvfb")
    return start_display()


@pytest.fixture(scope="session")
def qapp(display):
    from homolog.app.widgets.launch import start_application

    interval = sys.getswitchinterval()
    yield start_application()
    sys.setswitchinterval(interval)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own preferences, autosaves or library."""
    monkeypatch.setenv("HOMOLOG_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOMOLOG_LIBRARY", str(tmp_path / "home" / "library.sqlite"))
    return tmp_path / "home"


@pytest.fixture
def answers(monkeypatch):
    """What the next file dialog or question is answered with."""
    given = SimpleNamespace(path=None, button=Button.Discard, questions=[])
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(given.path or ""), ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(given.path or ""), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(given.path or ""))
    monkeypatch.setattr(Dialogs, "ask", lambda _, question, buttons: given.questions.append(question) or given.button)
    return given


def _threads():
    """All but the engine's pool of kernel threads and Dask's own, which live as long as the process."""
    threads = (thread for thread in threading.enumerate() if not isinstance(thread, threading._DummyThread))
    return {thread for thread in threads if not thread.name.startswith(("homolog-", "Dask-", "Profile"))}


@pytest.fixture
def new_user(qtbot, answers):
    """Opens windows, and fails the test if one leaves a thread or a widget behind."""
    from homolog.app.widgets.launch import open_window

    threads, users = _threads(), []

    def start():
        users.append(User(open_window()))
        users[-1].window.resize(1280, 720)
        qtbot.waitExposed(users[-1].window)
        users[-1].settle()
        return users[-1]

    yield start
    answers.button = Button.Discard
    for window in (user.window for user in users):
        assert window.close()
        assert not any(pool.activeThreadCount() for pool in window.findChildren(QThreadPool))
        window.deleteLater()
    users.clear()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert QApplication.topLevelWidgets() == []
    assert _threads() <= threads


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Small shapes: a lopsided `egg`, a `pear` that is a deformed egg, a `spiral` curve and a `cloud`."""
    folder = tmp_path_factory.mktemp("shapes")
    sphere = trimesh.creation.icosphere(3)
    x, y, z = sphere.vertices.T
    egg = np.column_stack([0.7 * x + 0.15 * y**2, y, 0.5 * z * (1 - 0.3 * y) + 0.1 * x**2])
    pear = egg * np.column_stack([1 - 0.3 * y, np.ones_like(y), 1 + 0.3 * y**2])
    turns = np.linspace(0, 12, 200)
    spiral = np.column_stack([np.cos(turns) * (1 + turns / 12), turns / 4, np.sin(turns)])
    shapes = {
        "egg.ply": Shape.from_arrays(egg, sphere.faces),
        "pear.ply": Shape.from_arrays(pear, sphere.faces),
        "spiral.obj": Shape.from_arrays(spiral, segments=np.add.outer(np.arange(199), [0, 1])),
        "cloud.xyz": Shape.from_arrays(pear),
    }
    for name, shape in shapes.items():
        save(shape, folder / name)
    return SimpleNamespace(folder=folder, **{Path(name).stem: folder / name for name in shapes})


@pytest.fixture
def stored_session(tmp_path):
    """A copy of version 1 of the session format, which every later release must open. Never write it again."""
    return Path(shutil.copy(Path(__file__).with_name("stored") / "version-1.homolog", tmp_path))


@pytest.fixture
def registered(user, stored_session):
    """A window that shows the egg, with landmarks, registered to the pear."""
    user.drop(stored_session)
    assert user.document.result
    return user
