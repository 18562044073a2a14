"""Synthetic shapes, and rows in them."""

import math

import numpy as np
import pandas as pd
import shapely

POINT = {"lon": "lon", "lat": "lat"}


def collection(shapes, **properties):
    """GeoJSON of {name: shape}, or of such pairs. Each property has a value for each."""
    pairs = list(shapes.items() if isinstance(shapes, dict) else shapes)
    features = [
        {
            "type": "Feature",
            "properties": {"name": name} | {key: each[at] for key, each in properties.items()},
            "geometry": getattr(shape, "__geo_interface__", shape),
        }
        for at, (name, shape) in enumerate(pairs)
    ]
    return {"type": "FeatureCollection", "features": features}


def regions(shapes, **keys):
    """An axis."""
    return {"regions": collection(shapes), "name": "name", **POINT, **keys}


def squares(count):
    """Of one degree, in rows from longitude and latitude 0."""
    side = math.ceil(count**0.5)
    corners = (divmod(at, side) for at in range(count))
    return {f"r{at}": shapely.box(x, y, x + 1, y + 1) for at, (y, x) in enumerate(corners)}


def rows_at(*groups):
    """Each group is (lon, lat, rows), and they are scattered by up to a thousandth of a degree."""
    points = np.repeat([group[:2] for group in groups], [group[2] for group in groups], axis=0)
    random = np.random.default_rng(0)
    lon, lat = (points + random.uniform(-1e-3, 1e-3, points.shape)).T
    return pd.DataFrame({"lon": lon, "lat": lat, "fare": random.integers(10, 20, len(lon)) * 1.0})


def dealt(rows):
    return [rows.iloc[site::3] for site in range(3)]


def first_around(shapes, rows, lon="lon", lat="lat"):
    """By row, the name of its region, from shapely alone."""
    names = pd.Series(None, rows.index, object)
    for name, shape in reversed(shapes.items()):
        names[shapely.intersects_xy(shape, rows[lon], rows[lat])] = name
    return names
