from dataclasses import replace

import numpy as np
import pytest

from homolog.engine import InputError, Shape, Similarity, Warp, arrays_to_source, arrays_to_target, load, save
from homolog.engine.registration.coverage import Coverage
from homolog.engine.shapes.subject import Subject, crop, join
from tests.shapes import helix, pebble, placed, sphere

DOUBLING = Similarity.between(np.zeros(3), 2 * np.eye(3), np.array([5.0, 0, 0]))
STILL = Warp(alignment=Similarity(), points=np.eye(3), momenta=np.zeros((3, 3)), widths=(1.0,), weights=(1.0,), steps=1)


def having(shape, **arrays):
    return replace(shape, original=replace(shape.original, point_data=arrays))


def painted(shape):
    x, _, z = shape.original.vertices.T
    thirds = np.array([2, 7, 40], np.uint8)[np.digitize(x, [-0.4, 0.4])]
    return having(shape, region=thirds, as_floats=thirds * 1.0, height=z, top=(z > 0).astype(np.uint8))


@pytest.mark.parametrize("back", [False, True])
def test_labels_stay_whole_and_measures_are_interpolated(back):
    coarse, fine, warp = painted(sphere(500)), sphere(900), replace(STILL, alignment=DOUBLING)
    if back:
        result = arrays_to_source(warp, fine, coarse.transformed(DOUBLING.matrix))
    else:
        result = arrays_to_target(warp, coarse, fine.transformed(DOUBLING.matrix))
    got, true = result.original.point_data, painted(fine).original.point_data
    assert got["seen"].all()
    assert set(got["region"]) == set(got["as_floats"]) == {2, 7, 40}
    assert (got["region"] == true["region"]).mean() > 0.93
    np.testing.assert_allclose(got["height"], true["height"], atol=0.01)
    np.testing.assert_array_equal(result.vertices, fine.vertices if back else DOUBLING.apply(fine.vertices))


def test_values_land_on_the_files_own_vertices():
    ball = sphere(300)
    loose = Shape.from_arrays(
        ball.vertices[ball.triangles].reshape(-1, 3), np.arange(ball.triangles.size).reshape(-1, 3)
    )
    own = np.arange(ball.triangles.size)
    got = arrays_to_target(STILL, painted(loose), having(loose, height=own), ["height"]).original.point_data
    np.testing.assert_allclose(got["height"], loose.original.vertices[:, 2], atol=1e-9)
    assert got.keys() == {"height", "own_height", "seen"}
    assert got["own_height"] is own


def test_nothing_is_invented_without_a_counterpart():
    whole = sphere(2_000)
    upper, z = crop(whole, whole.vertices[:, 2] > 0), whole.vertices[:, 2]
    covered = replace(STILL, coverage=Coverage(whole.vertices, z > 0))
    for result in (
        arrays_to_target(STILL, painted(upper), whole),
        arrays_to_target(covered, painted(whole), whole),
        arrays_to_source(covered, whole, painted(whole)),
        arrays_to_target(STILL, painted(whole), having(whole, putty=z < 0), mask="putty"),
    ):
        got = result.original.point_data
        assert got["seen"][z > 0.05].all()
        assert np.isnan(got["height"][z < -0.05]).all()
        assert [set(got[name][z < -0.05]) for name in ("seen", "region", "top")] == [{0}, {-1}, {0}]
    cluttered = join([whole, placed(sphere(50), shift=(3, 0, 0))], "cluttered")
    seen = arrays_to_target(STILL, painted(whole), cluttered).original.point_data["seen"]
    assert seen.tolist() == [1] * 2_000 + [0] * 50


def test_parts_take_values_only_from_their_partners():
    inner, outer = sphere(200), sphere(200).transformed(np.diag([1.01, 1.01, 1.01, 1]))
    wire = having(helix(20), code=np.full(20, 9))
    source = Subject.of_shapes(
        {"a": having(inner, code=np.full(200, 3)), "b": having(outer, code=np.full(200, 4)), "w": wire}
    )
    target = Subject.of_shapes({"b": inner, "c": inner, "a": outer, "w": helix(30)})
    code = arrays_to_target(STILL, source, target).original.point_data["code"]
    assert code.tolist() == [4] * 200 + [-1] * 200 + [3] * 200 + [9] * 30


def test_an_unknown_array_is_refused_with_those_that_there_are():
    with pytest.raises(InputError, match=r"no vertex array 'Region' .* region, as_floats"):
        arrays_to_target(STILL, painted(sphere(50)), sphere(50), ["Region"])


def test_register_carries_arrays_both_ways(homolog, tmp_path):
    a, b, out = tmp_path / "a.ply", tmp_path / "b.ply", tmp_path / "out"
    truth = painted(pebble(450)).original.point_data
    save(painted(pebble()), a)
    save(placed(having(pebble(450, 0.05), height=truth["height"]), scale=3), b)
    command = "register", a, b, "-o", out, "--preset", "fast", "--force"
    assert "no vertex array 'region'" in homolog(*command, "--carry-back", "region").err
    assert homolog(*command, "--carry", "region", "--carry-back", "height").code == 0
    assert (load(out / "on_target.ply").original.point_data["region"] == truth["region"]).mean() > 0.93
    heights = load(out / "on_source.ply").original.point_data["height"]
    assert np.abs(heights - pebble().vertices[:, 2]).mean() < 0.02
    assert homolog(*command, "--iterations", 0).code == 0
    assert not [*out.glob("on_*")]
