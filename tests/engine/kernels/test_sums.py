import numpy as np
import pytest
import torch

from homolog.engine.kernels.direct import DirectSum
from homolog.engine.kernels.grid import GridSum
from homolog.engine.kernels.jets import DERIVATIVES, evaluate
from homolog.engine.kernels.sums import SquaredDistance, choose_summation, gaussian_sum

BOX = np.array([[0.0, 0, 0], [1, 1, 1]])
SIGMA = 0.12
CPU = torch.device("cpu")


def draw(*shape, seed=0):
    return torch.rand(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def all_pairs(queries, centres, weights, sigma=SIGMA):
    return weights @ torch.exp(-(centres[:, :, None] - queries[:, None]).square().sum(0) / (2 * sigma**2))


def relative(found, expected):
    return float((found.cpu() - expected).norm() / expected.norm())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("cells", "tolerance"), [(1, 4e-2), (1.5, 4e-3), (2, 1e-3), (3, 1.5e-4)])
def test_grid_agrees_with_all_pairs_to_the_documented_tolerance(cells, tolerance, dtype):
    queries, centres, weights = draw(3, 500), draw(3, 700, seed=1), draw(9, 700, seed=2) - 0.5
    found = gaussian_sum(GridSum(SIGMA, BOX, cells), queries.to(dtype), centres.to(dtype), weights.to(dtype))
    assert relative(found, all_pairs(queries, centres, weights)) < tolerance


@pytest.mark.parametrize("sigma", [0.01, SIGMA, 5])
def test_direct_sums_are_exact(sigma):
    centres, weights = draw(3, 700, seed=1), draw(5, 700, seed=2) - 0.5
    queries = centres[:, :333] + 0.003
    found = gaussian_sum(DirectSum(sigma), queries, centres, weights)
    assert relative(found, all_pairs(queries, centres, weights, sigma)) < 1e-9


@pytest.mark.parametrize("summation", [DirectSum(SIGMA), GridSum(SIGMA, BOX, 2)], ids=["direct", "grid"])
def test_jets_are_the_derivatives_of_the_field(summation):
    field = summation.field([(draw(3, 50), draw(4, 3, 50, seed=1))])
    queries, step = 0.1 + 0.8 * draw(3, 20, seed=2), 1e-6
    jets = evaluate(field, queries, 3, 2)
    for term, derivative in list(enumerate(DERIVATIVES))[1:]:
        axis = np.flatnonzero(derivative)[0]
        lower = DERIVATIVES.tolist().index((derivative - np.eye(3, dtype=int)[axis]).tolist())
        shift = step * torch.eye(3, dtype=torch.float64)[:, [axis]]
        slope = (evaluate(field, queries + shift, 3, 1) - evaluate(field, queries - shift, 3, 1))[lower] / (2 * step)
        assert relative(jets[term], slope) < 1e-5


@pytest.mark.parametrize("summation", [DirectSum(0.3), GridSum(0.3, BOX, 2)], ids=["direct", "grid"])
def test_gradients_pass_a_finite_difference_check(summation):
    inputs = [draw(3, 4).requires_grad_(), draw(3, 5, seed=1).requires_grad_(), draw(6, 5, seed=2).requires_grad_()]
    assert torch.autograd.gradcheck(lambda *tensors: gaussian_sum(summation, *tensors), inputs)
    assert torch.autograd.gradcheck(SquaredDistance(summation, draw(3, 7, seed=3), draw(6, 7, seed=4)), inputs[1:])


def test_a_larger_box_gives_the_same_sums():
    queries, centres, weights = draw(3, 50), draw(3, 70, seed=1), draw(2, 70, seed=2)
    small, large = (gaussian_sum(GridSum(SIGMA, box, 1.5), queries, centres, weights) for box in (BOX, 3.3 * BOX - 1.1))
    assert relative(small, large) < 1e-12


def test_the_choice_of_method_follows_the_cost():
    assert isinstance(choose_summation(SIGMA, BOX, 1e9, channels=3, device=CPU), GridSum)
    assert isinstance(choose_summation(SIGMA, BOX, 100, channels=3, device=CPU), DirectSum)
    assert isinstance(choose_summation(1e-4, BOX, 1e12, channels=3, device=CPU), DirectSum)
