import json
from dataclasses import replace

import numpy as np
import pytest

from tasks.errors import SpecError
from tasks.page import Basemap, plotly_figure, private_page, public_page
from tasks.privacy.suppression.notes import COARSER
from tasks.publish.chart import Method
from tests.charts.made_up import bins, chart_of, contents, labels, outcome_of, valued

LETTERS = {"x": labels(*"abc", ordered=True)}
MAP = chart_of("heatmap", {"x": bins(13, 14, 4, "lon"), "y": bins(52, 53, 4, "lat")}, [5], [9])


def panels(content):
    return [dict(zip(bar["x"], bar["y"], strict=True)) for bar in valued(content["figure"]["data"])]


@pytest.mark.parametrize(
    ("method", "line"),
    [
        (Method(4, "table", 1, 3, 10), "4 sites; exact. To protect privacy, a cell is not"),
        (Method(3, "field", 7, 3, 0, error=0.0123), "model in 7 rounds, error about 1.2%.<"),
        (Method(3, "table", 1, 3, 0, epsilon=1, notes=("A note.",)), "noised for privacy. A note."),
    ],
)
def test_each_chart_says_how_it_was_made(method, line):
    assert line.encode() in public_page(
        "", [replace(chart_of("bar", LETTERS, [0], [30]), method=method)]
    )


def test_a_chart_says_which_rows_it_is_of():
    chart = chart_of("bar", LETTERS, [0], [30], where=[["kind", "in", ["a", "b"]], ["h", ">=", 7]])
    assert "Rows, by label, where kind is a or b and h ≥ 7".encode() in public_page("", [chart])


def test_a_discovered_label_with_no_shown_cell_is_not_in_the_page():
    chart = chart_of("bar", {"x": labels("common", "secret")}, [0], [30])
    assert "secret" not in json.dumps(contents(public_page("", [chart])))


def test_the_private_page_has_the_rest_the_share_and_own_counts_on_their_own_scale():
    pooled, own = (
        chart_of("bar", LETTERS, [0, 1], [30, 20]),
        chart_of("bar", LETTERS, [0, 2], [9, 1]),
    )
    outcome = replace(outcome_of(pooled, {"<Us>": own}), errors={"it": [0.5, 0.02]})
    page = private_page(outcome)
    against, share, alone, pool, training = contents(page)
    assert panels(against) == [{"a": 1, "b": 0}, {"a": 21 / 41, "b": 20 / 41}]
    assert panels(share) == [{"a": 0.3, "b": 0}]
    assert panels(alone) + panels(pool) == [{"a": 9, "c": 1}, {"a": 30, "b": 20}]
    assert alone["figure"]["layout"]["yaxis"]["range"][1] < 11
    assert training["figure"]["data"][0]["y"] == [0.5, 0.02]
    assert training["table"]["columns"][1]["texts"] == ["0.02", "0.5"]
    assert (
        b"<th>&lt;Us&gt;</th><td>15</td><td>5</td><td>1</td><td>2</td><td>3</td><td>4</td>" in page
    )


def test_means_that_were_saved_without_their_counts_stand_beside_the_pools():
    pooled, own = (
        chart_of("bar", LETTERS, *cells, value={"mean": "v"})
        for cells in (([0, 1], [30, 20]), ([0, 2], [8, 1]))
    )
    page = private_page(outcome_of(pooled, {"A": own}))
    assert [panels(each) for each in contents(page)] == [[{"a": 8, "c": 1}, {"a": 30, "b": 20}]] * 2
    assert b"A against the pool" in page


def test_a_rehearsal_of_many_sites_draws_a_few_and_lists_all():
    chart = chart_of("bar", LETTERS, [0], [30])
    page = private_page(outcome_of(chart, {f"site {number}": chart for number in range(100)}))
    assert page.count(b"<option") == page.count(b"against the other sites</h3>") == 5
    assert page.count(b"<tr><th>site ") == 100


