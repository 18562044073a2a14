"""Which earlier runs a spec overlaps, since two answers can say more than either alone."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import product

from fedvis_app.site.audit_log import AuditLog
from fedvis_app.site.disclosure import measure
from fedvis_app.site.past_runs import past_runs
from tasks.binning.columns import columns_by_role, sources_by_role
from tasks.errors import SpecError
from tasks.spec import ChartSpec, Spec

MAX_LISTED = 10


class Overlap(IntEnum):
    """Of two charts, closest first."""

    SHIFTED = 0
    REPEATED = 1
    SHARED_COLUMN = 2
    NONE = 3


_WORDS = {
    Overlap.SHIFTED: "the same figure under another filter or other bins",
    Overlap.REPEATED: "the same figure",
    Overlap.SHARED_COLUMN: "a column in common",
}
_SUBTRACTING = {
    Overlap.SHIFTED: "Subtracting the two can single out the few rows in between.",
    Overlap.REPEATED: "Subtracting the two can single out the rows that have changed since.",
}


def overlaps_in_words(spec: Spec, dataset: str, audit: AuditLog) -> Iterator[str]:
    found, apart = [], 0
    for text, runs in reversed(_earlier_runs(audit, dataset).items()):
        which = f"run {runs[-1]}" + (f" and {len(runs) - 1} more like it" if runs[1:] else "")
        try:
            overlap, words = _closest(spec, Spec.from_text(text))
        except SpecError:
            overlap, words = Overlap.SHARED_COLUMN, ["its spec is not one that this release reads"]
        if overlap is Overlap.NONE:
            apart += len(runs)
        else:
            found.append((overlap, which, words))
    found.sort(key=lambda each: each[0])
    yield f"Earlier runs on {dataset} that it overlaps:" + ("" if found else " none.")
    for _, which, words in found[:MAX_LISTED]:
        yield f"  - {which}"
        yield from (f"      {line}" for line in words)
    if rest := found[MAX_LISTED:]:
        yield f"  - the runs of {len(rest)} more specs, none closer. `fedvis site audit` has them."
    if apart:
        yield f"Earlier runs that share only its rows, and no column: {apart}."


def _earlier_runs(audit: AuditLog, dataset: str) -> dict[str, list[str]]:
    """By spec, in the order of last use. A run counts once this site has sent anything in it."""
    runs: dict[str, list[str]] = {}
    for run in past_runs(audit, dataset):
        runs[run.spec_text] = [*runs.pop(run.spec_text, []), run.name]
    return runs


def _closest(spec: Spec, earlier: Spec) -> tuple[Overlap, list[str]]:
    """The closest pair of a chart now and a chart then. An analysis goes by its parts."""
    spec, earlier = spec.for_policy(), earlier.for_policy()
    overlap, name, old_name = min(
        (_overlap(spec, spec.charts[now], earlier, earlier.charts[then]), now, then)
        for now, then in product(spec.charts, earlier.charts)
    )
    if overlap is Overlap.NONE:
        return overlap, []
    manner = "with noise" if earlier.privacy else "exactly"
    words = [
        f"gave {measure(earlier.charts[old_name])}, {manner}",
        f"{name} has {_WORDS[overlap]}.",
    ]
    if overlap in _SUBTRACTING and not (spec.privacy or earlier.privacy):
        words.append(_SUBTRACTING[overlap])
    return overlap, words


def _overlap(spec: Spec, chart: ChartSpec, earlier: Spec, old: ChartSpec) -> Overlap:
    now, then = stored_columns(spec, chart), stored_columns(earlier, old)
    if (now["axis"], now["value"]) == (then["axis"], then["value"]):
        same = _cells(spec, chart) == _cells(earlier, old)
        return Overlap.REPEATED if same else Overlap.SHIFTED
    shared = set().union(*now.values()) & set().union(*then.values())
    return Overlap.SHARED_COLUMN if shared else Overlap.NONE


def stored_columns(spec: Spec, chart: ChartSpec) -> dict[str, set[str]]:
    """By role, with those that a formula reads in its place."""
    by_role = sources_by_role(spec, chart)
    return {role: {column.name for column in by_role[role]} for role in ("axis", "value", "filter")}


def _cells(spec: Spec, chart: ChartSpec) -> tuple[object, ...]:
    """What decides which rows each of a chart's figures rests on."""
    columns = columns_by_role(spec, chart)  # a formula goes by what it computes
    return list(chart.axes.values()), chart.where, chart.value, spec.timezone, columns
