import numpy as np
import pytest
from PIL import Image

from homolog.engine.formats import load, load_landmarks, load_specimens
from tests.engine.populations.family import rows_of

QUICK = "--preset", "fast", "--iterations", 10, "--widths", "12%,30%", "--sigma", "6%", "--workers", 1


@pytest.fixture(scope="module")
def fish(tmp_path_factory):
    from homolog.app.cli.main import main

    folder = tmp_path_factory.mktemp("fish")
    with pytest.raises(SystemExit):
        main(["example", str(folder), "--count", "3"])
    return folder


def test_batch_carries_the_examples_landmarks_and_resumes(homolog, fish, tmp_path):
    (tmp_path / "bad.ply").write_text("?")
    targets = fish / "shapes" / "fish-001.ply", tmp_path / "bad.ply"
    line = "batch", fish / "template.ply", *targets, "-o", tmp_path / "out", "--landmarks", fish / "template.csv"
    first = homolog(*line, *QUICK, "--json")
    assert (first.json["fitted"], first.json["failed"], first.json["reused"]) == (1, 1, 0)
    assert "bad.ply" in first.err
    assert {"mean_distance", "size", "mirrored"} <= rows_of(tmp_path / "out" / "summary.csv")[0].keys()
    carried, truth = load_landmarks(tmp_path / "out" / "landmarks.tps"), load_specimens(fish / "true_landmarks.csv")[0]
    assert np.linalg.norm(carried.points - truth.points, axis=1).mean() < 0.02 * load(targets[0]).size
    assert homolog(*line, *QUICK, "--json").json["reused"] == 1


def test_atlas_writes_scores_their_plot_and_animations(homolog, fish, tmp_path, monkeypatch):
    monkeypatch.setattr("homolog.app.scene.pictures.FRAMES", 3)
    files = sorted((fish / "shapes").iterdir())[:2]
    extras = "--rounds", 0, "--traits", fish / "specimens.csv", "--colour-by", "habitat", "--animate"
    result = homolog("atlas", *files, "-o", tmp_path, *QUICK, *extras, "--json")
    assert result.json["variance_shares"] == [1]
    assert [row["name"] for row in rows_of(tmp_path / "scores.csv")] == ["fish-001", "fish-002"]
    with Image.open(tmp_path / "scores.png") as plot, Image.open(tmp_path / "modes" / "pc1.gif") as animation:
        assert (np.asarray(plot.convert("RGB")) == (0xE6, 0x9F, 0)).all(axis=2).any()
        assert animation.n_frames > 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("atlas shapes --traits specimens.csv --colour-by age", "no column 'age'"),
        ("atlas shapes --workers 2 --scheduler 127.0.0.1:1", "not both"),
        ("atlas template.ply", "at least two"),
        ("batch template.ply shapes --template template.ply", "--landmarks"),
        ("batch template.ply shpaes", "shpaes: no such file"),
        ("batch missing.ply shapes", "missing.ply"),
    ],
)
def test_a_mistake_is_refused_before_any_work(homolog, fish, tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(fish)
    result = homolog(*line.split(), "-o", tmp_path / "out")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert cause in result.err
    assert not (tmp_path / "out").exists()
