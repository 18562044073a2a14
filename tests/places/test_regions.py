"""Rows by region equal what shapely finds in the pooled rows, and bad shapes get a clear error."""

import json
import zlib
from base64 import b64encode
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
import shapely

import fedvis_app
from fedvis_app.results.run_file import decode_run, encode_run
from fedvis_app.site.interface import Traffic
from fedvis_app.synthetic import taxi_firms
from tasks.errors import SpecError
from tasks.page import chart_csv, public_page
from tasks.page.html_file import figure_of
from tasks.spec import Spec, load_spec, region_set
from tests.places.shapes import POINT, collection, dealt, first_around, regions, rows_at, squares
from tests.plain import PlainFederation, shown

BOX = shapely.box(0, 0, 1, 1)


def chart_of(x, rows, **keys):
    charts = {"it": {"type": "choropleth", "x": x, "min-count": 0} | keys}
    return PlainFederation(remembers=False).run({"charts": charts}, dealt(rows)).charts["it"]


def at_points(*points):
    return pd.DataFrame([*points] * 3, columns=["lon", "lat"], dtype=float)


def jagged(random, count):
    """Polygons that tile a square, some with a hole that another fills, and some left out."""
    seeds = shapely.multipoints(random.uniform(0, 1, (count, 2)))
    cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), BOX)
    holes = shapely.intersection(shapely.buffer(shapely.centroid(cells[:5]), 0.02), cells[:5])
    parts = [*shapely.difference(cells[:5], holes), *holes[:3], *cells[5:-4]]
    parts[-2:] = [shapely.union(*parts[-2:])]
    return {f"r{at}": shapely.affinity.translate(each, -74, 40) for at, each in enumerate(parts)}


@pytest.mark.parametrize(("seed", "count"), [(0, 12), (1, 13), (2, 120)])
def test_points_in_polygons_with_holes_and_gaps(seed, count):
    random = np.random.default_rng(seed)
    shapes = jagged(random, count)
    corners = shapely.get_coordinates(list(shapes.values())).repeat(5, axis=0)
    points = random.uniform(-0.1, 1.1, (20_000, 2)) + np.array([-74, 40])
    points = np.concatenate([points, corners + random.normal(0, 1e-7, corners.shape)])
    rows = pd.DataFrame(points, columns=["lon", "lat"])
    rows.loc[:4, "lat"], rows.loc[5:9, "lon"] = np.nan, 1e300
    assert shown(chart_of(regions(shapes), rows)) == dict(first_around(shapes, rows).value_counts())


def test_a_point_on_a_border_is_counted_once_whatever_the_order_of_the_file():
    rows = at_points((1, 0.5), (0.5, 1), (1, 1), (0, 0), (2, 2), (2, 0.5), (2.0000001, 1))
    for order in (1, -1):
        shapes = list(squares(4).items())[::order]
        assert shown(chart_of(regions(shapes), rows)) == {"r0": 3, "r1": 6, "r2": 3, "r3": 6}


def test_features_of_one_name_are_one_region_and_their_residents_add_up():
    parts = [("A", BOX), ("b", shapely.box(1, 0, 2, 1)), ("a ", shapely.box(5, 5, 6, 6))]
    x = regions({}, per=[100, "residents"]) | {
        "regions": collection(parts, residents=[10, 0, "40"])
    }
    chart = chart_of(x, rows_at((0.5, 0.5, 4), (5.5, 5.5, 3), (1.5, 0.5, 9)))
    assert chart_csv(chart) == "name,count_per_100_residents\nA,14\n"
    assert chart.value_title == "Rows per 100 residents"
    assert "nothing to divide by (1)" in " ".join(chart.method.notes)


def test_per_area_is_in_square_kilometres_of_the_ellipsoid():
    # The areas of one degree square, as geodesy's tables give them.
    shapes = {"equator": BOX, "north": shapely.box(0, 60, 1, 61)}
    chart = chart_of(regions(shapes, per="area"), rows_at((0.5, 0.5, 10), (0.5, 60.5, 10)))
    assert shown(chart) == pytest.approx({"equator": 10 / 12_308.5, "north": 10 / 6123.1}, 1e-4)


def test_a_ring_that_crosses_itself_keeps_both_loops():
    bow = {"type": "Polygon", "coordinates": [[[0, 0, 9], [2, 2, 9], [2, 0, 9], [0, 2, 9]]]}
    rows = rows_at((0.2, 1, 3), (1.8, 1, 4), (1, 1.8, 5))
    assert shown(chart_of(regions({"bow": bow}), rows)) == {"bow": 7}


def test_a_slight_overlap_goes_to_the_first_region():
    shapes = {"a": shapely.box(0, 0, 1.005, 1), "b": shapely.box(1, 0, 2, 1)}
    assert shown(chart_of(regions(shapes), at_points((1.002, 0.5), (1.5, 0.5)))) == {"a": 3, "b": 3}


