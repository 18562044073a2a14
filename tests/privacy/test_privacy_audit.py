"""A few runs cannot show that epsilon holds, but they do show each protection when it is gone."""

import numpy as np
import pytest

from scripts.privacy_audit import audited_epsilon, cases
from tasks.discovery.noisy import looks, offers, own_values
from tasks.linked import measuring
from tasks.privacy.differential.noise import Noise, TruncatedNoise
from tasks.sums.program import summed

pytestmark = pytest.mark.usefixtures("seeded_noise")

TRIALS = 30
EXACT_LOOKS = looks, "_noisy_sum", lambda counts, noise, **padding: summed(counts)


def exact_marginal(own, noise):
    return measuring._Summed((yield from summed(own)), noise)


@pytest.mark.parametrize(
    ("case", "removal"),
    [
        ("stated axes", (Noise, "share", lambda noise, length: np.zeros(length, np.int64))),
        ("a label of its own", (offers, "offered", lambda counts, noise: counts)),
        ("a label at the threshold", (TruncatedNoise, "draw", lambda noise, length: 0)),
        ("a range", EXACT_LOOKS),
        ("text among numbers", EXACT_LOOKS),
        ("linked", (measuring, "_noisy_sum", exact_marginal)),
        ("a person of 500 rows", (own_values, "person_sql", lambda rows: None)),
    ],
    ids=lambda each: each if isinstance(each, str) else each[1],
)
def test_an_audit_stays_under_epsilon_and_exceeds_it_without_a_protection(
    case, removal, monkeypatch
):
    assert audited_epsilon(cases()[case], TRIALS) <= 1
    monkeypatch.setattr(*removal)
    assert audited_epsilon(cases()[case], TRIALS) > 1
