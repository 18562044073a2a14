"""The public tables of the linked benchmark: each one's spec, and its rows binned by pandas."""

import heapq
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tasks.arrays import Ints
from tasks.linked.joint_model import JointModel, Placement
from tasks.linked.posing import pose

REGIONS = 256
BRUSH_SHARES, SMALLEST_VIEW = (0.05, 0.6), 0.01  # of the rows, in a usual view
_PARTS = {"hour": ("hour", 0), "weekday": ("day_of_week", 0), "month": ("month", 1)}


@dataclass(frozen=True)
class PooledTable:
    rows: pd.DataFrame
    axes: dict[str, dict[str, Any]]  # by chart; a map's has "x" and "y"

    @property
    def spec(self) -> dict[str, Any]:
        charts = {
            name: {"type": "heatmap", **axis} if "x" in axis else {"type": "bar", "x": axis}
            for name, axis in self.axes.items()
        }
        return {"linked": True, "privacy": {"epsilon": 1.0}, "charts": charts}

    def positions(self, axis: dict[str, Any]) -> tuple[Ints, int]:
        """Each row's position and the number of positions, which is that of a row with none."""
        if "x" in axis:
            (x, wide), (y, high) = self.positions(axis["x"]), self.positions(axis["y"])
            return np.where((x < wide) & (y < high), x * high + y, wide * high), wide * high
        column = self.rows[axis["column"]]
        if "part" in axis:
            field, first = _PARTS[axis["part"]]
            found = getattr(pd.to_datetime(column).dt, field) - first
            size = {"hour": 24, "weekday": 7, "month": 12}[axis["part"]]
        elif "unit" in axis:
            start, end = map(pd.Timestamp, axis["range"])
            found, size = (pd.to_datetime(column) - start).dt.days, (end - start).days + 1
        elif "categories" in axis:
            size = len(axis["categories"])
            found = column.map(dict(zip(axis["categories"], range(size), strict=True)))
        else:
            size, (low, high) = axis["bins"], axis["range"]
            edges = np.linspace(low, high, size + 1).round(10)
            values = column.to_numpy(float, na_value=np.nan)
            found = np.searchsorted(edges, values, "right") - 1 - (values == edges[-1])
        found = pd.Series(found).fillna(-1).to_numpy(np.int64)
        return np.where((found >= 0) & (found < size), found, size), size

    def regions(self) -> Ints:
        """By cell of the exact map, after halving its fullest box until there are 256."""
        axis = self.axes["map"]
        cells, size = self.positions(axis)
        counts = np.bincount(cells, minlength=size + 1)[:size].reshape(axis["x"]["bins"], -1)
        boxes = [(0, "", np.arange(size).reshape(counts.shape))]
        while len(boxes) < REGIONS:
            _, path, box = heapq.heappop(boxes)
            for side, half in enumerate(np.array_split(box, 2, int(np.argmax(box.shape)))):
                rows = int(counts.ravel()[half].sum()) if half.size > 1 else -1
                heapq.heappush(boxes, (-rows, f"{path}{side}", half))
        regions = np.full(size + 1, REGIONS)
        for region, (*_, box) in enumerate(sorted(boxes, key=lambda each: each[1])):
            regions[box] = region
        return regions


def placements(model: JointModel, table: PooledTable, cells_to: Ints | None) -> list[Placement]:
    """By chart. A map's cells are grouped by `cells_to`, whose last entry is for rows off it."""
    placed = []
    for name in table.axes:
        x, *others = pose(model, model.spec, name).axes.values()
        for y in others if name == "map" else ():
            assert cells_to is not None
            on = (x.positions >= 0) & (y.positions >= 0)
            groups = np.where(on, cells_to[(x.positions * y.size + y.positions) * on], -1)
            x = Placement(x.attribute, groups, int(cells_to[-1]))
        placed.append(x)
    return placed


def own_regions(model: JointModel, table: PooledTable) -> Ints:
    """By cell of the map, the model's region. The last entry is for rows off it."""
    at = next(at for at, attribute in enumerate(model.attributes) if attribute.is_map)
    wide, high = (table.axes["map"][side]["bins"] for side in "xy")
    states = model.groupings[at].states.reshape(model.attributes[at].shape)[:wide, :high]
    return np.append(states, states.max() + 1)


def _bins(column: str, low: float, high: float, bins: int) -> dict[str, Any]:
    return {"column": column, "range": [low, high], "bins": bins}


def _labels(rows: pd.DataFrame, *columns: str) -> dict[str, dict[str, Any]]:
    listed = {column: sorted(rows[column].dropna().unique().tolist()) for column in columns}
    return {column: {"column": column, "categories": each} for column, each in listed.items()}


