"""A small job sends little, and discovery grows to what a column needs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from tasks.binning import SiteRows
from tasks.discovery import discover, hashed_counts, label_counts
from tasks.errors import LimitError
from tasks.reading import Source
from tasks.spec import load_spec
from tests.plain import run_plain
from tests.pooled import cells, chart, deal


def discovered(frame, x, sums=None, min_count=3, kind="bar", others=(), **keys):
    """What each site finds for `x`, with the rows dealt out in turn."""
    axes = {str(at): axis for at, axis in enumerate([x, *others])}
    spec = load_spec({"charts": {name: {"type": kind, "x": axes[name]} for name in axes}, **keys})

    def program(own, peers):
        fewest = dict.fromkeys(axes, min_count)
        return discover(SiteRows(spec, Source(own)), peers, fewest, by_people=bool(spec.person))

    first, *rest = run_plain(program, [frame[site::3] for site in range(3)], sums)
    assert rest == [first, first]
    return first["0"]["x"]


def with_counts(counts):
    return pd.DataFrame({"v": np.repeat([f"label {at}" for at in range(len(counts))], counts)})


def test_two_found_bars_send_under_600_kb():
    sites = deal(pd.DataFrame({"v": ["a", "b"] * 50}))
    result = fedvis_app.run({"charts": {"it": {"type": "bar", "x": "v"}}}, sites)
    assert cells(result["it"]) == {"a": 50, "b": 50}
    assert result.report["bytes_sent_per_site"] < 600_000


def test_the_hospital_report_sends_under_4_mb(real_data):
    spec = Path(__file__).parents[2] / "examples" / "heart-disease.toml"
    data = real_data / "heart_disease_4_hospitals.parquet"
    assert fedvis_app.run(spec, data=data, split_by="hospital").report["bytes_sent_per_site"] < 4e6


@pytest.mark.parametrize("labels", [1, 150, 190, 260, 2000])
def test_any_number_of_labels_is_counted_exactly(labels):
    frame, sums = with_counts(3 + np.arange(labels) % 4), []
    assert discovered(frame, "v", sums).counts == frame.v.value_counts().to_dict()
    assert sum(map(len, sums)) < 3000 + 50 * labels


def test_a_sketch_grows_when_the_estimate_was_too_low(monkeypatch):
    monkeypatch.setattr(hashed_counts, "_labels", lambda occupied: 1)
    frame = with_counts([3] * 1000)
    assert discovered(frame, "v").counts == frame.v.value_counts().to_dict()


def test_each_site_may_spell_every_label_its_own_way():
    labels = [f"label {at}" for at in range(300)]
    frame = pd.DataFrame({"v": [way(v) for v in labels for way in (str, str.title, str.upper)]})
    assert discovered(frame, "v").counts == dict.fromkeys(map(str.title, labels), 3)


@pytest.mark.parametrize(
    "starts", [["2020-01-30"], ["1851-01-01", "2120-01-01"], ["2000-01-01", "2009-10-24"]]
)
def test_days_are_counted_apart_however_far_they_lie(starts):
    """The last two stretches are 14 blocks apart, so they overlap in the first sum."""
    stretches = [pd.date_range(start, periods=400) for start in starts]
    frame, sums = pd.DataFrame({"t": np.repeat(np.concatenate(stretches), 3)}), []
    days = discovered(frame, {"column": "t", "unit": "month"}, sums, kind="line")
    assert days.covered == tuple((each[0].date(), each[-1].date()) for each in stretches)
    assert sum(map(len, sums)) < 6000


def test_top_is_exact_among_many_labels_and_reads_few_of_them():
    frame, sums = with_counts(np.maximum(1, 3000 // np.arange(1, 32_001))), []
    largest = frame.v.value_counts()[:20].to_dict()
    assert discovered(frame, {"column": "v", "top": 20}, sums).counts == largest
    assert sum(map(len, sums)) < 32_000
    drawn = cells(chart(deal(frame), x={"column": "v", "top": 20}, **{"min-count": 3}))
    assert drawn == largest | {"Other": len(frame) - sum(largest.values())}


def test_top_finds_labels_that_do_not_stand_out_of_their_buckets():
    counts = np.ones(16_000, int)
    counts[:5] = 3
    found = discovered(with_counts(counts), {"column": "v", "top": 20}, sums := [])
    assert found.counts == {f"label {at}": 3 for at in range(5)}  # and no rare one is spelt
    assert sum(map(len, sums)) < 4 * len(counts)  # reading them all takes eight values each


@pytest.mark.parametrize("seed", range(3))
def test_top_is_exact_when_counts_are_much_alike(seed):
    frame = with_counts(np.random.default_rng(seed).poisson(3, 16_000))
    counts = frame.v.value_counts()
    found = discovered(frame, {"column": "v", "top": 20})
    assert found.counts == counts[counts >= counts.iloc[19]].to_dict()


def test_top_goes_by_rows_among_labels_with_enough_people():
    frame = with_counts([60] * 150 + [9, 8, 7] + [1] * 16_000)
    frame["who"] = np.where(frame.index < 9000, frame.index % 3 + 10**6, frame.index)
    frame.loc[frame.index[:9000][2::3], "v"] = None  # which leaves two people to each large label
    found = discovered(frame, {"column": "v", "top": 2}, person="who")
    assert found.counts == {"label 150": 9, "label 151": 8}


def test_of_very_many_ties_the_same_few_are_spelt_in_every_run(monkeypatch):
    monkeypatch.setattr(label_counts, "MAX_LABELS", 500)
    frame = with_counts([5] + [3] * 1500)
    first, second = (discovered(frame, {"column": "v", "top": 20}).counts for _ in "12")
    assert first == second
    assert first["label 0"] == 5
    assert 20 < len(first) < 250


def test_charts_of_one_column_each_get_the_labels_they_need():
    frame, few = with_counts(np.arange(12, 2, -1)), {"column": "v", "top": 2}
    assert len(discovered(frame, few).counts) == 2
    assert len(discovered(frame, few | {"top": 5}, others=[few]).counts) == 5
    listed = {"column": "v", "labels": {"a": "b"}}
    assert len(discovered(frame, listed, others=[listed | few]).counts) == 10


@pytest.mark.parametrize("labels", [2500, 6003])
def test_top_has_a_limit_for_a_site_and_for_what_is_read(labels, monkeypatch):
    monkeypatch.setattr(label_counts, "MAX_LABELS", 500)
    monkeypatch.setattr(label_counts, "MAX_LABELS_WITH_TOP", 2000)
    counts = [1] * labels if labels < 3000 else [900] + [1] * labels
    with pytest.raises(LimitError, match="over 2,000 labels"):
        discovered(with_counts(counts), {"column": "v", "top": 1}, min_count=0)
