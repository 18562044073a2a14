"""A published tabulation as it is stored: its shown cells, and no other."""

import hashlib
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Protocol, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from tasks.binning.fingerprints import Fingerprints
from tasks.grid.axes import AXES
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.privacy.tabulation import Tabulation
from tasks.spec import Spec
from tasks.spec.analysis_spec import PartSpec, is_of_analysis
from tasks.spec.conditions import as_moment
from tasks.statistics.features import Tally

VERSION = 1
_DAY = 86_400


class StoredResult(msgspec.Struct):
    """What an analysis published."""

    question: str  # a digest of what was asked
    basis: str  # a digest of what its parts showed
    chart: dict[str, Any]


class StoredFigures(msgspec.Struct, omit_defaults=True):
    version: int
    moment: float  # of the run, in seconds from 1970
    members: list[str]
    spec: str  # with this chart alone
    axes: dict[str, tuple[str, dict[str, Any]]]  # with all that it takes to place rows
    channels: list[str]
    min_count: int
    cells: list[int]
    features: dict[str, list[str] | bytes]  # exact sums as digits, and others as floats
    is_part: bool = False  # of the analysis that `spec` names it after
    result: StoredResult | None = None  # of an analysis, whose record has no cells


@dataclass(frozen=True, eq=False)
class Record:
    """The same bytes at every site."""

    content: bytes

    @classmethod
    def of(cls, table: Tabulation, shown: Tally, moment: float, members: list[str]) -> Self:
        stored = StoredFigures(
            VERSION,
            moment,
            members,
            table.spec.alone(table.name, table.chart).to_text(),
            {channel: _stored_axis(axis) for channel, axis in table.grid.axes.items()},
            list(table.channels),
            table.min_count,
            shown.cells.tolist(),
            {name: _stored_feature(values) for name, values in sorted(shown.features.items())},
            is_of_analysis(table.chart),
        )
        return cls(msgspec.msgpack.encode(stored))

    @classmethod
    def of_result(cls, spec: Spec, result: StoredResult, moment: float, members: list[str]) -> Self:
        stored = StoredFigures(
            VERSION, moment, members, spec.to_text(), {}, [], 0, [], {}, result=result
        )
        return cls(msgspec.msgpack.encode(stored))

    @property
    def day(self) -> float:
        """Of its run, counted from 1970."""
        return self.stored.moment // _DAY

    @cached_property
    def name(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:32]

    @cached_property
    def stored(self) -> StoredFigures:
        return msgspec.msgpack.decode(self.content, type=StoredFigures)

    @cached_property
    def spec(self) -> Spec:
        spec = _parsed(self.stored.spec)
        if not self.stored.is_part:
            return spec
        return spec.with_charts(
            {n: PartSpec.of(each, n, "", each) for n, each in spec.charts.items()}
        )

    def tabulation(self) -> Tabulation:
        """Its `own` is empty: what this site's rows were is in their fingerprints."""
        stored = self.stored
        grid = Grid({channel: _axis(*axis) for channel, axis in stored.axes.items()})
        cells = np.array(stored.cells, np.int64)
        features = {name: _feature(values) for name, values in stored.features.items()}
        pooled = Tally(grid.project(cells, stored.channels)[0], cells, features)
        shown, (name,) = np.ones(len(cells), bool), self.spec.charts
        own = Tally(pooled.grid, cells, {})
        return Tabulation(
            self.spec, name, grid, stored.min_count, pooled, own, shown, shown, is_earlier=True
        )


class Memory(Protocol):
    """One site's store for one data set."""

    @property
    def members(self) -> list[str]:
        """The sites of this run."""

    @property
    def site(self) -> str: ...

    def records(self) -> list[Record]: ...

    def fingerprints(self, record: Record) -> Fingerprints | None:
        """Of this site's rows in that run; none if it has not kept them."""

    def keep(self, record: Record, fingerprints: Fingerprints | None) -> None:
        """On disk before it returns."""


@lru_cache(maxsize=256)  # a repeated report leaves the same spec in many records
def _parsed(spec: str) -> Spec:
    return Spec.from_text(spec)


def _stored_axis(axis: Axis) -> tuple[str, dict[str, Any]]:
    stored = {field.name: getattr(axis, field.name) for field in fields(axis)}
    return type(axis).__name__, msgspec.to_builtins(stored)


def _axis(kind: str, stored: dict[str, Any]) -> Axis:
    # A span ends in a date or a time, which the library cannot tell apart by their type.
    spans = tuple(tuple(map(as_moment, span)) for span in stored.get("spans", ()))
    axis_type = next(each for each in AXES.values() if each.__name__ == kind)
    axis = msgspec.convert({**stored, "spans": ()}, axis_type)
    placing: dict[str, Any] = {"spans": spans} if spans else {}
    return replace(axis, **placing)


def _stored_feature(values: NDArray[Any]) -> list[str] | bytes:
    return list(map(str, values)) if values.dtype == object else values.astype("<f8").tobytes()


def _feature(stored: list[str] | bytes) -> NDArray[Any]:
    if isinstance(stored, bytes):
        return np.frombuffer(stored, "<f8")
    return np.array(list(map(int, stored)), object)
