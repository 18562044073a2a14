from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from tasks.errors import LimitError, SpecError
from tasks.regressors import field, paper
from tasks.regressors.paper.epoch import train_epoch
from tasks.regressors.paper.initial import initial_weights, layer_rates
from tasks.regressors.paper.learner import decay
from tasks.regressors.paper.packing import pack, unpack
from tasks.regressors.paper.paper_network import WEIGHT_LIMIT, Paper, coordinates, layers
from tasks.regressors.saved import load_model
from tasks.sums.program import SUM_LIMIT
from tests.regressors.maps import by_district, by_lot, chart_of, city, error, grid_of, trained

POOLED = city((12, 8)) * 40
VERSION_1 = Path(__file__).parents[1] / "stored/version-1/runs/trained/private/paper.safetensors"


def textbook(network):
    """The same network from torch's own parts."""
    parts = []
    for layer in layers(network.grid.shape, network.rounded_weights().detach()):
        dense = nn.Linear(*layer[:-1].shape, dtype=torch.float64)
        dense.load_state_dict({"weight": layer[:-1].T, "bias": layer[-1]})
        parts += [dense, nn.ReLU()]
    return nn.Sequential(*parts[:-1], nn.Flatten(0))


def test_the_network_is_five_dense_relu_layers_of_width_96():
    grid = grid_of((12, 9))
    network = Paper(grid, paper.untrained(grid).weights.detach(), rows=10_800)
    reference, cells = textbook(network), coordinates(grid.shape)
    assert [part.out_features for part in reference[:-1:2]] == [96] * 5 + [1]
    assert network.size == 37_633
    assert torch.allclose(network(cells), reference(cells), atol=1e-3)
    assert network.counts() == pytest.approx(100 * reference(cells).exp().detach(), rel=1e-3)


@pytest.mark.parametrize("log_link", [True, False])
def test_an_epoch_is_autograd_with_torchs_adadelta_in_batches_of_32(log_link):
    grid, rates = grid_of((12, 9)), [0.001, 0.0001, 0.1, 0.1, 0.2, 0.1]
    network = Paper(grid, paper.untrained(grid).weights.detach(), log_link=log_link)
    inputs, reference = coordinates(grid.shape), textbook(network)
    targets, denses = (3 * inputs.prod(1)).exp(), reference[:-1:2]
    groups = [{"params": d.parameters(), "lr": r} for d, r in zip(denses, rates, strict=True)]
    optimiser = torch.optim.Adadelta(groups, rho=0.95, eps=1e-4)
    for batch, wanted in zip(inputs.split(32), targets.split(32), strict=True):
        optimiser.zero_grad()
        if log_link:
            loss = nn.PoissonNLLLoss(reduction="sum")(reference(batch) + np.log(1.5), wanted)
        else:
            loss = nn.MSELoss(reduction="sum")(1.5 * reference(batch), wanted) / (2 * 1.5)
        (loss / 27).backward()  # 108 cells in four batches
        optimiser.step()
    before = layers(grid.shape, network.rounded_weights().detach())
    each = np.repeat(rates, [layer.numel() for layer in before])
    steps = layers(grid.shape, train_epoch(network, each, inputs.numpy(), targets.numpy(), 1.5))
    for start, step, rate, dense in zip(before, steps, rates, denses, strict=True):
        expected = (start - torch.cat([dense.weight.T, dense.bias[None]]).detach()) / rate
        assert expected.abs().max() > 0.01
        assert np.abs(step - expected.numpy()).mean() < 1e-3 * expected.abs().mean()


@pytest.mark.parametrize("axes", [1, 2, 5, 9])
def test_the_initial_weights_are_within_the_limit_of_exact_sums(axes):
    assert np.abs(initial_weights((2,) * axes)).max() < WEIGHT_LIMIT


def test_every_layer_learns():
    start, end = (load_model(trained(paper, [POOLED], rounds=n).model).network for n in (1, 20))
    moved = layers(POOLED.shape, end.rounded_weights() != start.rounded_weights())
    assert all(layer.any() for layer in moved)
    assert len(layer_rates(POOLED.shape)) == end.size


def test_the_rate_holds_for_half_the_schedule_and_then_falls_to_zero():
    assert [decay(done, 8) for done in range(9)] == [1, 1, 1, 1, 1, 0.75, 0.5, 0.25, 0]


def test_a_longer_epoch_on_a_large_grid_moves_the_weights_no_further():
    def moved(shape):
        models = [trained(paper, [city(shape)], rounds=n).model for n in (1, 2)]
        start, end = (load_model(model).network.weights.detach() for model in models)
        return (end - start).norm()

    assert moved((256, 256)) < moved((128, 64))


@pytest.mark.parametrize("shares", [(1 / 3, 1 / 3, 1 / 3), (0.9, 0.1, 0)])
def test_a_spiky_map_is_fitted_whatever_the_sites_sizes(shares):
    assert error(trained(paper, by_lot(POOLED, shares), rounds=300), POOLED) < 0.03


