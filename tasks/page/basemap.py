"""A map's background: a site's own outline, or a tile server that the site names."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from tasks.arrays import Floats
from tasks.charts.arrange import suffix
from tasks.charts.theme import MUTED, Layout, merged
from tasks.errors import SpecError
from tasks.registry import Figure

MAX_OUTLINE_BYTES = 100_000_000
MAX_TILED_DEGREES = 40  # of latitude; over more, Mercator tiles no longer line up with the axes

_TILE_URL = re.compile(r"(https?://[\w.-]+(:\d+)?)/\S*")


@dataclass(frozen=True)
class Basemap:
    outline: Floats | None = None  # rows of longitude and latitude, with NaN between lines
    tiles: str | None = None

    @classmethod
    def load(cls, outline: Path | None, tiles: str | None) -> Self:
        if tiles and not (_TILE_URL.fullmatch(tiles) and all(f"{{{c}}}" in tiles for c in "zxy")):
            raise SpecError(
                f"{tiles!r} is not a tile URL. Write it as https://HOST/{{z}}/{{x}}/{{y}}.png."
            )
        return cls(_read_outline(outline) if outline else None, tiles or None)

    @property
    def origin(self) -> str:
        """The one address that a page with this basemap may ask."""
        found = _TILE_URL.fullmatch(self.tiles or "")
        return found[1] if found else ""

    def under(self, figure: Figure) -> Figure:
        """The figure with this basemap in each panel, if it is a map."""
        meta = figure["layout"].get("meta")
        if not isinstance(meta, dict) or "map" not in meta:
            return figure
        axes = [("x" + suffix(panel), "y" + suffix(panel)) for panel in range(len(meta["facets"]))]
        if self.tiles:
            figure = self._tiled(figure, axes)
        if self.outline is None:
            return figure
        west, east, *_ = meta["map"]  # a map may run on past the date line
        turns = [0] + [360] * bool(east > 180) + [-360] * bool(west < -180)
        outline = np.concatenate([self.outline + np.array([turn, 0]) for turn in turns])
        lon, lat = _near(outline, *meta["map"]).T
        line: Layout = {"type": "scatter", "mode": "lines", "line": {"color": MUTED, "width": 0.8}}
        line |= {"x": lon, "y": lat, "hoverinfo": "skip", "showlegend": False, "opacity": 0.8}
        return figure | {
            "data": figure["data"] + [line | {"xaxis": x, "yaxis": y} for x, y in axes]
        }

    def _tiled(self, figure: Figure, axes: list[tuple[str, str]]) -> Figure:
        meta = figure["layout"]["meta"]
        west, east, south, north = meta["map"]
        note, images = "This map is too wide for tiles.", []
        if north - south <= MAX_TILED_DEGREES:
            credit = " © OpenStreetMap contributors." * ("openstreetmap" in self.origin)
            note = f"Map tiles from {self.origin}.{credit}"
            tiles = list(_tiles(str(self.tiles), west, east, south, north))
            images = [tile | {"xref": x, "yref": y} for x, y in axes for tile in tiles]
        changes = {"images": images, "meta": {"notes": [*meta["notes"], note]}}

        def see_through(part: Figure) -> Figure:
            return part | {"data": [trace | {"opacity": 0.75} for trace in part["data"]]}

        frames = {"frames": list(map(see_through, figure["frames"]))} if "frames" in figure else {}
        return see_through(figure) | frames | {"layout": merged(figure["layout"], changes)}


def _read_outline(path: Path) -> Floats:
    try:
        if path.stat().st_size > MAX_OUTLINE_BYTES:
            raise SpecError(f"{path} is over {MAX_OUTLINE_BYTES // 10**6} MB. Simplify it.")
        lines = [
            np.array([*(point[:2] for point in line), (np.nan, np.nan)], float)
            for line in _lines(msgspec.json.decode(path.read_text("utf-8-sig")))
        ]
    except OSError as error:
        raise SpecError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise SpecError(f"{path} is not GeoJSON. Export it as GeoJSON, in UTF-8.") from None
    if not lines:
        raise SpecError(f"{path} holds no line or polygon. Name a GeoJSON file of outlines.")
    points = np.concatenate(lines)
    if (np.abs(points) > (360, 90)).any():
        raise SpecError(f"{path} is not in longitude and latitude. Export it as WGS 84.")
    return points


def _lines(shape: Any) -> Iterator[list[list[float]]]:
    match shape:
        case {"type": "LineString", "coordinates": line}:
            yield line
        case {"type": "MultiLineString" | "Polygon", "coordinates": lines}:
            yield from lines
        case {"type": "MultiPolygon", "coordinates": polygons}:
            for polygon in polygons:
                yield from polygon
        case {"geometry": inner}:
            yield from _lines(inner)
        case {"features": parts} | {"geometries": parts}:
            for part in parts:
                yield from _lines(part)


def _near(points: Floats, west: float, east: float, south: float, north: float) -> Floats:
    """The segments that may cross a window, to a 4,000th of its size."""
    low, high = np.array([west, south]), np.array([east, north])
    a, b = points[:-1], points[1:]
    crosses = ((np.maximum(a, b) >= low) & (np.minimum(a, b) <= high)).all(axis=1)
    needed = np.append(crosses, False) | np.append(False, crosses)
    points = np.where(needed[:, None], points, np.nan)
    pixels = np.nan_to_num(np.round(points / (high - low) * 4000), nan=0.5)
    return np.asarray(points[np.diff(pixels, axis=0, prepend=0.25).any(axis=1)].round(6))


def _tiles(url: str, west: float, east: float, south: float, north: float) -> Iterator[Layout]:
    """About four Web Mercator tiles across, as plotly's images."""
    zoom = min(19, max(0, round(math.log2(4 * 360 / max(east - west, north - south)))))
    count = 2**zoom

    def row_of(latitude: float) -> int:
        slope = math.tan(math.radians(min(85, max(-85, latitude))))
        return int((1 - math.asinh(slope) / math.pi) / 2 * count)

    def top_of(row: int) -> float:
        return math.degrees(math.atan(math.sinh(math.pi * (1 - 2 * row / count))))

    first, last = (math.floor((edge + 180) / 360 * count) for edge in (west, east))
    for column in range(first, last + 1):
        for row in range(row_of(north), row_of(south) + 1):
            source = url
            for key, number in {"{z}": zoom, "{x}": column % count, "{y}": row}.items():
                source = source.replace(key, str(number))
            yield {
                "source": source,
                "x": column / count * 360 - 180,
                "y": top_of(row),
                "sizex": 360 / count,
                "sizey": top_of(row) - top_of(row + 1),
                "sizing": "stretch",
                "layer": "below",
            }
