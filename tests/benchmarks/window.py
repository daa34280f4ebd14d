"""How quickly the window answers, under Xvfb with software rendering.

    python -m tests.benchmarks.window [--mesh LARGE_MESH] [PART ...]

The mesh defaults to the Igea scan in the evaluation data beside this checkout.
"""

import argparse
import faulthandler
import gc
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import trimesh
from PySide6.QtCore import Qt, QTimer

from homolog.app.cli.main import rest_idle_threads
from homolog.engine.formats import load, save
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.shape import Shape
from homolog.resources import SAMPLES
from tests.app.window.driver import User, pause, start_display

STALL_SECONDS = 0.1
IGEA = Path(__file__).parents[3] / "shared" / "data" / "large" / "igea.ply"

BARE = """
import os
from PySide6.QtWidgets import QApplication, QMainWindow
from pyvistaqt import QtInteractor
application, window = QApplication([]), QMainWindow()
viewport = QtInteractor(window, multi_samples=0)
window.setCentralWidget(viewport)
window.resize(1360, 840)
viewport.frameSwapped.connect(lambda: os._exit(0))
window.show()
application.exec()
"""
HOMOLOG = """
import os, sys
from homolog.app.cli.main import main
from homolog.app.widgets.window import Window
def show(window, show=Window.show):
    window.viewport.frameSwapped.connect(lambda: os._exit("torch" in sys.modules))
    show(window)
Window.show = show
main([])
"""


def startup(*_):
    """From the start of the process to the first frame."""
    seconds = {BARE: [], HOMOLOG: []}
    for script in [BARE, HOMOLOG] * 5:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", script], check=True)
        seconds[script].append(time.perf_counter() - start)
    bare, ours = map(statistics.median, seconds.values())
    print(f"first frame, median of 5: bare pyvistaqt {bare:.2f} s, Homolog {ours:.2f} s, ratio {ours / bare:.2f}")


class Stalls:
    """The longest that a 5 ms timer had to wait: in all, and leaving out the time spent drawing the view."""

    def __init__(self, viewport):
        self.longest = self.besides_drawing = self._drawing = 0.0
        self._painted = viewport.painted
        self._timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    def __enter__(self):
        self._painted.connect(self._count)
        self._last = self._start = time.perf_counter()
        self._timer.start()
        return self

    def __exit__(self, *_):
        self._tick()
        self._timer.stop()
        self._painted.disconnect(self._count)
        faulthandler.cancel_dump_traceback_later()
        self.seconds = time.perf_counter() - self._start

    def _count(self, seconds):
        self._drawing += seconds

    def _tick(self):
        gap, self._last = time.perf_counter() - self._last, time.perf_counter()
        self.longest, self.besides_drawing = max(self.longest, gap), max(self.besides_drawing, gap - self._drawing)
        self._drawing = 0.0
        if "--trace" in sys.argv:
            faulthandler.dump_traceback_later(STALL_SECONDS)


def sphere_for(shape, folder):
    """With about as many triangles as the scan."""
    ball = trimesh.creation.icosphere(7)
    centre = shape.bounds.mean(axis=0)
    radius = np.linalg.norm(shape.vertices - centre, axis=1).mean()
    save(Shape.from_arrays(centre + radius * ball.vertices, ball.faces), folder / "sphere.ply")
    return folder / "sphere.ply"


def responsiveness(user, mesh, folder):
    sphere = sphere_for(load(mesh), folder)

    def add_sphere():
        user.drop(sphere)
        user.do("shape.source")

    def search():
        # Signatures are remembered for each shape, so ask about a fresh copy.
        item = user.document.current
        fresh = replace(item.drawable, shape=replace(item.shape))
        user.store.edit("Copy", user.document.with_items([item.key], drawable=fresh))
        user.do("panel.neighbours", wait=False)

    steps = {
        "load": (lambda: user.drop(mesh, wait=False), [0.05, 0.2]),
        "compress": (lambda: user.store.update_view(control_points=True), [0.05, 0.3]),
        "search": (search, [0.02]),
        "register": (lambda: user.do("register.start", wait=False), [0.2, 1, 3]),
    }
    for name, (start, delays) in steps.items():
        if name == "register":
            add_sphere()
        waits = []
        for delay in delays:
            if user.workspace.pool.idle:
                start()
            pause(delay)
            began = time.perf_counter()
            user.workspace.pool.cancel_where(lambda _: True)
            user.until(lambda: user.workspace.pool.idle)
            waits.append(time.perf_counter() - began)
        if name == "load":
            user.do("file.new")
        user.store.update_view(control_points=False)
        user.settle()
        with Stalls(user.window.viewport) as stalls:
            start()
            user.until(lambda: user.workspace.pool.idle)
        print(
            f"{name}: {stalls.seconds:.2f} s; longest stall {1000 * stalls.longest:.0f} ms, "
            f"{1000 * stalls.besides_drawing:.0f} ms besides drawing; Cancel took at most {max(waits):.2f} s"
        )
        user.store.update_view(control_points=False)
        user.do("panel.axes")
    report = user.document.result.fit.report
    print(f"  mean distance {report['mean_distance']:.3g}, of which the engine took {report['seconds']:.1f} s")


