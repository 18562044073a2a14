"""What a fit's caption says of its rows.

Beside a chart of all 227 rows, "n = 226" would show that one person lacks a value. So where the
rows left out, or the events or other rows among them, are under `min-count`, a count is a range.
"""

from tasks.analyses.evidence import Evidence
from tasks.regression.headcount import Headcount
from tasks.regression.likelihoods import Family
from tasks.regression.model_spec import EVENTS, ROWS

_METHODS = {
    "linear": "Linear regression",
    "logistic": "Logistic regression",
    "poisson": "Poisson regression",
    "cox": "Cox regression, stratified by site, with Efron's ties",
}


def fit_notes(evidence: Evidence, family: Family, counted: Headcount, total: float) -> list[str]:
    """`total` is of a Poisson outcome."""
    size = _size(evidence, counted)
    if events := f"{total:,.10g}" if family == "poisson" else _events(evidence, counted):
        size += f", with {events} events"
    manner = "Student's" if family == "linear" else "Wald's"
    if counted.pooling.is_clustered:
        manner = "cluster-robust, since people have several rows"
    intervals = f"95% intervals and p-values are {manner}."
    return [f"{_METHODS[family]}: {size}.", intervals, _left_out(size)]


def correlation_notes(evidence: Evidence, counted: Headcount) -> list[str]:
    size = _size(evidence, counted)
    return [f"Pearson's r: {size} for every pair.", _left_out(size)]


def _left_out(size: str) -> str:
    ranged = ", and a range stands for a count that would show how few they are" * (" to " in size)
    return f"Rows that lack any of its values are left out{ranged}."


def _rows_of(evidence: Evidence, part: str) -> int:
    return int(evidence.parts[part].table.pooled.count.sum())


def _size(evidence: Evidence, counted: Headcount) -> str:
    pooling, everyone = counted.pooling, _rows_of(evidence, ROWS)
    if 0 < everyone - pooling.rows < pooling.min_count:
        return f"n = {everyone - pooling.min_count + 1:,} to {everyone:,}"
    return f"n = {pooling.rows:,}" + f" rows of {pooling.people:,} people" * pooling.is_clustered


def _events(evidence: Evidence, counted: Headcount) -> str | None:
    """None too if another chart needs them hidden, or if all but a few rows are events."""
    rows, few = counted.pooling.rows, counted.pooling.min_count - 1
    if EVENTS not in evidence.parts or not evidence.parts[EVENTS].is_whole:
        return None
    if 0 < rows - counted.events <= few:
        return None
    everyone, left_out = _rows_of(evidence, EVENTS), _rows_of(evidence, ROWS) - rows
    lost = everyone - counted.events
    if 0 < left_out <= few or 0 < lost <= few:
        return f"{everyone - few:,} to {everyone:,}"
    if 0 < left_out - lost <= few:
        return f"{everyone - left_out:,} to {everyone - left_out + few:,}"
    return f"{counted.events:,}"
