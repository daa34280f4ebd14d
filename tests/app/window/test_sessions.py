import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QPushButton

from homolog.app.state import marking
from homolog.app.state.session import KIND, VERSION, load_session
from homolog.app.widgets.dialogs import Button
from homolog.engine.errors import InputError
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.storage import save_archive
from tests.app.window.driver import changed_share


def test_the_stored_example_opens(stored_session):
    document = load_session(stored_session)
    egg, pear, result = document.items
    assert (document.source.name, document.target.name, document.result) == ("egg", "pear", result)
    assert egg.landmarks.labels == result.landmarks.labels == ("top", "side", "front")
    assert result.fit.target.drawable is pear.drawable
    np.testing.assert_allclose(result.fit.warp.apply(egg.shape.vertices), result.shape.vertices, atol=1e-3)


def test_the_stored_example_of_version_2_opens():
    """Never write it again."""
    document = load_session(Path(__file__).with_name("stored") / "version-2.homolog")
    egg, pear, result, compared, growth = document.items
    assert (egg.unit, egg.ignored.sum(), document.view.section.normal) == ("mm", 40, (0, 0, 1))
    assert (result.colouring.by, result.colouring.high) == ("strain", 30)
    np.testing.assert_allclose(result.fit.warp.apply(egg.shape.vertices), result.shape.vertices, atol=1e-3)
    np.testing.assert_allclose(abs(compared.quantities[0].values), distances_to(egg.shape.vertices, pear.shape))
    np.testing.assert_allclose(growth.morph.shape_at(growth.morph.dial.time_of(2)).vertices, egg.shape.vertices)


def test_a_stored_result_too_large_to_play_whole_keeps_its_sources_draft(stored_session, monkeypatch):
    monkeypatch.setattr("homolog.app.state.geometry.DRAFT_TRIANGLES", 100)
    fit = load_session(stored_session).result.fit
    assert len(fit.moved.draft.points) < len(fit.moved.detail.points)
    np.testing.assert_allclose(fit.draft_at(1).geometry.points, fit.moved.draft.points, atol=0.1)


def test_a_session_restores_everything_without_the_originals(registered, new_user, files, answers, tmp_path):
    user = registered
    user.drop(shutil.copy(files.spiral, tmp_path / "gone.obj"))
    user.drag((0.5, 0.5), (0.6, 0.7))
    user.do("view.arrows", "view.orthographic", "register.compressed", "timeline.back")
    user.until(lambda: user.document.still)
    answers.path = tmp_path / "work.homolog"
    assert user.window.isWindowModified()
    user.do("file.save_as")
    assert not user.window.isWindowModified()
    (tmp_path / "gone.obj").unlink()

    other = new_user()
    other.drop(answers.path)
    other.until(lambda: other.document.still)
    assert other.names == user.names
    for part in ("view", "camera", "selected", "registration", "compression", "compressed_matching"):
        assert getattr(other.document, part) == getattr(user.document, part)
    assert changed_share(user.view(), other.view()) < 1e-4
    assert "work.homolog" in other.window.windowTitle()


@pytest.mark.parametrize("fault", ["truncated", "newer", "manifest", "camera", "colour"])
def test_a_bad_session_is_refused_by_name(stored_session, tmp_path, fault):
    path = tmp_path / "bad.homolog"
    arrays = {name: array for name, array in np.load(stored_session).items() if not name.startswith("format")}
    manifest = json.loads(arrays["manifest"].tobytes())
    if fault == "camera":
        manifest["camera"]["span"] = -1
    if fault == "colour":
        manifest["items"][0]["colour"] = 7
    arrays["manifest"] = np.frombuffer(json.dumps([] if fault == "manifest" else manifest).encode(), np.uint8)
    save_archive(path, KIND, VERSION + (fault == "newer"), arrays)
    if fault == "truncated":
        path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="bad.homolog.*" + ("newer" if fault == "newer" else "damaged")):
        load_session(path)


def test_work_is_not_discarded_without_asking(user, files, answers, tmp_path):
    user.drop(files.egg)
    user.do("file.new")
    assert not answers.questions

    user.drop(files.egg)
    user.do("shape.mirror")
    answers.button = Button.Cancel
    assert not user.window.close()
    answers.button, answers.path = Button.Save, files.egg / "impossible.homolog"
    user.window.close()
    user.settle()
    assert user.window.isVisible()
    assert "cannot be written" in user.told("error")[0]

    answers.path = tmp_path / "kept.homolog"
    user.window.close()
    user.until(lambda: not user.window.isVisible())
    assert [item.name for item in load_session(answers.path).items] == ["egg", "egg mirrored"]


def test_autosaved_work_is_offered_after_a_crash_only(user, new_user, files, home):
    user.drop(files.egg)
    user.do("shape.mirror")
    user.workspace.sessions.autosave()
    user.settle()
    (copy,) = (home / "recovery").glob("*.homolog")
    left_by_a_crash = copy.read_bytes()
    assert not new_user().window.toasts.shown
    user.window.close()
    assert not copy.exists()

    copy.write_bytes(left_by_a_crash)
    later = new_user()
    (toast,) = later.window.toasts.shown
    toast.findChildren(QPushButton)[0].click()
    later.settle()
    assert later.names == ["egg", "egg mirrored"]
    assert later.window.isWindowModified()
    (kept,) = (home / "recovery").glob("*.homolog")
    assert kept != copy


def test_a_late_save_or_open_never_takes_over_other_work(user, files, stored_session, tmp_path):
    sessions = user.workspace.sessions
    user.drop(files.egg)
    sessions.save(tmp_path / "first.homolog")
    sessions.new()
    user.settle()
    assert sessions.path is None
    assert len(load_session(tmp_path / "first.homolog").items) == 1

    user.drop(files.egg)
    sessions.open(stored_session)
    user.store.edit("Add", marking.added(user.document, user.document.current, np.zeros(3)))
    user.settle()
    assert user.names == ["egg"]
    assert "not opened" in user.told("warning")[0]
