"""The features of a GeoJSON or TopoJSON document, and the named regions that they make."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from tasks.arrays import Floats, Shapes
from tasks.errors import suggest
from tasks.spec.spelling import code_key, label_key, label_text

MAX_FILE_BYTES = 100_000_000

Feature = tuple[Mapping[str, Any], list[Any]]  # its properties and its polygons
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def read_document(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB. Simplify it.")
        return msgspec.json.decode(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise ValueError(
            f"{path} is neither GeoJSON nor TopoJSON. Export it as one of them, in UTF-8."
        ) from None


def named_regions(
    document: Any, name: str, code: str | None, number: str | None, layer: str | None
) -> tuple[list[str], Shapes, dict[str, int], list[float]]:
    """Names, shapes, the region of each `code`, and each one's sum of the property `number`.

    Features of one name are one region.
    """
    features = _features(document, layer)
    names = list(map(label_text, _values(features, name, needed=True)))
    members: dict[str, list[int]] = {}
    for at, each in enumerate(names):
        members.setdefault(label_key(each), []).append(at)
    groups = list(members.values())
    shapes = [_joined(names[g[0]], [p for at in g for p in features[at][1]]) for g in groups]

    codes: dict[str, int] = {}
    if code:
        given = _values(features, code, needed=True)
        for region, at in ((region, at) for region, group in enumerate(groups) for at in group):
            if codes.setdefault(code_key(str(given[at])), region) != region:
                raise ValueError(f"two regions have the {code} {given[at]!r}. Use another `code`.")
    numbers = []
    if number:
        sizes = [_size(number, value) for value in _values(features, number, needed=False)]
        numbers = [math.fsum(sizes[at] for at in group) for group in groups]
    return [names[group[0]] for group in groups], np.array(shapes, object), codes, numbers


def _values(features: list[Feature], key: str, *, needed: bool) -> list[Any]:
    keys = list(dict.fromkeys(each for properties, _ in features for each in properties))
    if key not in keys:
        remedy = suggest(key, keys) if keys else "They have none: give each a name."
        raise ValueError(f"the features have no property {key!r}. {remedy}")
    values = [properties.get(key) for properties, _ in features]
    for at, value in enumerate(values if needed else (), 1):
        if not isinstance(value, str | int | float) or not label_key(str(value)):
            raise ValueError(f"feature {at} has no {key!r}. Give it one, or remove the feature.")
    return values


def _size(key: str, value: Any) -> float:
    """NaN if it has none."""
    try:
        size = math.nan if value in (None, "") else float(value)
    except (ValueError, TypeError):
        size = -1
    if size < 0 or math.isinf(size):
        raise ValueError(f"a feature's {key!r} is {value!r}. `per` needs numbers of 0 or more.")
    return size


def _joined(name: str, polygons: list[Any]) -> Any:
    """A ring that crosses itself keeps its loops."""
    if (np.abs(shapely.get_coordinates(polygons)) > (360, 90.001)).any():
        raise ValueError(
            "its coordinates are not longitude and latitude, in that order. Export it as WGS 84 "
            "(EPSG:4326)."
        )
    # Mending may give a collection, of several polygons and of lines.
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(np.array(polygons, object))))
    parts = parts[shapely.area(parts) > 0]
    shape = parts[0] if len(parts) == 1 else shapely.union_all(parts)
    if not shape.area:
        raise ValueError(f"{name!r} has no polygon with an area. Give it one, or remove it.")
    return shape


def _features(document: Any, layer: str | None) -> list[Feature]:
    is_topology = isinstance(document, Mapping) and document.get("type") == "Topology"
    layers = document.get("objects") if is_topology else None
    if isinstance(layers, Mapping) and (layer or len(layers) > 1) and layer not in layers:
        raise ValueError(f"add `layer`, with one of the file's objects: {', '.join(layers)}.")
    if layer and not is_topology:
        raise ValueError("`layer` picks an object of a TopoJSON file. Remove it.")
    try:
        arcs = _arcs(document) if is_topology else None
        if layers:
            whole = layers[layer or next(iter(layers))]
            listed = whole.get("geometries", [whole])
        else:
            listed = [document] if document["type"] == "Feature" else document["features"]
        return [
            (_properties(each), list(_polygons(each if layers else each["geometry"], arcs)))
            for each in listed
        ]
    except (*_MALFORMED, shapely.errors.ShapelyError):
        raise ValueError(
            "it is not a collection of features in GeoJSON or TopoJSON, or has a ring of under "
            "three points. Export it again."
        ) from None


def _properties(feature: Mapping[str, Any]) -> dict[str, Any]:
    own = {"id": feature["id"]} if "id" in feature else {}
    return own | dict(feature.get("properties") or {})


def _polygons(geometry: Any, arcs: list[Floats] | None) -> Iterator[Any]:
    kind = geometry and geometry["type"]
    if kind == "GeometryCollection":
        for each in geometry["geometries"]:
            yield from _polygons(each, arcs)
    elif kind in ("Polygon", "MultiPolygon"):
        parts = geometry["coordinates" if arcs is None else "arcs"]
        for rings in filter(None, [parts] if kind == "Polygon" else parts):
            shell, *holes = (_points(r) if arcs is None else _stitched(r, arcs) for r in rings)
            yield shapely.Polygon(shell, holes)


def _points(line: Any) -> Floats:
    points = np.array([point[:2] for point in line], float).reshape(len(line), 2)
    if not np.isfinite(points).all():
        raise ValueError
    return points


def _arcs(topology: Mapping[str, Any]) -> list[Floats]:
    """With a transform, each point of an arc is a whole number of steps from the one before."""
    arcs = list(map(_points, topology["arcs"]))
    if transform := topology.get("transform"):
        return [arc.cumsum(axis=0) * transform["scale"] + transform["translate"] for arc in arcs]
    return arcs


def _stitched(ring: list[int], arcs: list[Floats]) -> Floats:
    """The arc ~n is arc n backwards, and each starts where the last one ended."""
    pieces = [arcs[at] if at >= 0 else arcs[~at][::-1] for at in ring]
    return np.concatenate([pieces[0][:1], *(piece[1:] for piece in pieces)])
