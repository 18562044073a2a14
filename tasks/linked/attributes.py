"""The attributes of a linked page's model, and each of a site's rows as a value of each.

A page with a map, a histogram of fares, bars of weekdays, a line of days and a mean tip has four:

    attribute   its parts                                     values
    0           the classes of lon, times the classes of lat  363 x 183, with those off the map
    1           the classes of fare                           the bins, under, over and no value
    2           the classes of time                           the days, each with its weekday
    3           the tip, rounded at random to either bound    upper, lower and no value
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.binning.columns import axis_column, condition_column, value_column
from tasks.binning.entries import person_sql
from tasks.errors import DataError, SpecError
from tasks.grid import sql
from tasks.grid.axis import Axis
from tasks.linked.location import Location
from tasks.linked.partition import Cut, Partition, partitions
from tasks.reading import Column
from tasks.spec import AxisSpec, ChartSpec, Condition, Spec

UPPER, LOWER = 0, 1  # the values of a `Rounding`, besides one for no value

FOLLOWING_TYPES = ("bar", "histogram", "line", "area", "pie", "heatmap", "choropleth")
_MOST_REGIONS = 500  # of an axis; the model would have to group more, and they have no order


@dataclass(frozen=True)
class Rounding:
    """Rounds a number to one of its bounds, with the chances that keep the mean."""

    column: Column
    bounds: tuple[float, float]

    is_ordered = False

    def __len__(self) -> int:
        return 3

    @property
    def inside(self) -> int:
        return 2

    def select(self, rows: SiteRows) -> list[str]:
        name, (low, high) = rows.name(self.column), map(sql.number, self.bounds)
        upper = f"{name} > {low} + random() * ({high} - {low})"
        return [f"CASE WHEN {name} IS NULL THEN 2 WHEN {upper} THEN {UPPER} ELSE {LOWER} END"]

    def read(self, answers: Sequence[NDArray[Any]]) -> Ints:
        return np.asarray(answers[0], np.int64)


Part = Partition | Rounding | Location


@dataclass(frozen=True)
class Attribute:
    parts: tuple[Part, ...]  # two for a map

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.parts))

    @property
    def inside(self) -> tuple[int, ...]:
        """The shape of the values within its axes, which come first in each dimension."""
        return tuple(part.inside for part in self.parts)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_map(self) -> bool:
        return len(self.parts) > 1

    def by_value(self, part: int, by_class: Ints) -> Ints:
        """Spreads an array over one part's classes to all the values, which are in C order."""
        return by_class[np.unravel_index(np.arange(self.size), self.shape)[part]]


def follows_filters(chart: ChartSpec) -> bool:
    """Whether the model answers it. Days, which `per` divides by, cannot be told from rows."""
    is_plain = not (chart.per or chart.is_derived or chart.summarised)
    for channel, axis in chart.axes.items():
        is_too_fine = axis.hexagons or (axis.regions and axis.regions.count > _MOST_REGIONS)
        is_plain &= not (is_too_fine or (axis.per and channel != "x"))
    return chart.type in FOLLOWING_TYPES and chart.statistic.sides <= 2 and is_plain


def linked_charts(spec: Spec) -> dict[str, ChartSpec]:
    return {name: chart for name, chart in spec.charts.items() if follows_filters(chart)}


def scope_of(spec: Spec) -> list[Condition]:
    """The conditions that all linked charts share. The model holds only rows that meet them."""
    first, *others = linked_charts(spec).values()
    return [test for test in first.where if all(test in chart.where for chart in others)]


def formula_names(spec: Spec) -> dict[str, str]:
    """By `Column.name`, which for a formula is what it computes: the spec's name for it."""
    names = {}
    for name in (name for name, column in reversed(spec.columns.items()) if column.formula):
        # Read as labels and as numbers, between which month() differs.
        for test in (Condition(name, "==", "a label"), Condition(name, "<", 0)):
            with suppress(SpecError):
                names[condition_column(spec, test).name] = name
    return names