def test_the_correction_removes_most_of_the_drift():
    halves = zip(by_lot(POOLED // 2), by_district(POOLED // 2), strict=True)
    sites = [a + b for a, b in halves]
    corrected = error(trained(paper, sites, rounds=300), POOLED)
    plain = error(trained(paper, sites, rounds=300, drift_correction=False), POOLED)
    assert corrected < plain / 2


@pytest.mark.parametrize("sites", [1, 3, 100])
def test_packed_sums_are_exact_and_clipped_ones_stay_in_their_place(sites):
    terms = np.random.default_rng(0).integers(-5000, 5000, (sites, 11)).astype(float)
    terms[:, [0, 6]], terms[:, [1, 7]], terms[:, 2] = np.inf, -1e30, np.nan
    summed = sum(pack(term, sites) for term in terms)
    largest = (2**19 - 1) // sites * sites
    assert len(summed) == 6
    assert np.abs(summed).max() < SUM_LIMIT
    assert np.array_equal(unpack(summed, 11), np.nan_to_num(terms.sum(0)).clip(-largest, largest))


@pytest.mark.parametrize("keys", [{}, {"rounds": 50}, {"schedule": 8}])
def test_a_resumed_training_is_the_unbroken_one_and_ends_with_its_schedule(keys):
    sites = by_lot(POOLED)
    first, whole = trained(paper, sites, rounds=6, schedule=8), trained(paper, sites, rounds=8)
    rest = trained(paper, sites, start=first.model, **keys)
    assert rest.model == whole.model != first.model
    assert first.errors + rest.errors == whole.errors


@pytest.mark.parametrize(
    ("keys", "rounds", "schedule"), [({"rounds": 3}, 7, 7), ({"rounds": 3, "schedule": 20}, 7, 20)]
)
def test_a_finished_model_is_trained_further_on_a_longer_schedule(keys, rounds, schedule):
    first = trained(paper, [POOLED], rounds=4)
    network = load_model(trained(paper, [POOLED], start=first.model, **keys).model).network
    assert (network.rounds, network.schedule) == (rounds, schedule)


def test_a_schedule_that_is_over_is_refused():
    first = trained(paper, [POOLED], rounds=4)
    with pytest.raises(SpecError, match=r"had 4 rounds.*Raise schedule"):
        trained(paper, [POOLED], start=first.model, schedule=4)


def test_a_model_of_format_version_1_is_trained_further_from_where_it_was():
    model = load_model(VERSION_1)
    pooled = np.rint(model.predict()).astype(int)
    pooled[0, 0], pooled[2, 1] = pooled[0, 0] + 3, pooled[2, 1] - 3
    fit = trained(paper, [pooled], grid=model.grid, start=VERSION_1.read_bytes(), rounds=200)
    before = np.abs(model.predict() - pooled).sum() / pooled.sum()
    assert fit.errors[0] < 1.5 * before
    assert error(fit, pooled) < 0.8 * before
    assert np.array_equal(load_model(fit.model).predict().ravel(), fit.pooled.dense())


@pytest.mark.parametrize(("regressor", "pooled"), [(paper, POOLED.T), (field, POOLED)])
def test_another_grid_or_kind_of_model_is_not_resumed(regressor, pooled):
    other = trained(regressor, [pooled], rounds=1).model
    with pytest.raises(SpecError, match="model to resume"):
        trained(paper, [POOLED], start=other)


@pytest.mark.parametrize(
    ("keys", "rounds"),
    [
        ({"model": "field"}, 15),
        ({"model": "paper"}, 1000),
        ({"model": "paper", "schedule": 5000}, 5000),
        ({"model": "paper", "schedule": 5000, "rounds": 7}, 7),
    ],
)
def test_the_default_rounds_suit_the_model(keys, rounds):
    assert chart_of(**keys).rounds == rounds


def test_predictions_do_not_depend_on_the_order_of_additions():
    grid = grid_of((30, 20))
    network = Paper(grid, paper.untrained(grid).weights.detach() * 1.1, 10**6)
    weights, order = network.weights.detach().clone(), torch.arange(95, -1, -1)
    for before, after in pairwise(layers(grid.shape, weights)):
        before[:], after[:-1] = before[:, order], after[order]
    assert len(set(network.counts())) > 500
    assert np.array_equal(Paper(grid, weights, 10**6).counts(), network.counts())


@pytest.mark.parametrize(("weight", "count"), [(WEIGHT_LIMIT, 600), (-WEIGHT_LIMIT, 0)])
def test_the_wildest_weights_predict_between_no_rows_and_all(weight, count):
    grid = grid_of((3, 2))
    weights = torch.full((37_633,), float(WEIGHT_LIMIT))
    layers(grid.shape, weights)[0][:-1] = 0
    layers(grid.shape, weights)[-1][:] = weight
    assert Paper(grid, weights, rows=600).counts().tolist() == [count] * 6


def test_what_cannot_be_trained_is_refused():
    paper.check(grid_of((360, 180, 24)), chart_of())
    with pytest.raises(LimitError, match="2,097,152 cells"):
        paper.check(grid_of((2048, 1025)), chart_of())
    with pytest.raises(SpecError, match="37,633 parameters"):
        paper.check(grid_of((9, 9)), chart_of(parameters=30_000))
