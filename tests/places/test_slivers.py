"""Two ways to cut a map give away no small group between them, on a page or in two runs.

The rows lie in two squares, from longitude 0 to 1 and from 1 to 2. Each test subtracts as a reader
would, and has a twin with a group that is large enough, from which nothing may be withheld.
"""

import pandas as pd
import pytest
import shapely

from tasks.spec import load_spec
from tests.places.shapes import POINT, dealt, regions, rows_at
from tests.plain import PlainFederation, shown


def halves(border, **keys):
    return regions(
        {"west": shapely.box(0, 0, border, 1), "east": shapely.box(border, 0, 2, 1)}, **keys
    )


def bar(x, **keys):
    return {"type": "bar", "x": x, **keys}


def run(charts, rows, in_turn, federation=None):
    federation = federation or PlainFederation(remembers=in_turn)
    pages = [{name: chart} for name, chart in charts.items()] if in_turn else [charts]
    outcomes = [federation.run({"charts": page}, dealt(rows)) for page in pages]
    return {name: shown(chart) for each in outcomes for name, chart in each.charts.items()}


def with_sliver(people):
    return rows_at((0.5, 0.25, 30), (0.5, 0.75, 24), (1.5, 0.5, 40), (1.005, 0.3, people))


def side(column, edges):
    return {"column": column, "edges": edges}


MIRRORED = {"west": shapely.box(0, 0, 1, 1), "east": shapely.box(0, 1, 1, 2)}
MAP = {"type": "heatmap", "x": side("lon", [0, 1, 2]), "y": side("lat", [0, 0.5, 1])}
# Charts that cut at longitude 1, with the cells that make up the west and the east.
AT_ONE = {
    "regions": (bar(halves(1)), ["west"], ["east"]),
    "swapped": (bar(regions(MIRRORED, lon="lat", lat="lon")), ["west"], ["east"]),
    "map": (MAP, [("0", "0"), ("0", "0.5")], [("1", "0"), ("1", "0.5")]),
    "histogram": (bar(side("lon", [0, 1, 2])), ["0"], ["1"]),
    "filter": (bar(side("lat", [0, 1]), where=[["lon", "<", 1]]), ["0"], [None]),
    "filtered regions": (bar(halves(1.01), where=[["lon", "<", 1]]), ["west"], [None]),
}


@pytest.mark.parametrize("value", ["count", {"sum": "fare"}])
@pytest.mark.parametrize("order", ["one page", "regions first", "regions last"])
@pytest.mark.parametrize("kind", AT_ONE)
def test_a_sliver(kind, order, value):
    other, west, east = AT_ONE[kind]
    charts = {"wider": bar(halves(1.01), value=value), "other": other | {"value": value}}
    charts = dict(reversed(charts.items())) if order == "regions last" else charts

    def differences(people):
        page = run(charts, with_sliver(people), order != "one page")
        return [
            abs(page["wider"][name] - sum(page["other"][cell] for cell in cells))
            for name, cells in (("west", west), ("east", east))
            if name in page["wider"] and page["other"].keys() >= set(cells)
        ]

    assert differences(1) == []
    between = with_sliver(9).tail(9)
    expected = len(between) if value == "count" else between.fare.sum()
    assert differences(9) == [expected] * (1 + (east != [None]))


@pytest.mark.parametrize("in_turn", [False, True])
def test_a_region_that_is_a_hexagon_and_a_little_more(in_turn):
    hexagons = {"hexagons": 100_000, "within": [0, 0, 2, 1], **POINT}
    spec = load_spec({"charts": {"it": bar(hexagons)}})
    axis = PlainFederation().run(spec, dealt(rows_at((0.1, 0, 9)))).charts["it"].grid.axes["x"]
    (name,), (shape,) = axis.keys(), axis.shapes
    more = regions({"more": shape.buffer(0.02)})
    for people in (1, 9):
        rows = rows_at((0.1, 0, 30), (shape.bounds[2] + 0.01, 0, people), (0.9, 0, 30))
        page = run({"hexagons": bar(hexagons), "more": bar(more)}, rows, in_turn)
        both = name in page["hexagons"] and "more" in page["more"]
        assert (both and page["more"]["more"] - page["hexagons"][name]) == (people > 1) * people


def test_rows_exactly_on_an_outer_border_cover_for_no_one():
    """`strip` holds just the rows on the line, which the first set counts in its only region."""
    first = regions({"all": shapely.box(0.01, 0, 1, 1)})
    second = regions({"most": shapely.box(0, 0, 1, 1), "strip": shapely.box(1, 0, 1.1, 1)})
    on_line = pd.DataFrame({"lon": [1.0] * 9, "lat": 0.5, "fare": 10.0})
    rows = pd.concat([rows_at((0.5, 0.5, 30), (0.005, 0.5, 1), (3, 3, 30)), on_line])
    page = run({"first": bar(first), "second": bar(second)}, rows, in_turn=False)
    assert len(page["first"]) + len(page["second"]) < 3


