import json
import math
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import count
from typing import get_args

import h5py
import numpy as np
import pytest
import safetensors.torch
import torch

from homolog.engine.descriptors.histograms import BINS
from homolog.engine.errors import Cancelled, InputError
from homolog.engine.formats import save
from homolog.engine.signatures.encoders.models import open_model, save_model
from homolog.engine.signatures.encoders.networks import build_network, max_pooled, shared_mlp
from homolog.engine.signatures.encoding import signature
from homolog.engine.signatures.settings import Architecture, Loss, Normalisation, TrainingSettings
from homolog.engine.signatures.training.checkpoints import Checkpoint
from homolog.engine.signatures.training.datasets import open_dataset
from homolog.engine.signatures.training.examples import Examples
from homolog.engine.signatures.training.losses import siamese_loss
from homolog.engine.signatures.training.scores import (
    calibrated_threshold,
    folds_by,
    folds_within,
    head_accuracy,
    retrieval,
)
from homolog.engine.signatures.training.siamese import train

TINY = Architecture(encoder="pointnet", width=1 / 32)
BRIEF = TrainingSettings(steps=12, identities=4, poses=3, points=32)


def boxes():
    """Four identities of clouds that differ only in thickness."""
    random, examples = np.random.default_rng(0), Examples(24, torch.device("cpu"))
    for thickness in (0.05, 0.2, 0.45, 0.8):
        examples.add([(random.uniform(-1, 1, (6, 64, 3)) * [1, 1, thickness]).astype(np.float32)])
    return examples


def fresh(architecture=TINY):
    torch.manual_seed(0)
    return build_network(architecture)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("linear-infonce", -(math.log(0.8) + (math.log(0.5) + math.log(0.1)) / 2) / 2),
        ("sigmoid-infonce", (math.log1p(math.exp(-3)) + (math.log(2) + math.log1p(math.exp(4))) / 2) / 2),
        ("contrastive", (0.8 / 2 + (0 + (1 - 0.4**0.5) ** 2 / 2) / 2) / 2),
        ("triplet", (0 + (0.8 - 0.4) / 2 + 0.25) / 2),
    ],
)
def test_the_papers_losses_match_their_formulas(loss, expected):
    signatures = torch.tensor([[1, 0], [0.6, 0.8], [0, 1]])
    assert siamese_loss(loss, signatures, torch.tensor([0, 0, 1])).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("loss", get_args(Loss))
def test_losses_are_finite_at_the_extremes_and_prefer_the_right_answer(loss):
    signatures = torch.tensor([[1.0, 0], [1, 0], [-1, 0], [-1, 0]], requires_grad=True)
    right, wrong = (siamese_loss(loss, signatures, torch.tensor(labels)) for labels in ([0, 0, 1, 1], [0, 1, 0, 1]))
    (right + wrong).backward()
    assert right < wrong < math.inf
    assert signatures.grad.isfinite().all()


@pytest.mark.parametrize("normalisation", get_args(Normalisation))
@pytest.mark.parametrize("architecture", [TINY, replace(TINY, moments=True), Architecture(width=1 / 32)])
def test_encoders_ignore_row_order_and_survive_saving(architecture, normalisation, tmp_path):
    network = fresh(replace(architecture, normalisation=normalisation)).eval()
    rows = torch.rand(2, 40, 3) if architecture.encoder == "pointnet" else torch.randint(90, (2, 40, BINS))
    save_model(tmp_path / "model", network, 0.5)
    model = open_model(tmp_path / "model", "cpu")
    assert model.threshold == 0.5
    assert torch.allclose(model.network.encode(rows.flip(1)), network.encode(rows), atol=5e-3)


def test_the_signs_of_the_principal_axes_do_not_matter():
    network, points = fresh().eval(), torch.rand(1, 40, 3)
    assert torch.allclose(network.encode(points), network.encode(points * torch.tensor([-1, 1, -1])), atol=1e-6)


@pytest.mark.parametrize("loss", get_args(Loss))
def test_each_loss_pushes_identities_apart(loss):
    network, examples = fresh().eval(), boxes()
    batch = examples.batch(replace(BRIEF, points=64), np.random.default_rng(1))

    def gap():
        cosines, same = (
            network.encode(batch.rows) @ network.encode(batch.rows).T,
            batch.identities[:, None] == batch.identities,
        )
        return cosines[same].mean() - cosines[~same].mean()

    before = gap()
    train(network, examples, replace(BRIEF, loss=loss, steps=80, learning_rate=0.02))
    assert gap() > before + 0.15


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    unbroken, resumed, checkpoint, steps = fresh(), fresh(), Checkpoint(tmp_path / "saved", {}), count()

    def stop_halfway(fraction, message):
        if next(steps) == 6:
            raise Cancelled

    train(unbroken, boxes(), BRIEF)
    with pytest.raises(Cancelled):
        train(fresh(), boxes(), BRIEF, progress=stop_halfway, checkpoint=checkpoint)
    with pytest.raises(InputError, match="cannot be resumed with other points"):
        train(fresh(), boxes(), replace(BRIEF, points=16), checkpoint=checkpoint)
    train(resumed, boxes(), BRIEF, progress=stop_halfway, checkpoint=checkpoint)
    assert next(steps) == 13
    assert all(map(torch.equal, unbroken.parameters(), resumed.parameters()))


