import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from homolog.engine.compression import Compression
from homolog.engine.errors import InputError
from homolog.engine.formats import load, load_specimens, save
from homolog.engine.measures.distance import distance
from homolog.engine.populations.atlas import build_atlas
from homolog.engine.populations.rims import away_from_rims
from homolog.engine.populations.settings import Workers
from homolog.engine.populations.statistics import momentum_products
from homolog.engine.populations.study import Study
from homolog.engine.registration import Similarity, Warp
from homolog.engine.registration.similarity import fit_similarities
from tests.engine.populations.family import QUICK, gap, marks_of, rows_of, write_family
from tests.shapes import helix, opened, pebble

BENDS = [0.06, -0.06, 0.02, -0.02]
STORED = Path(__file__).with_name("version-1")


def procrustes_gap(a, b):
    [matrix] = fit_similarities(a.vertices[None], b.vertices[None], np.ones((1, len(a.vertices))), np.ones(1), True)
    return np.linalg.norm(a.vertices @ matrix[:3, :3].T + matrix[:3, 3] - b.vertices, axis=1).mean() / b.size


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas")
    shapes = write_family(folder / "in", BENDS)
    (folder / "in" / "unreadable.obj").touch()
    options = {"landmarks": marks_of(shapes["s0"]), "rounds": 1, "workers": Workers(count=1)}
    study = build_atlas(folder / "in", folder / "out", QUICK, **options)
    return SimpleNamespace(shapes=shapes, options=options, study=study, atlas=study.load_atlas(), out=folder / "out")


def test_the_template_moves_from_an_extreme_start_to_the_mean(built):
    before, after = (procrustes_gap(each, pebble(300)) for each in (built.shapes["s0"], built.atlas.template))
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


def test_scores_keep_the_distances_of_the_kernels_metric(built):
    rest, momenta = built.atlas.rest, built.atlas.momenta
    squares = cdist(rest.points, rest.points, "sqeuclidean")
    kernel = sum(
        weight * np.exp(-squares / 2 / width**2) for weight, width in zip(rest.weights, rest.widths, strict=True)
    )
    gaps = [a - b for row, a in enumerate(momenta) for b in momenta[row + 1 :]]
    assert pdist(built.atlas.scores) == pytest.approx([np.sum(p * (kernel @ p)) ** 0.5 for p in gaps], rel=2e-3)


def test_each_subject_has_a_warp_in_its_own_frame_and_its_scores_shoot_to_it(built):
    atlas = built.atlas
    for row, carried in enumerate(load_specimens(built.out / "landmarks.csv")):
        folder, subject = built.out / carried.name, built.shapes[carried.name]
        assert gap(carried, subject) < 0.02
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


def test_movement_at_a_rim_hardly_counts_unless_the_rim_is_anatomy():
    cap = opened(pebble(2_000))
    rest = Warp(
        alignment=Similarity(), points=cap.vertices, momenta=0 * cap.vertices, widths=(0.1,), weights=(1,), steps=2
    )
    pushes = np.zeros((2, *cap.vertices.shape))
    pushes[0, cap.edges.ends[cap.edges.triangle_counts == 1][0, 0]] = pushes[1, cap.vertices[:, 2].argmax()] = 0, 0, 1
    norms = [
        momentum_products(rest, pushes, away_from_rims(rest.points, cap, settings)).diagonal()
        for settings in (QUICK, replace(QUICK, boundary_weight=1))
    ]
    assert norms[0] == pytest.approx([0, 1], abs=0.05)
    assert norms[1] == pytest.approx([1, 1], abs=1e-3)


def test_a_study_of_format_version_1_opens():
    """Never write its files again."""
    study = Study.load(STORED)
    atlas = study.load_atlas()
    assert [specimen.name for specimen in study.fitted] == list(atlas.names) == ["s0", "s1", "s2"]
    shot = atlas.shape_at(atlas.scores[0] / np.sqrt(atlas.variances))
    assert shot.vertices == pytest.approx(load(STORED / "s0" / "aligned.ply").vertices, abs=2e-3)
