"""The window never makes a result look better than it is, nor speaks of one shape while it shows another."""

import logging
from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QPushButton

from homolog.app.scene.compose import compose
from homolog.app.scene.legends import colour_table
from homolog.app.state.geometry import Drawable
from homolog.app.state.readings import read
from homolog.app.state.results import INFERRED, SEEN_CLASSES, make_fit
from homolog.engine.errors import NOTICES
from homolog.engine.formats import load, save
from homolog.engine.progress import silent
from homolog.engine.shapes.shape import Shape
from tests.app.window.driver import share_of


def with_fit(user, **changes):
    result = user.document.result
    user.store.edit("Change", user.document.with_items([result.key], fit=replace(result.fit, **changes)))


def test_gaps_are_coloured_both_ways_over_the_range_that_remains(registered):
    user, result = registered, registered.document.result
    fit, pear = result.fit, result.fit.target.drawable.shape
    assert read(user.document, result).high < fit.motion.distances[0].max() / 2
    uncovered = f"#{bytes(colour_table('cool')[-2]).hex()}"
    assert share_of(user.view(), uncovered, 0.12) < 0.002

    horn = pear.vertices + np.outer(np.clip(pear.vertices[:, 1] - 0.6 * pear.bounds[1, 1], 0, None), [0, 1, 0])
    target = replace(fit.target, drawable=Drawable.of(Shape.from_arrays(horn, pear.triangles)))
    parts = fit.settings, fit.warp, fit.report, fit.losses, fit.end.distances
    horned = make_fit(fit.source, target, fit.moved, *parts, silent)
    document = user.document.with_items([target.key], drawable=target.drawable).with_items([result.key], fit=horned)
    user.store.edit("Change", document.fitted())
    assert share_of(user.view(), uncovered, 0.12) > 0.005
    painted = user.document.with_items([target.key], ignored=horn[:, 1] < 0)
    (legend,) = compose(painted).left.legends
    assert legend.key[1][0] == "Target not covered"


def test_what_a_broken_target_lacks_is_drawn_and_exported_as_inferred(registered, answers, tmp_path, monkeypatch):
    user, fit = registered, registered.document.result.fit
    monkeypatch.setattr(type(fit.warp), "seen", lambda _, points: points[:, 1] < 0)
    parts = fit.source, fit.target, fit.moved, fit.settings, fit.warp, fit.report, fit.losses, fit.end.distances
    with_fit(user, quantities=make_fit(*parts, silent).quantities)
    seen = fit.source.drawable.shape.vertices[:, 1] < 0
    user.do("view.front")
    assert user.hover(*user.where(fit.moved.shape.vertices[~seen].mean(axis=0))).text == INFERRED
    user.panel("Register").outcome.colouring.setCurrentText("Seen or inferred")
    assert all(share_of(user.view(), colour, 0.1) > 0.03 for _, colour in SEEN_CLASSES)
    answers.path = tmp_path / "completed.ply"
    user.do("export.result")
    arrays = load(answers.path).original.point_data
    assert arrays["seen"].tolist() == seen.tolist() == np.isfinite(arrays["distance"]).tolist()


def test_another_pair_takes_the_old_figures_away_and_undo_frames_the_view(registered, files, tmp_path):
    user, egg = registered, load(files.egg)
    save(Shape.from_arrays(egg.vertices + 500, egg.triangles), tmp_path / "far.ply")
    user.drop(tmp_path / "far.ply")
    panel = user.panel("Register")
    assert panel.outcome.isVisible()
    panel.target.setCurrentText("far")
    assert not any(part.isVisible() for part in (panel.outcome, panel.plot, user.window.timeline))
    assert not compose(user.document).left.legends
    for item in (user.document.source, user.document.target):
        assert share_of(user.view(), item.colour) > 0.03
    user.do("edit.undo", "edit.undo")
    assert panel.outcome.isVisible()
    assert np.abs(user.document.camera.centre).max() < 1


