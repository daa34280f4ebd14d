"""Takes the pictures of window.md and of the README from the real window, under Xvfb.

python -m docs.pictures
"""

import os
import tempfile
from pathlib import Path

from PIL import Image

from homolog.app.cli.main import rest_idle_threads
from homolog.resources import SAMPLES
from tests.app.window.driver import User, start_display

IMAGES = Path(__file__).with_name("images")
SIZE = (1280, 720)


def take(user, name, sharp=False):
    user.settle()
    for toast in list(user.window.toasts.shown):
        user.window.toasts.dismiss(toast)
    picture = user.screen()
    (picture if sharp else picture.resize(SIZE, Image.Resampling.LANCZOS)).save(IMAGES / f"{name}.png", optimize=True)


def tour(user):
    user.do("theme.light")
    take(user, "window-empty")

    user.drop(SAMPLES / "shell-whelk.ply")
    user.do("panel.axes", "view.axes", "view.fit")
    take(user, "window-axes")
    user.do("view.axes", "panel.compress", "view.fit")
    take(user, "window-compress")

    user.workspace.sessions.new()
    user.do("file.samples")
    user.panel("Neighbours").gallery.setCurrentRow(0)
    take(user, "window-neighbours")

    user.do("landmarks.place")
    user.view()
    for item, view in zip((user.document.source, user.document.target), user.window.viewport.scene.views, strict=True):
        # The sample bodies are posed alike, so their extremities correspond.
        points, local = item.shape.vertices, view.camera.local(item.shape.vertices)
        for tip in (local[:, 1].argmax(), local[:, 0].argmax(), local[:, 1].argmin()):
            near = ((points - points[tip]) ** 2).sum(axis=1) < (0.05 * item.shape.size) ** 2
            x, y = view.project(points[near].mean(axis=0)[None])[0]
            width = sum(each.size[0] for each in user.window.viewport.scene.views)
            user.click((view.left + x) / width, 1 - y / view.size[1])
    take(user, "window-landmarks")

    user.workspace.sessions.new()
    user.drop(*(SAMPLES / f"{name}.ply" for name in ("head-child", "head-man", "skull-wolf", "perch")))
    user.do("register.start", "theme.dark", "view.side_by_side")
    user.workspace.playback.seek(0.2)
    user.until(lambda: user.document.still)
    take(user, "window", sharp=True)
    user.do("theme.light", "view.side_by_side", "timeline.end", "view.grid")
    user.store.update_view(colouring="area", include_scale=False)
    take(user, "window-register")


def main():
    rest_idle_threads()
    start_display("2400x1400")
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(QT_SCALE_FACTOR="1.5", HOMOLOG_HOME=home, HOMOLOG_LIBRARY=str(Path(home, "library.sqlite")))
        from homolog.app.widgets.launch import open_window, start_application

        start_application()
        user = User(open_window())
        user.window.resize(*SIZE)
        tour(user)
        assert not user.told("error"), user.told("error")
        user.workspace.sessions.new()
        user.window.close()


if __name__ == "__main__":
    main()
