"""A linked page of synthetic rides with every kind of chart that follows filters."""

import numpy as np

from fedvis_app.synthetic import DISTRICTS, FIRMS, LAT, LON, PAYMENTS

HOUR, WEEKDAY = ({"column": "time", "part": part} for part in ("hour", "weekday"))
DAY = {"column": "time", "unit": "day", "range": ["2026-04-01", "2026-04-30"]}
KM = {"column": "km", "range": [0, 20], "bins": 10}
FIRM = {"column": "firm", "categories": FIRMS}
PAYMENT = {"column": "payment", "categories": PAYMENTS}
PLANE = {
    "x": {"column": "lon", "range": LON, "bins": 72},
    "y": {"column": "lat", "range": LAT, "bins": 36},
}
CASH = {"share": [["payment", "==", "Cash"]]}

CHARTS = {
    "map": {"type": "heatmap", **PLANE},
    "hours": {"type": "histogram", "x": HOUR},
    "weekdays": {"type": "bar", "x": WEEKDAY, "color": FIRM},
    "days": {"type": "area", "x": DAY, "where": [["km", ">=", 5]]},
    "payment": {"type": "pie", "x": PAYMENT},
    "firms": {"type": "bar", "x": FIRM, "color": PAYMENT, "normalize": "x"},
    "km": {"type": "histogram", "x": KM, "facet": FIRM, "normalize": True},
    "week": {"type": "heatmap", "x": HOUR, "y": WEEKDAY, "frame": PAYMENT},
    "cash": {"type": "line", "x": HOUR, "value": CASH},
    "fares": {"type": "bar", "x": FIRM, "value": {"mean": "fare", "bounds": [0, 50]}},
    "takings": {"type": "line", "x": HOUR, "value": {"sum": "fare", "bounds": [0, 50]}},
    "tree": {"type": "treemap", "path": [{"column": "district", "categories": DISTRICTS}]},
}
FOLLOWING = {name: chart for name, chart in CHARTS.items() if name != "tree"}


def linked(charts, epsilon=1.0, **keys):
    return {"linked": True, "privacy": {"epsilon": epsilon}, "charts": charts, **keys}


def relative_error(estimate, true):
    return np.abs(np.nan_to_num(estimate) - np.asarray(true)).sum() / np.sum(np.asarray(true))


def shrink_fit(monkeypatch, components, steps):
    monkeypatch.setattr("tasks.regressors.mixture.mixture_network.COMPONENTS", components)
    monkeypatch.setattr("tasks.regressors.mixture.mixture_network.STEPS", steps)
    monkeypatch.setattr("tasks.linked.accuracy._VIEWS", 20)