def test_side_by_side_views_share_their_scale_where_units_agree(user, files, tmp_path):
    egg = load(files.egg)
    save(Shape.from_arrays(egg.vertices / 2, egg.triangles), tmp_path / "half.ply")
    user.drop(files.egg, tmp_path / "half.ply")
    user.press("B")

    def ratio():
        view = user.view()
        return share_of(view, user.document.source.colour) / share_of(view, user.document.target.colour)

    assert 3.6 < ratio() < 4.4
    for row, unit in enumerate(("mm", "cm")):
        user.select(row)
        user.window.properties.unit.setCurrentText(unit)
    assert 1 / 29 < ratio() < 1 / 21
    assert [pane.unit for pane in (compose(user.document).left, compose(user.document).right)] == ["mm", "cm"]


def test_aligning_says_what_it_did_and_the_studys_mirror_is_its_own(user, files, tmp_path):
    egg = load(files.egg)
    save(Shape.from_arrays(2 * egg.vertices, egg.triangles), tmp_path / "double.ply")
    user.drop(files.egg, tmp_path / "double.ply")
    user.do("shape.align")
    assert "scaled \N{MULTIPLICATION SIGN}2" in user.window.properties.repairs.text() == user.told("info")[-1]
    before = user.document.registration
    user.panel("Population").setup.mirror.click()
    assert user.document.registration == before


def test_a_warning_appears_once_with_its_remedy_and_the_presets_choices_show(registered):
    user, panel = registered, registered.panel("Register")
    finding = {"cause": "other side", "message": "It may be a left.", "remedy": {"mirror": "always"}, "landmarks": []}
    fit = user.document.result.fit
    report = fit.report | {"findings": [finding], "warnings": [finding["message"]], "notes": ["Limbs were swung."]}
    with_fit(user, report=report, settings=replace(fit.settings, preset="default", iterations=2))
    assert len(panel.outcome.findings) == 1
    assert "Limbs were swung." in panel.outcome.notes.text()
    panel.outcome.findings[0].findChild(QPushButton).click()
    user.settle()
    assert user.document.result.fit.report["mirrored"]
    assert "mirrored" in panel.outcome.notes.text()
    assert user.document.registration.mirror != "always"
    assert not user.told("warning")
    sigma = user.document.result.fit.report["chosen"]["sigma"]
    assert panel.advanced.fields["sigma"].placeholderText() == f"{sigma:.4g} (preset)"


def test_a_result_is_no_neighbour_and_the_list_follows_what_is_on_show(registered):
    user = registered
    user.select(0)
    panel = user.panel("Neighbours")
    found = user.workspace.searching.found.neighbours
    assert user.names[2] not in [each.name for each in found]
    assert "double-click to register" in panel.summary.text()
    panel.gallery.setCurrentRow(next(row for row, each in enumerate(found) if each.origin == "sample"))
    user.settle()
    shapes, neighbour = user.window.shapes, user.document.exhibit.beside
    user.select(3)
    assert shapes.currentItem().text(1) == neighbour.name
    assert user.document.current is neighbour
    assert f"{len(neighbour.shape.triangles):,} triangles" in user.window.properties.counts.text()
    assert not user.window.commands["shape.remove"].isEnabled()
    user.press("Esc")
    assert (shapes.topLevelItemCount(), user.window.banner.isVisible()) == (3, False)


def test_the_device_is_chosen_and_remembered_and_its_fault_is_told_once(user, new_user):
    user.do("device.cpu")
    assert {user.document.registration.device, user.document.compression.device, user.document.search.device} == {"cpu"}
    logging.getLogger(NOTICES).warning("The GPU failed.")
    user.until(lambda: user.told("warning"))
    user.settle()
    assert user.window.log.toPlainText().count("The GPU failed.") == len(user.window.toasts.shown) == 1
    assert user.window.status.device.text().startswith("CPU")
    user.window.close()
    assert new_user().document.registration.device == "cpu"