def _parts(column: str, *parts: str) -> dict[str, dict[str, Any]]:
    return {part: {"column": column, "part": part} for part in parts}


def _days(first: str, last: str) -> dict[str, dict[str, Any]]:
    return {"day": {"column": "time", "unit": "day", "range": [first, last]}}


def _map(lon: tuple[float, float], lat: tuple[float, float], prefix: str = "") -> dict[str, Any]:
    return {"map": {"x": _bins(f"{prefix}lon", *lon, 360), "y": _bins(f"{prefix}lat", *lat, 180)}}


FILES = {
    "flights": "nycflights13",
    "new-york": "nyc_uber_2014_04",
    "beijing": "beijing_tdrive_2008",
    "bikes": "jersey_city_citibike_od",
    "crashes": "berlin_crashes_2019",
    "hospitals": "heart_disease_4_hospitals",
    "haikou": "haikou_didi_2017_09_20",
    "crash-map": "berlin_crashes_2019",
    "earthquakes": "messy/earthquakes_23k.csv",
    "bike-ends": "jersey_city_citibike_od",
    "one-base": "nyc_uber_2014_04",
    "one-day": "beijing_tdrive_2008",
    "one-airport": "nycflights13",
}


def pooled_table(folder: Path, name: str) -> PooledTable:
    file = folder / FILES[name]
    rows = pd.read_csv(file) if file.suffix else pd.read_parquet(f"{file}.parquet")
    match name:
        case "flights":
            axes = _parts("date", "month", "weekday") | {"hour": _bins("hour", 0, 24, 24)}
            axes |= _labels(rows, "dest", "carrier", "origin") | {
                "dep_delay": _bins("dep_delay", -20, 180, 20),
                "arr_delay": _bins("arr_delay", -60, 180, 24),
                "air_time": _bins("air_time", 0, 400, 20),
                "distance": _bins("distance", 0, 3000, 20),
            }
        case "new-york":
            axes = _map((-74.1, -73.7), (40.6, 40.9)) | _parts("time", "hour", "weekday")
            axes |= _days("2014-04-01", "2014-04-30") | _labels(rows, "base")
        case "beijing":
            axes = _map((116.1, 116.75), (39.7, 40.15)) | _parts("time", "hour")
            axes |= _days("2008-02-02", "2008-02-08") | _labels(rows, "site")
        case "bikes":
            axes = _map((-74.1, -74.02), (40.69, 40.76), "start_")
            axes |= _parts("start_time", "hour", "weekday", "month")
            axes |= _labels(rows, "end_station", "user_type")
            axes |= {"duration": _bins("duration_s", 0, 1800, 30)}
        case "crashes":
            axes = {"hour": _bins("hour", 0, 24, 24), "month": _bins("month", 1, 13, 12)}
            axes |= _labels(rows, "borough", "weekday", "severity", "light", "bicycle")
        case "haikou":
            axes = _map((110.14, 110.52), (19.902, 20.07)) | _labels(rows, "kind")
            axes |= {"hour": _bins("hour", 0, 24, 24)}
        case "crash-map":
            axes = _map((13.08, 13.77), (52.33, 52.68)) | {"hour": _bins("hour", 0, 24, 24)}
            axes |= _labels(rows, "severity", "car", "pedestrian")
        case "earthquakes":
            rows = rows.rename(columns={"Longitude": "lon", "Latitude": "lat"})
            rows["year"] = rows.Date.str.extract(r"(\d{4})")[0].astype(int)
            axes = _map((-180, 180), (-90, 90)) | {"year": _bins("year", 1965, 2017, 26)}
            axes |= {"magnitude": _bins("Magnitude", 5.45, 9.45, 20)}
        case "bike-ends":
            axes = _map((-74.1, -74.02), (40.69, 40.76), "end_") | _parts("start_time", "hour")
            axes |= _labels(rows, "start_station", "user_type")
        case "one-base":
            rows = rows[rows.base == "B02512"]
            axes = _map((-74.25, -73.65), (40.55, 40.95)) | _parts("time", "hour", "weekday")
        case "one-day":
            rows = rows[pd.to_datetime(rows.time).dt.day == 5]
            axes = _map((116.2, 116.6), (39.8, 40.1)) | _parts("time", "hour")
            axes |= _labels(rows, "site")
        case "one-airport":
            rows = rows[rows.origin == "LGA"]
            axes = _parts("date", "month") | _labels(rows, "dest", "carrier")
            axes |= {"hour": _bins("hour", 5, 23, 9), "delay": _bins("arr_delay", -40, 120, 32)}
        case _:
            axes = _labels(rows, "hospital", "sex", "cp", "num")
            axes |= {"age": _bins("age", 25, 80, 11), "thalach": _bins("thalach", 60, 210, 10)}
    return PooledTable(rows, axes)
