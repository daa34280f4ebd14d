import shutil
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from homolog.engine.alignment import fit_similarities
from homolog.engine.compression import Compression
from homolog.engine.errors import InputError
from homolog.engine.formats import load, load_specimens, save
from homolog.engine.measures.distance import distance
from homolog.engine.populations.analysis.kernel_products import momentum_products
from homolog.engine.populations.analysis.rims import away_from_rims
from homolog.engine.populations.atlas import build_atlas
from homolog.engine.populations.fitting import points_for
from homolog.engine.populations.projection import project
from homolog.engine.populations.settings import Workers
from homolog.engine.registration import DeformationModel, Warp
from homolog.engine.shapes.proximity import distances_to
from tests.engine.populations.family import QUICK, gap, marks_of, relative, rows_of, write_family
from tests.shapes import helix, opened, pebble, sphere

BENDS = [0.06, -0.06, 0.02, -0.02]


def surface_gap(a, b):
    """Not between vertices: a bend also slides them along the surface, which no fit of surfaces can see."""
    [matrix] = fit_similarities(a.vertices[None], b.vertices[None], np.ones((1, len(a.vertices))), np.ones(1), True)
    return distances_to(a.transformed(matrix).vertices, b).mean() / b.size


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas")
    shapes = write_family(folder / "in", BENDS)
    (folder / "in" / "unreadable.obj").touch()
    options = {"start": shapes["s0"], "landmarks": marks_of(shapes["s0"]), "rounds": 1, "workers": Workers(count=1)}
    study = build_atlas(folder / "in", folder / "out", QUICK, **options)
    return SimpleNamespace(shapes=shapes, options=options, study=study, atlas=study.load_atlas(), out=folder / "out")


def test_the_template_moves_from_an_extreme_start_to_the_mean(built):
    before, after = (surface_gap(each, pebble(300)) for each in (built.shapes["s0"], built.atlas.template))
    assert after < before / 2


def test_the_first_mode_is_the_bend_and_size_is_apart(built):
    rows = rows_of(built.out / "scores.csv")
    assert list(rows[0]) == ["name", "size", "pc1", "pc2", "pc3"]
    assert abs(np.corrcoef([float(row["pc1"]) for row in rows], BENDS)[0, 1]) > 0.99
    assert built.atlas.shares[0] > 0.8
    assert [float(row["size"]) / float(rows[0]["size"]) for row in rows] == pytest.approx(
        [1, 1.05, 1.1, 1.15], abs=0.03
    )
    assert [specimen.name for specimen in built.study.specimens if specimen.error] == ["unreadable"]


def test_scores_keep_the_distances_between_the_superimposed_surfaces(built):
    template = built.atlas.template
    areas = np.bincount(template.triangles.ravel(), template.triangle_areas.repeat(3))
    shapes = [load(built.out / name / "aligned.ply").vertices for name in built.atlas.names]
    gaps = [np.average(((a - b) ** 2).sum(axis=1), weights=areas) ** 0.5 for a, b in combinations(shapes, 2)]
    assert pdist(built.atlas.scores) == pytest.approx(gaps, rel=0.01)


def test_scores_of_the_momenta_keep_the_kernels_metric_and_need_no_refit(built, tmp_path):
    out = shutil.copytree(built.out, tmp_path / "out")
    (tmp_path / "traits.csv").write_text("name,<b>sex\ns0,f\ns1,m\ns2,f\ns3,m\n")
    options = built.options | {"scores": "momenta", "landmarks": None}
    study = build_atlas(built.out.with_name("in"), out, QUICK, traits=tmp_path / "traits.csv", **options)
    assert study.reused == 4
    atlas, plot = study.load_atlas(), (out / "scores.png").read_bytes()
    model, squares = atlas.model, cdist(atlas.model.points, atlas.model.points, "sqeuclidean")
    kernel = sum(
        share * np.exp(-squares / 2 / width**2) for share, width in zip(model.weights, model.widths, strict=True)
    )
    gaps = [a - b for a, b in combinations(atlas.momenta, 2)]
    assert pdist(atlas.scores) == pytest.approx([np.sum(p * (kernel @ p)) ** 0.5 for p in gaps], rel=2e-3)
    (out / "modes" / "pc1.gif").touch()
    build_atlas(built.out.with_name("in"), out, QUICK, **options)
    assert (out / "scores.png").read_bytes() == plot
    assert (out / "modes" / "pc1.gif").exists()


def test_new_specimens_get_the_atlas_own_scores_and_landmarks_and_leave_it_as_it_is(built, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in built.out.rglob("*")}
    save(new := relative(9, 0.04), tmp_path / "new.ply")
    project(built.out, [built.out.with_name("in") / "s1.ply", tmp_path / "new.ply"], tmp_path / "out")
    again, between = (np.array([*row.values()][2:], float) for row in rows_of(tmp_path / "out" / "scores.csv"))
    scores = built.atlas.scores
    assert again == pytest.approx(scores[1], abs=0.01 * abs(scores).max())
    assert 0.2 < (between[0] - scores[2, 0]) / (scores[0, 0] - scores[2, 0]) < 0.8
    assert gap(load_specimens(tmp_path / "out" / "landmarks.csv")[1], new) < 0.02
    assert {path: path.stat().st_mtime_ns for path in built.out.rglob("*")} == before
    with pytest.raises(InputError, match="stays as it is"):
        project(built.out, tmp_path / "new.ply", built.out / "more", force=True)