def test_an_outline_is_drawn_on_maps_only_as_far_as_they_reach(tmp_path):
    near, far = [[13.2, 52.2, 0], [13.8, 52.2, 0], [13.5, 52.9, 0]], [[100, 5], [101, 6], [100, 5]]
    shapes = [{"type": "MultiPolygon", "coordinates": [[near], [far]]}, None]
    features = [{"type": "Feature", "geometry": shape} for shape in shapes]
    (path := tmp_path / "o.json").write_text(json.dumps({"features": features}))
    basemap = Basemap.load(path, None)
    line = plotly_figure(MAP, basemap).data[-1]
    assert line.x[~np.isnan(line.x)].tolist() == [13.2, 13.8, 13.5]
    assert len(plotly_figure(chart_of("bar", LETTERS, range(3), [3] * 3), basemap).data) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lon,lat", "not GeoJSON"),
        ('{"type": "Polygon", "coordinates": 5}', "not GeoJSON"),
        ('{"type": "Point", "coordinates": [1, 2]}', "no line or polygon"),
        ('{"type": "LineString", "coordinates": [[390000, 5800000], [1, 2]]}', "WGS 84"),
    ],
)
def test_a_wrong_outline_is_refused_with_its_remedy(tmp_path, text, message):
    (path := tmp_path / "o.json").write_text(text)
    with pytest.raises(SpecError, match=message):
        Basemap.load(path, None)


def test_tiles_cover_the_map_and_only_their_server_is_allowed():
    basemap = Basemap.load(None, "https://tiles.example/{z}/{x}/{y}.png")
    tiles = {image.source: image for image in plotly_figure(MAP, basemap).layout.images}
    berlin = tiles["https://tiles.example/10/550/335.png"]
    assert berlin.x < 13.4 < berlin.x + berlin.sizex and berlin.y - berlin.sizey < 52.52 < berlin.y
    assert b"img-src data: blob: https://tiles.example;" in public_page("", [MAP], basemap)
    assert b"img-src data: blob: ;" in public_page("", [MAP])


@pytest.mark.parametrize(
    ("url", "credit"),
    [
        ("https://tile.openstreetmap.org/{z}/{x}/{y}.png", "© OpenStreetMap contributors"),
        (
            "https://tiles.stadiamaps.com/tiles/stamen_toner/{z}/{x}/{y}.png",
            "© Stadia Maps © Stamen Design © OpenMapTiles © OpenStreetMap contributors",
        ),
        ("https://tiles.example/{z}/{x}/{y}.png#© Our Survey", "© Our Survey"),
        ("https://tiles.example/{z}/{x}/{y}.png", "Tiles: tiles.example"),
    ],
)
def test_tiles_are_credited_on_the_map_itself(url, credit):
    layout = plotly_figure(MAP, Basemap.load(None, url)).layout
    assert credit in [note.text for note in layout.annotations]
    assert all(image.source.endswith(".png") for image in layout.images)


def test_regions_are_named_by_their_best_property_and_keep_their_holes(tmp_path):
    def square(low, high):
        return [[13 + x, 52 + y] for x, y in [(low, low), (high, low), (high, high), (low, high)]]

    def feature(name, *rings):
        geometry = {"type": "Polygon", "coordinates": rings}
        return {
            "properties": {"id": name[0], "BoroName": "One", "NTAName": name},
            "geometry": geometry,
        }

    features = [feature("Ring", square(0, 1), square(0.25, 0.5)), feature("Far", square(5, 6))]
    (path := tmp_path / "o.json").write_text(json.dumps({"features": features}))
    (content,) = contents(public_page("", [MAP], Basemap.load(path, None)))
    regions = content["figure"]["layout"]["meta"]["regions"]
    assert regions == [{"name": "Ring", "rings": [square(0, 1), square(0.25, 0.5)]}]


def test_a_chart_of_found_labels_says_that_some_may_be_missing():
    found, stated = (chart_of("bar", {"x": x}, [0], [9]) for x in (labels("a"), bins(0, 2, 2)))
    said = [b"label with no shown cell" in public_page("", [chart]) for chart in (found, stated)]
    assert said == [True, False]


def test_a_stated_colour_with_no_shown_cell_is_named():
    chart = chart_of("bar", {"x": labels("a"), "color": labels("M", "F", ordered=True)}, [0], [9])
    assert b"Not shown at all: F" in public_page("", [chart])


def test_a_figure_carries_its_caption_and_a_page_no_advice_for_the_author():
    chart = chart_of("bar", LETTERS, [0], [30], caption="Our words.").noted(COARSER, "A note.")
    caption = plotly_figure(chart).layout.annotations[-1].text
    assert all(words in caption for words in ("Our words.", "To protect privacy", "A note."))
    assert "Coarser" not in caption and b"Coarser" not in public_page("", [chart])


@pytest.mark.parametrize("url", ["https://a.example/t.png", "https://a.example; *//{z}/{x}/{y}"])
def test_a_wrong_tile_url_is_refused(url):
    with pytest.raises(SpecError, match="not a tile URL"):
        Basemap.load(None, url)