@pytest.mark.parametrize("others", [1, 9])
def test_a_member_subtracts_a_filter_on_the_latitude_and_its_own_rows(others):
    south = {"south": shapely.box(0, 0, 2, 0.4), "north": shapely.box(0, 0.4, 2, 1)}
    charts = {
        "regions": bar(regions(south), value={"sum": "fare"}),
        "filter": bar(side("fare", [0, 99]), value={"sum": "fare"}, where=[["lat", "<", 0.28]]),
    }
    own = [rows_at((1, 0.3, count)) for count in (9, others, 0)]
    sites = [pd.concat(each) for each in zip(dealt(with_sliver(0)), own, strict=True)]
    page = PlainFederation().run({"charts": charts}, sites).charts
    assert bool("south" in shown(page["regions"]) and shown(page["filter"])) == (others > 1)


@pytest.mark.parametrize(("west", "east"), [(300, 3000), (3000, 300)])
def test_a_sliver_whose_sum_is_nearly_all_one_persons(west, east):
    """The regions on either side of it give its sum."""
    charts = {f"at{at}": bar(halves(b), value={"sum": "fare"}) for at, b in enumerate((1, 1.01))}
    rows = rows_at((0.5, 0.5, west), (1.5, 0.5, east), (3.5, 0.5, 30), (1.005, 0.5, 9))
    assert [len(each) for each in run(charts, rows, in_turn=False).values()] == [2, 2]
    rows.loc[len(rows) - 1, "fare"] = 2000
    first, second = run(charts, rows, in_turn=False).values()
    assert not first.keys() & second.keys()


WARDS = {f"w{at}": shapely.box(at, 0, at + 1, 1) for at in range(6)}
BOROUGHS = {"b0": shapely.box(0, 0, 3, 1), "b1": shapely.box(3, 0, 6, 1)}


def test_wards_within_boroughs_are_hidden_as_labels_would_be():
    """No two of these charts give a hidden count, but three would if the wards' cover were taken
    from the other borough, where it is cheapest."""
    sizes = [(1, 60), (50, 70), (80, 90), (4, 4), (55, 65), (75, 85)]
    rows = pd.concat(
        rows_at((at + 0.5, 0.5, count)).assign(sex=sex)
        for at, counts in enumerate(sizes)
        for sex, count in zip("fm", counts, strict=True)
    )
    sex = {"column": "sex", "categories": ["f", "m"]}
    charts = {
        "both": bar(regions(WARDS), color=sex),
        "wards": bar(regions(WARDS)),
        "boroughs": bar(regions(BOROUGHS), color=sex),
    }
    page = run(charts, rows, in_turn=False)
    assert (len(page["wards"]), len(page["boroughs"])) == (6, 4)
    hidden = {(ward, sex) for ward in WARDS for sex in "fm"} - page["both"].keys()
    assert hidden == {(ward, sex) for ward in ("w0", "w1") for sex in "fm"}


def test_two_hidden_wards_do_not_follow_from_their_bounds():
    """Two absent wards have under three rows each, so four between them are two and two."""
    rows = rows_at(
        (0.5, 0.5, 2), (1.5, 0.5, 2), (2.5, 0.5, 30), (3.5, 0.5, 40), (4.5, 0.5, 1), (5.5, 0.5, 2)
    )
    page = run({"wards": bar(regions(WARDS)), "boroughs": bar(regions(BOROUGHS))}, rows, False)
    assert "w2" not in page["wards"] or "b0" not in page["boroughs"]


def test_a_repeated_report_gives_away_no_newcomer():
    charts = {"wards": bar(regions(WARDS)), "boroughs": bar(regions(BOROUGHS))}
    rows, federation = rows_at(*((at + 0.5, 0.5, 30) for at in range(6))), PlainFederation()
    before = run(charts, rows, False, federation)
    newcomers = rows_at((0.4, 0.4, 1), (1.4, 0.4, 9), *((at + 0.4, 0.4, 1) for at in (3, 4, 5)))
    after = run(charts, pd.concat([rows, newcomers]), False, federation)
    assert after["wards"]["w0"] == before["wards"]["w0"] == 30
    grown = [
        after[name].get(key, 0) - before[name][key]
        for name, key in (("boroughs", "b0"), ("wards", "w1"))
    ]
    assert grown[0] - grown[1] != 1


def test_the_same_regions_keep_their_figure_under_another_name_or_rate():
    federation, rows = PlainFederation(), with_sliver(0)
    assert run({"it": bar(halves(1))}, rows, False, federation)["it"] == {"west": 54, "east": 40}
    renamed = regions({"a": shapely.box(0, 0, 1, 1), "b": shapely.box(1, 0, 2, 1)})
    assert run({"it": bar(renamed)}, with_sliver(1), False, federation)["it"] == {"a": 54, "b": 40}
