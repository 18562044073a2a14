"""How many rows meet each of a chart's conditions alone, so that a misspelt one can be named."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from tasks.binning.columns import condition_column
from tasks.binning.filters import wanted_keys
from tasks.binning.site_rows import Answer, SiteRows
from tasks.spec import ChartSpec, Condition
from tasks.spec.conditions import Operand, Scalar
from tasks.spec.spelling import label_key, label_text


def tested_conditions(chart: ChartSpec) -> list[Condition]:
    """Its conditions, with one of its own for each label that they name: any may be misspelt."""
    return [each for each, _ in _tested(chart)]


def condition_counts_sql(rows: SiteRows, chart: ChartSpec) -> list[str]:
    """For a grouping query. Labels need none: they are counted when their spellings are listed."""
    return [
        f"count(*) FILTER ({rows.meets([test], missing)}) AS meets{at}"
        for at, (test, missing) in enumerate(_tested(chart))
        if test.kind != "label"
    ]


def _tested(chart: ChartSpec) -> Iterator[tuple[Condition, tuple[Scalar, ...]]]:
    """Each with the values that it takes as missing."""
    for tests, missing in ((chart.where, ()), (chart.statistic.conditions, chart.value.missing)):
        for test in tests:
            if test.kind != "label":
                yield test, missing
                continue
            for label in test.operands:
                yield Condition(test.column, "==", _as_label(label)), missing


def _as_label(operand: Operand) -> bool | str:
    return operand if isinstance(operand, bool) else label_text(operand)


def read_condition_counts(rows: SiteRows, chart: ChartSpec, groups: Answer) -> Iterator[int]:
    @cache
    def by_key(column: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for spelling, count in rows.label_counts(column).items():
            counts[label_key(spelling)] += count
        return counts

    for at, (test, missing) in enumerate(_tested(chart)):
        if test.kind == "label":
            counts = by_key(rows.name(condition_column(rows.spec, test, missing)))
            yield sum(counts[key] for key in wanted_keys(test))
        else:
            yield int(groups[f"meets{at}"].sum())
