"""An empirical lower bound on epsilon, from what a member decrypts in whole runs.

    python -m scripts.privacy_audit --trials 2000

Each case has two data sets that differ in one unit, the *canary*, at one site. A member, who knows
both and adds no rows or noise, scores each run by how much likelier its sums are with the
canary. Half of the runs choose a cut-off for the score. In the other half, the ratio of the two
data sets' chances to pass it bounds epsilon from below, at the given confidence.

The sites run `tasks.pipeline.analyse` with a plain sum. The audit does not know what a vector
means: it finds where the canary moves it by asking the same site again without noise.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import beta

from tasks.arrays import Floats, Ints
from tasks.binning import SiteRows
from tasks.binning.samples import place_samples
from tasks.discovery.noisy import offers
from tasks.errors import LimitError
from tasks.pipeline import analyse
from tasks.privacy.differential.discovery_budget import discovery_budget
from tasks.privacy.differential.noise import Noise
from tasks.reading import Source
from tasks.spec import Spec, load_spec
from tasks.sums.program import Ask, Progress

CERTAIN = 100.0  # the score of what only one of the data sets could give
_SCALE_DIGITS = 1000


@dataclass(frozen=True)
class Case:
    spec: Spec
    crowd: pd.DataFrame  # at both sites outside the coalition
    canary: pd.DataFrame
    exchanges: int = 3  # after the last, a site only reads what it has


@dataclass(frozen=True)
class _AuditedPeers:
    sites: int = 3
    secret: bytes = bytes(32)

    def share_of_zero(self, length: int, modulus: int) -> Ints:
        return np.zeros(length, np.int64)

    def report(self, progress: Progress) -> None:
        pass


def cases() -> dict[str, Case]:
    def spec(top: Mapping[str, Any] | None = None, **charts: Any) -> Spec:
        return load_spec({"charts": charts, "privacy": {"epsilon": 1}, **(top or {})})

    bar, histogram = {"type": "bar", "x": "kind"}, {"type": "histogram", "x": "v"}
    random = np.random.default_rng(0)
    crowd = pd.DataFrame(
        {
            "kind": "common",
            "v": random.integers(40, 60, 3000),
            "t": pd.Timestamp("2024-04-01") + pd.to_timedelta(random.integers(0, 20, 3000), "D"),
            "lon": random.uniform(10.1, 10.2, 3000),
            "lat": random.uniform(50.1, 50.2, 3000),
            "who": np.arange(3000).astype(str),
        }
    )
    one = crowd[:1].assign(who="canary")
    heavy = one.loc[[0] * 500]

    def borderline(asked: Spec, exchanges: int) -> Case:
        """The canary's label is one row short of the threshold."""
        short = np.arange(len(crowd)) < discovery_budget(asked).label_threshold - 1
        kinds = np.where(short, "borderline", "common")
        return Case(asked, crowd.assign(kind=kinds), one.assign(kind="borderline"), exchanges)

    by_person = {"privacy": {"epsilon": 1, "person": "who", "max-rows": 3}}
    stated = {"type": "bar", "x": {"column": "kind", "categories": ["common"]}}
    weeks = {"type": "bar", "x": {"column": "t", "unit": "week"}}
    linked = spec({"linked": True}, a=bar, b=histogram)
    fixed = {"type": "bar", "x": {"column": "v", "range": [40, 60], "bins": 4}}
    cells = {"x": {"column": "lon", "range": [10, 11], "bins": 20}}
    cells |= {"y": {"column": "lat", "range": [50, 51], "bins": 20}}
    linked_map = spec({"linked": True} | by_person, a=fixed, b={"type": "heatmap"} | cells)
    return {
        "linked": borderline(linked, exchanges=4),
        "linked, a person on a stated map": Case(linked_map, crowd, heavy, exchanges=2),
        "stated axes": Case(spec(it=stated), crowd, one, exchanges=1),
        "a label of its own": Case(spec(it=bar), crowd, one.assign(kind="own")),
        "a label at the threshold": borderline(spec(it=bar), exchanges=3),
        "a range": Case(spec(it=histogram), crowd, one),
        "text among numbers": Case(spec(it=bar | {"x": "v"}), crowd, one.assign(v="unknown")),
        "dates": Case(spec(it=weeks), crowd, one),
        "a map": Case(spec(it={"type": "heatmap", "x": "lon", "y": "lat"}), crowd, one),
        "a person of 500 rows": Case(spec(by_person, a=bar, b=histogram), crowd, heavy),
    }


_placed: dict[str, Ints] = {}


def _place_once(samples: Any, tests: Any) -> Ints:
    """It reads no rows, and would take most of a linked run's time."""
    if (key := repr((list(samples), tests))) not in _placed:
        _placed[key] = place_samples(samples, tests)
    return _placed[key]