def resampled(mesh, triangles, path):
    shape = load(mesh)
    while len(shape.triangles) < triangles:
        shape = Shape.from_arrays(*trimesh.remesh.subdivide(shape.vertices, shape.triangles))
    shape = decimate(shape, triangles)
    save(Shape.from_arrays(shape.vertices, shape.triangles), path)
    return path


def frame_rate(user, act):
    frames = []
    connection = user.window.viewport.frameSwapped.connect(lambda: (frames.append(time.perf_counter()), act()))
    act()
    pause(4)
    user.window.viewport.disconnect(connection)
    return (len(frames) - 6) / (frames[-1] - frames[5])


def frames(user, mesh, folder):
    large = resampled(mesh, 400_000, folder / "large.ply")
    shape = load(large)
    save(shape.moved_to(shape.vertices * [1.1, 0.95, 0.85]), folder / "squashed.ply")
    user.drop(large)
    orbit = frame_rate(user, lambda: user.store.update(camera=user.document.camera.orbited(0.03, 0)))
    user.drop(folder / "squashed.ply")
    user.store.update(registration=replace(user.document.registration, preset="fast", align="none", iterations=10))
    user.do("register.start")
    user.do("timeline.loop", "timeline.play", wait=False)
    user.workspace.playback.speed = 0.5
    playback = frame_rate(user, lambda: None)
    start = time.perf_counter()
    user.workspace.playback.seek(0.5)
    user.until(lambda: user.document.still)
    print(
        f"{len(shape.triangles):,} triangles: orbit {orbit:.0f} and playback {playback:.0f} frames a second; "
        f"full detail {time.perf_counter() - start:.1f} s after a pause"
    )
    user.do("timeline.end", "section.cut")
    slider, depths = user.window.tools.panels["Inspect"].cut_depth.slider, itertools.cycle(range(300, 700, 7))
    turning = frame_rate(user, lambda: user.store.update(camera=user.document.camera.orbited(0.03, 0)))
    sliding = frame_rate(user, lambda: slider.setValue(next(depths)))
    print(f"cut, with both outlines: orbit {turning:.0f} and sliding the plane {sliding:.0f} frames a second")
    user.do("section.cut")
    with Stalls(user.window.viewport) as stalls:
        for x in np.linspace(0.4, 0.6, 20):
            user.hover(x, 0.5)
    print(f"pointing at the result: longest stall {1000 * stalls.longest:.0f} ms")
    with (
        Stalls(user.window.viewport) as stalls,
        mock.patch.object(user.window.context.dialogs, "save_file", return_value=folder / "8k.png"),
    ):
        user.window.exports.save_figure(user.window.viewport.figure_of((7680, 4320)))
        user.until(lambda: user.workspace.pool.idle)
    print(
        f"an 8K picture: {stalls.seconds:.1f} s; longest stall {1000 * stalls.besides_drawing:.0f} ms besides drawing"
    )


def sliders(user, mesh, folder):
    """From a change to the frame that shows it."""
    user.drop(resampled(mesh, 50_000, folder / "medium.ply"))
    panel = user.panel("Compress")
    shown = []
    user.window.viewport.frameSwapped.connect(lambda: shown.append((user.document.control_points, time.perf_counter())))
    sigmas = "sigma", [2, 3, 5, 6, 8]
    for name, values in (("m", [200, 600, 1_500, 2_000, 1_000]), sigmas, ("m", [300, 1_200, 2_000]), sigmas):
        seconds = []
        for value in values:
            start = time.perf_counter()
            getattr(panel, name).box.setValue(value)
            user.until(lambda: shown and shown[-1][0] and shown[-1][0].settings == user.document.compression)
            wanted = user.document.compression
            seconds.append(next(when for points, when in shown if points and points.settings == wanted) - start)
            user.settle()
            shown.clear()
        median = 1000 * statistics.median(seconds)
        print(f"{name} slider, 50,000 triangles, ending at m = {user.document.compression.m}: median {median:.0f} ms")
    for step in range(200):
        panel.m.slider.setValue(900 - 3 * step)
    user.settle()
    print(
        f"after 200 moves the box says {panel.m.box.value():.0f}, and {user.document.control_points.compression.m} show"
    )


