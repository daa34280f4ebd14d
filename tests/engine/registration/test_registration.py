from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from homolog.engine.errors import Cancelled, DeviceError, InputError
from homolog.engine.registration import Similarity, Warp, align, register, solver
from homolog.engine.registration.comparison import aligned_distance
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import save_archive
from tests.shapes import helix, opened, pebble, placed, sphere

FAST = RegistrationSettings(preset="fast")
SOURCE, TARGET = pebble(800), placed(pebble(900, 0.15), scale=2)
TRIANGLE = Shape.from_arrays([[0, 0, 0], [1, 0, 0], [0, 2, 0]], [[0, 1, 2]])


def relative_gap(result):
    return result.report.mean_distance / result.target.size


def all_pairs_flow(warp, points):
    """The warp by its definition, in float64 and with no grid."""

    def rates(q, p, x):
        gaps = np.concatenate([q, x])[:, None] - q
        scales = [w * np.exp(-(gaps**2).sum(2) / (2 * s**2)) for s, w in zip(warp.widths, warp.weights, strict=True)]
        speeds = sum(scales) @ p
        pushes = sum(kernel[: len(q)] / s**2 for kernel, s in zip(scales, warp.widths, strict=True)) * (p @ p.T)
        return speeds[: len(q)], np.einsum("ij,ijk->ik", pushes, gaps[: len(q)]), speeds[len(q) :]

    state, step = (warp.points, warp.momenta, warp.alignment.apply(points)), 1 / warp.steps
    for _ in range(warp.steps):
        middle = [now + step / 2 * rate for now, rate in zip(state, rates(*state), strict=True)]
        state = [now + step * rate for now, rate in zip(state, rates(*middle), strict=True)]
    return state[2]


@pytest.fixture(scope="module")
def fitted():
    return register(SOURCE, TARGET, FAST)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [SOURCE, opened(SOURCE), helix()], ids=["closed", "open", "curve"])
def test_alignment_finds_any_pose_and_size(shape, seed):
    target = placed(shape, seed, scale=37)
    assert np.abs(align(shape, target).apply(shape.vertices) - target.vertices).max() < 0.01 * target.size


def test_rigid_alignment_keeps_the_size():
    assert align(SOURCE, TARGET, RegistrationSettings(align="rigid")).scale == pytest.approx(1)


def test_a_fit_is_close_and_reports_the_scale(fitted):
    assert relative_gap(fitted) < 0.002
    assert fitted.report.scale == pytest.approx(2, rel=0.05)
    assert fitted.report.good_fit
    assert fitted.report.min_jacobian > 0


def test_the_default_preset_is_closer(fitted):
    assert relative_gap(register(SOURCE, TARGET)) < min(0.001, relative_gap(fitted))


def test_units_and_far_coordinates_do_not_matter(fitted):
    result = register(placed(SOURCE, 4, 1e-3), placed(TARGET, 5, 1_000, (5.6e6, 0, 0)), FAST)
    assert result.report.mean_distance / 1_000 == pytest.approx(fitted.report.mean_distance, rel=0.25)


def test_the_warp_matches_its_definition_near_and_far(fitted):
    directions = np.random.default_rng(0).normal(size=(200, 3))
    points = np.concatenate([SOURCE.vertices, directions * np.geomspace(0.5, 1e7, 200)[:, None]])
    assert np.abs(fitted.warp.apply(points) - all_pairs_flow(fitted.warp, points)).max() < 1e-4 * TARGET.size


@pytest.mark.parametrize("time", [0, 0.37, 1])
def test_the_inverse_undoes_the_warp(fitted, time):
    points = np.concatenate([SOURCE.vertices, 3 * SOURCE.vertices, [[np.nan, 0, 0]]])
    there = fitted.warp.apply(points, time)
    np.testing.assert_allclose(fitted.warp.apply(there, time, inverse=True)[:-1], points[:-1], atol=1e-4)
    assert np.isnan(there[-1]).all()


