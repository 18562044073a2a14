"""Which columns a spec reads, and as what."""

from dataclasses import replace
from typing import Literal

from tasks.reading import Column
from tasks.spec import ChartSpec, Condition, Spec
from tasks.spec.conditions import ColumnKind, Scalar

Role = Literal["axis", "value", "filter", "person"]


def _column(spec: Spec, name: str, kind: ColumnKind, missing: tuple[Scalar, ...] = ()) -> Column:
    everywhere = spec.columns[name].missing if name in spec.columns else ()
    return Column(name, kind, everywhere + missing)


def axis_column(spec: Spec, chart: ChartSpec, channel: str) -> Column:
    axis = chart.axes[channel]
    return _column(spec, axis.column, chart.reads(channel), axis.missing)


def value_column(spec: Spec, chart: ChartSpec) -> Column | None:
    name = chart.statistic.column
    return _column(spec, name, "number", chart.value.missing) if name else None


def condition_column(spec: Spec, condition: Condition, missing: tuple[Scalar, ...] = ()) -> Column:
    return _column(spec, condition.column, condition.kind, missing)


def person_column(spec: Spec) -> Column | None:
    person = spec.privacy.person if spec.privacy else spec.person
    return _column(spec, person, "label") if person else None


def columns_by_role(spec: Spec, chart: ChartSpec) -> dict[Role, list[Column]]:
    summed, person, value = value_column(spec, chart), person_column(spec), chart.value
    shared = [
        condition_column(spec, condition, value.missing) for condition in chart.statistic.conditions
    ]
    return {
        "axis": [axis_column(spec, chart, channel) for channel in chart.axes],
        "value": [summed] if summed else shared,
        "filter": [condition_column(spec, condition) for condition in chart.where],
        "person": [person] if person else [],
    }


def spec_columns(spec: Spec) -> list[Column]:
    roles = (columns_by_role(spec, chart) for chart in spec.charts.values())
    used = (column for by_role in roles for columns in by_role.values() for column in columns)
    return list(dict.fromkeys(used))


def names_people(spec: Spec, chart: ChartSpec, person: str) -> bool:
    """Whether the chart would pool anything by, or of, that column's values."""
    by_role = columns_by_role(spec, chart)
    return any(column.name == person for column in (*by_role["axis"], *by_role["value"]))


def marking_hours(spec: Spec, columns: list[Column]) -> list[Column]:
    """Those of which only the hour is used are marked, since they may be times with no date."""
    dated: set[str] = set()
    for chart in spec.charts.values():
        dated.update(
            each.column
            for each in (*chart.where, *chart.statistic.conditions)
            if each.kind == "time"
        )
        dated.update(
            axis.column
            for channel, axis in chart.axes.items()
            if chart.reads(channel) == "time" and (axis.part != "hour" or axis.range or chart.per)
        )
    hours = {a.column for chart in spec.charts.values() for a in chart.axes.values() if a.part}
    return [replace(column, hour_only=column.name in hours - dated) for column in columns]
