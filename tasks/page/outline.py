"""A site's own GeoJSON file: lines to draw over a map, and regions to name under the pointer."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from tasks.arrays import Floats
from tasks.errors import SpecError

MAX_OUTLINE_BYTES = 100_000_000
_STEPS = 4000  # across a map: finer detail is dropped

Window = tuple[float, float, float, float]  # west, east, south, north
Line = list[list[float]]


@dataclass(frozen=True)
class Outline:
    points: Floats  # rows of longitude and latitude, with NaN between lines
    regions: list[tuple[str, list[Floats]]]  # each name with its polygons' rings

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_OUTLINE_BYTES:
                raise SpecError(f"{path} is over {MAX_OUTLINE_BYTES // 10**6} MB. Simplify it.")
            shapes = [
                (properties, [np.array([point[:2] for point in line], float) for line in lines])
                for properties, lines in _shapes(msgspec.json.decode(path.read_text("utf-8-sig")))
            ]
            gap = np.full((1, 2), np.nan)
            lines = [np.vstack([line, gap]) for _, each in shapes for line in each if len(line)]
            key = _naming_key([properties for properties, _ in shapes if properties])
        except OSError as error:
            raise SpecError(f"cannot read {path}: {error.strerror}. Check the path.") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise SpecError(f"{path} is not GeoJSON. Export it as GeoJSON, in UTF-8.") from None
        if not lines:
            raise SpecError(f"{path} holds no line or polygon. Name a GeoJSON file of outlines.")
        points = np.concatenate(lines)
        if (np.abs(points) > (360, 90)).any():
            raise SpecError(f"{path} is not in longitude and latitude. Export it as WGS 84.")
        named = [(properties.get(key), rings) for properties, rings in shapes if properties]
        return cls(points, [(str(name), rings) for name, rings in named if name])

    def lines_in(self, window: Window) -> Floats:
        """The segments that may cross a window."""
        points = np.concatenate([self.points + turn for turn in _turns(window)])
        low, high = np.array(window).reshape(2, 2).T
        a, b = points[:-1], points[1:]
        crosses = ((np.maximum(a, b) >= low) & (np.minimum(a, b) <= high)).all(axis=1)
        needed = np.append(crosses, False) | np.append(False, crosses)
        points = np.where(needed[:, None], points, np.nan)
        pixels = np.nan_to_num(np.round(points / (high - low) * _STEPS), nan=0.5)
        return np.asarray(points[np.diff(pixels, axis=0, prepend=0.25).any(axis=1)].round(6))

    def regions_in(self, window: Window) -> list[dict[str, Any]]:
        """As `Region` in page.d.ts."""
        low, high = np.array(window).reshape(2, 2).T
        regions = []
        for name, rings in self.regions:
            turned = (ring + turn for ring in rings if len(ring) for turn in _turns(window))
            near = [r for r in turned if ((r.max(axis=0) >= low) & (r.min(axis=0) <= high)).all()]
            if near:
                regions.append({"name": name, "rings": [_thinned(r, low, high) for r in near]})
        return regions


def _turns(window: Window) -> list[Floats]:
    """A map may run on past the date line."""
    turns = [0] + [360] * bool(window[1] > 180) + [-360] * bool(window[0] < -180)
    return [np.array([turn, 0.0]) for turn in turns]


def _thinned(ring: Floats, low: Floats, high: Floats) -> Floats:
    """Without the points amid a run in one pixel, or on one side of the window."""
    side = (ring > high).astype(int) - (ring < low)
    pixel = np.where(
        side.any(axis=1, keepdims=True), side - 2, (ring - low) / (high - low) * _STEPS
    )
    moves = np.diff(pixel.round(), axis=0).any(axis=1)
    return np.asarray(ring[np.append(True, moves) | np.append(moves, True)].round(6))


def _shapes(shape: Any, properties: Any = None) -> Iterator[tuple[dict[str, Any], list[Line]]]:
    """Each shape's lines, with its feature's properties if it encloses a region."""
    match shape:
        case {"type": "LineString", "coordinates": line}:
            yield {}, [line]
        case {"type": "MultiLineString", "coordinates": lines}:
            yield {}, lines
        case {"type": "Polygon", "coordinates": rings}:
            yield properties or {}, rings
        case {"type": "MultiPolygon", "coordinates": polygons}:
            yield properties or {}, [ring for rings in polygons for ring in rings]
        case {"geometry": inner}:
            yield from _shapes(inner, shape.get("properties"))
        case {"features": parts} | {"geometries": parts}:
            for part in parts:
                yield from _shapes(part, properties)


def _naming_key(features: list[dict[str, Any]]) -> str:
    """The property of text that best tells the regions apart, "name" and its like first."""
    texts: dict[str, set[str]] = {}
    for properties in features:
        for key, value in properties.items():
            if isinstance(value, str):
                texts.setdefault(key, set()).add(value)

    def fitness(key: str) -> tuple[bool, bool, int]:
        return key.lower() == "name", "name" in key.lower(), len(texts[key])

    return max(texts, key=fitness, default="")