TOPOLOGY = {
    "type": "Topology",
    "transform": {"scale": [0.5, 0.25], "translate": [10, 20]},
    "arcs": [
        [[2, 0], [0, 4]],
        [[2, 4], [-2, 0], [0, -4], [2, 0]],
        [[2, 0], [2, 0], [0, 4], [-2, 0]],
    ],
    "objects": {
        "coast": {"type": "LineString", "arcs": [1]},
        "wards": {
            "type": "GeometryCollection",
            "geometries": [
                {"type": "Polygon", "arcs": [[0, 1]], "id": "west"},
                {"type": "MultiPolygon", "arcs": [[[2, -1]]], "id": "east"},
            ],
        },
    },
}


def test_topojson():
    x = {"regions": TOPOLOGY, "name": "id", "layer": "wards", **POINT}
    rows = rows_at((10.5, 20.9, 3), (11.5, 20.1, 4), (11.5, 21.1, 5))
    assert shown(chart_of(x, rows)) == {"west": 3, "east": 4}


def test_a_column_of_codes():
    x = {"regions": collection(squares(3), id=["01", "02", "r0"]), "name": "name", "code": "id"}
    rows = pd.DataFrame({"ward": ["1"] * 3 + ["002"] * 4 + [" R0"] * 5 + ["r1", "9", None]})
    assert shown(chart_of(x | {"column": "ward"}, rows)) == {"r0": 3, "r1": 4, "r2": 5}
    del x["code"]
    assert shown(chart_of(x | {"column": "ward"}, rows)) == {"r0": 5, "r1": 1}


LINE = {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (regions({"a": BOX, "b": shapely.box(0.5, 0, 3, 1)}), "'a' and 'b' overlap.*50% of 'a'"),
        (regions({"a": shapely.box(9e5, 1e5, 1e6, 2e5)}), "not longitude and latitude.*WGS 84"),
        (regions({"a": BOX}, name="Name"), "no property 'Name'. Did you mean 'name'"),
        (regions([("a", BOX), (None, BOX)]), "feature 2 has no 'name'"),
        (regions({"a": LINE}), "'a' has no polygon"),
        (regions({"a": None}), "'a' has no polygon"),
        (regions({"a": LINE | {"type": "Polygon"}}), "not a collection of features"),
        (regions({"a": {"type": "Polygon", "coordinates": [[[0, 0], [1, 1]]]}}), "three points"),
        (regions({}), "no property 'name'"),
        (regions({"a": BOX}, per="name"), "'name' is 'a'. `per` needs numbers"),
        (regions({"a": BOX}, per=[0, "area"]), "write per ="),
        (regions({"a": BOX}, name=None), "add name ="),
        (regions({"a": BOX}, lat=None), "give lon = .* or else column ="),
        (regions({"a": BOX}, column="ward"), "give lon = .* or else column ="),
        (regions({"a": BOX}, bins=3), "do not go together"),
        (regions({"a": BOX}, regions="absent.geojson"), "cannot read absent.geojson"),
        (regions({"a": BOX}, regions=__file__), "neither GeoJSON nor TopoJSON"),
        (regions({"a": BOX.segmentize(1 / 70_000)}), "limit is 250,000. Simplify"),
        ({"regions": TOPOLOGY, "name": "id", **POINT}, "add `layer`.*coast, wards"),
        ({"hexagons": 500, "per": "residents", **POINT}, "write per ="),
        ({"hexagons": 500, "within": [1, 1, 0, 2], **POINT}, "write within ="),
        ("district", "a choropleth needs shapes"),
    ],
)
def test_a_clear_error(x, message):
    with pytest.raises(SpecError, match=message):
        load_spec({"charts": {"it": {"type": "choropleth", "x": x}}})


@pytest.mark.parametrize(
    "keys", [{"type": "pie"}, {"type": "bar", "normalize": True}, {"value": {"mean": "fare"}}]
)
def test_rates_are_of_amounts_and_make_no_whole(keys):
    chart = {"type": "choropleth", "x": regions({"a": BOX}, per="area")} | keys
    with pytest.raises(SpecError, match="makes rates of a count or a sum"):
        load_spec({"charts": {"it": chart}})