@patch("tasks.linked.partition.place_samples", _place_once)
def audited_epsilon(case: Case, trials: int, confidence: float = 0.95) -> float:
    """`trials` runs of each data set."""
    neighbours = pd.concat([case.crowd, case.canary]).astype(
        dict.fromkeys(case.canary.select_dtypes(exclude=["number", "datetime"]), str)
    )
    sites = [SiteRows(case.spec, Source(frame)) for frame in (case.crowd, neighbours)]
    without, within = (
        np.array([_score(case, sites, present) for _ in range(trials)]) for present in (False, True)
    )
    choices = [
        (which, sign, cut)
        for which in range(without.shape[1])
        for sign in (1, -1)
        for cut in np.unique([without[::2, which], within[::2, which]])
    ]

    def bound(choice: tuple[int, int, float], runs: slice) -> float:
        which, sign, cut = choice
        passed = [int((sign * (each[runs, which] - cut) >= 0).sum()) for each in (without, within)]
        rare, common = passed[::sign]
        total, tail = trials // 2, (1 - confidence) / 2
        least = beta.ppf(tail, common, total - common + 1) if common else 0  # Clopper and Pearson
        most = beta.ppf(1 - tail, rare + 1, total - rare) if rare < total else 1
        return math.log(max((least - float(discovery_budget(case.spec).delta)) / most, 1))

    best = max(choices, key=lambda choice: bound(choice, slice(0, None, 2)))
    return bound(best, slice(1, None, 2))


def _score(case: Case, sites: list[SiteRows], present: bool) -> Floats:
    """A run's log likelihood ratio, and that of its labels alone. Both programs get its sums."""
    programs = [
        analyse(rows, "", _AuditedPeers(), min_count=0, coalition=1, resume={}) for rows in sites
    ]
    score, pooled = 0.0, None
    with _spied_labels() as labels, suppress(LimitError):
        for _ in range(case.exchanges):
            asks = [next(each) if pooled is None else each.send(pooled) for each in programs]
            without, within = asks
            if without.length != within.length:
                return np.full(2, CERTAIN if present else -CERTAIN)
            pooled = (within if present else without).compute() + without.compute()
            score += _log_ratio(pooled, without, within)
    of_labels = _label_ratio(case, labels)
    return np.array([round(score + of_labels, 6), round(of_labels, 6)])


def _log_ratio(pooled: Ints, without: Ask, within: Ask) -> float:
    before, after = _exact(without), _exact(within)
    seen = pooled - before  # less the other site's rows, which are the crowd
    marked = _computed(without, lambda noise: math.ceil(_SCALE_DIGITS * noise.scale))
    scales: Floats = np.maximum((marked - before) / _SCALE_DIGITS, 1 / CERTAIN)
    return float(((np.abs(seen - before) - np.abs(seen - after)) / scales).sum())


def _exact(ask: Ask) -> Ints:
    return _computed(ask, lambda noise: 0)


def _computed(ask: Ask, constant: Callable[[Noise], int]) -> Ints:
    """A vector with a constant in place of its noise, and without labels: those are read apart."""
    with (
        patch.object(Noise, "share", lambda noise, length: np.full(length, constant(noise))),
        patch.object(offers, "offered", lambda counts, noise: {}),
    ):
        return ask.compute()


@contextmanager
def _spied_labels() -> Iterator[dict[str, int]]:
    """The labels and counts that the members read from the sum."""
    labels: dict[str, int] = {}
    merged = offers.merged
    with patch.object(offers, "merged", lambda read: labels.update(read) or merged(read)):
        yield labels


def _label_ratio(case: Case, labels: Mapping[str, int]) -> float:
    """For the count of the canary's label, which is the sum of two sites' offers, or else 0."""
    budget, label = discovery_budget(case.spec), case.canary["kind"].iloc[0]
    if not any(question.column.name == "kind" for question in budget.questions):
        return 0
    noise = budget.label_noise(1, len(budget.questions) - 1)
    draws = np.arange(-noise.bound, noise.bound + 1)

    def offers_of(units: int) -> Floats:
        offer = np.where(units + draws > noise.bound, units + draws, 0)
        return np.bincount(offer, np.exp(-np.abs(draws) / float(noise.scale))).astype(float)

    crowd, count = int((case.crowd["kind"] == label).sum()), labels.get(label, 0)
    without, within = (
        np.convolve(offers_of(crowd), offers_of(units))[count : count + 1].sum()
        for units in (crowd, crowd + 1)
    )
    return math.log(within / without) if within * without else CERTAIN * (-1 if without else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=2000, help="runs of each data set")
    parser.add_argument("cases", nargs="*", help="all of them by default")
    arguments = parser.parse_args()
    for name, case in cases().items():
        if name in (arguments.cases or [name]):
            print(
                f"{name}: epsilon is at least {audited_epsilon(case, arguments.trials):.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
