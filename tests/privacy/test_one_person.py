"""Tries for one person's figures from a page, and from a member's seat."""

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from tasks.errors import Refusal, SpecError
from tasks.sums.wide import from_residues
from tests.plain import PlainFederation, shown
from tests.pooled import cells, deal

KIND = {"column": "kind", "categories": ["a", "b", "c"]}


def rows(kind, values, people=None):
    people = [f"{kind}{at}" for at in range(len(values))] if people is None else people
    return pd.DataFrame({"kind": kind, "v": values, "id": people})


def crowd(kind, size=30):
    return rows(kind, 100 + np.arange(size))


def run(sites, spec=(), **keys):
    charts = {"it": {"type": "bar", "x": KIND, "value": {"sum": "v"}, **keys}}
    return fedvis_app.run({**dict(spec), "charts": charts}, sites)


def page(sites, spec=(), **charts):
    """With plain sums. Gives the charts' cells, and the federation."""
    federation = PlainFederation(remembers=False)
    charts = {name: {"type": "bar", "value": {"sum": "v"}} | keys for name, keys in charts.items()}
    outcome = federation.run({**dict(spec), "charts": charts}, sites)
    return {name: shown(chart) for name, chart in outcome.charts.items()}, federation


def beside_a_crowd(*by_site):
    return [pd.concat([own, part]) for own, part in zip(by_site, deal(crowd("a")), strict=True)]


NO_ONE = rows("b", [])
BY_ID = {"person": "id"}


@pytest.mark.parametrize("value", ["count", {"mean": "v"}, {"sd": "v"}])
def test_one_persons_many_rows_are_no_group(value):
    sites = beside_a_crowd(
        rows("b", range(8), ["17", "17.0", " 17"] * 2 + ["x", "X"]), NO_ONE, NO_ONE
    )
    assert set(cells(run(sites, value=value)["it"])) == {"a", "b"}
    assert set(cells(run(sites, BY_ID, value=value)["it"])) == {"a"}


def test_each_side_of_a_share_needs_enough_people():
    sites = deal(pd.concat([crowd("a"), crowd("b")]))
    sites[0] = pd.concat([sites[0], rows("b", [0] * 8, ["x"] * 8)])
    sites = [pd.concat([site, rows("a", [0], [f"y{at}"])]) for at, site in enumerate(sites)]
    charts, _ = page(sites, BY_ID, it={"x": KIND, "value": {"share": [["v", "==", 0]]}})
    assert set(charts["it"]) == {"a"}


def test_one_person_neither_names_a_label_nor_ends_a_range():
    one = rows("secret", [260] * 8, ["x"] * 8)
    sites = deal(crowd("a", 90))
    sites[0] = pd.concat([sites[0], one])
    federation = PlainFederation(remembers=False)
    charts = {"kinds": {"type": "bar", "x": "kind"}, "v": {"type": "histogram", "x": "v"}}
    edges = federation.run({**BY_ID, "charts": charts}, sites).charts["v"].grid.axes["x"].edges
    assert edges[-1] <= 200
    assert federation.run({"charts": charts}, sites).charts["v"].grid.axes["x"].edges[-1] > 260
    del charts["v"]
    federation.run({**BY_ID, "charts": charts}, sites)
    assert len(federation.sums[3]) == 2  # the spelling of "a" alone


def test_no_percentile_is_one_persons_value():
    sites = deal(crowd("a", 60))
    sites[0] = pd.concat([sites[0], rows("a", [900] * 8, ["x"] * 8)])
    box = {"type": "box", "x": KIND, "y": {"column": "v", "range": [0, 1000]}, "value": "count"}
    assert max(page(sites, it=box)[0]["it"].values()) == 900
    assert max(page(sites, BY_ID, it=box)[0]["it"].values()) < 200


def test_an_identifier_is_no_axis():
    with pytest.raises(SpecError, match="never leaves its site"):
        run(deal(crowd("a")), BY_ID, x="id")


