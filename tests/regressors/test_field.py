import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st

from tasks.errors import LimitError
from tasks.grid.axes import Labels
from tasks.grid.cell_grid import Grid
from tasks.regressors import field
from tasks.regressors.saved import load_model
from tests.regressors.maps import (
    by_district,
    by_lot,
    chart_of,
    city,
    error,
    grid_of,
    hills,
    trained,
)


@st.composite
def small_counts(draw):
    shape = draw(st.lists(st.integers(1, 7), min_size=1, max_size=5))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    occupied = random.random(shape) < draw(st.sampled_from([0.05, 0.5, 1]))
    return occupied * random.integers(1, draw(st.sampled_from([3, 10_000])), shape)


@given(small_counts())
def test_with_room_for_every_occupied_cell_it_is_the_pooled_table(pooled):
    fit = trained(field, by_lot(pooled))
    assert np.array_equal(fit.pooled.dense(), pooled.ravel())
    assert fit.errors[-1] == 0


@given(small_counts(), st.integers(16, 300), st.sampled_from([None, 0.01]))
def test_the_file_is_no_larger_than_the_parameters_allowed(pooled, parameters, tolerance):
    fit = trained(field, [pooled], parameters=parameters, tolerance=tolerance)
    stored = sum(array.nbytes for array in safetensors.numpy.load(fit.model).values())
    assert stored <= 4 * fit.parameters <= 4 * parameters
    rates = load_model(fit.model).network()
    assert rates.min() >= 0
    assert rates.sum().item() == pytest.approx(pooled.sum())


def test_neither_the_sums_nor_the_model_depend_on_how_rows_are_split():
    pooled, nothing = city((60, 40)), np.zeros((60, 40), int)
    splits = [by_lot(pooled), by_district(pooled), by_lot(pooled, (0.9, 0.05, 0.05))]
    alone = []  # compared up to 1,024 values: the first sum goes on with the error sketch
    model = trained(field, [pooled], alone, parameters=400).model
    for sites in [*splits, [nothing, pooled, nothing]]:
        sums = []
        assert trained(field, sites, sums, parameters=400).model == model
        assert all(np.array_equal(a[:1024], b[:1024]) for a, b in zip(sums, alone, strict=True))


def test_the_weights_are_at_the_optimum_of_the_sites_summed_poisson_losses():
    pooled = np.random.default_rng(0).poisson(hills((80, 50), 500)) + 1
    sites = by_district(pooled)
    network = load_model(trained(field, sites, rounds=1, parameters=4096).model).network
    odds = network.whole.ground.odds

    def gradient(own):
        rates = network() / len(sites)
        loss = (rates - torch.from_numpy(own) * rates.log()).sum()
        return torch.autograd.grad(loss, odds)[0] * odds

    gradients = [gradient(own) for own in sites]
    # A split's weight also tilts the interpolation beside it, which training leaves out.
    assert sum(gradients).abs().sum() < 0.01 * sum(g.abs().sum() for g in gradients)


def test_a_speckled_map_is_reproduced_in_ten_rounds():
    random = np.random.default_rng(0)
    pooled = (random.random((360, 180)) < 0.4) * random.integers(1, 5, (360, 180))
    assert error(trained(field, by_district(pooled), rounds=10), pooled) < 0.01


def test_a_small_model_interpolates_a_smooth_map():
    pooled = hills((200, 100), 5000).astype(int)
    assert error(trained(field, [pooled], parameters=500), pooled) < 0.02


def test_a_small_model_keeps_isolated_peaks():
    random = np.random.default_rng(0)
    pooled = random.poisson(2, (200, 100))
    peaks = random.choice(pooled.size, 300, replace=False)
    pooled.flat[peaks] = random.integers(1000, 9000, 300)
    fit = trained(field, [pooled], parameters=800)
    assert np.array_equal(fit.pooled.dense()[peaks], pooled.flat[peaks])


def test_labels_without_an_order_are_not_interpolated_from_their_neighbours():
    pooled, names = np.arange(1, 257) * 100, tuple(map(str, range(256)))
    steps = {}
    for ordered in (False, True):
        grid = Grid({"x": Labels("x", "x", names, ordered)})
        steps[ordered] = len(set(trained(field, [pooled], grid=grid, parameters=16).pooled.count))
    assert steps[False] <= 16 < steps[True]


@pytest.fixture(scope="module")
def samples():
    """Two samples of one map by hour, whose rush hour moves from west to east."""
    random = np.random.default_rng(0)
    rush = np.linspace(6, 18, 60)[:, None, None]
    rates = city((60, 40))[..., None] * (0.05 + 0.3 * np.exp(-((np.arange(24) - rush) ** 2) / 20))
    return random.poisson(rates), random.poisson(rates)


def test_slices_predict_held_out_rows_better_than_their_own_table(samples):
    seen, unseen = samples
    table = np.abs(seen - unseen).sum() / unseen.sum()
    assert error(trained(field, by_lot(seen), parameters=20_000), unseen) < 0.9 * table


def test_slices_follow_the_pooled_counts_when_a_tolerance_asks_for_them(samples):
    assert (
        error(trained(field, [samples[0]], parameters=20_000, tolerance=0.02), samples[0]) < 0.025
    )


def test_slices_of_a_sparse_map_are_exact():
    pooled = np.zeros((60, 40, 24), int)
    pooled[::7, ::9] = np.random.default_rng(0).poisson(2, (9, 5, 24))
    assert error(trained(field, [pooled], parameters=2000), pooled) == 0


def test_interpolated_cells_are_whole_so_their_decimals_give_no_neighbour_away():
    counts = trained(field, [city((60, 40))], parameters=100).pooled.count
    assert (counts >= 1).sum() > 500
    assert np.array_equal(counts[counts >= 1], counts[counts >= 1].round())


def test_updates_have_one_length_whatever_the_data():
    lengths = set()
    for pooled in (city((90, 60)), city((90, 60), seed=1) // 5):
        sums = []
        trained(field, [pooled], sums, parameters=4800)
        lengths |= {len(summed) for summed in sums[1:]}
    assert lengths == {1200}


def test_a_grid_past_the_limit_is_refused():
    field.check(grid_of((360, 180, 24)), chart_of())
    with pytest.raises(LimitError, match=r"4,194,304 cells.*table"):
        field.check(grid_of((2049, 2048)), chart_of())
