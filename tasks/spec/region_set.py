"""Named shapes as they travel inside a spec, so that a site opens no file for them.

Whoever loads a spec turns `regions = "districts.geojson"` into this table:

    file = "districts.geojson"    count = 12    fingerprint = "5f1c…"    packed = "eJzs…"

`packed` is base64 of zlib of msgpack, with the shapes as WKB, so no coordinate is rounded. A spec's
text has it only where the set first occurs, and an audit log not at all.
"""

import hashlib
import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
from pydantic import (
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from tasks.errors import SpecError
from tasks.spec.spelling import MAX_LABELS, label_key
from tasks.spec.toml_table import TomlTable

if TYPE_CHECKING:  # a spec without regions is checked without numpy
    from tasks.arrays import Floats, Shapes

MAX_POINTS = 250_000  # of all borders together
MAX_TEXT = 5_000_000  # of one spec's `packed`, so that it travels in one message
_MAX_BYTES = 8_000_000  # unpacked
_MOST_OVERLAP = 0.01  # of a region; published borders often cross by a little

_Stored = tuple[list[str], list[bytes], dict[str, int], list[float]]


@dataclass(frozen=True)
class Unpacked:
    fingerprint: str
    names: list[str]
    shapes: "Shapes"
    codes: dict[str, int]  # by `code_key`, the region
    numbers: "Floats"  # of the property that `per` names, or empty


class RegionSet(TomlTable):
    file: str = Field(max_length=200)  # for people: no one opens it
    count: int
    fingerprint: str = Field(pattern="^[0-9a-f]{64}$")
    packed: str | None = Field(None, repr=False)

    @classmethod
    def load(
        cls,
        source: str | PathLike[str] | Mapping[str, Any],
        folder: Path,
        name: str,
        code: str | None,
        number: str | None,
        layer: str | None,
    ) -> Self:
        """From a file or a document. The other arguments are those of `named_regions`."""
        import shapely

        from tasks.spec.shape_files import named_regions, read_document

        file, document = "shapes", source
        if not isinstance(source, Mapping):
            file, document = Path(source).name, read_document(folder / Path(source).expanduser())
        try:
            names, shapes, codes, numbers = named_regions(document, name, code, number, layer)
            _check_size(shapes)
            stored = names, shapely.to_wkb(shapes, byte_order=1).tolist(), codes, numbers
            packed = b64encode(zlib.compress(msgspec.msgpack.encode(stored))).decode()
            fingerprint = unpack(packed).fingerprint
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
        return cls(file=file, count=len(names), fingerprint=fingerprint, packed=packed)

    @property
    def content(self) -> str:
        if self.packed is None:
            raise SpecError(f"the spec lacks the shapes of {self.file}. Load it from its file.")
        return self.packed

    def as_geojson(self) -> bytes:
        regions = unpack(self.content)
        features = [
            {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
            for name, shape in zip(regions.names, regions.shapes, strict=True)
        ]
        return msgspec.json.encode({"type": "FeatureCollection", "features": features})

    @model_validator(mode="before")
    @classmethod
    def _with_shapes_met_before(cls, given: Any, info: ValidationInfo) -> Any:
        if not (info.context and isinstance(given, Mapping)):
            return given
        met, key = info.context["shapes"], str(given.get("fingerprint"))
        met[key] = given.get("packed") or met.get(key)
        if sum(len(str(each)) for each in met.values()) > MAX_TEXT:
            raise ValueError(
                f"a spec's shapes may take {MAX_TEXT // 10**6} MB in all. Simplify them, or split "
                "the spec."
            )
        return {**given, "packed": met[key]}

    @model_validator(mode="after")
    def _is_what_it_says(self) -> Self:
        if self.packed is not None:
            regions = unpack(self.packed)
            if (regions.fingerprint, len(regions.names)) != (self.fingerprint, self.count):
                raise ValueError("these are not the shapes that it names. Load the spec again.")
        return self

    @model_serializer(mode="wrap")
    def _shapes_once(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        stated = dump(self)
        if info.context:
            if not info.context["with shapes"] or self.fingerprint in info.context["written"]:
                stated.pop("packed", None)
            info.context["written"].add(self.fingerprint)
        return stated

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RegionSet) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)


@lru_cache(maxsize=32)
def unpack(packed: str) -> Unpacked:
    """It comes from another party, so all that the loader ensured is checked again."""
    import numpy as np
    import shapely

    damaged = ValueError("its shapes are damaged. Load the spec again from its files.")
    try:
        content = zlib.decompressobj().decompress(b64decode(packed), _MAX_BYTES)
        names, wkb, codes, numbers = msgspec.msgpack.decode(content, type=_Stored)
        shapes = shapely.from_wkb(wkb)
    except (ValueError, zlib.error, msgspec.DecodeError, shapely.errors.ShapelyError):
        raise damaged from None
    _check_size(shapes)
    if not (
        len(set(map(label_key, names)) - {""}) == len(names) == len(shapes)
        and len(numbers) in (0, len(names))
        and not any(number < 0 or number == np.inf for number in numbers)
        and all(0 <= region < len(names) for region in codes.values())
        and all(shape.geom_type.endswith("Polygon") for shape in shapes)
        and (np.abs(shapely.get_coordinates(shapes)) <= (360, 90.001)).all()
        and (shapely.is_valid(shapes) & (shapely.area(shapes) > 0)).all()
    ):
        raise damaged
    _check_overlaps(names, shapes)
    return Unpacked(hashlib.sha256(content).hexdigest(), names, shapes, codes, np.array(numbers))


def _check_size(shapes: "Shapes") -> None:
    import shapely

    if not 0 < len(shapes) <= MAX_LABELS:
        raise ValueError(f"it has {len(shapes):,} regions. Use 1 to {MAX_LABELS:,}.")
    if (points := int(shapely.get_num_coordinates(shapes).sum())) > MAX_POINTS:
        raise ValueError(
            f"its borders have {points:,} points, and the limit is {MAX_POINTS:,}. Simplify them, "
            "as mapshaper and QGIS can."
        )


def _check_overlaps(names: list[str], shapes: "Shapes") -> None:
    """A row is counted once, so a region that lay over another would take its rows."""
    import numpy as np
    import shapely

    pairs = shapely.STRtree(shapes).query(shapes, "intersects")
    pairs = pairs[:, pairs[0] < pairs[1]]
    shared = shapely.area(shapely.intersection(*shapes[pairs]))
    parts = np.bincount(pairs.ravel(), np.tile(shared, 2), len(shapes)) / shapely.area(shapes)
    if parts[worst := parts.argmax()] > _MOST_OVERLAP:
        one, other = pairs[:, (shared * (pairs == worst).any(axis=0)).argmax()]
        raise ValueError(
            f"{names[one]!r} and {names[other]!r} overlap, so that {min(parts[worst], 1):.0%} of "
            f"{names[worst]!r} lies in another region. Remove one, or cut it out of the other."
        )
