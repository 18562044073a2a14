"""A map's background: a site's own outline, or a tile server that the site names."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tasks.charts.arrange import suffix
from tasks.charts.text import literal
from tasks.charts.theme import HATCHED, INK, MUTED, Layout, merged
from tasks.errors import SpecError
from tasks.page.outline import Outline
from tasks.registry import Figure

MAX_TILED_DEGREES = 40  # of latitude; over more, Mercator tiles no longer line up with the axes
OUTLINE = {"outline": True}  # the `meta` of its traces
NOT_FROM_DISK = (
    "OpenStreetMap's servers refuse tiles to a page that is opened from disk. Put index.html on "
    "a web server, or draw the map with --outline or with another provider's tiles."
)

_TILE_URL = re.compile(r"(https?://[\w.-]+(:\d+)?)/\S*")
_OPENSTREETMAP = "© OpenStreetMap contributors"
_CREDITS = {  # by a pattern of the URL; the first that fits
    r"openstreetmap\.fr/hot/": f"{_OPENSTREETMAP}. Style: Humanitarian OpenStreetMap Team, "
    "hosted by OpenStreetMap France",
    r"openstreetmap\.": _OPENSTREETMAP,
    r"cartocdn\.com/": f"{_OPENSTREETMAP} © CARTO",
    r"opentopomap\.org/": f"Data: {_OPENSTREETMAP}, SRTM. Style: © OpenTopoMap (CC-BY-SA)",
    r"maptiler\.com/": f"© MapTiler {_OPENSTREETMAP}",
    r"stadiamaps\.com/tiles/stamen": "© Stadia Maps © Stamen Design © OpenMapTiles "
    + _OPENSTREETMAP,
    r"stadiamaps\.com/": f"© Stadia Maps © OpenMapTiles {_OPENSTREETMAP}",
}


@dataclass(frozen=True)
class Basemap:
    outline: Outline | None = None
    tiles: str | None = None
    credit: str = ""

    @classmethod
    def load(cls, outline: Path | None, tiles: str | None) -> Self:
        """`tiles` is a URL, and then perhaps "#" and its provider's credit."""
        url, _, credit = (tiles or "").partition("#")
        found = _TILE_URL.fullmatch(url)
        if tiles and not (found and all(f"{{{c}}}" in url for c in "zxy")):
            raise SpecError(
                f"{tiles!r} is not a tile URL. Write it as https://HOST/{{z}}/{{x}}/{{y}}.png."
            )
        if found and not credit:
            known = (text for pattern, text in _CREDITS.items() if re.search(pattern, url))
            credit = next(known, f"Tiles: {found[1].partition('://')[2]}")
        return cls(Outline.read(outline) if outline else None, url or None, credit)

    @property
    def origin(self) -> str:
        """The one address that a page with this basemap may ask."""
        found = _TILE_URL.fullmatch(self.tiles or "")
        return found[1] if found else ""

    @property
    def needs_server(self) -> bool:
        """Whether its tiles are refused without a Referer, which a page on disk does not send."""
        return self.origin.endswith("tile.openstreetmap.org")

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
        lon, lat = self.outline.lines_in(meta["map"]).T
        line: Layout = {"type": "scatter", "mode": "lines", "x": lon, "y": lat}
        line |= {"hoverinfo": "skip", "showlegend": False, "meta": OUTLINE}
        # A pale line shows over dark cells, and the dark one on it over pale cells.
        strokes = [{"color": "rgba(255,255,255,0.7)", "width": 1.8}, {"color": MUTED, "width": 0.7}]
        lines = [line | {"xaxis": x, "yaxis": y, "line": each} for x, y in axes for each in strokes]
        regions = {"meta": {"regions": self.outline.regions_in(meta["map"])}}
        return figure | {
            "data": figure["data"] + lines,
            "layout": merged(figure["layout"], regions),
        }

    def _tiled(self, figure: Figure, axes: list[tuple[str, str]]) -> Figure:
        layout = figure["layout"]
        meta = layout["meta"]
        west, east, south, north = meta["map"]
        if north - south > MAX_TILED_DEGREES:
            notes = [*meta["notes"], "This map is too wide for tiles."]
            return figure | {"layout": merged(layout, {"meta": {"notes": notes}})}
        tiles = list(_tiles(str(self.tiles), west, east, south, north))
        x, y = axes[-1]
        credit = {"text": literal(self.credit), "font": {"size": 10, "color": INK}}
        credit |= {"xref": f"{x} domain", "yref": f"{y} domain", "xanchor": "right"}
        corner = {"x": 1, "y": 0, "yanchor": "bottom", "showarrow": False, "bgcolor": "#ffffff"}
        changes = {
            "images": [tile | {"xref": x, "yref": y} for x, y in axes for tile in tiles],
            "annotations": [*layout.get("annotations", []), credit | corner],
            "meta": {
                "notes": [*meta["notes"], f"Map tiles from {self.origin} ({self.credit})."],
                "keys": [("Bare map:" if m == HATCHED else m, text) for m, text in meta["keys"]],
            },
        }

        def see_through(part: Figure) -> Figure:
            return part | {"data": [trace | {"opacity": 0.75} for trace in part["data"]]}

        frames = {"frames": list(map(see_through, figure["frames"]))} if "frames" in figure else {}
        return see_through(figure) | frames | {"layout": merged(layout, changes)}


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
