"""The demo's spec and sites."""

from typing import Any

from fedvis_app.synthetic import LAT, LON, taxi_firms

DEMO_SPEC = {
    "title": "Three synthetic taxi firms, one city",
    "charts": {
        "pickups": {
            "type": "heatmap",
            "value-title": "Rides",
            "title": "Where rides start",
            "x": {"column": "lon", "title": "Longitude", "range": LON, "bins": 360},
            "y": {"column": "lat", "title": "Latitude", "range": LAT, "bins": 180},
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


def demo_sites() -> dict[str, Any]:
    return taxi_firms(1_000_000)
