"""Which columns a spec reads, and as what."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from tasks.errors import SpecError
from tasks.formula.checking import Definitions
from tasks.formula.syntax import FormulaError
from tasks.reading import Column, ReadOptions
from tasks.reading.site_formulas import site_formula
from tasks.spec import ChartSpec, Condition, Spec
from tasks.spec.conditions import ColumnKind, Scalar

Role = Literal["axis", "value", "filter", "person"]


def _stored(spec: Spec, name: str, kind: ColumnKind, missing: tuple[Scalar, ...] = ()) -> Column:
    everywhere = spec.columns[name].missing if name in spec.columns else ()
    return Column(name, kind, everywhere + missing)


def _column(spec: Spec, name: str, kind: ColumnKind, missing: tuple[Scalar, ...] = ()) -> Column:
    if name not in spec.columns or spec.columns[name].formula is None:
        return _stored(spec, name, kind, missing)
    try:
        formula = _definitions(spec).formula(name, kind)
    except FormulaError as error:
        raise SpecError(f"the formula of {name!r}: {error}") from None
    return Column.computed(formula, kind, missing)


def _definitions(spec: Spec) -> Definitions:
    texts = {name: each.formula for name, each in spec.columns.items() if each.formula is not None}
    return Definitions(texts, {name: each.missing for name, each in spec.columns.items()})


def check_formulas(spec: Spec) -> None:
    """Each is allowed, fits its uses, and leaves the column that names people alone."""
    person = person_column(spec)
    for name in _definitions(spec).texts:
        read = [each.name for each in _column(spec, name, "label").sources]
        if person and person.name in (name, *read):
            raise SpecError(
                f"the formula of {name!r}: {person.name!r} names people, so no formula may read "
                "or replace it. Use another column."
            )
    spec_columns(spec)


def axis_column(spec: Spec, chart: ChartSpec, channel: str) -> Column:
    axis = chart.axes[channel]
    return _column(spec, axis.column, chart.reads(channel), axis.missing)


def axis_columns(spec: Spec, chart: ChartSpec, channel: str) -> list[Column]:
    """`axis_column`, and for an axis of places the latitude after it."""
    axis = chart.axes[channel]
    return [_column(spec, name, chart.reads(channel), axis.missing) for name in axis.columns]


def value_column(spec: Spec, chart: ChartSpec) -> Column | None:
    name = chart.statistic.column
    return _column(spec, name, "number", chart.value.missing) if name else None


def condition_column(spec: Spec, condition: Condition, missing: tuple[Scalar, ...] = ()) -> Column:
    return _column(spec, condition.column, condition.kind, missing)


def identified(spec: Spec, conditions: Iterable[Condition]) -> set[Condition]:
    """With each formula's identity for its name, so that two specs' conditions can be compared."""
    return {test._replace(column=condition_column(spec, test).name) for test in conditions}


def person_column(spec: Spec) -> Column | None:
    person = spec.privacy.person if spec.privacy else spec.person
    return _stored(spec, person, "label") if person else None


def columns_by_role(spec: Spec, chart: ChartSpec) -> dict[Role, list[Column]]:
    summed, person, value = value_column(spec, chart), person_column(spec), chart.value
    shared = [
        condition_column(spec, condition, value.missing) for condition in chart.statistic.conditions
    ]
    return {
        "axis": [each for channel in chart.axes for each in axis_columns(spec, chart, channel)],
        "value": [summed] if summed else shared,
        "filter": [condition_column(spec, condition) for condition in chart.where],
        "person": [person] if person else [],
    }


def sources_by_role(spec: Spec, chart: ChartSpec) -> dict[Role, list[Column]]:
    """With the columns that a formula reads in its place."""
    return {
        role: [source for column in columns for source in column.sources]
        for role, columns in columns_by_role(spec, chart).items()
    }


def spec_columns(spec: Spec) -> list[Column]:
    """Those that a site must have."""
    return list(dict.fromkeys(each for column in used_columns(spec) for each in column.sources))


def used_columns(spec: Spec) -> list[Column]:
    charts = [*spec.charts.values(), *(spec.for_policy().charts.values() if spec.analyses else ())]
    roles = (columns_by_role(spec, chart) for chart in charts)
    used = (column for by_role in roles for columns in by_role.values() for column in columns)
    return list(dict.fromkeys(used))


def names_people(spec: Spec, chart: ChartSpec, person: str) -> bool:
    """Whether the chart would pool anything by, or of, that column's values."""
    by_role = sources_by_role(spec, chart)
    return any(column.name == person for column in (*by_role["axis"], *by_role["value"]))


def hour_only(spec: Spec, columns: list[Column], options: ReadOptions) -> set[str]:
    """The stored columns of which only the hour is used, so that they may be times with no date."""
    uses: list[tuple[Column, bool]] = []  # with whether that use needs no date
    for chart in spec.charts.values():
        tests = (*chart.where, *chart.statistic.conditions)
        uses += [(condition_column(spec, test), False) for test in tests]
        uses += [
            (axis_column(spec, chart, at), axis.is_time_of_day and not (axis.range or chart.per))
            for at, axis in chart.axes.items()
        ]
    uses += [(column, False) for column in columns if column.formula]
    agreed = [each for column, clock in uses for each in _clock_uses(column, clock)]
    stored = [
        (each.name, each_clock)
        for column, clock in agreed
        for each, each_clock in _clock_uses(
            replace(column, formula=site_formula(column, options)), clock
        )
        if each.kind == "time"
    ]
    return {name for name, _ in stored} - {name for name, clock in stored if not clock}


def _clock_uses(column: Column, clock: bool) -> list[tuple[Column, bool]]:
    if not column.formula:
        return [(column, clock)]
    return [
        (Column.read_by(leaf), by.operation in ("hour", "minute") if by else clock)
        for leaf, by in column.formula.readings()
    ]