def test_the_inverse_holds_where_the_warp_squeezes_hard():
    points = np.array([[-0.3, 0, 0], [0.3, 0, 0]])
    warp = Warp(alignment=Similarity(), points=points, momenta=-3 * points, widths=(0.2,), weights=(1,), steps=3)
    places, jacobians = warp.probe(probes := np.random.default_rng(0).uniform(-0.6, 0.6, (5_000, 3)))
    assert 0 < jacobians.min() < 0.15
    np.testing.assert_allclose(warp.apply(places, inverse=True), probes, atol=1e-4)


def test_the_trajectory_runs_from_the_alignment_to_the_fit(fitted):
    path = fitted.warp.trajectory(SOURCE.vertices, 11)
    np.testing.assert_allclose(path[0], fitted.warp.alignment.apply(SOURCE.vertices), atol=1e-9)
    np.testing.assert_allclose(path[3], fitted.warp.apply(SOURCE.vertices, 0.3), atol=1e-4)
    np.testing.assert_allclose(path[-1], fitted.moved.vertices, atol=1e-4)


def test_jacobians_match_finite_differences(fitted):
    points, step = SOURCE.vertices[::10], 0.01
    columns = [
        (fitted.warp.apply(points + shift) - fitted.warp.apply(points - shift)) / (2 * step)
        for shift in step * np.eye(3)
    ]
    expected = np.linalg.det(np.stack(columns, axis=2)) / fitted.report.scale**3
    np.testing.assert_allclose(fitted.warp.probe(points)[1], expected, rtol=0.02)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (opened(SOURCE), opened(pebble(800, 0.1))),
        (helix(), placed(helix(150, 0.25))),
        (pebble(2_000).vertices, TARGET),
        (SOURCE, pebble(2_000, 0.1).vertices),
        (TRIANGLE, TRIANGLE.moved_to(TRIANGLE.vertices * [1.2, 1, 1])),
        (sphere(), sphere(500)),
    ],
    ids=["open", "curves", "from a cloud", "to a cloud", "triangles", "spheres"],
)
def test_every_kind_of_shape_fits(source, target):
    result = register(source, target, FAST)
    assert result.report.good_fit
    assert relative_gap(result) < (0.012 if "points" in (result.source.kind, result.target.kind) else 0.003)


@pytest.mark.parametrize(
    "choice", [{"metric": "current"}, {"metric": "varifold"}, {"metric": "normal-cycle"}, {"m": 400}]
)
def test_each_metric_and_compressed_matching_fit(choice):
    assert relative_gap(register(SOURCE, TARGET, replace(FAST, **choice))) < 0.006


def test_the_paper_preset_is_as_published():
    settings = RegistrationSettings(preset="paper", iterations=0, m=300)
    before = register(SOURCE, pebble(800, 0.1), settings)
    after = register(SOURCE, pebble(800, 0.1), replace(settings, iterations=15))
    assert after.warp.widths == pytest.approx((0.1, 0.2, 0.5, 1))
    assert (after.warp.steps, after.warp.scheme, after.report.transform) == (5, "euler", np.eye(4).tolist())
    assert after.report.mean_distance < before.report.mean_distance / 2


def test_identical_shapes_stay_as_they_are():
    assert np.abs(register(SOURCE, SOURCE, FAST).moved.vertices - SOURCE.vertices).max() < 1e-3 * SOURCE.size


def test_a_bad_fit_is_reported_as_such():
    pieces = np.concatenate([SOURCE.vertices, SOURCE.vertices + np.array([0, 9, 0])])
    two = Shape.from_arrays(pieces, np.concatenate([SOURCE.triangles, SOURCE.triangles + len(SOURCE.vertices)]))
    report = register(SOURCE, two, replace(FAST, align="none", overlap="whole")).report
    assert not report.good_fit
    assert "Poor fit" in report.warnings[0]


def test_without_alignment_a_shift_is_deformed_away():
    shifted = SOURCE.moved_to(SOURCE.vertices + np.array([0, 1.5, 0.5]))
    assert relative_gap(register(SOURCE, shifted, replace(FAST, align="none"))) < 0.004


@pytest.mark.parametrize(("scale", "shift", "cause"), [(1_000, 0, "times the size"), (1, 50, "lengths away")])
def test_shapes_left_out_of_reach_are_refused(scale, shift, cause):
    with pytest.raises(InputError, match=cause):
        register(SOURCE, SOURCE.moved_to(scale * SOURCE.vertices + shift), replace(FAST, align="none"))