def test_the_shapes_travel_once_in_the_spec_and_a_site_opens_no_path(tmp_path):
    file = tmp_path / "wards.geojson"
    file.write_text(json.dumps(collection(squares(4))))
    x = 'x = { regions = "wards.geojson", name = "name", lon = "lon", lat = "lat" }'
    charts = (f'[charts.{kind}]\ntype = "{kind}"\n{x}\n' for kind in ("bar", "choropleth"))
    (tmp_path / "spec.toml").write_text("".join(charts))
    spec = load_spec(tmp_path / "spec.toml")

    naming = {"charts": {"it": {"type": "bar", "x": regions({}, regions=str(file))}}}
    assert load_spec(naming)
    with pytest.raises(SpecError, match="a site opens no file"):
        Spec.from_text(json.dumps(naming))

    file.unlink()
    text, packed = spec.to_text(), spec.charts["bar"].x.regions.packed
    assert text.count(packed) == 1 and str(tmp_path) not in text
    assert Spec.from_text(text).to_text() == text
    outcome = PlainFederation().run(Spec.from_text(text), dealt(rows_at((1.5, 1.5, 9))))
    assert shown(outcome.charts["choropleth"]) == {"r3": 9}
    saved = decode_run(encode_run(outcome, Traffic(1, 1)))[0]
    assert public_page("", [*saved.charts.values()]) == public_page("", [*outcome.charts.values()])

    brief = Spec.from_text(spec.to_text(with_shapes=False))
    assert brief == spec and packed not in brief.to_text()
    with pytest.raises(SpecError, match="lacks the shapes of wards"):
        PlainFederation().run(brief, dealt(rows_at((1.5, 1.5, 9))))


@pytest.mark.parametrize(
    ("names", "shapes", "message"),
    [
        (["a"], [shapely.box(0, 0, 2, 2)], "not the shapes that it names"),
        (["a", "b"], [BOX, BOX], "overlap"),
        (["a", "A"], list(squares(2).values()), "damaged"),
        (["a"], [shapely.Point(0, 0)], "damaged"),
        (["a"], [shapely.box(0, 0, 1e9, 1)], "damaged"),
        (["a" * 9_000_000], [BOX], "damaged"),
    ],
)
def test_a_site_checks_the_shapes_that_it_is_sent(names, shapes, message):
    sent = json.loads(
        load_spec({"charts": {"it": {"type": "bar", "x": regions({"a": BOX})}}}).to_text()
    )
    content = msgspec.msgpack.encode([names, [shape.wkb for shape in shapes], {}, []])
    sent["charts"]["it"]["x"]["regions"]["packed"] = b64encode(zlib.compress(content)).decode()
    with pytest.raises(SpecError, match=message):
        Spec.from_text(json.dumps(sent))


def test_all_of_a_specs_shapes_are_bounded(monkeypatch):
    monkeypatch.setattr(region_set, "MAX_TEXT", 1000)
    same = {f"c{at}": {"type": "bar", "x": regions(squares(4))} for at in range(20)}
    assert load_spec({"charts": same})
    with pytest.raises(SpecError, match="shapes may take"):
        load_spec({"charts": {n: {"type": "bar", "x": regions({n: BOX})} for n in same}})


def hexagon_counts(chart, rows):
    """From the centres in its table alone: each point goes to the nearest, on the ground."""
    keys = list(shown(chart))
    centres = shapely.get_coordinates(shapely.from_wkt(keys))
    wide, high = chart.grid.axes["x"].steps
    apart = (rows[["lon", "lat"]].to_numpy()[:, None] - centres) / (wide, high / 0.75**0.5)
    return dict(pd.Series(np.array(keys)[(apart**2).sum(axis=2).argmin(axis=1)]).value_counts())


@pytest.mark.parametrize("within", [[-74.1, 40.6, -73.9, 40.8], None])
def test_a_hexagon_holds_the_points_nearest_to_its_centre(within):
    points = np.random.default_rng(0).uniform((-74.1, 40.6), (-73.9, 40.8), (3000, 2))
    rows = pd.DataFrame(points, columns=["lon", "lat"])
    chart = chart_of({"hexagons": 2000, "within": within, **POINT}, rows)
    assert shown(chart) == hexagon_counts(chart, rows)
    shapes = dict(zip(chart.grid.axes["x"].keys(), chart.grid.axes["x"].shapes, strict=True))
    assert shown(chart) == dict(first_around(shapes, rows).value_counts())
    dense = chart_of({"hexagons": 2000, "within": within, "per": "area", **POINT}, rows)
    assert chart.values / dense.values == pytest.approx(0.75**0.5 * 2**2, 0.015)


def test_too_many_hexagons():
    spec = {"type": "choropleth", "x": {"hexagons": 10, "within": [0, 0, 1, 1], **POINT}}
    with pytest.raises(SpecError, match="over 65,536 hexagons of 10 m"):
        fedvis_app.run({"charts": {"it": spec}}, dealt(rows_at((0, 0, 9))))


