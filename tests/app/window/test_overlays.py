"""Each overlay against a stored picture. After a deliberate change, rerun with HOMOLOG_UPDATE_PICTURES=1 and look."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from homolog.app.state.document import ControlPoints, LiveFit
from homolog.app.state.quantities import Colouring
from homolog.app.state.session import load_session
from homolog.app.state.viewing import Ruler, Section
from homolog.engine.compression import Compression
from tests.app.window.driver import changed_share

STORED = Path(__file__).with_name("stored")
SIZE = (320, 280)
TOLERANCE = 0.001


def overlays(document):
    """By name: the document with the overlay, and the same without it."""
    egg, pear, result = document.items
    bare = replace(document, aspect=SIZE[0] / SIZE[1]).with_view(landmarks=False, marker=False, scale_bar=False)
    alone = replace(bare.showing_only([egg.key]), selected=(egg.key,)).fitted()
    pair = alone.showing_only([egg.key, pear.key])
    bare = bare.fitted()

    def coloured(by):
        return bare.with_items([result.key], colouring=Colouring(by))

    plain = coloured("").with_view(time=0.5)
    start = plain.with_view(time=0)
    centres = egg.shape.vertices[::5]
    compression = Compression(centres, 1.2 + centres[:, [1]], 0.1, "normal-cycle", 1000, 0.1)
    points = replace(alone, control_points=ControlPoints(egg.shape, document.compression, compression))
    live = LiveFit(egg.as_party(), pear.as_party(), geometry=result.fit.draft_at(0.3).geometry)
    return {
        **{mode: (alone.with_items([egg.key], mode=mode), alone) for mode in ("edges", "wireframe", "points")},
        **{name: (alone.with_view(**{name: True}), alone) for name in ("axes", "landmarks", "marker", "scale_bar")},
        **{name: (plain.with_view(**{name: True}), plain) for name in ("arrows", "grid")},
        **{
            by: (coloured(by).with_view(time=0.5), plain) for by in ("distance", "displacement", "area_ratio", "strain")
        },
        "checkerboard": (coloured("checkerboard"), coloured("smooth")),
        "section": (start.with_view(section=Section((0, 0, 0), (0, 0, 1))), start),
        "ruler": (replace(alone, ruler=Ruler(False, ((0, -1, 0), (0, 1, 0)))), alone),
        "control_points": (points.with_view(control_points=True), alone),
        "sigma_ball": (replace(alone, sigma_ball=True), alone),
        "side_by_side": (pair.with_view(side_by_side=True).fitted(), pair),
        "faint_target": (start, start.with_view(faint_target=False)),
        "orthographic": (start.with_view(orthographic=True, grid=True), start.with_view(grid=True)),
        "live": (replace(pair, live=live), pair),
        "dark": (replace(plain, dark=True).with_view(marker=True, scale_bar=True), plain),
    }


def test_every_overlay_matches_its_stored_picture(user, stored_session):
    viewport, wrong = user.window.viewport, []
    viewport.makeCurrent()
    for name, documents in overlays(load_session(stored_session)).items():
        shown, without = (viewport.scene.snapshot(document, SIZE, 0.7) for document in documents)
        path = STORED / f"{name}.png"
        if os.environ.get("HOMOLOG_UPDATE_PICTURES"):
            shown.save(path, optimize=True)
        stored = Image.open(path).convert("RGB")
        assert changed_share(without, stored, 40) > TOLERANCE, f"{name} is too faint for this test to miss it"
        if changed_share(shown, stored, 40) > TOLERANCE:
            wrong.append(name)
    assert not wrong


def test_change_of_area_counts_the_alignments_scale_only_when_asked(stored_session):
    fit = load_session(stored_session).result.fit
    scale, start = fit.warp.alignment.scale, fit.draft_at(0)
    assert abs(scale - 1) > 0.1
    for name, value in (("scaled_area_ratio", scale**2), ("area_ratio", 1), ("strain", 0)):
        np.testing.assert_allclose(start.values(name), value, atol=1e-3)