def test_the_first_checkpoint_format_still_resumes(stored, tmp_path):
    reported, checkpoint = [], Checkpoint(tmp_path / "saved", {})
    shutil.copy(stored / "checkpoint-1.safetensors", checkpoint.path)
    train(fresh(), boxes(), BRIEF, progress=lambda fraction, _: reported.append(fraction), checkpoint=checkpoint)
    assert reported[0] == 0.5


@pytest.mark.parametrize(("encoder", "version"), [("local", 1), ("pointnet", 1), ("local", 2)])
def test_every_model_format_still_gives_the_same_signature(stored, egg, encoder, version):
    expected = json.loads((stored / f"signatures-{version}.json").read_text())[encoder]
    assert signature(egg(), model=stored / f"{encoder}-{version}.safetensors") @ expected > 0.98


def test_other_files_are_refused_as_models(stored, tmp_path):
    torch.save({"weights": torch.ones(1)}, tmp_path / "pickle")
    safetensors.torch.save_file({}, tmp_path / "newer", {"format": "homolog model", "format_version": "9"})
    (tmp_path / "cut").write_bytes((stored / "local-1.safetensors").read_bytes()[:-9])
    for path, cause in {
        tmp_path / "pickle": "not a Homolog model",
        tmp_path / "newer": "version 9 is newer",
        tmp_path / "cut": "damaged",
        stored / "checkpoint-1.safetensors": "not a Homolog model",
        "lokal": "one of local, pointnet",
    }.items():
        with pytest.raises(InputError, match=cause):
            open_model(path, "cpu")


def test_a_folder_gives_identities_and_poses(eggs):
    items = open_dataset(eggs)
    assert len(items) == 12
    assert (items[4].identity, items[4].pose, items[4].load().kind) == ("egg30", "bend1", "surface")
    with pytest.raises(InputError, match="a subfolder for each identity"):
        open_dataset(eggs / "egg30")


def test_faust_is_labelled_by_its_file_numbers(egg, tmp_path):
    for number in (0, 9, 10, 97, 99):
        save(egg(), tmp_path / "training" / "registrations" / f"tr_reg_{number:03}.ply")
    save(egg(), tmp_path / "training" / "scans" / "tr_scan_000.ply")
    labels = [(int(item.identity), int(item.pose)) for item in open_dataset(tmp_path)]
    assert labels == [(0, 0), (0, 9), (1, 0), (9, 7), (9, 9)]


def test_dfaust_is_labelled_by_its_keys(egg, tmp_path):
    frames = np.stack([egg(bend=frame / 10).vertices for frame in range(5)], axis=-1)
    for sex, keys in (("m", ["50002_one_leg_jump", "50002_hips"]), ("f", ["50004_hips"])):
        with h5py.File(tmp_path / f"registrations_{sex}.hdf5", "w") as file:
            file.update({"faces": egg().triangles, **dict.fromkeys(keys, frames)})
    items = open_dataset(tmp_path, frame_step=3)
    assert [item[:2] for item in items[::2]] == [("50004", "hips"), ("50002", "hips"), ("50002", "one_leg_jump")]
    assert np.array_equal(items[1].load().vertices, frames[..., 3])
    (tmp_path / "registrations_f.hdf5").write_text("cut short")
    with pytest.raises(InputError, match="registrations_f"):
        open_dataset(tmp_path)


def test_scores_give_nothing_to_a_constant_signature():
    assert retrieval(np.ones((6, 1)), [0, 0, 1, 1, 2, 2]).top1 == 0


def test_heads_find_what_is_there_and_no_more():
    random = np.random.default_rng(0)
    identities, poses = np.divmod(np.arange(100), 10)
    signatures = random.normal(size=(10, 16))[identities] + 0.1 * random.normal(size=(100, 16))
    assert head_accuracy(signatures, identities, folds_within(identities, poses)[:1], layers=1) == 1
    assert head_accuracy(signatures, poses, folds_by(identities)[:2], layers=2) < 0.3
    signatures /= np.linalg.norm(signatures, axis=1, keepdims=True)
    like = (identities[:, None] == identities) & (poses[:, None] != poses)
    passed = (signatures @ signatures.T)[like] >= calibrated_threshold(signatures, identities)
    assert passed.mean() == pytest.approx(0.95, abs=0.01)


def test_optimisers_work_on_python_3_11_0rc1():
    code = (
        "import sys, torch; del sys.get_int_max_str_digits, sys.set_int_max_str_digits\n"
        "from homolog.engine.signatures.training.loop import adamw; adamw(torch.nn.Linear(1, 1)).step()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_quick_max_pool_has_the_plain_ones_values_and_gradients():
    torch.manual_seed(0)
    shared, rows = shared_mlp([3, 8, 16, 32], "none"), torch.randn(11, 50, 3)
    quick, plain = max_pooled(shared, rows), shared(rows).amax(dim=1)
    torch.testing.assert_close(quick, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.square().sum(), [*shared.parameters()]) for each in (quick, plain))
    )


def test_a_settled_pointnet_gives_what_it_gave_in_training():
    torch.manual_seed(0)
    network, clouds = build_network(Architecture(encoder="pointnet", width=0.1)), torch.randn(200, 30, 3)
    in_training = network(clouds)
    assert (in_training @ in_training.T).mean() < 0.5 < (network.eval()(clouds) @ network(clouds).T).mean()
    network.settle(clouds.split(64))
    torch.testing.assert_close(network(clouds), in_training, atol=0.01, rtol=0)
