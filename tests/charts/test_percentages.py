"""Every percentage that is drawn is the true one, to within a point, and gives no cell away."""

import re

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from tasks.charts.redraw import sliced
from tasks.errors import SpecError
from tasks.privacy.suppression import hiding
from tasks.privacy.suppression.totals import Totals
from tests.pooled import cells, deal
from tests.privacy.random_specs import VALUES, random_case
from tests.privacy.reader import Reader

WITHHELD = "Withheld"


def frame_of(counts, columns=("group", "kind")):
    return pd.DataFrame([key for key, rows in counts.items() for _ in range(rows)], columns=columns)


def run(frame, **charts):
    return fedvis_app.run({"charts": charts}, deal(frame))


def figure(result):
    return result.chart.spec.task.draw(result.chart)


def stacks(result):
    """{(x, colour): percent} of a bar chart, as drawn."""
    return {
        (place, bars["name"]): round(100 * height, 6)
        for bars in figure(result)["data"]
        for along, across in ["yx" if bars.get("orientation") == "h" else "xy"]
        for place, height in zip(bars[along], bars[across], strict=True)
    }


STACK = {"type": "bar", "x": "group", "color": "kind", "normalize": "x"}


@pytest.mark.parametrize(
    ("counts", "drawn"),
    [
        ((850, 150, 2), {"p": 85, "q": 15}),
        ((28, 8, 2, 1, 1), {"p": 70, "q": 20, WITHHELD: 10}),
        ((30, 8, 2), {"p": 75, WITHHELD: 25}),
        ((20, 2), {WITHHELD: 100}),
    ],
)
def test_a_stack_reaches_100_with_a_remainder_that_is_never_small(counts, drawn):
    rows = {("a", kind): count for kind, count in zip("pqrst", counts, strict=False)}
    result = run(frame_of(rows | {("b", kind): 9 for kind in "pqrst"}), it=STACK)["it"]
    assert {kind: part for (group, kind), part in stacks(result).items() if group == "a"} == drawn
    assert ("Withheld whole" in " ".join(result.chart.method.notes)) == (len(drawn) == 1)


def test_a_remainder_that_fills_every_absent_cell_takes_one_more():
    rows = {("a", "p"): 30, ("a", "q"): 6, ("a", "r"): 2, ("a", "s"): 2}
    result = run(frame_of(rows | {("b", kind): 9 for kind in "pqrs"}), it=STACK)["it"]
    assert stacks(result)["a", WITHHELD] == 25


def test_labels_too_rare_to_name_count_in_a_pie_and_in_a_slice_of_it():
    frame = pd.DataFrame({"kind": ["p"] * 30 + ["q"] * 10 + [f"rare {n}" for n in range(60)]})
    result = run(frame, it={"type": "pie", "x": "kind"})["it"]
    (ring,) = figure(result)["data"]
    assert (ring["labels"], ring["text"]) == (["p", "q", WITHHELD], ["30.0%", "10.0%", "60.0%"])
    assert cells(result) == {"p": 30, "q": 10}
    part = sliced(result.chart, "x", "p")
    assert part.spec.task.draw(part)["data"][0]["text"] == ["30.0%", "70.0%"]


def test_rows_beyond_a_found_range_count_in_the_total():
    days = ["2024-01-20"] * 2 + ["2024-02-10"] * 12 + ["2024-03-10"] * 4 + ["2024-06-01"] * 2
    months = {"type": "bar", "x": {"column": "t", "unit": "month"}, "normalize": True}
    result = run(pd.DataFrame({"t": pd.to_datetime(days)}), it=months)["it"]
    assert list(cells(result).values()) == [0.6]


def test_a_saved_run_keeps_its_remainders(tmp_path):
    rows = {("a", "p"): 30, ("a", "q"): 8, ("a", "r"): 2, ("b", "p"): 20, ("b", "q"): 2}
    result = run(frame_of(rows), it=STACK)
    result.save(tmp_path)
    assert stacks(fedvis_app.Result.load(tmp_path)["it"]) == {
        ("a", "p"): 75,
        ("a", WITHHELD): 25,
        ("b", WITHHELD): 100,
    }


def test_parts_of_one_whole_are_not_normalised_apart():
    with pytest.raises(SpecError, match="parts of one whole"):
        run(frame_of({}), it={"type": "sunburst", "path": ["group", "kind"], "normalize": "path1"})


def random_page(seed):
    """Skewed labels, some of them rare, under charts of percentages and a plain one."""
    random = np.random.default_rng(seed)
    rows = int(random.choice([40, 150, 600, 4000]))
    frame = pd.DataFrame(
        {
            column: np.char.add(column, random.choice(size, rows, p=weights).astype(str))
            for column, size in {"a": 14, "b": 3, "c": 5}.items()
            for weights in [random.dirichlet(np.full(size, 0.5))]
        }
    ).assign(v=random.lognormal(0, 1.5, rows).round(2))
    first, second, third = random.permutation(list("abc")).tolist()
    shapes = [
        {"type": "bar", "x": first, "color": second, "normalize": "x"},
        {"type": "bar", "x": first, "color": second, "normalize": True},
        {"type": "heatmap", "x": first, "y": second, "facet": third, "normalize": ["y", "facet"]},
        {"type": "pie", "x": first},
        {"type": "pie", "x": first, "facet": second},
        {"type": "sunburst", "path": [first, second, third]},
        {"type": "treemap", "path": [first, second], "facet": third, "normalize": True},
        {"type": "sankey", "path": [first, second, third]},
        {"type": "bar", "x": first},
    ]
    value = {"sum": "v"} if random.random() < 0.3 else "count"
    picked = random.choice(len(shapes), random.integers(1, 4), replace=False)
    return frame, {f"c{at}": shapes[at] | {"value": value} for at in picked}


