"""Each type's figure, from its example spec, holds what pandas finds in the pooled rows."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
import shapely

from fedvis_app.synthetic import LAT, LON
from scripts.gallery import ROOT, example_charts
from tests.charts.made_up import TYPES
from tests.pooled import decimal_edges


def pooled(rides, by, column=None, how="sum"):
    """Counts, or a column's aggregate, by group."""
    groups = rides.groupby(by, observed=True)
    return (groups[column].agg(how) if column else groups.size()).to_dict()


def index(values, low, high, bins):
    return np.searchsorted(decimal_edges(low, high, bins)[1:-1], values, side="right")


def top(column, count):
    return column.where(column.isin(column.value_counts().index[:count]), "Other")


def squares(grid):
    """{(column, row): value} of the squares that are drawn."""
    grid = np.array(grid, float)
    return {(x, y): grid[y, x] for y, x in np.argwhere(~np.isnan(grid)).tolist()}


def test_every_type_has_an_example_and_a_test():
    assert sorted(chart["type"] for chart in example_charts().values()) == TYPES
    for kind in TYPES:
        assert any(name.startswith(f"test_{kind.replace('-', '_')}_") for name in globals())


def test_number_writes_each_pooled_mean(examples, rides):
    written = [float(trace.text[0]) for trace in examples["number"].figure.data[::2]]
    assert sorted(written) == pytest.approx(sorted(rides.groupby("payment").fare.mean()), abs=0.01)


def test_heatmap_is_a_map_of_true_aspect_on_a_log_scale(examples, rides):
    figure = examples["heatmap"].figure
    expected = pooled(rides, [index(rides.lon, *LON, 360), index(rides.lat, *LAT, 180)])
    assert squares(figure.data[0].customdata) == expected
    assert squares(10 ** figure.data[0].z) == pytest.approx(expected)
    assert list(figure.data[0].x) == list(decimal_edges(*LON, 360))
    assert figure.layout.yaxis.scaleratio == pytest.approx(1 / math.cos(math.radians(38.49)))


def test_choropleth_fills_each_ward_by_its_pooled_rides_per_resident(examples, rides):
    wards = json.loads((ROOT / "examples/charts/wards.geojson").read_text())["features"]
    filled = {trace.text: trace for trace in examples["choropleth"].figure.data if trace.fill}
    assert len(filled) == len(wards)
    for ward in wards:
        shape, about = shapely.geometry.shape(ward["geometry"]), ward["properties"]
        (text,) = (text for text in filled if f": {about['name']}<" in text)
        rate = 1000 * shapely.intersects_xy(shape, rides.lon, rides.lat).sum() / about["residents"]
        assert float(re.search("<b>(.*)</b>", text)[1].replace(",", "")) == pytest.approx(
            rate, 1e-2
        )
        drawn = shapely.MultiPoint(np.array([filled[text].x, filled[text].y]).T[:-1])
        assert drawn.bounds == pytest.approx(shape.bounds, abs=1e-3)


def test_contour_has_the_pooled_means_and_leaves_gaps_open(examples, rides):
    contour = examples["contour"].figure.data[1]
    cell = [index(rides.lon, *LON, 48), index(rides.lat, *LAT, 24)]
    assert squares(contour.z) == pytest.approx(pooled(rides, cell, "fare", "mean"))
    assert (contour.type, contour.connectgaps) == ("contour", False)


def test_bar_stacks_the_pooled_counts_largest_first(examples, rides):
    figure = examples["bar"].figure
    bars = {(y, bar.name): x for bar in figure.data for x, y in zip(bar.x, bar.y, strict=True)}
    assert bars == pooled(rides, ["district", "payment"])
    assert figure.layout.barmode == "relative"
    assert list(figure.layout.yaxis.categoryarray) == list(rides.district.value_counts().index)


def test_pie_has_the_pooled_counts(examples, rides):
    (pie,) = examples["pie"].figure.data
    assert dict(zip(pie.labels, pie.values, strict=True)) == pooled(rides, "payment")


def test_histogram_bars_span_their_bins(examples, rides):
    (bars,) = examples["histogram"].figure.data
    assert dict(zip(bars.x + bars.offset, bars.y, strict=True)) == pooled(
        rides, (rides.minutes // 2 * 2).clip(upper=60)
    )
    assert set(bars.width) == {2}


def test_line_has_each_day_of_each_colour(examples, rides):
    points = {
        (pd.Timestamp(x), line.name): y
        for line in examples["line"].figure.data
        for x, y in zip(line.x, line.y, strict=True)
    }
    assert points == pooled(rides, [rides.time.dt.floor("D"), "payment"])


def test_area_layers_are_as_thick_as_the_pooled_sums(examples, rides):
    expected = pooled(rides, [rides.time.dt.hour, "payment"], "fare")
    below = dict.fromkeys(range(24), 0.0)
    for line in examples["area"].figure.data[1:-1:2]:
        for hour, height in zip(line.x, line.y, strict=True):
            if hour not in below:  # the edge of a step
                continue
            assert height - below[hour] == pytest.approx(expected.pop((hour, line.name)))
            below[hour] = height
    assert not expected


def test_calendar_puts_each_day_under_its_weekday(examples, rides):
    week = rides.time.dt.isocalendar().week
    expected = pooled(rides, [rides.time.dt.day_of_week, week - week.min()])
    assert squares(examples["calendar"].figure.data[1].z) == expected


def test_scatter_dots_have_the_pooled_counts_as_areas(examples, rides):
    (dots,) = examples["scatter"].figure.data
    inside = rides[(rides.km <= 24) & (rides.minutes <= 72)]
    centres = [index(inside.km, 0, 24, 24) + 0.5, index(inside.minutes, 0, 72, 18) * 4 + 2]
    places = zip(dots.x, dots.y, strict=True)
    assert dict(zip(places, dots.marker.size, strict=True)) == pooled(inside, centres)
    assert dots.marker.sizemode == "area"


def test_box_has_the_pooled_percentiles(examples, rides):
    figure = examples["box"].figure
    box = figure.data[0]
    assert len(box.y) == rides.district.nunique()
    for at, place in enumerate(box.y):
        fares = rides.fare[rides.district == figure.layout.yaxis.ticktext[round(place)]]
        drawn = [box[key][at] for key in ("lowerfence", "q1", "median", "q3", "upperfence")]
        expected = fares.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).tolist()
        assert drawn == pytest.approx(expected, abs=0.15, rel=0.02)


