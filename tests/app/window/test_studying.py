import shutil

import numpy as np
import pytest
from PySide6.QtTest import QTest

from homolog.app.scene.compose import compose
from homolog.engine import run_batch
from homolog.engine.formats import save
from homolog.engine.populations.settings import Workers
from homolog.engine.shapes.proximity import distances_to
from tests.app.window.driver import LEFT, PLAIN, changed_share
from tests.engine.populations.family import QUICK, marks_of, relative, rows_of, write_family
from tests.shapes import pebble

BENDS = [0.1, 0.11, 0.12, -0.1, -0.11, -0.12]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    write_family(folder / "shapes", BENDS)
    marks, workers = marks_of(pebble(300)), Workers(count=1)
    run_batch(pebble(300), folder / "shapes", folder / "study", QUICK, landmarks=marks, workers=workers)
    (folder / "sites.csv").write_text("name,site\n" + "".join(f"s{n},{'up' if n < 3 else 'down'}\n" for n in range(6)))
    return folder


@pytest.fixture
def panel(user, finished, tmp_path):
    user.drop(shutil.copytree(finished, tmp_path / "copy") / "study")
    return user.window.tools.panels["Population"]


def test_a_review_by_mouse_and_keys_reaches_the_studys_table(user, panel):
    panel.tabs["Review"].click()
    user.settle()
    page, queue = panel.review, user.workspace.reviewing.queue

    def written(doubt):
        rows = rows_of(panel.studying.opened.study.folder / "landmarks.csv")
        row = next(row for row in rows if [*row.values()][:2] == [doubt.specimen, doubt.label])
        return row["status"], np.array([row[axis] or "nan" for axis in "xyz"], float)

    assert page.table.topLevelItemCount() == len(queue) == 4 * len(BENDS)
    user.click_row(page.table, 0)
    user.settle()
    specimen, template = user.document.exhibit.items
    for side, item in enumerate((specimen, template)):
        assert user.where(item.landmarks.points[queue[0].row], side) == pytest.approx((0.25 + side / 2, 0.5), abs=0.01)
    user.drag((0.25, 0.5), (0.27, 0.5))
    user.settle()
    status, dragged = written(queue[0])
    assert (status, distances_to(dragged[None], specimen.shape)[0] < 1e-4) == ("corrected", True)
    assert user.where(dragged) == pytest.approx((0.27, 0.5), abs=0.005)
    user.press("Ctrl+Up")
    user.settle()
    assert user.where(written(queue[0])[1])[1] < 0.498

    for key in "YNY":
        user.press(key)
        user.until(lambda: user.workspace.reviewing.shown)
    user.settle()
    assert [page.table.topLevelItem(row).text(3) for row in range(3)] == ["moved", "missing", "accepted"]
    assert [written(doubt)[0] for doubt in queue[:3]] == ["corrected", "missing", "corrected"]
    user.click_row(page.table, 1)
    user.settle()
    QTest.mouseDClick(user.window.viewport, LEFT, PLAIN, user.place(0.25, 0.5))
    user.settle()
    assert written(queue[1])[0] == "corrected"
    user.press("U")
    user.settle()
    assert written(queue[1])[0] == queue[1].status

    kept = written(queue[0])[1]
    user.do("review.recalibrate")
    assert page.table.topLevelItemCount() == len(queue) - 2
    np.testing.assert_array_equal(written(queue[0])[1], kept)
    assert not user.told("error")


def test_a_model_is_tested_mapped_and_morphed_and_new_specimens_join_the_scores(user, panel, answers, tmp_path):
    panel.tabs["Test"].click()
    answers.path, page = tmp_path / "copy" / "sites.csv", panel.statistics
    user.do("population.traits")
    page.model.setText("site")
    user.do("population.test")
    assert float(page.table.topLevelItem(0).text(2)) > 0.8
    (legend,) = compose(user.document).left.legends
    assert (legend.note, user.window.timeline.time.box.prefix()) == ("By site", "down \N{RIGHTWARDS ARROW} up = ")
    up = user.view()
    user.do("timeline.start")
    assert changed_share(up, user.view()) > 0.01
    answers.path = tmp_path / "test"
    user.do("export.statistics")
    assert rows_of(tmp_path / "test" / "anova.csv")[0]["term"] == "site"

    save(relative(9, 0.105), tmp_path / "new" / "newcomer.ply")
    panel.setup.method.setCurrentText("Add to the open atlas")
    panel.setup.folder.setText(str(tmp_path / "new"))
    user.do("population.run")
    first = panel.scores.dots.getData()[0]
    assert np.abs(first[:-1] - first[-1]).argmin() < 3
    assert "added" in panel.scores.key.text()
    assert not user.told("error")
