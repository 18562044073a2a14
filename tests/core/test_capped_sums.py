import numpy as np
import pytest

from tasks.sums.packed_counts import summed_up_to
from tests.plain import run_plain


@pytest.mark.parametrize("sites", [1, 3, 4, 100])
@pytest.mark.parametrize("cap", [1, 2, 3, 10, 1_000_000])
@pytest.mark.parametrize("length", [0, 1, 200])
def test_counts_are_exact_under_the_cap_and_reach_it_otherwise(sites, cap, length):
    random = np.random.default_rng([sites, cap, length])
    counts = random.integers(2 * cap + 1, size=(sites, length))
    counts *= random.random(counts.shape) < 1.5 / sites
    counts[:, length // 2 : length // 2 + 50] = 5 * cap  # neighbours that are as full as can be
    views = run_plain(lambda own, peers: summed_up_to(cap, own, peers), counts)
    for own, view in zip(counts, views, strict=True):
        for found, true in zip(view, (counts.sum(axis=0), counts.sum(axis=0) - own), strict=True):
            assert np.minimum(found, cap).tolist() == np.minimum(true, cap).tolist()


def test_three_sites_send_nine_counts_in_a_value():
    sums = []
    run_plain(lambda own, peers: summed_up_to(3, own, peers), np.full((3, 900), 7), sums)
    assert [len(each) for each in sums] == [100]
