from typing import get_args

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from homolog.engine.errors import InputError
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.encoders.networks import random_rotations
from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.augmentation import turned
from homolog.engine.signatures.training.datasets import Item, open_dataset
from homolog.engine.signatures.training.examples import Examples
from recipes.paper import tables
from recipes.paper.alignment import (
    AlignmentNetwork,
    RotationLoss,
    euler_angles,
    euler_matrices,
    rotation_loss,
    train_aligner,
)
from recipes.paper.baselines import geodesic_descriptors
from recipes.paper.optimiser import with_muon


def test_euler_angles_agree_with_scipy_and_zero_each_loss():
    rotations = random_rotations(20, torch.Generator().manual_seed(0))
    angles = euler_angles(rotations)
    assert np.allclose(Rotation.from_euler("xyz", angles.numpy()).as_matrix(), rotations, atol=1e-5)
    assert torch.allclose(euler_matrices(angles), rotations, atol=1e-5)
    for loss in get_args(RotationLoss):
        assert rotation_loss(loss, angles, rotations) < 1e-8 < 0.01 < rotation_loss(loss, angles + 0.1, rotations)


def test_the_alignment_network_learns_to_undo_rotations():
    torch.manual_seed(0)
    corners = np.float32([[1.5, 0, 0], [0, 0.8, 0], [0, 0, 0.3], [-0.2, -0.2, -0.2]])
    aligner, examples = AlignmentNetwork(1 / 8), Examples(1, torch.device("cpu"))
    examples.add([corners[None]])
    moved = torch.tensor(corners) @ random_rotations(100, torch.Generator().manual_seed(1))
    before = (aligner.undo(moved) - torch.tensor(corners)).norm(dim=2).median()
    train_aligner(aligner, examples, "matrix", TrainingSettings(steps=400, poses=64, learning_rate=0.01))
    assert (aligner.undo(moved) - torch.tensor(corners)).norm(dim=2).median() < 0.6 * before


def test_geodesic_descriptors_ignore_rotation_and_need_correspondence(egg, tmp_path):
    def listed(*shapes):
        return [Item("", "", None, lambda shape=shape: shape) for shape in shapes]

    plain, rotated, stout = geodesic_descriptors(listed(egg(), turned(egg(), np.random.default_rng(0)), egg(0.8)))
    assert np.allclose(rotated, plain, atol=1e-4)
    assert not np.allclose(stout, plain, atol=0.05)

    order = np.random.default_rng(0).permutation(len(egg().vertices))
    items = listed(egg(), Shape.from_arrays(egg().vertices[order], np.argsort(order)[egg().triangles]))
    with pytest.raises(InputError, match="correspondence"):
        geodesic_descriptors(items)
    np.savetxt(tmp_path / "0.vts", 1 + np.arange(len(order)), "%d")
    np.savetxt(tmp_path / "1.vts", 1 + np.argsort(order), "%d")
    with_files = [item._replace(path=tmp_path / f"{number}.off") for number, item in enumerate(items)]
    assert np.allclose(*geodesic_descriptors(with_files), atol=1e-4)


def test_every_method_and_every_cell_of_the_grid_is_trained_and_scored(eggs, monkeypatch):
    monkeypatch.setattr("homolog.engine.signatures.training.scores._HEAD_STEPS", 10)
    clouds, settings = tables.Clouds(open_dataset(eggs), 0), TrainingSettings(steps=2, poses=2, points=16)
    data = tables.Data(clouds, clouds, ["bend1"], clouds)
    rows = np.array([tables.trained_row(method, data, 1 / 32, settings) for method in tables.ROTATED])
    assert rows.shape == (9, 4)
    assert rows[:, 1].max() > 0.25
    assert tables.columns(data, clouds.descriptors, clouds.descriptors)[1] == 1
    assert len({cell[:2] for cell in tables.grid(clouds, 1 / 32, settings)}) == 12


def test_muon_and_adamw_between_them_move_every_weight():
    network = torch.nn.Sequential(torch.nn.Linear(3, 16), torch.nn.Linear(16, 4))
    before, optimiser = [each.detach().clone() for each in network.parameters()], with_muon(network, weight_decay=0)
    network(torch.ones(3)).square().sum().backward()
    optimiser.step()
    optimiser.zero_grad()
    assert not any(map(torch.equal, before, network.parameters()))
    assert all(each.grad is None for each in network.parameters())
