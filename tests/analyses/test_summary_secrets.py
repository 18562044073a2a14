"""What Table 1 says of small counts is true, and no reader can work one out."""

import math
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from tasks.analyses import table_one
from tasks.page import chart_csv
from tests.analyses.table_one import dealt, figures, page_table, patients, summary
from tests.plain import PlainFederation
from tests.privacy.reader import Reader, meets

NONE = 9  # the code of a missing value
ARMS = ["a", "b", "c"]


def run(spec, frame, federation=None):
    return (federation or PlainFederation(False)).run(spec, dealt(frame)).charts["table1"]


def sparse_study(seed):
    """Two columns of labels and one of numbers, with rare labels and few missing values."""
    random = np.random.default_rng(seed)
    count, arms = random.integers(12, 70), ARMS[: random.integers(2, 4)]

    def drawn(values, rare):
        weights = random.dirichlet(np.full(len(values), rare))
        return random.choice(values, count, p=weights)

    frame = pd.DataFrame({"arm": np.resize(arms, count), "u": drawn([1, 2, 3], 0.7)})
    frame = frame.assign(v=drawn([1, 2], 1), w=1)
    for name in "uw":
        frame.loc[random.choice(count, random.choice([0, 1, 2, 4, 7]), replace=False), name] = NONE
    return frame


def recorded(federation, kinds):
    """The row types of each cell whose count a site's records state. They have all pages' cells."""
    for record in federation.memories["site0"].records():
        if record.stored.result or (table := record.tabulation()).chart.task.summarise:
            continue
        selected = meets(kinds, [test for test in table.chart.where if test.column != "arm"])
        selected &= kinds.w != NONE if table.chart.statistic.column else True
        for at, count in enumerate(table.pooled.count):
            rows = selected.copy()
            for channel, places in table.pooled.grid.positions(table.pooled.cells).items():
                axis = table.grid.axes[channel]
                names = kinds[axis.column].astype(str)
                is_other = places[at] == axis.other
                its = ~names.isin(axis.names) if is_other else names == axis.names[places[at]]
                rows &= (names != str(NONE)) & (axis.column == "w" or its)
            if not table.uncounted[at]:
                yield np.asarray(rows), count


BESIDE = {
    "levels": {"type": "bar", "x": "arm", "color": {"column": "u", "kind": "labels"}},
    "crossed": {"type": "bar", "x": {"column": "v", "kind": "labels"}, "color": "arm"},
    "ones": {"type": "bar", "x": "arm", "where": [["u", "==", 1]]},
    "means": {"type": "bar", "x": "arm", "value": {"mean": "w"}},
    "measured": {"type": "bar", "x": {"column": "w", "edges": [0, 100]}, "color": "arm"},
}


def solved(frame, beside=(), later=()):
    """The small counts that the table and the records leave only one value, and those tried.

    Other charts may be `beside` it on its page, or on a `later` one.
    """
    measured = np.where(
        frame.w == NONE, NONE, np.random.default_rng(0).integers(50, 99, len(frame))
    )
    spec = summary(["u", "v", "w"]) | {"columns": {name: {"missing": [NONE]} for name in "uw"}}
    federation, rows = PlainFederation(), frame.assign(w=measured)
    head, lines = page_table(
        run(spec | {"charts": spec["charts"] | dict(beside)}, rows, federation)
    )
    if later:
        federation.run(spec | {"charts": later}, dealt(rows))
    arms = sorted(set(frame.arm))
    reader = Reader(frame, {}, None, [arms, [1, 2, 3, NONE], [1, 2], [1, NONE]])
    kinds, small = reader.row_types, []
    for rows, count in recorded(federation, kinds):
        assert reader.truth @ rows == count
        reader.known.append((rows, count, count))
    groups = [*(kinds.arm == arm for arm in arms), kinds.arm.notna()]

    def told(rows, text):
        rows, true = rows.to_numpy(), reader.truth @ rows.to_numpy()
        if text.startswith("under 3"):
            low, high = 0, 2
        elif ends := re.match(r"(\d+)(?:–(\d+))?", text):
            low, high = int(ends[1]), int(ends[2] or ends[1])
            assert low >= 3
        else:
            low, high = 0, np.inf
        assert low <= true <= high, text
        reader.known.append((rows, low, high))
        small.extend([rows] * int(true < 3))

    for group, title in zip(groups, head, strict=True):
        told(group, title.partition("N = ")[2])
    for name in "uvw":
        listed = {label: cells for (its, label), cells in lines.items() if its == name}
        named = [int(label) for label in listed if label.isdigit()]
        parts = {str(level): kinds[name] == level for level in named}
        parts["Missing"] = kinds[name] == NONE
        if name != "w":
            parts["Other"] = ~kinds[name].isin([*named, NONE])
        for label, rows in parts.items():
            # A line is there exactly if someone is in it.
            reader.known.append((rows.to_numpy(), *((1, np.inf) if label in listed else (0, 0))))
            for group, text in zip(groups, listed.get(label, ()), strict=False):
                told(rows & group, text)
    return sum(map(reader.determined, small)), len(small)