def test_the_child_with_eight_visits(real_data):
    visits = pd.read_parquet(real_data / "cgd_visits.parquet")
    age = {"column": "age", "range": [0, 50], "width": 2}
    chart = {"type": "bar", "x": age, "color": "treat", "value": {"mean": "weight"}}
    result = fedvis_app.run(
        {"person": "id", "charts": {"it": chart}}, data=visits, split_by="center"
    )
    groups = visits.groupby([visits.age // 2 * 2, "treat"])
    for cell, mean in cells(result["it"]).items():
        assert groups.id.nunique()[cell] >= 3
        assert mean == pytest.approx(groups.weight.mean()[cell])
    assert len(result["it"].chart.cells) > 3


@pytest.mark.parametrize(
    ("values", "is_shown"),
    [
        ([7_500_000, 1, 2, 3, 1, 2], False),
        ([-7_500_000, 1, 2, 3, 1, 2], False),
        ([901, 20, 20, 20, 20, 20], False),
        ([900, 20, 20, 20, 20, 20], True),
        ([1000, 500, 0, 0, -500, 0], True),  # the others' values cancel
        ([1000, 0, 0, -1000, 0, 1], True),
    ],
)
def test_a_sum_that_is_nearly_all_one_persons_is_withheld(values, is_shown):
    charts, _ = page(beside_a_crowd(*deal(rows("b", values))), it={"x": KIND})
    assert charts["it"].get("b") == (sum(values) if is_shown else None)


def test_dominance_adds_up_a_persons_rows():
    own = [rows("b", [100] * 40 + [1], ["x"] * 40 + ["y"]), *deal(rows("b", [1] * 6), 2)]
    assert "b" in page(beside_a_crowd(*own), it={"x": KIND})[0]["it"]
    assert "b" not in page(beside_a_crowd(*own), BY_ID, it={"x": KIND})[0]["it"]


def test_a_dominated_sum_reaches_no_file(tmp_path):
    sites = beside_a_crowd(*deal(rows("b", [7_500_000, 1, 2, 3, 1, 2])))
    run(sites).save(tmp_path)
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert b"7500009" not in file.read_bytes()
        assert np.float64(7_500_009).tobytes() not in file.read_bytes()


def test_a_pies_remainder_is_not_one_persons_either():
    kinds = {"column": "kind", "categories": list("abcde")}
    small = [rows("b", [5000, 1, 1, 1, 1, 1]), rows("c", [2] * 6), crowd("d", 60), crowd("e", 90)]
    sites = deal(pd.concat([crowd("a"), *small]))
    chart = (
        PlainFederation()
        .run({"charts": {"it": {"type": "pie", "x": kinds, "value": {"sum": "v"}}}}, sites)
        .charts["it"]
    )
    (total,) = chart.wholes[0].values
    assert total == sum(site.v.sum() for site in sites)
    assert 0.9 * (total - chart.values.sum()) > 5000
    assert set(shown(chart)) >= {"d", "e"}


@pytest.mark.parametrize("value", [{"sum": "v"}, {"share": [["v", ">", 104]]}])
def test_a_member_is_never_left_with_a_small_rest(value):
    sites = beside_a_crowd(crowd("b", 9), rows("b", [777]), NO_ONE)
    assert set(page(sites, it={"x": KIND, "value": value})[0]["it"]) == {"a"}
    assert set(page(sites, it={"x": KIND, "value": value, "min-count": 0})[0]["it"]) == {"a", "b"}


def test_counts_are_exempt_but_their_small_rest_is_not_drawn():
    sites = beside_a_crowd(crowd("b", 9), rows("b", [777]), NO_ONE)
    spec = {"charts": {"it": {"type": "bar", "x": KIND}}}
    outcome = PlainFederation().run(spec, sites)
    assert shown(outcome.charts["it"]) == {"a": 30, "b": 10}
    assert [view.thin_rest["it"] for view in outcome.views] == [[1], [], []]


def test_members_decrypt_the_sums_of_shown_cells_alone():
    sites = beside_a_crowd(crowd("b", 9), rows("b", [777]), rows("c", [555]))
    _, federation = page(sites, it={"x": KIND, "value": {"sum": "v", "decimals": 0}})
    _counts, _objections, sums, _dominance = federation.sums
    assert from_residues(sums).tolist() == [crowd("a").v.sum()]


def test_a_member_cannot_subtract_its_own_cell_from_a_total():
    """Beside the hidden person, the cheapest cell to hide is one that the second site knows."""
    sites = [crowd("a", 1), crowd("a", 5), crowd("a", 20), crowd("a", 25), crowd("a", 30)]
    sites = [site.assign(site=at) for at, site in enumerate(sites)]
    by_site = {"column": "site", "categories": list(range(5))}
    charts, _ = page(sites, split={"x": KIND, "color": by_site}, total={"x": KIND})
    hidden = {str(at) for at in range(1, 5)} - {site for _, site in charts["split"]}
    assert not charts["total"] or len(hidden) >= 2


def test_hidden_cells_do_not_add_up_to_a_small_group():
    frame = pd.concat(
        [crowd("a"), crowd("a", 40).assign(kind="d"), rows("b", [555]), rows("c", [777])]
    )
    kinds = {"column": "kind", "categories": list("abcd")}
    charts, _ = page(deal(frame.assign(all="all")), kinds={"x": kinds}, total={"x": "all"})
    assert sum(charts["total"].values()) - sum(charts["kinds"].values()) != 555 + 777


def test_the_one_row_that_lacks_a_label_is_not_the_difference_of_two_charts():
    frame = pd.concat([crowd("a"), crowd("b"), rows(None, [555])])
    frame["half"] = np.resize(["x", "y"], len(frame))
    charts, _ = page(deal(frame), kinds={"x": KIND}, halves={"x": "half"})
    assert sum(charts["halves"].values()) - sum(charts["kinds"].values()) != 555
    assert len(charts["halves"]) + len(charts["kinds"]) == 3


def test_shifted_edges_on_one_page_leave_no_sliver():
    sites = deal(rows("a", np.repeat([5, 10, 15], [30, 1, 30])))
    bins = [{"x": {"column": "v", "edges": [0, at, 20]}, "value": "count"} for at in (10, 11)]
    charts, _ = page(sites, first=bins[0], second=bins[1])
    assert not {"0"} <= set(charts["first"]) & set(charts["second"])
    assert not ("10" in charts["first"] and "11" in charts["second"])


def test_a_saved_field_model_has_no_hidden_cell():
    def trained(*small):
        frame = pd.concat([crowd("a"), crowd("b", 40), *small])
        return run(deal(frame), value="count", model="field")["it"]

    with_small, without = trained(rows("c", [1, 2])), trained()
    assert with_small.model.predict().tolist() == pytest.approx([30, 40, 0])
    assert with_small.chart.method.parameters == without.chart.method.parameters


def test_sites_without_rows_do_not_count():
    first, second, third = deal(crowd("a"))
    result = run([first, second, third, NO_ONE], value="count")
    assert (cells(result["it"]), result["it"].chart.method.sites) == ({"a": 30}, 3)
    with pytest.raises(Refusal, match="needs 3 sites with rows, and too few of the 4"):
        run([first, second, NO_ONE, NO_ONE], value="count")


def test_too_few_sites_decrypt_nothing_of_each_other():
    federation = PlainFederation(remembers=False)
    spec = {"charts": {"it": {"type": "bar", "x": KIND}}}
    federation.run(spec, [*deal(crowd("a"), 2), NO_ONE])
    masked, again = federation.sums
    assert (masked[-1], again[0]) == (1, 30)
    assert masked[:-1].min() > 1000
