from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from scripts.hiding_benchmark import flights
from tasks.privacy import left_out_notes
from tasks.privacy.suppression import complementary
from tasks.privacy.suppression.fitting import fit_stand_in
from tasks.statistics.features import RowCounts
from tests.pooled import cells, deal
from tests.privacy.random_specs import VALUES, random_case, random_case_with_gaps
from tests.privacy.reader import Reader

A = {"column": "a", "categories": [0, 1, 2]}
B = {"column": "b", "categories": [0, 1]}
# Rows by a, b and c. Of the cells of a by b, only (0, 1) is small.
COUNTS = [[[9, 8, 7], [1, 1, 0]], [[12, 9, 14], [8, 9, 7]], [[20, 11, 9], [6, 13, 10]]]
KINDS = pd.DataFrame(list(np.ndindex(3, 2, 3)), columns=list("abc"))
ROWS = KINDS.loc[KINDS.index.repeat(np.ravel(COUNTS))].reset_index(drop=True)


def bar(x=A, **keys):
    return {"type": "bar", "x": x, **keys}


def run(frame, charts):
    return fedvis_app.run({"charts": charts}, deal(frame))


def read(frame, charts, values=None):
    return Reader(frame, charts, run(frame, charts), values)


@pytest.fixture
def primary_only(monkeypatch):
    """Turns complementary suppression off, to show that a test's page would leak."""
    only_large = lambda spec, charts, occupancy: [one.large for one in charts]  # noqa: E731
    return lambda: monkeypatch.setattr(complementary, "publishable_cells", only_large)


PAGES = {
    "margin": ([bar(color=B), bar()], 1),
    "both margins": ([bar(color=B), bar(), bar(B)], 3),
    "other channel": ([bar(color=B), bar(B, color=A), bar()], 1),
    "complement": ([bar(), bar(where=[["b", "==", 0]]), bar(where=[["b", "==", 1]])], 1),
    "three filters": (
        [bar(where=[["c", "<", 2]])] + [bar(where=[["c", "<", 2], ["b", "==", b]]) for b in (0, 1)],
        1,
    ),
    "share": ([bar(value={"share": [["b", ">", 0]]}), bar(), bar(where=[["b", "<", 1]])], 1),
    "denominator": ([bar(color=B), bar(value={"share": [["c", ">", 0]]})], 1),
    "mean": ([bar(color=B), bar(value={"mean": "c"})], 1),
    "sum of flags": ([bar(where=[["b", "==", 1]]), bar(value={"sum": "b"})], 1),
    "normalised": ([bar(color=B), bar(normalize=True)], 1),
    "coarser": ([bar(color=B), bar({"column": "a", "edges": [0, 2, 3]}, color=B)], 1),
    "merged": ([bar(color=B), bar(A | {"labels": {"0": "x", "2": "x"}}, color=B)], 1),
    "filter on an axis": ([bar(color=B), bar(B, where=[["a", "==", 0]], **{"min-count": 2})], 1),
    "total": ([bar(color=B), bar({"column": "c", "categories": [0, 1, 2]})], 1),
    "shows all": ([bar(color=B), bar(color=B, **{"min-count": 0})], 1),
}


@pytest.mark.parametrize("page", PAGES)
def test_no_hidden_cell_follows_from_related_charts(page, primary_only):
    listed, further = PAGES[page]
    charts = {f"c{index}": chart for index, chart in enumerate(listed)}
    protected = read(ROWS, charts)
    assert protected.recovered() == []
    assert protected.further <= further
    primary_only()
    assert read(ROWS, charts).recovered()


@pytest.mark.parametrize("first", [0, 10])
@pytest.mark.parametrize("case", [random_case, random_case_with_gaps])
def test_no_hidden_cell_of_a_random_spec_can_be_recovered(case, first):
    values = [range(size) for size in VALUES.values()]
    readers = [read(*case(seed), values) for seed in range(first, first + 10)]
    assert sum(len(reader.hidden) for reader in readers) > 20
    assert [reader.recovered() for reader in readers] == [[]] * 10


@pytest.mark.parametrize("seed", [59, 71, 157, 413, 572, 629, 1950, 2489, 3760, 3786, 5043, 5514])
def test_no_hidden_cell_follows_from_bounds_that_take_several_charts(seed):
    reader = read(*random_case(seed), [range(size) for size in VALUES.values()])
    assert reader.hidden
    assert reader.recovered() == []