def test_a_solver_recovers_no_small_count():
    found, tried = np.sum([solved(sparse_study(seed)) for seed in range(12)], axis=0)
    assert (found, tried > 60) == (0, True)


def test_without_its_own_check_the_solver_would(monkeypatch):
    monkeypatch.setattr(table_one, "protected", lambda counts, told, *_: told)
    frame = pd.DataFrame(
        {"arm": ["a", "b"] * 20, "u": [1] * 35 + [NONE, 1] * 2 + [1], "v": 1, "w": 1}
    )
    assert solved(frame)[0] > 0


def study_with(secret):
    frame = pd.DataFrame({"arm": ["a", "b"] * 30, "u": [1, 1, 2, 2] * 15, "v": 1, "w": 1})
    column, rows = {
        "one missing": ("w", [0]),
        "one missing in an arm": ("w", [0, *range(1, 21, 2)]),
        "an empty level": ("u", frame.index[frame.arm == "a"]),
    }[secret]
    frame.loc[rows, column] = NONE if column == "w" else 1
    return frame


@pytest.mark.parametrize(
    ("secret", "chart", "when"),
    [
        ("one missing", None, "beside"),
        ("one missing in an arm", "measured", "beside"),
        ("one missing in an arm", "means", "later"),
        ("an empty level", "levels", "beside"),
        ("an empty level", "ones", "later"),
    ],
)
def test_no_record_and_no_other_chart_gives_a_small_count_back(secret, chart, when):
    found, tried = solved(study_with(secret), **{when: {chart: BESIDE[chart]} if chart else {}})
    assert found == 0 < tried


def test_a_record_is_the_same_whether_one_value_is_missing_or_two():
    frame, records = patients(200).assign(score=[10.0, 20, 30, 20] * 50), []
    for lacking in ([1], [1, 3]):
        sites = PlainFederation()
        spec = summary([{"column": "score", "kind": "number"}], by=None)
        run(spec, frame.assign(score=frame.score.drop(lacking)), sites)
        kept = (each.stored for each in sites.memories["site0"].records())
        records.append([each.features for each in kept if "total" in each.features])
    assert records[0] == records[1] != []


def test_a_rough_mean_is_repeated_by_another_table_and_by_no_chart():
    frame, sites = patients(201), PlainFederation()
    frame.loc[0, "weight"] = np.nan
    first = page_table(run(summary(["weight"], by=None), frame[:200], sites))[1]
    second = page_table(run(summary(["weight", "stage"], by=None), frame, sites))[1]
    (mean,) = first["weight", "Mean (SD)"]
    assert mean.startswith("≈") and second["weight", "Mean (SD)"] == [f"{mean} †"]
    spread = {"charts": {"it": {"type": "number", "value": {"sd": "weight"}}}}
    assert not len(sites.run(spread, dealt(frame[:200])).charts["it"].cells)


def test_a_later_chart_does_not_count_the_rows_of_a_rough_mean():
    frame, sites = patients(60), PlainFederation()
    frame.loc[0, "weight"] = np.nan
    run(summary(["weight"], by=None), frame, sites)
    mean = {"charts": {"it": {"type": "number", "value": {"mean": "weight"}}}}
    assert not len(sites.run(mean, dealt(frame)).charts["it"].cells)