def stated_text(axis: AxisSpec) -> str:
    return axis.model_dump_json(exclude={"title", "kind", "regions"}, exclude_defaults=True)


def attributes_of(spec: Spec, axes: Mapping[str, Mapping[str, Axis]]) -> list[Attribute]:
    """`axes` is by chart and channel. One that it lacks is left out of the attributes."""
    cuts: dict[Column, list[Cut]] = defaultdict(list)
    others: dict[Part, None] = {}
    maps: list[tuple[Column, Column]] = []
    for name in axes:
        chart = spec.charts[name]
        for column, cut in _cuts(spec, chart, axes[name]):
            cuts[column].append(cut)
        if (summed := value_column(spec, chart)) and chart.value.bounds:
            others[Rounding(summed, chart.value.bounds)] = None
        others |= {Location.of(spec, name, c): None for c in axes[name] if chart.axes[c].lat}
        if chart.is_map and {"x", "y"} <= axes[name].keys():
            maps.append((axis_column(spec, chart, "x"), axis_column(spec, chart, "y")))

    parts = {column: partitions(column, each) for column, each in cuts.items()}
    attributes = []
    for lon, lat in maps:
        if lon != lat and lon in parts and lat in parts:
            attributes.append(Attribute((*parts.pop(lon), *parts.pop(lat))))
    alone: list[Part] = [part for each in parts.values() for part in each]
    return attributes + [Attribute((part,)) for part in (*alone, *others)]


def _cuts(spec: Spec, chart: ChartSpec, axes: Mapping[str, Axis]) -> Iterator[tuple[Column, Cut]]:
    for channel, axis in axes.items():
        if not (stated := chart.axes[channel]).lat:
            column = axis_column(spec, chart, channel)
            yield column, Cut(axis, column.kind, stated_text(stated))
    for test in chart.where:
        if test not in scope_of(spec):
            yield condition_column(spec, test), Cut(test, test.kind, tells_missing=False)
    for test in chart.statistic.conditions:
        yield condition_column(spec, test, chart.value.missing), Cut(test, test.kind)


def read_values(rows: SiteRows, attributes: Sequence[Attribute]) -> tuple[Ints, Ints]:
    """Combinations of values in the shape (attributes, combinations), and the rows with each."""
    selected = [[part.select(rows) for part in attribute.parts] for attribute in attributes]
    expressions = dict.fromkeys(each for parts in selected for part in parts for each in part)
    names = {expression: f"e{at}" for at, expression in enumerate(expressions)}
    listed = ", ".join(f"{expression} AS {name}" for expression, name in names.items())
    found = rows.query(f"SELECT {listed}, count(*) AS n FROM {_bounded_rows(rows)} GROUP BY ALL")
    values = np.zeros((len(attributes), len(found["n"])), np.int64)
    for at, (attribute, parts) in enumerate(zip(attributes, selected, strict=True)):
        for part, used in zip(attribute.parts, parts, strict=True):
            values[at] = values[at] * len(part) + part.read([found[names[each]] for each in used])
    return values, np.asarray(found["n"], np.int64)


def _bounded_rows(rows: SiteRows) -> str:
    """The rows in scope: of each person at most `max-rows`, picked at random, for all charts."""
    spec = rows.spec
    kept = f"(FROM rows WHERE {rows.meets(scope_of(spec))})"
    if not spec.privacy or not (who := person_sql(rows)):
        return kept
    if rows.query(f"SELECT count(*) AS n FROM {kept} WHERE {who} IS NULL")["n"][0]:
        person = spec.privacy.person
        raise DataError(
            f"some rows have no {person!r}, so there is no bound on what one person adds. "
            f'Fill it in, or give every chart where = [["{person}", "!=", ""]].'
        )
    rank = f"row_number() OVER (PARTITION BY {who} ORDER BY lot)"
    lots = f"(SELECT *, random() AS lot FROM {kept})"
    return f"(FROM {lots} QUALIFY {rank} <= {spec.privacy.max_rows})"
