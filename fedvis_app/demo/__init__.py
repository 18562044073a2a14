"""The demo's sites, and its two specs: a trained map, and a linked page."""

from typing import Any

from fedvis_app.synthetic import DISTRICTS, FIRMS, LAT, LON, PAYMENTS, taxi_firms

_LON = {"column": "lon", "title": "Longitude", "range": LON, "bins": 360}
_LAT = {"column": "lat", "title": "Latitude", "range": LAT, "bins": 180}

DEMO_SPEC = {
    "title": "Three synthetic taxi firms, one city",
    "charts": {
        "pickups": {
            "type": "heatmap",
            "value-title": "Rides",
            "title": "Where rides start",
            "x": _LON,
            "y": _LAT,
            "model": "field",
            "rounds": 10,
        },
        "districts": {
            "type": "bar",
            "title": "Rides by district",
            "value-title": "Rides",
            "x": "district",
        },
        "payment": {
            "type": "pie",
            "title": "How riders pay",
            "value-title": "Rides",
            "x": "payment",
        },
    },
}


def _rides(kind: str, title: str, **keys: Any) -> dict[str, Any]:
    return {"type": kind, "title": title, "value-title": "Rides", **keys}


_HOUR = {"column": "time", "part": "hour"}
_DISTRICT = {"column": "end_district", "title": "district", "categories": DISTRICTS}

LINKED_SPEC: dict[str, Any] = {
    "title": "Three synthetic taxi firms, one city",
    "linked": True,
    "privacy": {"epsilon": 1.0},
    "charts": {
        "pickups": _rides("heatmap", "Where rides start", x=_LON, y=_LAT),
        "hours": _rides("histogram", "When they start", x=_HOUR),
        "weekdays": _rides("bar", "On which days", x={"column": "time", "part": "weekday"}),
        "firms": _rides("bar", "Which firm drives", x={"column": "firm", "categories": FIRMS}),
        "payment": _rides("pie", "How riders pay", x={"column": "payment", "categories": PAYMENTS}),
        "ends": _rides("bar", "Where rides end", x=_DISTRICT),
        "distance": _rides(
            "histogram", "How far they go", x={"column": "km", "range": (0, 24), "open": "high"}
        ),
        "fares": {
            "type": "bar",
            "title": "What they cost",
            "x": _DISTRICT,
            "value": {"mean": "fare", "bounds": (0, 50)},
        },
        "cash": {
            "type": "line",
            "title": "When riders pay cash",
            "value-title": "Share paid in cash",
            "x": _HOUR,
            "value": {"share": [["payment", "==", "Cash"]]},
        },
    },
}


def demo_sites() -> dict[str, Any]:
    return taxi_firms(1_000_000, habits=True)
