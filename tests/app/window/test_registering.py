import gc
import shlex
import weakref
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from homolog.engine.formats import load
from homolog.engine.shapes.proximity import distances_to
from tests.app.window.driver import LEFT, changed_share


def start_endless_fit(user, files):
    user.drop(files.egg, files.pear)
    user.store.update(registration=replace(user.document.registration, preset="paper", iterations=100_000, m=200))
    user.do("register.start", wait=False)
    user.until(lambda: user.document.live.geometry)


def test_one_button_registers(user, files):
    user.drop(files.egg, files.pear)
    egg, pear = user.document.items
    previews = []
    user.store.watch(lambda document: document.live, lambda document: previews.append(document.live))
    panel = user.panel("Register")
    QTest.mouseClick(panel.start, LEFT)
    user.settle()
    result = user.document.result
    assert not user.told("error")
    assert any(live and live.geometry and live.losses for live in previews)
    assert (
        distances_to(result.shape.vertices, pear.shape).mean()
        < distances_to(egg.shape.vertices, pear.shape).mean() / 10
    )
    assert user.document.source.shape is egg.shape
    assert user.window.timeline.isVisible()
    assert "Registered" in panel.outcome.verdict.text()
    assert panel.plot.lines


def test_stop_keeps_the_fit_and_continue_takes_it_further(user, files):
    start_endless_fit(user, files)
    before = user.view()
    user.drag((0.5, 0.5), (0.7, 0.5))
    assert changed_share(before, user.view()) > 0.01
    user.do("register.stop")
    first = user.document.result.fit
    assert first.report["stopped"]

    user.do("register.resume", wait=False)
    user.until(lambda: not user.document.live or len(user.document.live.losses) > len(first.losses) + 10)
    user.workspace.registering.stop()
    user.settle()
    second = user.document.result.fit
    assert len(user.names) == 3
    assert second.losses[: len(first.losses)] == first.losses
    assert second.losses[-1][2] < first.losses[-1][2]
    user.do("edit.undo")
    assert user.document.result.fit is first


@pytest.mark.parametrize("ending", ["jobs.cancel", "shape.remove", "file.new", "file.quit"])
def test_a_running_fit_ends_cleanly(user, files, ending):
    start_endless_fit(user, files)
    user.do(ending, wait=False)
    user.until(lambda: user.workspace.pool.idle)
    assert not user.told("error")
    assert (ending == "shape.remove") == any("was cancelled, because egg" in text for text in user.told("warning"))
    assert not any(item.fit for item in user.document.items)
    assert not user.window.isVisible() if ending == "file.quit" else user.document.live is None


def test_a_refused_setting_or_fit_changes_nothing(user, files):
    user.drop(files.egg, files.spiral)
    panel, before = user.panel("Register"), user.document
    panel.more.click()
    for name, text in (("widths", "-3"), ("iterations", "many")):
        QTest.keyClicks(panel.advanced.fields[name], text)
        QTest.keyClick(panel.advanced.fields[name], Qt.Key.Key_Return)
    assert len(user.told("error")) == 2
    assert user.document == before

    panel.advanced.choices["metric"].setCurrentText("Current")
    user.do("register.start")
    assert len(user.told("error")) == 3
    assert "unexpected" not in user.told("error")[-1]
    assert (user.document.items, user.document.live) == (before.items, None)


def test_compressed_matching_takes_the_sliders_values_and_its_command_repeats_it(user, files, tmp_path, homolog):
    user.drop(files.egg, files.pear)
    compress = user.panel("Compress")
    compress.m.box.setValue(300)
    compress.sigma.box.setValue(12)
    user.panel("Register").preset.setCurrentText("Fast")
    user.store.update(registration=replace(user.document.registration, iterations=8, widths=("20%", 1.5)))
    user.do("register.compressed", "register.start")
    settings = user.document.result.fit.settings
    assert (settings.preset, settings.m, settings.sigma) == ("fast", 300, "12%")

    user.do("copy.register")
    words = shlex.split(QApplication.clipboard().text())
    words[words.index("-o") + 1] = tmp_path / "again"
    assert homolog(*words[1:]).code == 0
    np.testing.assert_allclose(
        load(tmp_path / "again" / "moved.ply").vertices, user.document.result.shape.vertices, atol=1e-3
    )


def test_the_timeline_scrubs_steps_plays_and_loops(registered):
    user, fit = registered, registered.document.result.fit
    end = user.view()
    user.window.timeline.time.slider.setValue(330)
    user.until(lambda: user.document.still)
    exact = fit.warp.apply(fit.source.drawable.shape.vertices, time=0.33)
    np.testing.assert_allclose(user.document.still.pose.geometry.points, exact)
    np.testing.assert_allclose(fit.draft_at(0.33).geometry.points, exact, atol=2e-3)
    assert changed_share(end, user.view()) > 0.02
    user.press(".")
    assert user.document.view.time == pytest.approx(0.4)

    user.window.timeline.speed.setCurrentIndex(4)
    user.press("P")
    user.until(lambda: not user.document.playing)
    user.settle()
    assert user.document.view.time == 1
    assert changed_share(end, user.view()) == 0

    times = []
    user.store.watch(lambda document: document.view.time, lambda document: times.append(document.view.time))
    user.do("timeline.loop", "timeline.play", wait=False)
    user.until(lambda: (np.diff(times[2:]) < 0).any())
    assert user.document.playing


def test_a_warp_and_its_inverse_carry_other_shapes(registered, files, answers, tmp_path):
    user, warp = registered, registered.document.result.fit.warp
    answers.path = tmp_path / "warp.npz"
    user.do("export.warp")
    user.drop(files.cloud)
    cloud = user.document.current.shape
    user.do("shape.unwarp")
    np.testing.assert_allclose(user.document.current.shape.vertices, warp.apply(cloud.vertices, inverse=True))
    user.do("shape.warp_file")
    np.testing.assert_allclose(user.document.current.shape.vertices, cloud.vertices, atol=2e-3 * cloud.size)


def test_closing_a_session_frees_its_shapes(registered):
    user = registered
    user.do("timeline.back", "panel.neighbours", "panel.compress", "panel.register")
    user.view()
    held = [weakref.ref(part) for item in user.document.items for part in (item.shape, item.drawable.draft)]
    user.do("file.new")
    user.view()
    gc.collect()
    assert [reference() for reference in held] == [None] * 6
    assert user.actors() == 0
