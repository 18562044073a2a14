from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

from tasks.errors import LimitError, SpecError
from tasks.regressors import field, paper
from tasks.regressors.paper.epoch import train_epoch
from tasks.regressors.paper.paper_network import Paper, coordinates, layers
from tests.regressors.maps import by_lot, chart_of, error, grid_of, hills, trained

POOLED = hills((16, 10), 300).astype(int)


def textbook(network):
    """The same network from torch's own parts."""
    parts = []
    for layer in layers(network.grid, network.weights.detach()):
        dense = nn.Linear(*layer[:-1].shape)
        dense.load_state_dict({"weight": layer[:-1].T, "bias": layer[-1]})
        parts += [dense, nn.ReLU()]
    return nn.Sequential(*parts[:-1], nn.Flatten(0))


def test_the_network_is_five_dense_relu_layers_of_width_96():
    network = Paper.untrained(grid_of((12, 9)))
    reference, cells = textbook(network), coordinates(network.grid)
    assert [part.out_features for part in reference[:-1:2]] == [96] * 5 + [1]
    assert network.size == 37_633
    assert torch.allclose(network(cells).float(), reference(cells.float()), atol=1e-4)


def test_an_epoch_is_autograd_with_torchs_adadelta_in_batches_of_32():
    network = Paper.untrained(grid_of((12, 9)))
    inputs = coordinates(network.grid).float()
    targets, reference = inputs.prod(1).exp(), textbook(network)
    optimiser = torch.optim.Adadelta(reference.parameters(), rho=0.95, eps=1e-8)
    for batch, wanted in zip(inputs.split(32), targets.split(32), strict=True):
        optimiser.zero_grad()
        nn.functional.mse_loss(reference(batch), wanted).backward()
        optimiser.step()
    weights = train_epoch(network.grid, network.weights.detach(), inputs, targets)
    assert (weights - network.weights).abs().max() > 1e-3
    for layer, dense in zip(layers(network.grid, weights), reference[:-1:2], strict=True):
        assert torch.allclose(layer, torch.cat([dense.weight.T, dense.bias[None]]), atol=1e-6)


def test_the_error_falls_towards_the_sum_of_unequal_sites():
    fit = trained(paper, by_lot(POOLED, (0.5, 0.3, 0.2)), rounds=150)
    assert error(fit, POOLED) < 0.25 < 0.7 < fit.errors[0]
    assert fit.pooled.count.sum() == pytest.approx(POOLED.sum(), rel=0.2)


def test_a_resumed_training_is_the_unbroken_one():
    sites = by_lot(POOLED)
    first, whole = trained(paper, sites, rounds=3), trained(paper, sites, rounds=5)
    rest = trained(paper, sites, rounds=2, start=first.model)
    assert rest.model == whole.model != first.model
    assert first.errors + rest.errors == whole.errors


@pytest.mark.parametrize(("regressor", "pooled"), [(paper, POOLED.T), (field, POOLED)])
def test_another_grid_or_kind_of_model_is_not_resumed(regressor, pooled):
    other = trained(regressor, [pooled], rounds=1).model
    with pytest.raises(SpecError, match="model to resume"):
        trained(paper, [POOLED], start=other)


def test_predictions_do_not_depend_on_the_order_of_additions():
    grid = grid_of((30, 20))
    network = Paper(grid, Paper.untrained(grid).weights.detach().double() * 3, 10**6, 0)
    weights, order = network.weights.detach().clone(), torch.arange(95, -1, -1)
    parts = layers(grid, weights)
    for before, after in pairwise(parts):
        before[:], after[:-1] = before[:, order], after[order]
    assert network.counts().any()
    assert np.array_equal(Paper(grid, weights.double(), 10**6, 0).counts(), network.counts())


def test_what_cannot_be_trained_is_refused():
    paper.check(grid_of((360, 180, 24)), chart_of())
    with pytest.raises(LimitError, match="2,097,152 cells"):
        paper.check(grid_of((2048, 1025)), chart_of())
    with pytest.raises(SpecError, match="37,633 parameters"):
        paper.check(grid_of((9, 9)), chart_of(parameters=30_000))