def test_the_hospitals_hidden_cells_cannot_be_recovered(real_data, primary_only):
    patients = pd.read_parquet(real_data / "heart_disease_4_hospitals.parquet")
    age = {"column": "age", "edges": list(range(25, 85, 5))}
    everyone = bar(age, color={"column": "sex", "categories": [0, 1]})
    charts = {
        "everyone": everyone,
        "healthy": everyone | {"where": [["num", "==", 0]]},
        "ill": everyone | {"where": [["num", ">", 0]]},
        "share": everyone | {"value": {"share": [["num", ">", 0]]}},
        "ages": bar(age),
    }
    patients = patients[["age", "sex", "num"]]
    assert read(patients, charts).recovered() == []
    primary_only()
    assert ("ill", ("40", "0")) in read(patients, charts).recovered()


def test_two_shown_cells_under_nested_filters_do_not_differ_by_a_small_one():
    result = run(ROWS, {"all": bar(), "most": bar(where=[["b", "==", 0]])})
    assert [list(cells(result[name])) for name in ("all", "most")] == [list("012"), list("12")]
    assert "differencing" in result["most"].chart.method.rules


def test_a_trained_chart_does_not_give_an_exact_one_away():
    result = run(ROWS, {"exact": bar(color=B), "trained": bar(model="field")})
    assert not ("0" in cells(result["trained"]) and ("0", "0") in cells(result["exact"]))
    same_cells = run(
        ROWS, {"exact": bar(color=B), "trained": bar(color=B, model="field", rounds=1)}
    )
    assert len(cells(same_cells["exact"])) == 5
    assert ("0", "1") not in cells(same_cells["trained"])


@pytest.mark.parametrize(
    ("coarse", "shown"),
    [
        (bar({"column": "t", "unit": "month"}), 2),
        (bar({"column": "t", "part": "weekday"}, per="day"), 7),
        (bar({"column": "t", "part": "hour"}), 1),
    ],
)
def test_a_coarser_unit_of_time_does_not_give_a_day_away(coarse, shown):
    days = pd.date_range("2024-01-01 09:00", periods=42)
    rows = pd.DataFrame({"t": days.repeat([5, 2] + [5] * 40)})
    result = run(rows, {"days": bar({"column": "t", "unit": "day"}), "coarse": coarse})
    assert len(cells(result["coarse"])) == shown
    absent = days.difference(pd.to_datetime(list(cells(result["days"]))) + pd.Timedelta("9h"))
    assert len(absent) == 2
    assert (
        len(
            set(absent.strftime({"weekday": "%a", "hour": "%H"}.get(coarse["x"].get("part"), "%m")))
        )
        == 1
    )


def test_the_rest_of_a_top_chart_does_not_give_a_cell_away():
    result = run(ROWS, {"all": bar(color=B), "top": bar({"column": "a", "top": 1}, color=B)})
    assert not (("Other", "1") in cells(result["top"]) and ("1", "1") in cells(result["all"]))


@pytest.mark.parametrize("searched", [True, False])
def test_a_huge_sparse_map_keeps_its_margin(searched):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(0.5, 0.01, (3000, 2)), columns=["x", "y"])
    x, y = ({"column": name, "range": [0, 1], "bins": 8192} for name in "xy")
    other = bar(x if searched else {"column": "z", "categories": [1]})
    charts = {"map": {"type": "heatmap", "x": x, "y": y}, "other": other}
    counts = np.histogram(rows.x, 8192, (0, 1))[0] if searched else np.array([3000])
    assert len(cells(run(rows.assign(z=1), charts)["other"])) == (counts >= 3).sum()


def test_nothing_further_is_hidden_where_nothing_follows(monkeypatch):
    by_c = bar({"column": "c", "categories": [0, 1, 2]}, color=B, facet=A)
    assert read(ROWS, {"fine": by_c, "margin": bar()}).further == 0
    monkeypatch.setattr(complementary, "publishable_cells", None)
    assert len(cells(run(ROWS, {"lone": bar(color=B)})["lone"])) == 5


