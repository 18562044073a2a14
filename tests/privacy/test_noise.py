"""The noise is truly random, so each threshold allows about one false alarm in a million."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from tasks.grid.axes import Bins
from tasks.grid.cell_grid import Grid
from tasks.privacy import noisy_sum
from tasks.privacy.differential.budget import allowance
from tasks.privacy.differential.noise import Noise
from tasks.privacy.differential.release import contribution
from tasks.spec import load_spec
from tasks.statistics.features import COUNT, HITS, TOTAL, Tally
from tests.plain import PlainPeers, run_plain

CELLS = 40_000
RARE = 1e-6
MEAN = {"mean": "v", "bounds": [-10, 30], "decimals": 0}
SHARE = {"share": [["v", ">", 0]]}


def private(value="count", charts=1, **privacy):
    chart = {"type": "bar", "x": {"column": "x", "range": [0, 1]}, "value": value}
    named = {f"c{index}": chart for index in range(charts)}
    return load_spec({"charts": named, "privacy": {"epsilon": 1, **privacy}})


def repeated(values, cells=CELLS):
    """A tally in which every cell holds rows with these values."""
    grid = Grid({"x": Bins("x", "x", tuple(range(cells + 1)))})
    features = {COUNT: np.full(cells, len(values)), TOTAL: np.full(cells, sum(values), object)}
    features[HITS] = np.full(cells, sum(value > 0 for value in values))
    return Tally(grid, np.arange(cells), features)


def sent(spec, own, sites, coalition):
    return next(noisy_sum(spec, "c0", own, PlainPeers(sites, b""), coalition)).compute()


def p_value(sample, pmf, values):
    """The p-value of a sample against a distribution, with the tails pooled."""
    common = pmf * len(sample) > 20
    observed = np.array([(sample == value).sum() for value in values[common]])
    observed, expected = np.append(observed, len(sample) - observed.sum()), pmf[common]
    return stats.chisquare(observed, np.append(expected, 1 - expected.sum()) * len(sample)).pvalue


@pytest.mark.parametrize(
    ("sites", "coalition", "epsilon"), [(3, 1, 1), (2, 1, 0.7), (5, 2, 0.1), (12, 0, 2.5)]
)
def test_the_shares_outside_a_coalition_add_up_to_discrete_laplace(sites, coalition, epsilon):
    spec, own, values = private(epsilon=epsilon), repeated([]), np.arange(-200, 201)
    noise = sum(sent(spec, own, sites, coalition) for _ in range(sites - coalition))
    assert p_value(noise, stats.dlaplace.pmf(values, epsilon), values) > RARE
    assert p_value(noise, stats.dlaplace.pmf(values, epsilon * 1.15), values) < RARE


@pytest.mark.parametrize(("sites", "coalition", "epsilon"), [(3, 1, 1), (5, 3, 0.2)])
def test_all_shares_together_have_the_stated_distribution(sites, coalition, epsilon):
    spec, own, sums = private(epsilon=epsilon), repeated([]), []
    program = lambda _, peers: noisy_sum(spec, "c0", own, peers, coalition)  # noqa: E731
    noisy = run_plain(program, range(sites), sums)[0]
    (noise,), values = sums, np.arange(-400, 401)
    side = stats.nbinom.pmf(np.arange(401), sites / (sites - coalition), 1 - math.exp(-epsilon))
    pmf = np.convolve(side, side[::-1])
    assert p_value(noise, pmf, values) > RARE
    assert noisy.noise == pytest.approx(math.sqrt(pmf @ values**2))
    assert noisy.allowance.noise.pmf(values) == pytest.approx(pmf, abs=1e-9)


def audited_epsilon(spec, rows, added):
    """A lower confidence bound on epsilon, for a member who subtracts its own share."""
    part = allowance(spec, "c0", 3, 1)
    exact = [contribution(repeated(each), part).reshape(-1, CELLS) for each in (rows, rows + added)]
    found = []
    for each in (rows, rows + added):
        seen = (sent(spec, repeated(each), 3, 1) + sent(spec, repeated([]), 3, 1)).reshape(
            -1, CELLS
        )
        found.append(int(((seen >= exact[1]) | (exact[0] == exact[1])).all(axis=0).sum()))
    without, within = (stats.binomtest(n, CELLS).proportion_ci(1 - RARE) for n in found)
    return math.log(within.low / without.high)


@pytest.mark.parametrize(
    ("spec", "added", "epsilon"),
    [
        (private(), [1], 1),
        (private(charts=2), [1], 0.5),
        (private(SHARE), [1], 1),
        (private(MEAN), [30], 1),
        (private(MEAN), [3], 1),
        (private(person="who", max_rows=3), [1, 1, 1], 1),
    ],
    ids=["count", "two charts", "share", "mean at a bound", "mean between", "person"],
)
def test_an_audit_stays_under_epsilon_and_exceeds_it_with_half_the_noise(
    spec, added, epsilon, monkeypatch
):
    assert 0.6 * epsilon < audited_epsilon(spec, [7, -2], added) <= epsilon
    share = Noise.share
    monkeypatch.setattr(Noise, "share", lambda noise, n: share(Noise(noise.scale / 2, 3, 1), n))
    assert audited_epsilon(spec, [7, -2], added) > epsilon


def test_one_row_moves_the_vector_by_its_weight_whatever_the_rounding():
    part, random = allowance(private(MEAN), "c0", 3, 1), np.random.default_rng(0)
    for _ in range(300):
        rows = random.integers(-10, 31, random.integers(1, 9)).tolist()
        change = contribution(repeated(rows, 1), part) - contribution(repeated(rows[1:], 1), part)
        assert np.abs(change).sum() == part.weight


def test_no_two_runs_or_sites_share_noise():
    def drawn():
        np.random.seed(0)
        return sent(private(), repeated([]), 3, 1)

    assert abs(np.corrcoef(drawn(), drawn())[0, 1]) < 0.03


def test_a_hundred_sites_at_the_largest_scale_fit_the_sum():
    spec = private({"sum": "v", "bounds": [-1e12, 1e12]}, epsilon=1e-6)
    own = repeated([10**21], 20)
    noisy = run_plain(lambda _, peers: noisy_sum(spec, "c0", own, peers, 98), range(100))[0]
    assert noisy.noise == pytest.approx(1e6 * math.sqrt(200))


@pytest.mark.parametrize(
    ("value", "truth"),
    [("count", 120), (SHARE, 0.75), (MEAN, 9), ({**MEAN, "mean": None, "sum": "v"}, 1080)],
    ids=["count", "share", "mean", "sum"],
)
def test_small_charts_are_unbiased_and_their_intervals_hold_the_truth(value, truth):
    spec, own = private(value), repeated([-4, 5, 5, 30] * 10, 399)
    values, covered = [], []
    for _ in range(20):
        noisy = run_plain(lambda _, peers: noisy_sum(spec, "c0", own, peers, 1), range(3))[0]
        low, high = noisy.interval(noisy.tally.cells)
        covered += ((low <= truth) & (truth <= high)).tolist()
        count, *other = noisy.tally.features.values()
        kind = spec.charts["c0"].statistic.name
        values += (count if not other else other[0] / (1 if kind == "sum" else count)).tolist()
    assert 0.935 < np.mean(covered) < 0.99
    assert abs(np.mean(values) - truth) < 0.1 * np.std(values)


def test_the_margin_of_error_of_large_noise_is_its_95_percent_point():
    noise = Noise(Fraction(5000), 3, 1)
    summed = sum(noise.share(CELLS) for _ in range(3))
    assert np.mean(np.abs(summed) <= noise.reach) == pytest.approx(0.95, abs=0.007)
