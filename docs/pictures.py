"""Takes the pictures of window.md and of the README from the real window, under Xvfb.

python -m docs.pictures [shapes] [poses] [study]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from homolog.app.cli.main import rest_idle_threads
from homolog.resources import SAMPLES
from tests.app.window.driver import User, start_display

IMAGES = Path(__file__).with_name("images")
SIZE = (1280, 720)
COMMAND = "from homolog.app.cli.main import main; main()"


def take(user, name, sharp=False, pointing=None):
    user.settle()
    for toast in list(user.window.toasts.shown):
        user.window.toasts.dismiss(toast)
    if pointing:
        user.hover(*pointing)
    picture = user.screen()
    (picture if sharp else picture.resize(SIZE, Image.Resampling.LANCZOS)).save(IMAGES / f"{name}.png", optimize=True)


def drop_samples(user, *names, unit="mm"):
    user.workspace.sessions.new()
    user.drop(*(SAMPLES / f"{name}.ply" for name in names))
    user.store.set(user.document.with_unit([item.key for item in user.document.items], unit))


def shapes(user, _):
    take(user, "window-empty")
    drop_samples(user, "shell-whelk")
    user.do("panel.compress", "view.fit")
    take(user, "window-compress")

    drop_samples(user, "head-man", "head-woman")
    user.do("view.side_by_side", "tool.place")
    for side, item in enumerate(user.document.items):
        x, y, z = (item.shape.vertices - item.drawable.centre).T
        # The tip of the nose, the ear and the brow.
        for reach in (z, x - abs(y - y.max() / 3), z + y)[: 3 - side]:
            near = (
                np.linalg.norm(item.shape.vertices - item.shape.vertices[reach.argmax()], axis=1)
                < 0.04 * item.shape.size
            )
            user.click(*user.where(item.shape.vertices[near].mean(axis=0), side))
    user.select(0)
    take(user, "window-landmarks")

    drop_samples(user, "skull-fox", "skull-wolf")
    user.do("register.start")
    take(user, "window-register")
    user.do("view.right", "section.cut")
    user.drag((0.5, 0.5), (0.56, 0.54))
    user.do("view.fit")
    take(user, "window-inspect")

    drop_samples(user, "molar-human", "molar-gorilla")
    user.panel("Compare").align.setCurrentText("Move, turn and scale")
    user.do("compare.start")
    take(user, "window-compare")


def poses(user, _):
    user.do("file.samples")
    user.panel("Neighbours").gallery.setCurrentRow(0)
    take(user, "window-neighbours")
    user.do("register.start", "theme.dark")
    user.store.set(user.document.with_unit([item.key for item in user.document.items], "m"))
    check(user, "window", sharp=True)

    drop_samples(user, "body-02-running", "body-05-arms-overhead", unit="m")
    user.do("theme.light", "register.start")
    check(user, "window-check")


def check(user, name, sharp=False):
    """Pointing at the part that reaches furthest forward."""
    user.do("result.check")
    user.until(lambda: user.document.still)
    start = user.document.result.fit.end.start
    near = np.linalg.norm(start - start[start[:, 2].argmax()], axis=1) < 0.04 * user.document.result.shape.size
    take(user, name, sharp, pointing=user.where(start[near].mean(axis=0)))


def study(user, folder):
    subprocess.run([sys.executable, "-c", COMMAND, "example", folder / "fish"], check=True)
    user.drop(folder / "fish" / "template.ply", folder / "fish" / "template.csv")
    user.do("view.right")
    panel = user.panel("Population")
    panel.setup.method.setCurrentText("Batch")
    panel.setup.preset.setCurrentText("Fast")
    panel.setup.folder.setText(str(folder / "fish" / "shapes"))
    user.do("population.run")
    panel.tabs["Review"].click()
    user.settle()
    user.click_row(panel.review.table, 0)
    take(user, "window-review")

    panel.tabs["Test"].click()
    panel.studying.load_traits(folder / "fish" / "specimens.csv")
    user.settle()
    panel.statistics.model.setText("log(size) + habitat")
    user.do("population.test", "view.right", "view.fit")
    take(user, "window-test")


def main():
    rest_idle_threads()
    start_display("2400x1400")
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(QT_SCALE_FACTOR="1.5", HOMOLOG_HOME=home, HOMOLOG_LIBRARY=str(Path(home, "library.sqlite")))
        from homolog.app.widgets.launch import open_window, start_application

        start_application()
        for part in (shapes, poses, study):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                user = User(open_window())
                user.window.resize(*SIZE)
                user.do("theme.light")
                part(user, Path(home))
                assert not user.told("error"), user.told("error")
                user.workspace.sessions.new()
                user.window.close()


if __name__ == "__main__":
    main()