@pytest.mark.parametrize("seed", range(4))
def test_a_search_with_no_work_left_hides_more_and_gives_nothing_away(seed, monkeypatch):
    values = [range(size) for size in VALUES.values()]
    searched = read(*random_case(seed + 4), values)
    for limit in ("WORK_A_PAGE", "WORK_A_CHART", "WORK_A_CELL"):
        monkeypatch.setattr(complementary, limit, 0)
    monkeypatch.setattr(complementary, "_latest", {})
    cut_short = read(*random_case(seed + 4), values)
    assert cut_short.further > searched.further
    assert cut_short.recovered() == []


def test_cells_that_the_stand_in_rows_do_not_fit_are_hidden(monkeypatch):
    def a_row_short(linked, work):
        data = fit_stand_in(linked, work)
        last = np.array([data.weights[1:].argmax() + 1])
        return data.changed(last, data.rows[:1], np.array([1]))

    monkeypatch.setattr(complementary, "fit_stand_in", a_row_short)
    monkeypatch.setattr(complementary, "_latest", {})
    result = run(ROWS, {"fine": bar(color=B), "margin": bar()})
    assert (len(cells(result["fine"])), len(cells(result["margin"]))) == (3, 2)


def test_a_ring_of_charts_over_thousands_of_combinations_gives_nothing_away(primary_only):
    random = np.random.default_rng(0)
    sizes = {"a": 12, "b": 11, "c": 10}
    frame = pd.DataFrame(
        {c: random.choice(n, 6000, p=random.dirichlet(np.full(n, 6))) for c, n in sizes.items()}
    )
    a, b, c = ({"column": name, "categories": list(range(n))} for name, n in sizes.items())
    frame = frame.drop(frame.index[(frame.a == 0) & (frame.b == 0)][2:])
    charts = {"ab": bar(a, color=b), "bc": bar(b, color=c), "ca": bar(c, color=a)}
    reader = read(frame, charts)
    assert reader.recovered() == []
    assert reader.further <= 12
    primary_only()
    assert read(frame, charts).recovered() == [("ab", ("0", "0"))]


@pytest.mark.parametrize(
    "sex",
    [
        {"column": "sex", "categories": ["F", "M", "X"], "missing": ["X"]},
        {"column": "sex", "missing": ["X"]},
        {"column": "sex", "categories": ["F", "M"]},
        "sex",
    ],
)
@pytest.mark.parametrize("third", ["X", None])
def test_a_few_rows_that_a_chart_leaves_out_do_not_follow_from_a_total(sex, third):
    rows = pd.DataFrame({"sex": ["F"] * 20 + ["M"] * 25 + [third] * 2, "ward": list("pq" * 24)[1:]})
    result = run(rows, {"sexes": bar(sex), "wards": bar("ward")})
    assert len(cells(result["sexes"])) + len(cells(result["wards"])) == 3


def test_every_site_hides_the_same_cells():
    frame, charts = random_case(5)
    pages = []
    for rows in (frame, frame[::-1]):
        complementary._latest.clear()
        result = run(rows, charts)
        pages.append([result[name].csv for name in charts])
    assert pages[0] == pages[1]


def test_a_share_with_an_empty_side_is_hidden():
    share = bar(color=B, value={"share": [["c", "==", 2]]})
    result = run(pd.concat([ROWS] * 3), {"it": share})["it"]
    assert len(cells(result)) == 5
    assert ("0", "1") not in cells(result)


@pytest.mark.parametrize("shown", [0, 5, 48, 100, 1000, 10**6])
@pytest.mark.parametrize("min_count", [2, 3, 10])
def test_the_notes_read_the_same_for_every_small_count(shown, min_count):
    notes = {
        left_out_notes(RowCounts(0, missing, 0, 0, shown + hidden), hidden, min_count)
        for hidden in range(min_count)
        for missing in range(min_count)
    }
    assert len(notes) == 1


def test_the_notes_give_whole_percents_of_many_rows_and_suggest_coarser_bins():
    assert left_out_notes(RowCounts(0, 0, 14_600, 1000, 84_400), 40_000, 3) == (
        "Of the rows, about 15% are out of range and about 41% are hidden.",
        "Coarser bins or fewer categories would hide less.",
    )
    assert len(left_out_notes(RowCounts(0, 0, 0, 0, 10_000), 400, 3)) == 1


