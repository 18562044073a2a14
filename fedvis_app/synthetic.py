"""Synthetic taxi rides in a made-up harbour city, for the demo, the gallery and benchmarks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]  # not from `tasks`, which a module of the user's may hide

LON, LAT = (-30.18, -29.82), (38.42, 38.56)  # open sea on real maps
FIRMS = ("Harbour Cabs", "Northside Taxis", "Airport Cars")
_WIDTH, _HEIGHT = 32.0, 16.0  # kilometres
_PIXELS = 1440, 720

# Centre, radius, pull, and the angle of the street grid.
_DISTRICTS = {
    "Old Town": (13.0, 6.6, 1.5, 9.0, 0.5),
    "Harbour": (8.2, 4.9, 1.3, 3.5, -0.3),
    "Business Park": (17.5, 8.2, 1.5, 4.5, 0.15),
    "University": (10.0, 11.2, 1.5, 2.6, 0.0),
    "Northside": (16.0, 13.0, 1.9, 1.7, 0.8),
    "West End": (4.2, 9.0, 1.7, 1.2, 0.3),
    "Eastfield": (23.0, 11.3, 1.7, 1.2, -0.4),
    "Airport": (27.5, 6.6, 0.55, 9.0, 0.2),
}
_DEPOTS = np.array([(7.0, 6.0), (14.0, 12.0), (21.5, 6.0)])
_RIDES_BY_HOUR = (
    4,
    2.5,
    1.5,
    1,
    1,
    2,
    4,
    8,
    10,
    7,
    6,
    6,
    6.5,
    6,
    6.5,
    7.5,
    9,
    11,
    11,
    9,
    8,
    8,
    7,
    6,
)
_PAYMENTS = {"Card": 0.46, "App": 0.3, "Cash": 0.19, "Account": 0.05}
DISTRICTS, PAYMENTS = tuple(_DISTRICTS), tuple(_PAYMENTS)

# A district's rush: its hour, its length in hours, and its size on working days and at weekends.
_RUSHES = {
    "Old Town": (23, 2.0, 0.8, 3.0),
    "Harbour": (1, 1.8, 3.0, 12.0),
    "Business Park": (17.5, 1.2, 4.0, -0.6),
    "University": (13, 2.5, 1.5, -0.3),
    "Northside": (7.5, 1.2, 4.0, 0.0),
    "West End": (8, 1.2, 4.0, 0.0),
    "Eastfield": (7, 1.2, 4.0, 0.0),
    "Airport": (5, 1.5, 9.0, 7.0),
}


def city_rides(rows: int = 300_000, seed: int = 0, habits: bool = False) -> dict[str, NDArray[Any]]:
    """Columns of rides in April 2026. Each firm works mostly near its own depot.

    With `habits`, each district has its own busy hours, and cash is commoner at night.
    """
    random = np.random.default_rng(seed)
    x, y, district, demand = _city()
    pixels = np.repeat(np.arange(len(demand)), random.multinomial(rows, demand))
    start = random.permutation(pixels)
    candidates = random.choice(pixels, (2, rows))  # riders prefer the nearer of two places
    distances = np.hypot(x[candidates] - x[start], y[candidates] - y[start])
    end, kilometres = candidates[distances.argmin(0), np.arange(rows)], 0.4 + 1.3 * distances.min(0)

    to_depots = np.hypot(x[start] - _DEPOTS[:, :1], y[start] - _DEPOTS[:, 1:])
    firm = (to_depots + random.gumbel(0, 0.9, to_depots.shape)).argmin(0)
    day = random.choice(30, rows, p=_shares(np.resize([1, 1.1, 1.4, 1.25, 0.7, 0.85, 0.9], 30)))
    hour = random.choice(24, rows, p=_shares(np.array(_RIDES_BY_HOUR)))
    if habits:
        day, hour = _busy_times(district[start], random)
    seconds = (day * 24 + hour) * 3600 + random.integers(0, 3600, rows)
    minutes = (
        kilometres * (1.4 + np.array(_RIDES_BY_HOUR)[hour] / 9) * random.lognormal(0, 0.2, rows)
    )

    def degrees(along: Floats, span: tuple[float, float], size: float) -> Floats:
        scattered = along + random.uniform(-0.5, 0.5, rows) * _WIDTH / _PIXELS[0]
        return np.round(span[0] + scattered / size * (span[1] - span[0]), 5)

    names = np.array(list(_DISTRICTS))
    rides = {
        "time": np.datetime64("2026-04-01T00:00:00") + seconds,
        "lon": degrees(x[start], LON, _WIDTH),
        "lat": degrees(y[start], LAT, _HEIGHT),
        "district": names[district[start]],
        "end_lon": degrees(x[end], LON, _WIDTH),
        "end_lat": degrees(y[end], LAT, _HEIGHT),
        "end_district": names[district[end]],
        "km": np.round(kilometres, 1),
        "minutes": np.round(minutes, 1),
        "fare": np.round(3.2 + 1.1 * kilometres + 0.3 * minutes, 2),
        "payment": random.choice(list(_PAYMENTS), rows, p=list(_PAYMENTS.values())),
        "firm": np.array(FIRMS)[firm],
    }
    if habits:
        rides["payment"][random.random(rows) < 0.3 * _near(hour, 2, 2.5)] = "Cash"
        at_work = names[district[start]] == "Business Park"
        rides["payment"][at_work & (random.random(rows) < 0.4 * _near(hour, 14, 5))] = "Account"
    return rides


def taxi_firms(rows: int = 300_000, seed: int = 0, habits: bool = False) -> dict[str, Any]:
    """The same rides as an Arrow table for each firm."""
    import pyarrow

    rides = city_rides(rows, seed, habits)
    masks = {firm: rides["firm"] == firm for firm in FIRMS}
    return {
        firm: pyarrow.table({name: column[own] for name, column in rides.items()})
        for firm, own in masks.items()
    }


def _busy_times(districts: NDArray[np.intp], random: np.random.Generator) -> NDArray[np.int64]:
    """Each ride's day of the month and its hour, in the shape (2, rides)."""
    is_weekend = (np.arange(30)[:, None] + 2) % 7 >= 5  # the month starts on a Wednesday
    times = np.zeros(len(districts), np.int64)
    for district, (peak, length, working, weekend) in enumerate(_RUSHES.values()):
        rush = np.where(is_weekend, weekend, working) * _near(np.arange(24), peak, length)
        chances = _shares((np.array(_RIDES_BY_HOUR) * (1 + rush)).ravel())
        own = districts == district
        times[own] = random.choice(len(chances), own.sum(), p=chances)
    return np.array(np.divmod(times, 24))


