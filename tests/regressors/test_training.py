"""What holds for both trained regressors."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tasks.regressors import field, paper
from tasks.regressors.error_sketch import ErrorEstimator
from tasks.regressors.field import tree
from tasks.regressors.paper import learner
from tests.plain import PlainPeers, run_plain
from tests.regressors.maps import by_lot, city, error, hills, program_of, trained

both = pytest.mark.parametrize("regressor", [field, paper])
POOLED = city((56, 40))
SLICED = np.random.default_rng(0).poisson(POOLED[..., None] * np.linspace(0.1, 1, 5))
REPLAYED = {
    "peaks": (field, POOLED, {"parameters": 300, "tolerance": 0.01}),
    "slices": (field, SLICED, {"parameters": 2000}),
    "paper": (paper, POOLED, {"rounds": 4}),
}


@both
@pytest.mark.parametrize("rounds", [1, 2, 6])
def test_the_last_estimate_is_within_a_quarter_of_the_returned_models_error(regressor, rounds):
    size = {"parameters": 600} if regressor is field else {}
    fit = trained(regressor, by_lot(POOLED), rounds=rounds, **size)
    assert fit.errors[-1] == pytest.approx(error(fit, POOLED), rel=0.25)


@pytest.mark.parametrize("cells", [100, 3000, 64_800, 400_000])
@pytest.mark.parametrize("wrong", [0.02, 1])
@pytest.mark.parametrize("scale", [1, 1000])
def test_the_estimate_holds_for_even_and_for_spiky_errors(cells, wrong, scale):
    random = np.random.default_rng(cells)
    pooled = random.poisson(3, cells) * scale
    model = pooled + (random.random(cells) < wrong) * random.lognormal(0, 1, cells) * scale
    estimator = ErrorEstimator(cells)
    sketch = sum(estimator.sketch(own, PlainPeers(3, b"")) for own in by_lot(pooled))
    estimate = estimator.error(model, sketch, pooled.sum())
    assert estimate == pytest.approx(np.abs(model - pooled).sum() / pooled.sum(), rel=0.25)


def test_the_summed_sketch_says_nothing_of_how_rows_are_split():
    """Blinded residues add up to the pooled one, plus a multiple of the prime that is chance."""
    estimator, peers = ErrorEstimator(3000), PlainPeers(3, b"")
    own = city((3000, 1)).ravel()
    plain = estimator.sketch(own, peers)
    peers.share_of_zero = lambda length, modulus: np.full(length, modulus // 2)
    assert (estimator.sketch(own, peers) != plain).all()


@pytest.mark.parametrize(
    ("regressor", "pooled", "tolerance"),
    [(field, city((120, 90)), 0.1), (paper, hills((16, 10), 300).astype(int), 0.6)],
)
def test_training_stops_at_the_first_round_within_tolerance(regressor, pooled, tolerance):
    size = {"parameters": 8000} if regressor is field else {}
    fit = trained(regressor, by_lot(pooled), rounds=100, tolerance=tolerance, **size)
    assert 0 < fit.errors[-1] <= tolerance < min(fit.errors[:-1])


@both
def test_each_round_is_one_exchange_and_one_report(regressor):
    sums, seen = [], []

    def program(own, peers):
        seen.append(peers)
        return program_of(regressor, own, peers, rounds=2)

    fit = run_plain(program, by_lot(city((150, 100)) if regressor is field else POOLED), sums)[0]
    assert fit.rounds == len(sums) == 2
    assert [(step.round, step.error) for step in seen[0].progress] == [*enumerate(fit.errors, 1)]


@both
@pytest.mark.parametrize("shape", [(1,), (1, 1), (3, 2), (56, 40), (40, 40, 30)])
def test_no_rows_give_an_empty_chart_in_one_round(regressor, shape):
    fit = trained(regressor, [np.zeros(shape, int)] * 2)
    assert (len(fit.pooled.cells), fit.rounds, fit.errors) == (0, 1, [0])


@both
def test_two_billion_rows_in_one_cell_overflow_nothing(regressor):
    own = np.zeros((56, 40), int)
    own[7, 7], own[8, 9] = 19_999_999, 1
    sums = []
    fit = trained(regressor, [own] * 2, sums, rounds=2)
    unbounded = sums if regressor is field else sums[:1]  # `paper` clips its steps to fit
    assert all(np.abs(50 * summed).max() < 2**39 for summed in unbounded)  # as from 100 sites
    fit = trained(regressor, [own * 100], rounds=2)
    assert fit.errors[-1] == pytest.approx(error(fit, own * 100), rel=0.25, abs=1e-6)


def replay(case, sums):
    """The fit of a site with other rows that is given these sums and computes no update."""
    regressor, pooled, keys = REPLAYED[case]
    program = program_of(regressor, pooled // 2, PlainPeers(3, b""), **keys)
    with pytest.raises(StopIteration) as stop:
        for summed in [None, *sums]:
            program.send(summed)
    return stop.value.value


def fingerprint(fit):
    return f"{fit.errors} {fit.model.hex()} {fit.pooled.count.tobytes().hex()}"


def test_another_processor_makes_the_same_of_the_same_sums_to_the_last_bit(tmp_path):
    expected = []
    for case, (regressor, pooled, keys) in REPLAYED.items():
        sums = []
        expected.append(fingerprint(trained(regressor, by_lot(pooled), sums, **keys)))
        np.savez(tmp_path / case, *sums)
    # Without their vector and fused instructions, the libraries round otherwise.
    older = {"ATEN_CPU_CAPABILITY": "default", "MKL_CBWR": "COMPATIBLE", "OMP_NUM_THREADS": "3"}
    script = (
        "from tests.regressors.test_training import *\n"
        "for case in REPLAYED:\n"
        "    print(fingerprint(replay(case, np.load(f'{sys.argv[1]}/{case}.npz').values())))"
    )
    command, root = [sys.executable, "-c", script, tmp_path], Path(__file__).parents[2]
    printed = subprocess.check_output(command, env=os.environ | older, cwd=root, text=True)
    assert [a == b for a, b in zip(printed.splitlines(), expected, strict=True)] == [True] * 3


def test_no_float_shapes_fields_messages(monkeypatch):
    plain, perturbed = [], []
    errors = trained(field, [SLICED], plain, parameters=2000).errors
    interpolate = tree.interpolate
    monkeypatch.setattr(tree, "interpolate", lambda *parts: interpolate(*parts) ** 1.01)
    assert trained(field, [SLICED], perturbed, parameters=2000).errors != errors
    assert np.array_equal(np.concatenate(plain), np.concatenate(perturbed))


def test_papers_sites_agree_though_each_rounds_its_epoch_differently(monkeypatch):
    sites = by_lot(POOLED)
    model = trained(paper, sites, rounds=3).model
    epoch, random = learner.train_epoch, np.random.default_rng(0)
    monkeypatch.setattr(learner, "train_epoch", lambda *parts: epoch(*parts) + random.random() / 99)
    assert trained(paper, sites, rounds=3).model != model