def features(user, mesh, folder):
    """From the user's action until the window is at rest, on the shapes of the engine's `commands` part."""
    data = mesh.parents[1]
    save(Shape.from_arrays(load(data / "skulls/B6C3F1.ply").vertices), cloud := folder / "cloud.ply")
    for path in (data / "teeth/003.off", data / "skulls/B6C3F1.ply", data / "curves/1734350788.swc", cloud):
        shape, seconds = load(path), {}
        save(shape.moved_to(shape.original.vertices * [1.05, 1, 0.97]), folder / "other.npz")
        for name, act in {
            "open": partial(user.drop, path),
            "compress": partial(user.panel, "Compress"),
            "neighbours": partial(user.panel, "Neighbours"),
            "open the second": lambda: (user.panel("Axes"), user.drop(folder / "other.npz")),
            "register": partial(user.do, "register.start"),
            "inverse warp": partial(user.do, "shape.unwarp"),
            "save": lambda: (user.workspace.sessions.save(folder / "work.homolog"), user.settle()),
        }.items():
            start = time.perf_counter()
            act()
            seconds[name] = time.perf_counter() - start
        print(shape, *(f"{name} {value:.1f} s" for name, value in seconds.items()), sep="; ")
        user.workspace.sessions.new()


def poses(user, _, folder):
    """Each shipped body and animal to each of its other poses. The pictures are kept, to be looked at."""
    kept, seconds = Path(tempfile.mkdtemp(prefix="homolog-poses-")), []
    for who in (*(f"body-0{number}" for number in range(1, 6)), "cat", "dog", "horse", "lizard", "theropod"):
        for source, target in itertools.permutations(sorted(SAMPLES.glob(f"{who}-*.ply")), 2):
            user.drop(source, target)
            start = time.perf_counter()
            user.do("register.start")
            seconds.append(time.perf_counter() - start)
            report, name = user.document.result.fit.report, f"{source.stem} to {target.stem}"
            if not report["good_fit"] or report["mirrored"] or report["alignment"] != "pose":
                print(f"  {name}: {report['alignment']}", *report["notes"], *report["warnings"])
            user.screen().save(kept / f"{name}.png", compress_level=1)
            user.workspace.sessions.new()
    print(f"{len(seconds)} pairs, median {statistics.median(seconds):.1f} s; pictures in {kept}")


def cycles(user, _, folder):
    ball = trimesh.creation.icosphere(4)
    for name, stretch in (("a.ply", [1, 0.8, 0.6]), ("b.ply", [1.1, 0.7, 0.65])):
        save(Shape.from_arrays(ball.vertices * stretch, ball.faces), folder / name)
    user.store.update(registration=replace(user.document.registration, preset="fast", align="none", iterations=2))
    process = psutil.Process()
    for cycle in range(1, 151):
        user.drop(folder / "a.ply", folder / "b.ply", wait=False)
        for name in ("register.start", "shape.all", "shape.remove"):
            user.until(lambda: user.workspace.pool.idle)
            user.window.viewport.repaint()
            user.do(name, wait=False)
        if cycle % 30 == 0:
            user.settle()
            gc.collect()
            megabytes = process.memory_info().rss / 2**20
            print(f"cycle {cycle}: {megabytes:.0f} MB, {process.num_threads()} threads, {user.actors()} actors")


PARTS = {part.__name__: part for part in (startup, responsiveness, frames, sliders, features, poses, cycles)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--mesh", type=Path, default=IGEA)
    parser.add_argument("--trace", action="store_true", help="print what every thread does during a stall")
    arguments = parser.parse_args()
    if not arguments.mesh.exists():
        sys.exit(f"skipped: {arguments.mesh} is not there; give a large closed surface with --mesh")
    rest_idle_threads()
    start_display()
    from homolog.app.widgets.launch import collect_on_event_loop, open_window, start_application

    start_application()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(HOMOLOG_HOME=folder, HOMOLOG_LIBRARY=str(Path(folder, "library.sqlite")))
            user = User(open_window())
            collect_on_event_loop(user.window)
            user.window.resize(1280, 720)
            user.settle()
            PARTS[name](user, arguments.mesh, Path(folder))
            assert not user.told("error"), user.told("error")
            user.workspace.sessions.new()
            user.window.close()


if __name__ == "__main__":
    main()