def test_two_maps_with_shifted_edges_do_not_cost_the_charts_of_time_their_cells(real_data):
    example = Path(__file__).parents[2] / "examples" / "new-york-rides.toml"
    result = fedvis_app.run(example, data=real_data / "nyc_uber_2014_04.parquet", split_by="base")
    shown = {name: len(result[name].chart.cells) for name in ("daily", "week", "calendar")}
    assert shown == {"daily": 30, "week": 168, "calendar": 30}


def test_a_ring_under_shifted_edges_keeps_most_of_its_rows(real_data):
    spec = {"charts": {f"c{at}": chart for at, chart in enumerate(flights())}}
    result = fedvis_app.run(spec, data=real_data / "nycflights13.parquet", split_by="origin")
    by_delay, by_distance = (result[name].chart.values.sum() for name in ("c6", "c7"))
    assert min(by_delay, by_distance) > 270_000  # of over 320,000 flights on each grid


def test_maps_on_four_grids_each_keep_their_dense_cells():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60_000, 2)), columns=["u", "v"])
    charts = {
        f"by-{bins}": {"type": "heatmap"}
        | {on: {"column": c, "range": [-4, 4], "bins": bins} for on, c in ("xu", "yv")}
        for bins in (64, 50, 48, 30)
    }
    result = run(rows, charts)
    assert min(result[name].chart.values.sum() for name in charts) > 0.9 * len(rows)


@pytest.mark.parametrize(
    "case", [*map(random_case, (20134, 60366, 70995, 73510, 111725)), random_case_with_gaps(30597)]
)
def test_no_cell_is_covered_by_a_value_that_its_column_never_has(case):
    reader = read(*case, [range(size) for size in VALUES.values()])
    assert reader.hidden
    assert reader.recovered() == []


def test_a_hidden_share_is_not_told_to_be_zero_by_two_equal_totals():
    """One chart leaves the share's label out, and would add up to another, which counts it."""
    reader = read(*random_case_with_gaps(113334), [range(size) for size in VALUES.values()])
    assert reader.hidden and reader.recovered() == []


def test_two_unpooled_sides_of_a_share_do_not_cover_each_other_when_both_may_be_full():
    """Each has 2 rows, which is all that a small side can hold, and another chart shows the 4."""
    reader = read(*random_case_with_gaps(12210), [range(size) for size in VALUES.values()])
    assert reader.hidden and reader.recovered() == []


def test_an_unpooled_side_that_one_shown_cell_may_fill_can_also_be_smaller():
    """Another chart shows 4 of its rows, which is all that a small side can hold."""
    reader = read(*random_case(71075), [range(size) for size in VALUES.values()])
    assert reader.hidden and reader.recovered() == []


@pytest.mark.parametrize("seed", [80663, 81003, 81734])
def test_no_cell_follows_from_the_bounds_that_a_sum_of_flags_sets(seed):
    reader = read(*random_case(seed), [range(size) for size in VALUES.values()])
    assert reader.hidden and reader.recovered() == []


def test_totals_under_nested_filters_do_not_differ_by_a_small_group_on_other_axes():
    rows = pd.concat([ROWS.assign(d=0), ROWS[:1].assign(d=1)])
    result = run(rows, {"all": bar(), "most": bar(B, where=[["d", "==", 0]])})
    assert len(cells(result["all"])) + len(cells(result["most"])) == 4


def test_a_filter_within_a_bin_of_fractions_costs_no_large_cell():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"v": random.uniform(0, 8, 4000), "a": random.integers(0, 2, 4000)})
    rows.loc[0, "a"] = 2  # the page's one small cell
    charts = {
        "values": bar({"column": "v", "range": [0, 8], "width": 1}),
        "high": bar(where=[["v", ">", 4]]),
        "all": bar(),
    }
    result = run(rows, charts)
    assert len(cells(result["high"])) == 2
    assert len(cells(result["values"])) >= 7


def test_two_sums_do_not_differ_by_the_one_row_on_an_edge():
    rows = pd.DataFrame({"v": [*np.linspace(4.1, 4.9, 30), 4], "w": 10.0 + np.arange(31)})
    chart = bar({"column": "v", "edges": [4, 5]}, value={"sum": "w"})
    result = run(rows, {"all": chart, "above": chart | {"where": [["v", ">", 4]]}})
    assert len(cells(result["all"])) + len(cells(result["above"])) == 1