def test_violin_is_widest_where_the_pooled_rows_are(examples, rides):
    figure = examples["violin"].figure
    outline, box, *_ = figure.data
    km, place = np.array(outline.x, float), np.array(outline.y, float)
    for at, centre in enumerate(box.y):
        own = rides.km[top(rides.district, 4) == figure.layout.yaxis.ticktext[round(centre)]]
        assert box.median[at] == pytest.approx(own.median(), abs=0.1)
        side = (place > centre) & (place < centre + 0.5)
        area = np.cumsum(place[side] - centre)
        quartiles = np.interp([0.25, 0.5, 0.75], area / area[-1], km[side])
        assert quartiles == pytest.approx(own.quantile([0.25, 0.5, 0.75]), abs=0.5)


def tree(trace):
    label = dict(zip(trace.ids, trace.labels, strict=True))
    nodes = zip(trace.parents, trace.labels, trace.values, strict=True)
    return {(label.get(parent), name): value for parent, name, value in nodes}


def with_parents(leaves):
    parents = pd.Series(leaves).groupby(level=0).sum()
    return leaves | {(None, name): total for name, total in parents.items()}


def test_treemap_nests_the_pooled_sums(examples, rides):
    expected = with_parents(pooled(rides, ["district", "payment"], "fare"))
    assert tree(examples["treemap"].figure.data[0]) == pytest.approx(expected)


def test_sunburst_nests_the_pooled_counts(examples, rides):
    expected = with_parents(pooled(rides, ["payment", top(rides.district, 4)]))
    assert tree(examples["sunburst"].figure.data[0]) == expected


def test_sankey_links_add_up_the_shown_routes(examples, rides):
    (sankey,) = examples["sankey"].figure.data
    routes = pd.Series(
        pooled(rides, [top(rides.district, 4), top(rides.end_district, 4), "payment"])
    )
    expected = routes.groupby(level=[0, 1]).sum().to_dict()
    expected |= routes.groupby(level=[1, 2]).sum().to_dict()
    name, link = sankey.node.label, sankey.link
    links = zip(link.source, link.target, link.value, strict=True)
    assert {(name[source], name[target]): value for source, target, value in links} == expected


def test_radar_spokes_have_each_colours_shares(examples, rides):
    figure = examples["radar"].figure
    spokes = figure.layout.polar.angularaxis
    name = dict(zip(spokes.tickvals, spokes.ticktext, strict=True))
    assert [outline.name for outline in figure.data] == ["Harbour", "Airport"]
    for outline in figure.data:
        counts = pd.Series(pooled(rides[rides.district == outline.name], "end_district"))
        points = zip(outline.theta, outline.r, strict=True)
        drawn = {name[angle].replace("<br>", " "): r for angle, r in points if not np.isnan(r)}
        assert drawn == pytest.approx((counts / counts.sum()).to_dict())


def test_flow_matrix_has_staying_put_on_its_diagonal(examples, rides):
    (matrix,) = examples["flow-matrix"].figure.data
    assert list(matrix.x) == list(matrix.y)
    drawn = {(matrix.x[x], matrix.y[y]): 10**z for (x, y), z in squares(matrix.z).items()}
    assert drawn == pytest.approx(pooled(rides, ["district", "end_district"]))


def test_flow_ranking_has_the_largest_flows_in_order(examples, rides):
    figure = examples["flow-ranking"].figure
    length = dict(zip(figure.data[0].y, figure.data[0].x, strict=True))
    drawn = {tuple(n.split("<br>→ ")): length[n] for n in figure.layout.yaxis.categoryarray}
    flows = pooled(rides, ["district", "end_district"])
    assert drawn.items() <= flows.items()
    assert list(drawn.values()) == sorted(flows.values(), reverse=True)[:20]


def test_flow_map_joins_the_cells_of_the_largest_flows(examples, rides):
    *strokes, _, heads, _ = examples["flow-map"].figure.data
    arcs = np.concatenate([np.c_[s.x, s.y].reshape(-1, 14, 2) for s in strokes]).astype(float)
    ends = [
        index(arcs[:, point, side], *span, bins)
        for point in (0, -2)
        for side, (span, bins) in enumerate([(LON, 12), (LAT, 6)])
    ]
    cells = [
        index(rides[prefix + column], *span, bins)
        for prefix in ("", "end_")
        for column, span, bins in [("lon", LON, 12), ("lat", LAT, 6)]
    ]
    flows = pooled(rides, cells)
    drawn = [flows[flow] for flow in zip(*ends, strict=True)]
    assert drawn == sorted(flows.values())[-100:]
    assert 10**heads.marker.color == pytest.approx(drawn)
