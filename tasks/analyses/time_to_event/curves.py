"""A survival analysis from its settled parts to its result.

The result has a cell for each step of each curve. Its `figures` have the test, the grid, and
each curve's totals, median and numbers at risk, under keys such as "median (Women)".
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tasks.analyses.evidence import Evidence, Outset, SettledPart
from tasks.analyses.time_to_event.curve_steps import Cuts
from tasks.analyses.time_to_event.follow_up import (
    Exits,
    FollowUp,
    count_fractions,
    find_grid,
    pool_exits,
)
from tasks.analyses.time_to_event.kaplan_meier import log_rank, surviving
from tasks.analyses.time_to_event.risk_sets import MAX_TIMES, RiskSets, pool_risk_sets
from tasks.arrays import Floats, Ints
from tasks.binning.condition_counts import tested_conditions
from tasks.charts.survival_curves import (
    GRID,
    LOG_RANK,
    RISK_INTERVAL,
    WITHHELD,
    at_risk_name,
    figure_key,
)
from tasks.grid.axes.bins import Bins
from tasks.grid.axis import Axis
from tasks.privacy.differencing.shared_values import Overlaps
from tasks.privacy.tabulation import Tabulation
from tasks.publish.chart import Chart
from tasks.publish.unmet import unmet_notes
from tasks.spec.conditions import Conditions
from tasks.sums.program import Program, together

MAX_CURVES = 10
_MOST_INTERVALS = 8  # between numbers at risk
_HALF = 0.5 + 1e-12  # a product of fractions may miss a half by its rounding


@dataclass(frozen=True)
class _Survey:
    groups: Ints
    grid: Floats
    fractions: int


def survey_ahead(outset: Outset, event: Conditions) -> Program[_Survey | None]:
    """Finds the grid as the mean times are pooled, for those groups. Hiding seldom takes one."""
    yield from outset.until_sums_are_chosen()
    table = outset.tables["follow-up"]
    cells = table.pooled.cells[table.known]
    if outset.is_waiting or not table.fresh.any() or len(cells) > MAX_CURVES:
        return None
    own = FollowUp.read(outset.rows, table, event, cells)
    return (yield from _survey(own, cells, outset.min_count))


def _survey(own: FollowUp, cells: Ints, min_count: int) -> Program[_Survey]:
    both: list[Program[Any]] = [find_grid(own, len(cells), max(min_count, 1)), count_fractions(own)]
    return _Survey(cells, *(yield from together(both)))


def estimate_curves(evidence: Evidence, event: Conditions) -> Program[Chart]:
    chart = yield from _curves(evidence, event)
    return chart.noted(*_unmet(evidence, event))


def _curves(evidence: Evidence, event: Conditions) -> Program[Chart]:
    everyone, events = evidence.parts["follow-up"], evidence.parts["events"]
    method, cells = evidence.method, everyone.table.pooled.cells[everyone.shown]
    cells = np.setdiff1d(cells, _with_hidden_events(everyone.table, events))
    if not (events.shown.any() and len(cells)):
        return _withheld(evidence)
    if len(cells) > MAX_CURVES:
        raise evidence.failure(
            f"it would have over {MAX_CURVES} curves. Give `color` fewer `categories`, or `top`."
        )
    own = FollowUp.read(evidence.rows, everyone.table, event, cells)
    survey = evidence.ahead
    if not (isinstance(survey, _Survey) and np.array_equal(survey.groups, cells)):
        survey = yield from _survey(own, cells, method.min_count)
    grid = survey.grid
    exits = yield from pool_exits(own, len(cells), grid, by_people=method.by_people)
    large = np.array([Cuts(exits.of(at), method.min_count).is_large for at in range(len(cells))])
    exits, cells = exits.of(large), cells[large]
    if not exits.events.any():
        return _withheld(evidence)
    own = FollowUp.read(evidence.rows, everyone.table, event, cells)
    sets = yield from pool_risk_sets(own, exits, grid, survey.fractions, evidence.peers)
    if sets is None:
        raise evidence.failure(
            f"its events have over {MAX_TIMES:,} different times. Round them with a formula."
        )
    chart = _published(evidence, cells, grid, exits, sets)
    return (
        chart.noted(*_notes(evidence, grid, len(cells)))
        if len(chart.cells)
        else _withheld(evidence)
    )


def _with_hidden_events(everyone: Tabulation, events: SettledPart) -> Ints:
    """Those groups. Each part has found its own axis, so their positions need not agree."""
    hidden = events.table.pooled.cells[~events.shown]
    if "color" not in everyone.channels:
        return hidden
    pairs = Overlaps([everyone, events.table]).positions(everyone, "color", events.table, "color")
    return np.asarray(pairs[0, np.isin(pairs[1], hidden)])


def _published(
    evidence: Evidence, groups: Ints, grid: Floats, exits: Exits, sets: RiskSets
) -> Chart:
    """`groups` are the curves' positions on the colour's axis."""
    axes, min_count = _axes(evidence, np.append(0, grid)), evidence.method.min_count
    colours = axes.get("color")
    estimates, interval = surviving(sets, grid), _risk_interval(exits, grid, min_count)
    figures = {GRID: float(grid[0]), RISK_INTERVAL: float(grid[interval - 1])}
    rows = exits.events + exits.censored
    left = rows.sum(axis=1, keepdims=True) - np.cumsum(rows, axis=1)[:, :-1]
    is_shown = np.zeros(left.shape, bool)
    for at, position in enumerate(groups.tolist()):
        cuts, halved = Cuts(exits.of(at), min_count), np.flatnonzero(estimates[0, at] <= _HALF)
        median = int(halved[0]) if len(halved) else None
        ticks = [tick for tick in range(interval - 1, len(grid), interval) if left[at, tick]]
        steps, counted = cuts.choose(median, ticks)
        is_shown[at, steps] = True
        totals = {"rows": rows[at].sum(), "events": exits.events[at].sum()} if steps else {}
        totals |= {at_risk_name(grid[tick]): left[at, tick] for tick in counted}
        if steps and median is not None and median <= steps[-1]:
            totals["median"] = grid[median]
        label = colours.names[position] if colours else None
        figures |= {figure_key(name, label): float(each) for name, each in totals.items()}

    table, drawn = evidence.parts["follow-up"].table, is_shown.any(axis=1)
    if drawn.sum() > 1 and (p := log_rank(sets.events[drawn], sets.at_risk[drawn])) is not None:
        figures[LOG_RANK] = p
    if absent := np.setdiff1d(table.pooled.cells[table.large], groups[drawn]).size:
        figures[WITHHELD] = absent  # groups under min-count are not counted: they are a secret
    cut, curve = np.nonzero(is_shown.T)
    share, low, high = estimates[:, curve, cut]
    chart = evidence.result(
        _axes(evidence, np.append(0, grid)[: cut.max(initial=0) + 2]),
        (cut + 1) * (len(colours) if colours else 1) + groups[curve],
        share,
        "Share surviving",
        low=low,
        high=high,
        figures=figures,
    )
    if not colours or not len(cut):
        return chart
    sizes = np.bincount(groups, rows.sum(axis=1), len(colours)).astype(float)
    return chart.taken("color", colours.published(np.unique(groups[curve]), sizes))


def _axes(evidence: Evidence, times: Floats) -> dict[str, Axis]:
    """A cell is at the time that starts its bin."""
    axes = evidence.parts["follow-up"].table.grid.axes
    edges = (*times.tolist(), float(f"{times[-1] + times[1]:.15g}"))
    return axes | {"x": Bins(axes["x"].column, axes["x"].title, edges, cut=True)}


def _risk_interval(exits: Exits, grid: Floats, min_count: int) -> int:
    """The spans between two numbers at risk, so that those are at round times."""
    later = np.cumsum(exits.people.sum(axis=0)[::-1])[::-1]
    followed = int((later >= max(min_count, 1)).sum())
    is_round = [f"{time:e}"[:8] in ("1.000000", "2.000000", "5.000000") for time in grid]
    choices = np.flatnonzero(is_round) + 1
    return int(choices[choices * _MOST_INTERVALS >= followed][0])


def _withheld(evidence: Evidence) -> Chart:
    axes = {"x": _axes(evidence, np.array([0.0, 1.0]))["x"]}
    nothing, fewest = np.zeros(0), evidence.method.min_count
    arrays = {"low": nothing, "high": nothing}
    chart = evidence.result(axes, np.zeros(0, np.int64), nothing, "Share surviving", **arrays)
    return chart.noted(f"No curve is shown. {_why_absent(fewest)}")


def _why_absent(min_count: int) -> str:
    if min_count < 2:
        return "No row has an event."
    return (
        f"A curve is withheld if fewer than {min_count:,} of its people have an event or are "
        "censored, or if it would give a small group away beside another chart, an earlier run or "
        "a site's own rows."
    )


def _unmet(evidence: Evidence, event: Conditions) -> tuple[str, ...]:
    """Of the conditions that the spec wrote, and not of those that ask for any value."""
    counted, analysis = evidence.parts["events"].counted, evidence.analysis
    chart = counted.cells.chart
    written = chart.model_copy(update={"where": (*analysis.where, *event)})
    meeting = dict(zip(tested_conditions(chart), counted.meeting, strict=True))
    counts = np.array([meeting[test] for test in tested_conditions(written)])
    fewest = evidence.method.min_count
    return unmet_notes(written, counts, counted.rows, counted.cells.pooled, fewest)


def _notes(evidence: Evidence, grid: Floats, curves: int) -> list[str]:
    fewest, everyone = evidence.method.min_count, evidence.parts["follow-up"]
    merged = f", and each has at least {fewest:,} people's events" if fewest > 1 else ""
    notes = [
        f"Steps end at multiples of {grid[0]:g}{merged}. The times within a step are not "
        "shown, and a median is given as a span of that grid.",
        "Rows with a missing or negative time, or no known outcome, are left out.",
    ]
    if fewest > 1:
        notes.append(
            "A curve ends where too few remain, and a dash replaces a number at risk that would "
            "give a small group away."
        )
    if "color" in everyone.table.grid.axes and fewest > 1:
        # Said whether or not one is, since a rare label is itself a secret.
        notes.append(_why_absent(fewest) + " The test leaves it out." * (curves > 1))
    return notes