def _near(hours: NDArray[Any], peak: float, length: float) -> Floats:
    return np.asarray(np.exp(-((((hours - peak + 12) % 24 - 12) / length) ** 2) / 2))


def _shares(weights: NDArray[Any]) -> Floats:
    return np.asarray(weights / weights.sum(), float)


def _road(distance: Floats, width: float) -> Floats:
    return 1 / (1 + (distance / width) ** 2) ** 2


def _city() -> tuple[Floats, Floats, NDArray[np.intp], Floats]:
    """Each pixel's place, its district and its share of the rides."""
    x, y = ((np.indices(_PIXELS).reshape(2, -1) + 0.5) * _WIDTH / _PIXELS[0]).astype(np.float32)
    centre_x, centre_y, radius, pull, angle = np.array(list(_DISTRICTS.values()), np.float32).T
    distance = np.hypot(x - centre_x[:, None], y - centre_y[:, None])
    bustle = (pull[:, None] * np.exp(-((distance / radius[:, None]) ** 1.5))).sum(0)
    district = (distance / np.sqrt(radius[:, None])).argmin(0)

    turned = (x + 1j * y) * np.exp(1j * angle)[district]
    off_street = np.minimum(*(np.abs(along % 0.62 - 0.31) for along in (turned.real, turned.imag)))
    east, north = x - centre_x[0], y - centre_y[0]
    reach, bearing = np.hypot(east / 1.3, north), np.arctan2(north, east)
    rings = sum(_road(reach - ring - 0.15 * np.sin(5 * bearing), 0.07) for ring in (2.6, 6.2))
    avenues = _road(reach * np.sin(4 * bearing + 0.05 * reach) / 4, 0.06) * np.exp(-reach / 6)
    demand = bustle * (0.12 + _road(off_street, 0.06)) + (0.5 + bustle / 2) * (rings + 2 * avenues)

    coast = 3.3 + 0.8 * np.sin(x / 2.6) + 0.3 * np.sin(x * 1.3) + 1.8 * np.exp(-((x - 12) ** 2) / 5)
    river = np.abs(x - 12 - 0.25 * (y - 5) - 0.9 * np.sin(y / 1.4)) < 0.42 - y / 70
    parks = (np.hypot(x - 16.2, y - 10.3) < 0.8) | (np.hypot((x - 7.6) / 1.6, y - 8.1) < 0.6)
    demand[(y < coast) | parks | (river & (rings < 0.3))] = 0
    return x, y, district, _shares(demand.astype(float))
