"""Regions and hexagons under a site's policy, in its approvals and in its audit log."""

import json
import re
from pathlib import Path

import pytest
import shapely

from fedvis_app.site.policy import Allow
from fedvis_app.synthetic import LAT, LON
from strategies.messages import Hello
from tasks.spec import load_spec
from tests.places.shapes import POINT, collection, regions

CITY = {
    "west": shapely.box(LON[0], LAT[0], -30, LAT[1]),
    "east": shapely.box(-30, LAT[0], LON[1], LAT[1]),
}
HOUSE = {"house": shapely.box(0, 0, 0.001, 0.001)} | CITY


def spec_of(x, **keys):
    return load_spec({"charts": {"it": {"type": "choropleth", "x": x}}, **keys})


@pytest.mark.parametrize(
    ("rules", "x", "refusal"),
    [
        ({}, regions(HOUSE), ""),
        ({"axes": ("lon",)}, regions(CITY), "rule axes: column 'lat'"),
        ({"axes": ("lat",)}, {"hexagons": 500, **POINT}, "rule axes: column 'lon'"),
        ({"person": "lat"}, regions(CITY), "rule person"),
        ({"finest": {"lat": 0.01}}, regions(CITY), "rule finest (lat = 0.01): it: the borders"),
        ({"finest": {"lon": 0.01}}, {"hexagons": 9000, **POINT}, "rule finest"),
        ({"finest": {"lat": 0.01}}, regions(CITY, lat="same"), "a formula may only"),
        ({"smallest_region": 200}, regions(CITY), ""),
        ({"smallest_region": 1}, regions(HOUSE), "(1 km²): it: 'house' has 0.0123 km²"),
        ({"smallest_region": 0.2}, {"hexagons": 500, **POINT}, ""),
        ({"smallest_region": 0.3}, {"hexagons": 500, **POINT}, "a hexagon has 0.217 km²"),
        # They narrow towards the pole, so a tall window is no way round.
        ({"smallest_region": 50}, {"hexagons": 9000, "within": [0, -85, 0.1, 85], **POINT}, "has"),
    ],
)
def test_policy(rules, x, refusal):
    allow = Allow(**{"axes": ("lon", "lat"), "person": False} | rules)
    found = " ".join(allow.violations(spec_of(x, columns={"same": {"formula": "lat + 0"}})))
    assert refusal in found and bool(found) == bool(refusal)


def test_a_person_sees_the_shapes_and_the_log_has_their_fingerprint(
    fedvis, folders, north, ask, configure
):
    spec = spec_of(regions(CITY))
    sent = spec.charts["it"].x.regions
    configure(north, policy={"approval": True})
    assert "rule approval" in ask(spec)[0]
    briefing = fedvis("site", "pending", north.path)[1]
    assert "by lon and lat in the 2 regions of shapes" in briefing
    assert re.search("down to '(we|ea)st', which has 244 km²", briefing)
    copy = json.loads(Path(re.search(r"open (\S+) on a map", briefing)[1]).read_text())
    assert copy == json.loads(json.dumps(collection(CITY)))

    assert fedvis("site", "approve", north.path, re.search(r"# spec (\w+)", briefing)[1])[0] == 0
    assert ask(spec) == [""]
    log = (north.path / "audit.jsonl").read_text()
    assert sent.fingerprint in briefing and sent.fingerprint in log
    assert sent.packed not in briefing and sent.packed not in log

    moved = spec_of(regions(CITY | {"east": shapely.box(-30, LAT[0], -29.9, LAT[1])}))
    assert "rule approval" in ask(moved)[0]
    assert "under another filter or other bins" in fedvis("site", "pending", north.path)[1]


def test_a_site_opens_no_path_that_a_spec_names(ask, north, tmp_path):
    (file := tmp_path / "wards.geojson").write_text(json.dumps(collection(CITY)))
    spec = {"charts": {"it": {"type": "choropleth", "x": regions({}, regions=str(file))}}}
    assert ask(spec) == [""]
    assert "does not accept the spec" in ask(Hello(json.dumps(spec)))[0]
    assert "a site opens no file" in north.error_file.read_text()
