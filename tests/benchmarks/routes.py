"""Seconds for the features of a study by each route: a whole command, the same work in a running process, the window.

    python -m tests.benchmarks.routes FOLDER [FOLDER ...]

Each folder holds at least five like shapes. The first is the template, and the first three stand for a series.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from homolog.app.cli.main import main, rest_idle_threads
from homolog.engine.formats import survey, write_csv
from tests.app.window.driver import User, start_display


def command_lines(files, work, out):
    template, traits, shapes = files[0], work / "traits.csv", work / "shapes"
    return {
        "compare": [*files[:2]],
        "batch": [template, shapes],
        "stats": [out / "batch", "--traits", traits, "--model", "age"],
        "atlas": [shapes],
        "project": [out / "atlas", work / "new"],
        "regress": [*files[:3], "--traits", traits, "--time", "age"],
        "transport": [out / "regress", files[3]],
    }


def as_process(line):
    subprocess.run([Path(sys.executable).with_name("homolog"), *line], check=True, capture_output=True)


def in_process(line):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        try:
            main(line)
        except SystemExit as stop:
            assert not stop.code, said.getvalue()  # noqa: PT017


def window_actions(user, files, work):
    user.drop(*files[:4])
    setup, items = user.panel("Population").setup, user.document.items

    def study(method, folder):
        setup.method.setCurrentText(method)
        setup.folder.setText(str(work / folder))
        user.do("population.run")

    def stats():
        user.workspace.studying.load_traits(work / "traits.csv")
        user.settle()
        user.workspace.analysing.test("age", None)

    return {
        "compare": lambda: user.do("compare.start"),
        "batch": lambda: study("Batch", "shapes"),
        "stats": stats,
        "atlas": lambda: study("Atlas", "shapes"),
        "project": lambda: study("Add to the open atlas", "new"),
        "regress": lambda: user.workspace.growing.regress({item: k for k, item in enumerate(items[:3])}, "age", True),
        "transport": lambda: user.workspace.growing.transport(items[3], None),
    }


def seconds(act, *arguments):
    start = time.perf_counter()
    act(*arguments)
    return time.perf_counter() - start


def measure(user, folder, work):
    files = sorted(survey([folder]).shapes)[:5]
    for name, own in (("shapes", files[1:]), ("new", files[:1])):
        (work / name).mkdir()
        for file in own:
            shutil.copy(file, work / name)
    write_csv(work / "traits.csv", ["name", "age"], [[file.stem, age] for age, file in enumerate(files)])
    for name, act in window_actions(user, files, work).items():
        times = []
        for run in (as_process, in_process):
            out = work / run.__name__
            line = [name, *command_lines(files, work, out)[name], "-o", out / name]
            times.append(seconds(run, list(map(str, line))))
        times.append(seconds(act) + seconds(user.settle))
        assert not user.told("error"), user.told("error")
        print(
            f"{folder.name} {name}: command {times[0]:.1f}, running {times[1]:.1f}, window {times[2]:.1f}", flush=True
        )


if __name__ == "__main__":
    rest_idle_threads()
    start_display()
    from homolog.app.widgets.launch import collect_on_event_loop, open_window, start_application

    start_application()
    for given in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.update(HOMOLOG_HOME=scratch, HOMOLOG_LIBRARY=str(Path(scratch, "library.sqlite")))
            person = User(open_window())
            collect_on_event_loop(person.window)
            person.window.resize(1280, 720)
            measure(person, Path(given).absolute(), Path(scratch))
            person.workspace.sessions.new()
            person.window.close()