def test_a_cad_mesh_of_slivers_fits():
    import pyvista  # Here, so that the GPU tests also run where VTK is absent.

    def rod(sides, stretch):
        mesh = pyvista.Cylinder(resolution=sides, height=2).triangulate()
        return mesh.points * stretch, mesh.regular_faces

    assert relative_gap(register(rod(300, 1), rod(170, [1, 1.2, 0.9]), FAST)) < 0.003


def test_a_curve_and_a_surface_are_refused():
    with pytest.raises(InputError, match="only to another curve"):
        register(helix(), SOURCE)


def test_paired_landmarks_decide_what_the_surface_cannot():
    ball, chosen = sphere(), [0, 60, 150, 220, 310, 399]
    turned = placed(ball, 3)
    marks = [Landmarks(tuple("abcdef"), shape.vertices[chosen]) for shape in (ball, turned)]
    result = register(ball, turned, FAST, source_landmarks=marks[0], target_landmarks=marks[1])
    assert np.abs(result.moved.vertices - turned.vertices).max() < 0.02
    np.testing.assert_allclose(result.landmarks.points, marks[1].points, atol=0.01)


def test_stop_keeps_the_fit_so_far_and_resume_goes_on(fitted):
    steps = []
    stopped = register(SOURCE, TARGET, FAST, on_step=steps.append, should_stop=lambda: len(steps) == 3)
    assert (stopped.report.stopped, [step.iteration for step in steps]) == (True, [1, 2, 3])
    assert np.abs(steps[-1].preview.bounds - stopped.moved.bounds).max() < 0.02 * TARGET.size
    resumed = register(SOURCE, TARGET, FAST, resume=stopped.warp)
    assert relative_gap(resumed) < min(1.3 * relative_gap(fitted), relative_gap(stopped))


def test_progress_can_cancel():
    def cancel_late(fraction, message):
        if fraction > 0.3:
            raise Cancelled

    threads = torch.get_num_threads()
    with pytest.raises(Cancelled):
        register(SOURCE, TARGET, FAST, progress=cancel_late)
    assert torch.get_num_threads() == threads


def test_running_out_of_gpu_memory_is_a_plain_message(monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(solver, "Objective", exhaust)
    with pytest.raises(DeviceError, match="ran out of memory"):
        register(SOURCE, TARGET, FAST)


def test_aligned_distance_ignores_pose_and_size():
    assert aligned_distance(SOURCE, placed(SOURCE, 1, 5)) < 0.05 < aligned_distance(SOURCE, TARGET)


def test_a_saved_warp_gives_the_same_points(fitted, tmp_path):
    fitted.warp.save(tmp_path / "warp.npz")
    np.testing.assert_allclose(
        Warp.load(tmp_path / "warp.npz").apply(SOURCE.vertices), fitted.moved.vertices, atol=1e-5
    )


def test_a_saved_warp_knows_the_targets_place_in_its_scan(tmp_path):
    scanned = replace(TARGET.original, convention="RAS", field_data={"freesurfer_cras": np.array([5.0, 6, 7])})
    register(SOURCE, Shape.from_mesh(scanned), replace(FAST, iterations=0)).save(tmp_path)
    assert Warp.load(tmp_path / "warp.npz").carry(SOURCE).original.scanner_offset.tolist() == [5, 6, 7]


def test_format_1_still_opens():
    warp = Warp.load(Path(__file__).with_name("warp-1.npz"))
    np.testing.assert_allclose(
        warp.apply([[0, 0, 0], [0.5, 0.2, 0.1]]), [[0.41192, 0.28548, 0.25865], [0.12964, 1.15298, 0.52977]], atol=1e-4
    )
    assert warp.conventions == ("RAS", "LPS")


def test_a_newer_or_damaged_warp_is_refused(fitted, tmp_path):
    save_archive(tmp_path / "newer.npz", "warp", 99, {})
    with pytest.raises(InputError, match="version 99"):
        Warp.load(tmp_path / "newer.npz")
    save_archive(tmp_path / "broken.npz", "warp", 1, fitted.warp.to_arrays() | {"momenta": np.zeros((2, 3))})
    with pytest.raises(InputError, match="damaged"):
        Warp.load(tmp_path / "broken.npz")
