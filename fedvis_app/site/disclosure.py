"""Who would learn what from a spec, in words for someone who has not read the threat model."""

from collections.abc import Iterator

from fedvis_app.site.interface import Terms
from tasks.binning.condition_counts import tested_conditions
from tasks.grid.layout import axis_type, smallest_areas, undeclared
from tasks.linked import describe_linked
from tasks.privacy import describe
from tasks.privacy.differential.budget import guarantee, rows_needed
from tasks.spec import ChartSpec, Condition, Spec
from tasks.statistics.explanations import pooled_besides, shown_besides


def who_learns_what(
    spec: Spec, sites: int, terms: Terms, own_rows: int | None = None
) -> Iterator[str]:
    unit = "people" if (spec.person or terms.by_people) and not spec.privacy else "rows"
    if formulas := {name: each.formula for name, each in spec.columns.items() if each.formula}:
        yield "Formulas, which can single people out, so that each needs a plain purpose:"
        yield from (f"  - {name} = {formula!r}" for name, formula in formulas.items())
    yield "The coordinator would learn:"
    yield "  - the spec, who takes part, how many exchanges it takes, and which site failed, if any"
    yield "  - no value, label, row count or error text"
    manner = "with noise" if spec.privacy else "exactly"
    yield f"Each of the {sites} sites would learn, of all sites' rows together, {manner}:"
    for name, chart in spec.asked.items():
        if name in spec.analyses:
            yield from _of_analysis(spec, name, max(chart.min_count, terms.min_count), unit)
            continue
        yield f"  - {name}: {measure(chart)}"
        for what, area in dict.fromkeys(smallest_areas(spec, name)):
            yield f"      down to {what}, which has {area:,.3g} km²"
        if not spec.privacy:
            yield f"      {_reach(chart, max(chart.min_count, terms.min_count), unit)}"
            squares = pooled_besides(chart, max(chart.min_count, terms.min_count))
            yield from (f"      and {extra}" for extra in squares)
        yield from (f"      and {extra}" for extra in _besides(chart, noised=bool(spec.privacy)))
    if spec.privacy and terms.coalition < sites:
        yield "The noise:"
        yield from (f"  - {line}" for line in _noise(spec, sites, terms.coalition, own_rows))
    elif not spec.privacy:
        yield "  A cell that only this site fills is this site's own figure. So is every cell, if"
        yield "  all the other sites get together and subtract their own rows."
    yield "Readers of the page and the tables would see:"
    if spec.linked:
        yield "  - the model, and so an estimate of any count over its axes, under any filter"
    for name, chart in spec.asked.items():
        fewest = max(chart.min_count, terms.min_count)
        cells = f"cells of {fewest} {unit} or more" if fewest > 1 else "every cell, even of one row"
        if analysis := spec.analyses.get(name):
            cells = analysis.shown_in_words()
        yield f"  - {name}: {'noised cells' if spec.privacy else cells}"
        extras = shown_besides(chart, fewest, noised=bool(spec.privacy))
        yield from (f"      {extra}" for extra in extras)


def _of_analysis(spec: Spec, name: str, fewest: int, unit: str) -> Iterator[str]:
    analysis = spec.analyses[name]
    held = spec.for_policy()
    parts = [held.charts[part] for part in held.parts_of(name).values()]
    yield f"  - {name}, a {analysis.type}:"
    yield from (f"      {line}" for line in dict.fromkeys(map(measure, parts)))
    if bare := [each.column for each in analysis.variables if each.is_undecided]:
        yield f"      and which of these hold numbers: {', '.join(bare)}"
    yield "      and their labels or a fine histogram, and how many rows lack a value"
    yield from (f"      and {line}" for line in analysis.pooled_in_words())
    if fewest > 1:
        yield f"      counts however few rows they have, and sums only over {fewest} {unit} or more"


def _noise(spec: Spec, sites: int, coalition: int, own_rows: int | None) -> list[str]:
    if not spec.linked:
        return describe(spec, sites, coalition)
    model = describe_linked(spec, sites, coalition, own_rows)
    return [guarantee(spec), *rows_needed(spec, sites, coalition), *model]


def _reach(chart: ChartSpec, fewest: int, unit: str) -> str:
    if chart.statistic.counts_rows or fewest < 2:
        return "in every cell, however few rows it has"
    return (
        f"the count in every cell, and the value only in cells of {fewest} {unit} or more, in "
        "which no site could subtract its own and be left with fewer"
    )


def measure(chart: ChartSpec) -> str:
    what = chart.statistic.sums_in_words()
    columns = " and ".join(dict.fromkeys(axis.in_words for axis in chart.axes.values()))
    what += f" by {columns}" if columns else ""
    return what + (f", where {_conditions(chart.where)}" if chart.where else "")


def _besides(chart: ChartSpec, *, noised: bool) -> Iterator[str]:
    for channel in undeclared(chart):
        column = " and ".join(chart.axes[channel].columns)
        yield (
            f"to find the axis of {column}: noisy histograms of its numbers or dates, or those "
            "labels whose noisy count at one site passes a threshold, with that count"
            if noised
            else axis_type(chart, channel).found_from.format(column)
        )
    if not noised:
        yield "how many rows are missing a value or lie outside the axes"
        if tested_conditions(chart):
            yield "how many rows meet each condition alone, if they are few"
        if chart.is_map and undeclared(chart):
            yield "the number of rows on a finer map, from which its cells are chosen"
        if chart.model == "paper":
            yield "the paper network's updates, which can say more than the chart"


def _conditions(conditions: tuple[Condition, ...]) -> str:
    return " and ".join(test.in_signs() for test in conditions)
