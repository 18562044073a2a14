"""Names the conditions that too few rows meet. The usual cause is a misspelt label."""

from tasks.arrays import Ints
from tasks.binning.condition_counts import tested_conditions
from tasks.spec import ChartSpec, Condition
from tasks.statistics.features import HITS, RowCounts, Tally

_MOST_NAMED = 10
_NOISE_PEAK = 6  # standard deviations, which noise alone passes in one cell of 10,000
_REMEDY = "Check the spelling and the values against the data."


def unmet_notes(
    chart: ChartSpec, meeting: Ints, rows: RowCounts, pooled: Tally, min_count: int
) -> tuple[str, ...]:
    """They read the same for every count under min-count, zero included.

    `pooled` has the cells whose values were pooled.
    """
    fewest = max(min_count, 1)
    too_few = f"Fewer than {fewest:,} rows have" if fewest > 1 else "No row has"
    counts = zip(tested_conditions(chart), meeting, strict=True)
    if unmet := list(dict.fromkeys(_quoted(test) for test, count in counts if count < fewest)):
        more = f", or {len(unmet) - _MOST_NAMED:,} more" * (len(unmet) > _MOST_NAMED)
        return (f"{too_few} {', or '.join(unmet[:_MOST_NAMED])}{more}. {_REMEDY}",)
    if chart.where and rows.missing + rows.outside + rows.rare + rows.binned < fewest:
        return (f"{too_few} {_all_of(chart.where)}. Loosen `where`.",)
    if HITS in pooled.features and pooled.features[HITS].sum() < fewest <= pooled.count.sum():
        tests = _all_of((*chart.where, *chart.statistic.conditions))
        return (f"{too_few} {tests} in this chart's larger cells.",)
    return ()


def unmet_under_noise(chart: ChartSpec, pooled: Tally, noise: float) -> tuple[str, ...]:
    """Noise hides which condition it is, so all are named. `noise` is that on one count."""
    for conditions, rows in (
        (chart.where, pooled.count),
        (chart.statistic.conditions, pooled.features.get(HITS, pooled.count)),
    ):
        if conditions and rows.max(initial=0) < _NOISE_PEAK * noise + 1:
            return (f"Too few rows have {_all_of(conditions)} to stand above the noise. {_REMEDY}",)
    return ()


def _quoted(test: Condition) -> str:
    return f"{test.column} = “{test.operand}”" if isinstance(test.operand, str) else test.in_signs()


def _all_of(conditions: tuple[Condition, ...]) -> str:
    return " and ".join(test.in_signs() for test in conditions)