def test_flows_means_and_any_chart_of_labels_through_the_encrypted_sum():
    random, shapes = np.random.default_rng(0), squares(4)
    rows = pd.DataFrame(
        random.uniform(0, 2, (900, 5)), columns=["lon", "lat", "to_x", "to_y", "fare"]
    )
    rows["fare"] = rows.fare.round(2)
    x, y = regions(shapes), regions(shapes, lon="to_x", lat="to_y")
    charts = {kind: {"type": kind, "x": x, "y": y} for kind in ("flow-map", "flow-matrix")}
    charts["fares"] = {"type": "choropleth", "x": x, "value": {"mean": "fare"}}
    charts["pie"] = {"type": "pie", "x": y}
    result = fedvis_app.run({"charts": charts}, dealt(rows))
    start, end = first_around(shapes, rows), first_around(shapes, rows, "to_x", "to_y")
    for kind in ("flow-map", "flow-matrix"):
        assert shown(result[kind].chart) == dict(rows.groupby([start, end]).size())
    assert shown(result["fares"].chart) == pytest.approx(dict(rows.groupby(start).fare.mean()))
    assert shown(result["pie"].chart) == dict(end.value_counts())
    *_, arrows, _ = result["flow-map"].figure.data
    assert {tuple(each[0]) for each in arrows.meta["ends"]} == {
        (x + 0.5, y + 0.5) for x in (0, 1) for y in (0, 1)
    }


@pytest.mark.parametrize("within", [[0, 0, 2, 1], None])
def test_under_noise(within):
    rows = rows_at((0.5, 0.5, 3000), (1.5, 0.5, 900))
    hexagons = {"hexagons": 50_000, "within": within, **POINT}
    charts = {"wards": regions(squares(2), per="area"), "hexagons": hexagons}
    spec = {"charts": {name: {"type": "choropleth", "x": x} for name, x in charts.items()}}
    result = fedvis_app.run(spec | {"privacy": {"epsilon": 4}}, dealt(rows))
    wards = result["wards"].chart
    assert wards.values * 12_308.5 == pytest.approx([3000, 900], abs=60)
    assert (wards.low < wards.values).all() and (wards.high * 12_308.5 < 3100).all()
    assert result["hexagons"].chart.values[:2] == pytest.approx([3000, 900], abs=60)


def test_new_york_by_neighbourhood(real_data):
    file = real_data / "nyc_neighbourhoods.geojson"
    features = json.loads(file.read_text())["features"]
    shapes = {f["properties"]["NTAName"]: shapely.geometry.shape(f["geometry"]) for f in features}
    rows = pd.read_parquet(real_data / "nyc_uber_2014_04.parquet")
    x = {"regions": file, "name": "NTAName", **POINT}
    charts = {"it": {"type": "choropleth", "x": x, "min-count": 0}}
    result = fedvis_app.run({"charts": charts}, data=rows, split_by="base")
    assert shown(result["it"].chart) == dict(first_around(shapes, rows).value_counts())


def test_the_regulators_report_shows_every_ward():
    result = fedvis_app.run(
        Path(__file__).parents[2] / "examples/taxi-regulator.toml", taxi_firms()
    )
    shown_cells = {name: len(each.chart.cells) for name, each in result.items()}
    assert (
        shown_cells.items() >= {"service": 30, "change": 30, "districts": 8, "weekdays": 96}.items()
    )


def test_a_region_that_is_not_shown_says_so_on_a_map_and_in_a_bar():
    rows = rows_at((0.5, 0.5, 70), (1.5, 0.5, 1), (0.5, 1.5, 1))
    hatched = [
        trace["text"]
        for trace in figure_of(chart_of(regions(squares(4)), rows, **{"min-count": 3}), None)[
            "data"
        ]
        if trace.get("fillpattern", {}).get("shape")
    ]
    assert hatched == [f"Region: r{at}<br><b>Not shown</b>: not a zero" for at in (1, 2, 3)]
    bar = figure_of(chart_of(regions(squares(4)), rows, type="bar", **{"min-count": 3}), None)
    assert any(trace.get("text") == ["not shown"] * 3 for trace in bar["data"])


def test_noise_is_seldom_taken_for_rows_in_an_empty_hexagon():
    """Its neighbours tell. With no help from them, about 500 would show."""
    points = np.random.default_rng(0).normal(0.5, 0.07, (9000, 2))
    x = {"hexagons": 2000, "within": [0, 0, 1, 1], **POINT}
    spec = {"charts": {"it": {"type": "choropleth", "x": x}}, "privacy": {"epsilon": 0.5}}
    outcome = PlainFederation().run(spec, dealt(pd.DataFrame(points, columns=["lon", "lat"])))
    centres = shapely.from_wkt(list(shown(outcome.charts["it"])))
    far = shapely.distance(centres, shapely.Point(0.5, 0.5)) > 0.35
    assert far.sum() < 60 and len(far) > 200