def test_a_column_of_flags_has_no_rough_mean():
    frame = patients(200).assign(flag=[1.0, *[0] * 19] * 10)
    frame.loc[1, "flag"] = np.nan
    lines = page_table(run(summary([{"column": "flag", "kind": "number"}], by=None), frame))[1]
    assert lines["flag", "Mean (SD)"] == ["withheld"]


def test_none_reads_as_a_small_count_and_the_rest_as_a_range():
    frame = pd.DataFrame({"arm": ["a"] * 40 + ["b"] * 30, "it": ["no"] * 62 + ["yes"] * 8})
    chart = run(summary(["it"]), frame)
    assert page_table(chart)[1] == {
        ("it", "no"): ["38–40 (95–100)", "22 (73.3)", "60–62 (86–89)"],
        ("it", "yes"): ["under 3", "8 (26.7)", "8–10 (11–14)"],
    }
    of_a = {key[1::2]: value for key, value in figures(chart).items() if key[::2] == ("it", "a")}
    assert [key for key, value in of_a.items() if not math.isnan(value)] == [("", "n")]
    assert chart.figures == {}  # a p-value would tell which of the three it is


@pytest.mark.parametrize("seed", range(4))
def test_the_digits_of_a_mean_do_not_tell_how_many_lack_it(seed):
    frame = patients(90, seed).assign(score=lambda rows: rows.age // 10 * 10.0)
    frame.loc[0, "score"] = np.nan
    chart = run(summary(["score"], by=None), frame)
    assert math.isnan(figures(chart)["score", "", "Overall", "mean"])
    at = list(figures(chart)).index(("score", "", "Overall", "mean"))
    low, high = (Fraction(chart.extras[end][at]) for end in ("from", "to"))
    assert low <= frame.score.mean() <= high < low + 2
    for rows in (88, 89):
        assert math.ceil(low * rows / 10) <= high * rows / 10, "no sum of tens gives that mean"


def test_one_persons_many_rows_are_a_small_count():
    frame = patients(120).assign(who=lambda rows: rows.index % 60, kind="usual")
    frame["arm"] = np.where(frame.who % 2, "a", "b")
    one = frame[[*frame]].iloc[[1] * 6].assign(weight=np.nan, kind="odd")
    others = frame.iloc[[0, 2, 4, 6]].assign(kind="odd")
    spec = summary(["weight", "kind"]) | {"person": "who"}
    sites = [rows for _, rows in pd.concat([frame, one, others]).groupby(lambda at: at % 60 % 3)]
    chart = PlainFederation(False).run(spec, sites).charts["table1"]
    lines = page_table(chart)[1]
    assert lines["weight", "Missing"] == ["under 3 people"] * 3
    assert lines["kind", "odd"][0] == "under 3 people"
    shown = figures(chart)
    assert math.isnan(shown["weight", "", "a", "n"]) and math.isnan(
        shown["kind", "usual", "a", "count"]
    )
    assert chart.figures == {}


def test_a_table_stands_with_its_date_until_enough_patients_are_new():
    frame, sites = patients(260), PlainFederation()
    spec = summary(["age", "sex"])
    first = run(spec, frame[:200], sites)
    second = run(spec, frame[:201], sites)
    assert (chart_csv(second), second.figures) == (chart_csv(first), first.figures)
    assert first.dates is None
    assert not np.isnan(second.dates).any()
    third = run(spec, frame, sites)
    assert chart_csv(third) == chart_csv(run(spec, frame))


def test_a_further_column_of_the_same_rows_costs_no_figure():
    frame, sites = patients(200), PlainFederation()
    frame.loc[:19, "weight"] = np.nan
    run(summary(["age", "sex"]), frame, sites)
    wider = summary(["age", "sex", "weight", "stage"])
    assert chart_csv(run(wider, frame, sites)) == chart_csv(run(wider, frame))


def test_another_table_does_not_tell_of_one_new_patient():
    frame, sites = patients(201), PlainFederation()
    first = figures(run(summary(["age", "sex"]), frame[:200], sites))
    second = figures(run(summary(["sex", "age", "stage"]), frame, sites))
    assert all(
        second[key] == value or math.isnan(value + second[key]) for key, value in first.items()
    )
    assert second["age", "", "Overall", "mean"] == first["age", "", "Overall", "mean"]