def test_a_template_above_every_threshold_keeps_all_its_vertices(tmp_path, monkeypatch):
    """The other tests lie below them."""
    monkeypatch.setattr("homolog.engine.populations.mean.COARSE_CELLS", 560)
    monkeypatch.setattr("homolog.engine.populations.mean.MOST_SUBJECTS", 2)
    monkeypatch.setattr("homolog.engine.populations.analysis.points.MOST_POINTS", 100)
    shapes = write_family(tmp_path / "in", BENDS[:3])
    options = {"landmarks": marks_of(shapes["s0"]), "workers": Workers(count=1)}
    atlas = build_atlas(tmp_path / "in", tmp_path / "out", QUICK, **options).load_atlas()
    assert len(list((tmp_path / "out" / ".work" / "round-2").iterdir())) == 2
    assert len(atlas.points.indices) <= 100
    for name in ("template.ply", "s1/moved.ply", "s1/aligned.ply", "modes/pc1-plus.ply"):
        assert np.array_equal(load(tmp_path / "out" / name).triangles, shapes["s0"].triangles)
    assert abs(np.corrcoef(atlas.scores[:, 0], BENDS[:3])[0, 1]) > 0.99
    assert max(gap(each, shapes[each.name]) for each in load_specimens(tmp_path / "out" / "landmarks.csv")) < 0.025


def test_folders_of_parts_are_one_subject_each_and_their_spacing_is_scored(tmp_path):
    for name, apart in (("ann", 2.6), ("bob", 3.0), ("cy", 2.8)):
        save(pebble(150), tmp_path / "in" / name / "big.ply")
        save(sphere(60).moved_to(0.4 * sphere(60).vertices + [apart, 0, 0]), tmp_path / "in" / name / "small.ply")
    with pytest.raises(InputError, match="--parts"):
        build_atlas(tmp_path / "in", tmp_path / "out")
    study = build_atlas(tmp_path / "in", tmp_path / "out", replace(QUICK, align="none"), parts=True, rounds=1)
    assert [part.name for part in study.load_template_parts().parts] == ["big", "small"]
    assert len(load(tmp_path / "out" / "template_parts" / "small.ply").vertices) == 60
    assert abs(np.corrcoef(study.load_atlas().scores[:, 0], [2.6, 3, 2.8])[0, 1]) > 0.99


def test_each_subject_has_a_warp_in_its_own_frame_and_its_scores_shoot_to_it(built):
    atlas = built.atlas
    for row, carried in enumerate(load_specimens(built.out / "landmarks.csv")):
        folder, subject = built.out / carried.name, built.shapes[carried.name]
        assert gap(carried, subject) < 0.025
        moved = Warp.load(folder / "warp.npz").carry(built.out / "template.ply")
        assert moved.vertices == pytest.approx(load(folder / "moved.ply").vertices, abs=1e-4)
        shot = atlas.shape_at(atlas.scores[row] / np.sqrt(atlas.variances))
        assert shot.vertices == pytest.approx(load(folder / "aligned.ply").vertices, abs=1e-3)
    assert load(built.out / "modes" / "pc1-plus.ply").vertices == pytest.approx(atlas.shape_at([2]).vertices, abs=1e-4)


def test_the_matrix_holds_the_distances_between_the_aligned_compressions(built):
    rows = rows_of(built.out / "distances.csv")
    matrix = np.array([[float(row[name]) for name in built.atlas.names] for row in rows])
    compressions = [Compression.load(built.out / name / "compression.npz") for name in built.atlas.names]
    assert matrix[0] == pytest.approx([distance(compressions[0], other).distance for other in compressions], rel=5e-3)
    assert np.array_equal(matrix, matrix.T)
    assert matrix[0, 2] < matrix[0, 3] < matrix[0, 1]


def test_a_second_run_redoes_only_what_is_missing(built, tmp_path):
    out = shutil.copytree(built.out, tmp_path / "out")
    shutil.rmtree(out / "s2")
    study = build_atlas(built.out.with_name("in"), out, QUICK, **built.options)
    assert study.reused == 3
    assert study.load_atlas().scores == pytest.approx(built.atlas.scores, abs=1e-4)


def test_identical_curves_have_no_variance(tmp_path):
    for name in "ab":
        save(helix(60), tmp_path / "in" / f"{name}.obj")
    study = build_atlas(tmp_path / "in", tmp_path / "out", replace(QUICK, iterations=2), rounds=0)
    assert study.template == "template.vtp"
    assert study.load_atlas().scores.tolist() == [[0], [0]]
    with pytest.raises(InputError, match="at least two"):
        build_atlas(tmp_path / "in" / "a.obj", tmp_path / "other")


@pytest.mark.parametrize("most", [2_500, 600])
def test_movement_at_a_rim_hardly_counts_unless_the_rim_is_anatomy(most, monkeypatch):
    monkeypatch.setattr("homolog.engine.populations.analysis.kernel_products._MOST_POINTS", most)
    cap = opened(pebble(2_000))
    model = DeformationModel(points=cap.vertices, widths=(0.1,), weights=(1,), steps=2)
    pushes, rim = np.zeros((2, *cap.vertices.shape)), cap.edges.ends[cap.edges.triangle_counts == 1][0, 0]
    pushes[0, rim] = pushes[1, cap.vertices[:, 2].argmax()] = 0, 0, 1
    norms = [momentum_products(model, pushes, away_from_rims(cap.vertices, cap, w), "cpu").diagonal() for w in (0.5, 1)]
    assert norms[0] == pytest.approx([0, 1], abs=0.05 if most > 1_000 else 0.3)
    assert norms[1] == pytest.approx([1, 1], abs=1e-3)
    counts = [points_for(cap, replace(QUICK, preset=preset)).weights[rim] > 0 for preset in ("default", "paper")]
    assert counts == [False, True]