def drawn_percentages(chart, result):
    """(labels of the whole, further labels of the part, percent) for each that a reader meets."""
    drawing, grid = figure(result), result.chart.grid
    channels = list(grid.axes)
    if "normalize" in chart:
        groups = [] if chart["normalize"] is True else np.ravel(chart["normalize"])
        for labels, value in cells(result).items():
            yield [labels[channels.index(each)] for each in groups], labels, 100 * value
    for trace in drawing["data"] if chart["type"] not in ("bar", "heatmap") else ():
        facet = drawing["layout"]["meta"]["facets"][trace["meta"]["panel"]]
        panel = [grid.axes["facet"].names[facet]] if "facet" in chart else []
        texts = trace.get("hovertext") or [
            text for part in ("node", "link") for text in trace.get(part, {}).get("customdata", ())
        ]
        for text in texts:
            share = re.search(r"([\d.]+)% of the", text)
            if share and not re.search("Withheld|others", text):
                yield panel, re.findall(r"\b[abc]\d+", text), float(share[1])


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_every_drawn_percentage_of_a_random_page_is_within_a_point(first):
    errors = []
    for seed in range(first, first + 20):
        frame, charts = random_page(seed)
        result = run(frame, **charts)
        for name, chart in charts.items():
            weights = frame.v if chart["value"] != "count" else pd.Series(1, frame.index)

            def total(labels, frame=frame, weights=weights):
                tests = [frame[label[0]] == label for label in labels]
                return weights[np.all([weights.notna(), *tests], axis=0)].sum()

            errors += [
                abs(percent - 100 * total([*whole, *part]) / total(whole))
                for whole, part, percent in drawn_percentages(chart, result[name])
            ]
    assert len(errors) > 300
    assert max(errors) < 1


def recovered_beside_a_stack(seed):
    frame, charts = random_case(seed)
    x, color = ({"column": c, "categories": list(range(VALUES[c]))} for c in ("ac", "ca")[seed % 2])
    charts = {"stack": STACK | {"x": x, "color": color}, **dict(list(charts.items())[: seed % 3])}
    return Reader(
        frame, charts, run(frame, **charts), [range(size) for size in VALUES.values()]
    ).recovered()


def test_no_hidden_cell_follows_from_the_totals_of_a_stack(monkeypatch):
    assert [recovered_beside_a_stack(seed) for seed in range(18)] == [[]] * 18
    unguarded = lambda one, keep, barred: Totals(keep, np.zeros_like(barred))  # noqa: E731
    monkeypatch.setattr(hiding, "settle_totals", unguarded)
    assert any(map(recovered_beside_a_stack, range(18)))


def test_a_stated_total_is_searched_with_the_other_charts(monkeypatch):
    """Alone the pie may state its 66 rows. Beside the bars, they leave 2 for the hidden one."""
    counts = {("a", "p"): 40, ("b", "p"): 20, ("c", "p"): 2, ("a", "q"): 2, ("b", "r"): 2}
    frame = frame_of(counts)
    groups = {"type": "bar", "x": {"column": "group", "categories": list("abc")}}
    pie = {"type": "pie", "x": {"column": "kind", "categories": list("pqrst")}}
    result = run(frame, pie=pie, groups=groups)
    assert (list(figure(result["pie"])["data"][0]["values"]), len(cells(result["groups"]))) == (
        [62, 4],
        1,
    )
    monkeypatch.setattr(hiding, "tables_of", lambda one, totals: [])
    assert len(cells(run(frame, pie=pie, groups=groups)["groups"])) == 2


def test_berlins_boroughs_are_all_drawn_with_their_true_shares(real_data):
    crashes = pd.read_parquet(real_data / "berlin_crashes_2019.parquet")
    stack = STACK | {"x": "borough", "color": "severity"}
    charts = {"boroughs": {"type": "bar", "x": "borough"}, "stack": stack}
    result = fedvis_app.run({"charts": charts}, dict(list(crashes.groupby("borough"))))
    true = crashes.groupby("borough").severity.value_counts(normalize=True).to_dict()
    drawn = cells(result["stack"])
    assert len({borough for borough, _ in drawn}) == len(cells(result["boroughs"])) == 12
    assert drawn == pytest.approx({cell: true[cell] for cell in drawn}, abs=0.01)


def test_a_site_is_compared_in_its_empty_cells_too_and_only_over_shown_ones():
    own = frame_of({("a", "p"): 10})
    others = frame_of({("a", "p"): 10, ("a", "q"): 10, ("a", "r"): 1, ("a", "s"): 1, ("a", "t"): 1})
    spec = {"charts": {"it": STACK}}
    compared = fedvis_app.run(spec, {"own": own, "north": others, "south": others}).compare(
        "it", "own"
    )
    assert compared.table["own_shape"].tolist() == [1, 0]
    assert compared.table["rest_shape"].tolist() == [0.5, 0.5]
    assert compared.figure.layout.yaxis.title.text.endswith("of shown cells only")
