"""The numerical core against statsmodels on the pooled rows."""

import numpy as np
import pytest
import statsmodels.api as sm

from tasks.regression.algebra import Singular
from tasks.regression.estimation import Dominated, Pooling, Separated, estimate
from tasks.regression.likelihoods import Sample, cox
from tasks.regression.real_sums import pool_reals
from tasks.sums.wide import from_residues
from tests.plain import run_plain

FAMILIES = ("linear", "logistic", "poisson", "cox")
UNITS, ORIGINS = np.array([5, 1, 1e-6, 600]), np.array([2010, 0, 0, 3300])


def synthetic(family, seed, rows=300):
    """Standard columns, the outcome, times and sites. Site 4 has no rows."""
    rng = np.random.default_rng(seed)
    site = rng.choice([0, 1, 2, 3, 5], rows, p=[0.5, 0.3, 0.1, 0.01, 0.09])
    z = rng.normal(size=(rows, 4)) + site[:, None] / 5
    z[:, 1], z[:, 2] = rng.random(rows) < 0.3, rng.exponential(size=rows)
    effect, time = (z - z.mean(axis=0)) @ rng.normal(0, 0.5, 4), rng.uniform(0.5, 2, rows)
    y = {
        "linear": 3000 + 300 * effect + rng.normal(0, 500, rows),
        "logistic": rng.random(rows) < 1 / (1 + np.exp(1 - effect)),
        "poisson": rng.poisson(time * np.exp(effect)),
        "cox": rng.random(rows) < 0.7,
    }[family]
    if family == "cox":
        time = np.ceil(10 * rng.exponential(np.exp(-effect)))  # with many ties
    return z, y.astype(float), time, site


def federated(family, x, y, time, site, person=None, sums=None, min_count=3):
    person = np.arange(len(y)) if person is None else person

    def program(at, peers):
        own = site == at
        sample = Sample(x[own], y[own], time[own], np.unique_inverse(person[own]).inverse_indices)
        return estimate(family, sample, Pooling(peers, len(y), len(set(person)), min_count))

    first, *others = run_plain(program, range(6), sums)
    assert all(each.errors.tobytes() == first.errors.tobytes() for each in others)
    return first


def pooled(family, z, y, time, site, **options):
    if family == "cox":
        return sm.PHReg(time, z, y, strata=site, ties="efron").fit()
    if family == "linear":
        return sm.OLS(y, sm.add_constant(z)).fit(**options)
    if family == "logistic":
        return sm.Logit(y, sm.add_constant(z)).fit(disp=0, tol=1e-12, **options)
    model = sm.GLM(y, sm.add_constant(z), sm.families.Poisson(), exposure=time)
    return model.fit(tol=1e-13, **options)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", FAMILIES)
def test_badly_scaled_columns_give_the_pooled_fit_in_a_few_sums(family, seed):
    z, *rest = synthetic(family, seed)
    sums = []
    found, wanted = (
        federated(family, z * UNITS + ORIGINS, *rest, sums=sums),
        pooled(family, z, *rest),
    )
    assert found.coefficients * UNITS == pytest.approx(wanted.params[-4:], rel=1e-7)
    assert found.errors * UNITS == pytest.approx(wanted.bse[-4:], rel=5e-7)
    assert len(sums) <= 6


@pytest.mark.parametrize("family", FAMILIES[:3])
def test_repeated_rows_get_cluster_robust_errors(family):
    z, y, time, site = synthetic(family, 7)
    person = 100 * site + np.arange(len(y)) % 23
    found = federated(family, z * UNITS + ORIGINS, y, time, site, person)
    wanted = pooled(family, z, y, time, site, cov_type="cluster", cov_kwds={"groups": person})
    assert found.errors * UNITS == pytest.approx(wanted.bse[-4:], rel=5e-7)


def test_a_rows_cox_score_is_the_slope_of_the_gradient_in_its_weight():
    """Efron's likelihood with weights, written out, is the independent judge."""
    z, y, time, _ = synthetic("cox", 1, rows=30)
    slopes = np.array([0.3, -0.2, 0.1, 0.4])

    def gradient(weights):
        risk, total = weights * np.exp(z @ slopes), (weights * y) @ z
        for moment in set(time[y > 0]):
            tied = (time == moment) & (y > 0)
            for gone in np.arange(tied.sum()) / tied.sum():
                seen = risk * ((time >= moment) - gone * tied)
                total = total - weights[tied].mean() * (seen @ z) / seen.sum()
        return total

    wanted = [(gradient(1 + nudge) - gradient(1 - nudge)) / 2e-5 for nudge in np.eye(30) * 1e-5]
    found = cox(Sample(z, y, time, np.arange(30)), z, slopes).scores
    assert found == pytest.approx(np.array(wanted), abs=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_collinear_columns_are_named(family):
    z, *rest = synthetic(family, 0)
    z[:, 3] = z[:, 0] / 3 - z[:, 2]
    with pytest.raises(Singular) as error:
        federated(family, z * UNITS + ORIGINS, *rest)
    assert error.value.columns == [0, 2, 3]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_constant_is_no_term(family):
    z, *rest = synthetic(family, 0)
    z[:, 2] = 0.1
    with pytest.raises(Singular) as error:
        federated(family, z, *rest)
    assert error.value.columns == [2]


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_a_column_that_rules_out_events_is_named(family):
    z, y, time, site = synthetic(family, 0)
    with pytest.raises(Separated) as error:
        federated(family, z, y * (1 - z[:, 1]), time, site)
    assert error.value.columns == [1]


def test_complete_separation_stops_before_a_sum_rests_on_a_few():
    z, _, time, site = synthetic("logistic", 0)
    sums = []
    with pytest.raises(Separated) as error:
        federated("logistic", z, (z[:, 3] > 0) * 1.0, time, site, sums=sums, min_count=12)
    assert error.value.columns == [3]
    weight = from_residues(sums[-1], 17)[6] / 2**256
    assert 1.2 < weight < 3


def test_an_outcome_that_is_one_persons_is_refused():
    z, y, time, site = synthetic("linear", 0)
    y[5] = 1e6
    with pytest.raises(Dominated):
        federated("linear", z, y, time, site)


def test_a_sum_does_not_end_in_the_bits_of_its_smallest_term():
    sums = []
    run_plain(lambda own, peers: pool_reals(np.array([own]), peers), [1e6, 3e5, 2.0**-40], sums)
    below = from_residues(sums[0], 17)[0] % 2**220
    assert abs(below / 2**216 - 1) > 1e-3
