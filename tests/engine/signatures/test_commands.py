import shutil

import nibabel
import numpy as np

from homolog.engine.signatures.encoding import signature
from homolog.resources import SAMPLES

SNAIL, MOLAR = SAMPLES / "shell-snail.ply", SAMPLES / "molar-human.ply"


def test_signature_writes_unit_rows_in_argument_order(homolog, tmp_path):
    output = tmp_path / "out.npz"
    assert homolog("signature", SNAIL, MOLAR, "-o", output, "--json").json["files"] == [str(SNAIL), str(MOLAR)]
    with np.load(output) as written:
        assert written["files"].tolist() == [str(SNAIL), str(MOLAR)]
        assert np.array_equal(written["signatures"][1], signature(MOLAR))
    assert "already exists" in homolog("signature", SNAIL, "-o", output).err


def test_signature_refuses_a_curve_by_its_file(homolog, tmp_path):
    (tmp_path / "wire.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nl 1 2 3\n")
    result = homolog("signature", tmp_path / "wire.obj", "-o", tmp_path / "out.npz")
    assert result.code == 2
    assert "wire.obj: a curve has no signature" in result.err
    assert not (tmp_path / "out.npz").exists()


def test_library_adds_lists_searches_and_removes(homolog, tmp_path, monkeypatch):
    monkeypatch.setenv("HOMOLOG_LIBRARY", str(tmp_path / "default.sqlite"))
    chosen = "--library", tmp_path / "mine.sqlite", "--json"
    assert "no library here yet" in homolog("library", "search", SNAIL, *chosen).err
    assert homolog("library", "add", tmp_path / "absent.ply", *chosen).code == 2
    assert homolog("library", "add", SNAIL, MOLAR, *chosen).json["added"] == 2
    assert homolog("library", "list", "--json").json == {"library": str(tmp_path / "default.sqlite"), "entries": []}
    (best,) = homolog("library", "search", MOLAR, "-k", 1, *chosen).json["neighbours"]
    assert (best["path"], round(best["similarity"], 4)) == (str(MOLAR), 1)
    assert homolog("library", "remove", MOLAR, *chosen).json == {"removed": 1}
    assert homolog("library", "remove", MOLAR, *chosen).code == 2
    assert [entry["path"] for entry in homolog("library", "list", *chosen).json["entries"]] == [str(SNAIL)]
    assert "Nothing in the library is close" in homolog("library", "search", MOLAR, *chosen[:2]).out


def test_a_trained_model_is_calibrated_and_can_be_evaluated(homolog, eggs, tmp_path):
    model, brief = tmp_path / "eggs.safetensors", ("--width", 0.05, "--steps", 30, "--points", 32, "--copies", 1)
    trained = homolog("train", eggs, "-o", model, "--encoder", "pointnet", "--hold-out", 0.5, *brief, "--json").json
    assert (trained["identities"], trained["held_out"]["identities"]) == (2, 2)
    assert -1 < trained["threshold"] <= 1
    assert list(tmp_path.iterdir()) == [model]
    scores = homolog("evaluate", eggs, "--model", model, "--json").json
    assert scores["rotated"]["top1"] > 0.5
    assert all(0 <= score <= 1 for score in [*scores["unrotated"].values(), *scores["rotated"].values()])


def test_training_never_drops_a_checkpoint_or_an_input(homolog, eggs, stored, tmp_path):
    model = tmp_path / "model"
    assert "no checkpoint" in homolog("train", eggs, "-o", model, "--resume").err
    shutil.copy(stored / "checkpoint-1.safetensors", tmp_path / "model.checkpoint")
    assert "unfinished training" in homolog("train", eggs, "-o", model).err
    assert "cannot be resumed" in homolog("train", eggs, "-o", model, "--resume", "--copies", 0).err
    assert (tmp_path / "model.checkpoint").exists()
    assert "also an input" in homolog("train", eggs, "-o", eggs / "egg15" / "egg15-bend0.ply", "--force").err


def test_segments_of_one_volume_are_measured_and_kept_as_entries_of_their_own(homolog, tmp_path, stored):
    voxels, volume = np.zeros((30, 16, 16), np.uint8), tmp_path / "scan.nii.gz"
    voxels[2:10, 2:10, 2:10], voxels[12:28, 2:6, 2:14] = 1, 2
    nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), volume)
    assert homolog("distance", volume, volume, "--label", 2, "--json").json["distance"] == 0
    assert homolog("compress", volume, "--label", 2, "-m", 9, "-o", tmp_path / "c.npz", "--json").json["m"] == 9
    assert homolog("signature", volume, "--label", 1, "-o", tmp_path / "s.npz").code == 0
    chosen = "--library", tmp_path / "mine.sqlite", "--json"
    assert "choose with --label" in homolog("library", "add", volume, *chosen).err
    assert [homolog("library", "add", volume, "--label", n, *chosen).json["added"] for n in (1, 2, 2)] == [1, 1, 0]
    for options in ((), ("--model", stored / "local-1.safetensors"), ("--rerank",)):
        found = homolog("library", "search", volume, "--label", 2, *options, *chosen).json["neighbours"]
        assert [each["name"] for each in found] == ["scan 2", "scan 1"]
    assert homolog("library", "remove", volume, *chosen).json == {"removed": 2}
