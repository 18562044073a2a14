"""What the experiments share: points from a file or made up, dealt to sites; tables and plots."""

import argparse
import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import duckdb
import numpy as np
import pyarrow
from numpy.typing import NDArray

import fedvis_app
from fedvis_app.synthetic import LAT, LON, city_rides
from tasks.arrays import Bools, Floats, Ints

CHART = "map"
BINS = (360, 180)
SEED = 0

Row = Mapping[str, Any]
Sites = Sequence[pyarrow.Table]

_STRAY_PERCENT = 0.5  # without --extent, this much lies beyond each side of the map


@dataclass(frozen=True)
class Points:
    """Columns "lon", "lat" and perhaps "time" and "hour", and the part of the world to map."""

    name: str
    columns: dict[str, NDArray[Any]]
    extent: tuple[float, ...]  # west, east, south, north

    def __len__(self) -> int:
        return len(self.columns["lon"])

    @classmethod
    def synthetic(cls, rows: int) -> Self:
        rides = city_rides(rows, SEED)
        columns = {key: rides[key] for key in ("lon", "lat", "time")}
        columns["hour"] = rides["time"].astype("datetime64[h]").astype(int) % 24
        return cls("synthetic", columns, (*LON, *LAT))

    @classmethod
    def read(cls, file: Path, names: Mapping[str, str], extent: Sequence[float] | None) -> Self:
        """`names` has the file's name for each column. Rows that lack one are left out."""
        source = duckdb.connect(config={"autoinstall_known_extensions": False})
        table = source.read_parquet if file.suffix == ".parquet" else source.read_csv
        rows = table(str(file)).to_arrow_table().select(list(names.values())).drop_null()
        columns = {key: rows[name].to_numpy() for key, name in names.items()}
        if extent is None:
            ends = [_STRAY_PERCENT, 100 - _STRAY_PERCENT]
            extent = [end for key in ("lon", "lat") for end in np.nanpercentile(columns[key], ends)]
        return cls(file.stem, columns, tuple(round(float(end), 6) for end in extent))

    def select(self, keep: Bools) -> Self:
        return replace(self, columns={key: column[keep] for key, column in self.columns.items()})

    def table(self) -> pyarrow.Table:
        return pyarrow.table(self.columns)

    def owners(self, sites: int = 3, skew: float = 0.0, lion: float = 0.0) -> Ints:
        """Each row's site, by lot.

        A share `skew` of the rows goes instead to the site of its district, a strip from north to
        south, and then a share `lion` to the first site.
        """
        random = np.random.default_rng(SEED)
        cuts = np.nanquantile(self.columns["lon"], np.arange(1, sites) / sites)
        owners = random.integers(0, sites, len(self))
        local = random.random(len(self)) < skew
        owners[local] = np.searchsorted(cuts, self.columns["lon"][local])
        owners[random.random(len(self)) < lion] = 0
        return owners

    def deal(self, sites: int = 3, skew: float = 0.0, lion: float = 0.0) -> Sites:
        owners = self.owners(sites, skew, lion)
        return [self.select(owners == site).table() for site in range(sites)]

    def spec(self, bins: Sequence[int] = BINS, **keys: Any) -> dict[str, Any]:
        """One heatmap, named CHART, with nothing hidden."""
        x = {"column": "lon", "range": self.extent[:2], "bins": bins[0]}
        y = {"column": "lat", "range": self.extent[2:], "bins": bins[1]}
        return {"charts": {CHART: {"type": "heatmap", "x": x, "y": y, "min-count": 0, **keys}}}

    def pooled(self, bins: Sequence[int] = BINS, **keys: Any) -> Floats:
        """The exact counts, from `table`."""
        return counts(fedvis_app.run(self.spec(bins, **keys), self.deal()))


def counts(result: fedvis_app.Result) -> Floats:
    return np.nan_to_num(result[CHART].array)


def relative_error(chart: Floats, pooled: Floats) -> float:
    return float(np.abs(chart - pooled).sum() / pooled.sum())


def points_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("file", nargs="?", type=Path, help="points as CSV or Parquet; synthetic ones without it")
    add("--lon", default="lon", help="the file's column of longitudes")
    add("--lat", default="lat", help="the file's column of latitudes")
    add("--time", help="the file's column of times, if it has one")
    add("--hour", help="the file's column of hours of the day, if it has one")
    add("--extent", nargs=4, type=float, metavar=("WEST", "EAST", "SOUTH", "NORTH"))
    add("--rows", type=int, default=300_000, help="how many synthetic points")
    add("--out", type=Path, default=Path("results"), help="where the figures go")
    return parser


def load_points(options: argparse.Namespace) -> Points:
    if options.file is None:
        return Points.synthetic(options.rows)
    keys = "lon", "lat", "time", "hour"
    names = {key: name for key in keys if (name := getattr(options, key))}
    try:
        return Points.read(options.file, names, options.extent)
    except (duckdb.Error, KeyError) as error:
        raise SystemExit(f"{options.file}: {error}. Check the path, --lon and --lat.") from None


def write_table(path: Path, rows: Sequence[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)


def write_plot(path: Path, figure: Any) -> None:
    """A page that opens offline. The pages of one folder share a copy of plotly.js."""
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.update_layout(template="plotly_white")
    figure.write_html(path, include_plotlyjs="directory", config={"showSendToCloud": False})
