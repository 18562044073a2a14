"""For `fedvis check`: what a chart's value discloses beyond its sums, and what is made of them."""

from collections.abc import Iterator

from tasks.charts.quantiles import rows_for
from tasks.spec import ChartSpec


def pooled_besides(chart: ChartSpec, min_count: int) -> Iterator[str]:
    """By the members, in an exact run."""
    if chart.has_interval and min_count != 2:
        yield f"the sum of squared deviations of {chart.value.mean}, for each mean's interval"


def shown_besides(chart: ChartSpec, min_count: int, *, noised: bool) -> Iterator[str]:
    statistic = chart.statistic
    if chart.has_interval and not noised:
        yield (
            "no intervals, since with a min-count of 2 they could give both of a pair's values"
            if min_count == 2
            else "each mean's interval, and so its sd, unless that would give a value away"
        )
    if ranked := statistic.ranked:
        rows = max(min_count, 1) * rows_for(ranked[1])
        yield f"only the {statistic.title(str)}, to a bin's width, of {rows:,} rows or more"
    if chart.value.ratio:
        yield f"only {statistic.title(str)} and its rows, where both sums pass every rule"
    if compare := chart.compare:
        base = "the period before" if compare.is_previous else compare.against
        yield f"only each one's {compare.by} against {base}, worked out from those cells alone"
    elif chart.is_derived:
        what = f"rolling averages of {chart.rolling}" if chart.rolling else "running totals"
        yield f"as {what}, worked out from those cells alone"
