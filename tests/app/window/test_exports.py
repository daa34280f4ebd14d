import numpy as np
import pytest
from PIL import Image, ImageSequence
from PySide6.QtWidgets import QApplication
from scipy import ndimage

from homolog.app.scene.figures import Figure
from homolog.app.scene.picture import AXIS_COLOURS
from homolog.app.state.readings import choices
from homolog.app.widgets.export_dialogs import AnimationDialog, FigureDialog
from homolog.engine.formats import load
from homolog.engine.shapes.proximity import distances_to
from tests.app.window.driver import changed_share, share_of


def test_a_screenshot_is_a_faithful_enlargement(registered, answers, tmp_path, monkeypatch):
    user = registered
    user.do("view.grid")
    view = user.view()
    answers.path = tmp_path / "large"
    user.do("export.screenshot")
    dialog = user.window.findChild(FigureDialog)
    for box, side in zip(dialog.sides, view.size, strict=True):
        box.setValue(3 * side)
    with monkeypatch.context() as patch:
        patch.setattr(user.window.viewport, "take", None)  # A large picture must not hold up the window's thread.
        dialog.save.click()
        user.settle()
    large = Image.open(tmp_path / "large.png")
    assert large.size == (3 * view.width, 3 * view.height)
    assert changed_share(large.reduce(12), view.reduce(4)) < 0.01
    assert changed_share(view, user.view()) == 0

    answers.path = tmp_path / "clear.png"
    user.window.exports.save_figure(Figure(size=view.size, pixel_ratio=1, ground="transparent"))
    user.settle()
    clear = Image.open(answers.path)
    middle = view.width // 2 + 7, view.height // 2 + 7
    assert (clear.getpixel((view.width - 2, 1))[3], clear.getpixel(middle)[3]) == (0, 255)

    user.do("export.copy")
    assert QApplication.clipboard().image().size().toTuple() == view.size


def test_a_plate_for_print_is_dark_on_white_in_any_theme(registered, answers, tmp_path):
    user = registered
    user.do("theme.dark", "export.screenshot")
    dialog = user.window.findChild(FigureDialog)
    dialog.purpose.setCurrentText("Print")
    dialog.caption.setPlainText("An egg <b>and</b> a $pear$")
    dialog.plate.setChecked(True)
    for box, value in zip((*dialog.millimetres, dialog.dpi), (127, 100, 2400), strict=True):
        box.setValue(value)
    dialog.save.click()
    assert "Too large" in dialog.problem.text()
    dialog.dpi.setValue(100)
    answers.path = tmp_path / "plate.png"
    dialog.save.click()
    user.settle()
    plate = Image.open(answers.path)
    assert (plate.size, round(plate.info["dpi"][0]), plate.getpixel((499, 393))) == ((500, 394), 100, (255, 255, 255))
    assert np.min(plate.crop((0, 370, 500, 394))) < 60
    pixels = np.asarray(plate, int)[:360, 140:]
    assert (
        ndimage.label(ndimage.binary_opening(ndimage.binary_fill_holes(np.ptp(pixels, axis=2) > 12), iterations=8))[1]
        == 6
    )


@pytest.mark.parametrize("kind", ["GIF", "MP4"])
def test_an_animation_plays_the_path(registered, answers, tmp_path, kind):
    video = pytest.importorskip("imageio_ffmpeg") if kind == "MP4" else None
    answers.path = tmp_path / f"path.{kind.lower()}"
    registered.do("export.animation")
    dialog = registered.window.findChild(AnimationDialog)
    dialog.kind.setCurrentText(kind)
    dialog.frames.setValue(4)
    dialog.detail.setChecked(kind == "MP4")
    for box in dialog.sides:
        box.setValue(201)
    dialog.save.click()
    registered.settle()
    if video:
        about, *data = video.read_frames(str(answers.path))
        frames = [Image.frombytes("RGB", about["size"], frame) for frame in data[:4]]
    else:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(Image.open(answers.path))]
    assert len(frames) == 4
    if not video:  # The orientation marker stands still, and keeps its red.
        markers = [frame.crop((0, 170, 30, 201)) for frame in frames]
        assert changed_share(markers[0], markers[-1], tolerance=0) == 0
        assert share_of(markers[0], AXIS_COLOURS[0], 0.08) > 0
    assert changed_share(frames[0], frames[-1]) > changed_share(frames[2], frames[-1]) > 0


def test_a_cancelled_animation_leaves_the_old_file(registered, answers, tmp_path):
    answers.path = tmp_path / "out" / "path.gif"
    answers.path.parent.mkdir()
    answers.path.write_bytes(b"old")
    registered.window.exports.save_animation(".gif", (200, 200), 300, detail=False)
    registered.until(lambda: any(job.fraction for job in registered.workspace.pool.jobs))
    registered.do("jobs.cancel")
    assert [path.read_bytes() for path in answers.path.parent.iterdir()] == [b"old"]


def test_the_mesh_is_exported_at_the_timelines_moment(registered, answers, tmp_path):
    fit = registered.document.result.fit
    source = fit.source.drawable.shape
    for time in (1.0, 0.4):
        registered.workspace.playback.seek(time)
        answers.path = tmp_path / f"at {time}.ply"
        registered.do("export.result")
        moved = load(answers.path)
        np.testing.assert_array_equal(moved.triangles, source.triangles)
        assert {*choices(registered.document.result)} - {*moved.original.point_data} == {"", "smooth"}
        gaps = distances_to(moved.vertices, fit.target.drawable.shape)
        np.testing.assert_allclose(moved.original.point_data["distance"], gaps, atol=1e-4)
        np.testing.assert_allclose(moved.vertices, fit.warp.apply(source.vertices, time=time), atol=1e-3)


def test_an_open_shapes_file_is_never_replaced(user, files, answers):
    user.drop(files.egg, files.pear)
    answers.path, before = files.pear, files.pear.read_bytes()
    user.do("export.shape")
    assert files.pear.read_bytes() == before
    assert "never replaced" in user.told("error")[0]
