"""A site's whole part in a run, as one program: discover, bin, pool, publish."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tasks.analyses.evidence import History
from tasks.analyses.kinds import decide_kinds
from tasks.analyses.running import Analyses
from tasks.binning import Binned, SiteRows, tally_rows
from tasks.binning.columns import used_columns
from tasks.discovery import discover
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.grid.findings import Finding
from tasks.grid.layout import lay_out
from tasks.pooling.agreement import confirm_same_cells, library_versions
from tasks.pooling.counts import Counted, Counting, count
from tasks.pooling.exact import protect_and_sum
from tasks.pooling.noisy_table import pool_noisily
from tasks.pooling.sites import among_enough_sites
from tasks.privacy.memory.recall import Earlier
from tasks.privacy.memory.records import Memory, Record
from tasks.privacy.memory.sharing import share_records
from tasks.publish.chart import Chart, Outcome
from tasks.publish.exact_charts import ExactPage, publish_exactly
from tasks.publish.publication import Published, beside_own
from tasks.publish.ratios import with_ratios
from tasks.regressors import fit_alone
from tasks.spec import Spec
from tasks.spec_checks import check_grid, check_spec
from tasks.statistics.features import Fit
from tasks.sums.program import Peers, Program, all_have, together


def analyse(
    rows: SiteRows,
    site: str,
    peers: Peers,
    *,
    min_count: int,
    coalition: int,
    resume: Mapping[str, bytes],
    min_sites: int = 1,
    by_people: bool = False,
    memory: Memory | None = None,
    confirm: Callable[[Spec], None] = lambda spec: None,
) -> Program[Outcome]:
    """The rules are the strictest site's. `resume` has models to train on.

    `by_people` says that some site names a `person`, as the spec may for all. `confirm` is the
    site's policy again, for the parts that an analysis gains when a column turns out numeric.
    """
    if rows.spec.privacy:
        min_counts = _min_counts(rows.spec, min_count)
        return (yield from _analyse_noisily(rows, site, peers, min_counts, coalition))

    how = Counting(by_people or bool(rows.spec.person), remembers=memory is not None)
    first: list[Program[Any]] = [_count(rows, peers, min_count, how, resume, confirm)]
    first += [share_records(memory, peers), all_have(library_versions(), peers)] if memory else []
    (charts, *deployed), sites = yield from among_enough_sites(
        together(first), rows, peers, min_sites
    )
    (records, moment), same_libraries = deployed or (([], 0), True)
    of_charts = [record for record in records if not record.stored.result]
    earlier = [Earlier(record, memory, rows) for record in of_charts] if memory else None
    of_analyses = [record for record in records if record.stored.result]
    remembered = History(memory, earlier or [], of_analyses, moment) if memory else None
    analyses = Analyses(rows, charts, remembered, peers)

    def settle_page() -> Program[ExactPage]:
        context = yield from protect_and_sum(rows, charts, earlier, peers, analyses.stage)
        yield from analyses.guard()
        recounted = context.recounted if memory else None
        page = publish_exactly(rows.spec, charts, recounted, context.occupancy, sites)
        if not same_libraries:
            yield from confirm_same_cells(page.charts.values(), peers)
        if memory:
            for table, shown in analyses.to_record(page).items():
                memory.keep(
                    Record.of(table, shown, moment, memory.members), context.fingerprints[table]
                )
        analyses.page = page
        return page

    side_by_side: list[Program[Any]] = [settle_page(), analyses.run()]
    page, results = yield from together(side_by_side)

    fits = {name: each.fit for name, each in charts.items()}
    for name, each in page.charts.items():
        if each.chart.spec.model == "field" and len(each.drawn.cells) < len(
            fits[name].pooled.cells
        ):
            fits[name], page.charts[name] = _without_hidden_cells(fits[name], each, peers)
    binned = {name: each.own for name, each in charts.items()}
    return _outcome(rows.spec, site, page.charts, binned, fits, results)


def _min_counts(spec: Spec, floor: int) -> dict[str, int]:
    return {name: max(chart.min_count, floor) for name, chart in spec.charts.items()}


def _count(
    rows: SiteRows,
    peers: Peers,
    min_count: int,
    how: Counting,
    resume: Mapping[str, bytes],
    confirm: Callable[[Spec], None],
) -> Program[dict[str, Counted]]:
    if (decided := (yield from decide_kinds(rows, peers))) is not rows.spec:
        confirm(decided)
        check_spec(decided)
        rows.spec = decided
        for column in used_columns(decided):  # all at once, so that the rows are read once more
            rows.name(column)
    min_counts = _min_counts(rows.spec, min_count)
    findings = yield from discover(rows, peers, min_counts, by_people=how.by_people)
    grids = _lay_out(rows.spec, findings)
    programs = [
        count(rows, name, grid, min_counts[name], how, peers, resume.get(name))
        for name, grid in grids.items()
    ]
    return dict(zip(grids, (yield from together(programs)), strict=True))


def _without_hidden_cells(trained: Fit, shown: Published, peers: Peers) -> tuple[Fit, Published]:
    """The model that is saved, and whose size is stated, has seen only what the chart shows."""
    chart = shown.chart
    closest = chart.spec.model_copy(update={"tolerance": 1e-9})
    again = fit_alone(chart.name, shown.drawn, closest, peers, quietly=True)
    chart = replace(chart, method=replace(chart.method, parameters=again.parameters))
    return replace(trained, model=again.model), replace(shown, chart=chart)


def _analyse_noisily(
    rows: SiteRows, site: str, peers: Peers, min_counts: Mapping[str, int], coalition: int
) -> Program[Outcome]:
    """Nothing but noisy sums leaves the site. A model is fitted to its chart's, here."""
    from tasks.discovery.noisy import discover_noisily
    from tasks.linked import analyse_linked

    findings = yield from discover_noisily(rows, peers, coalition)
    spec, grids = rows.spec, _lay_out(rows.spec, findings)
    if spec.linked:
        return (yield from analyse_linked(rows, site, peers, grids, min_counts, coalition))
    binned = {name: tally_rows(rows, spec.charts[name], grid) for name, grid in grids.items()}
    rows.close()
    sums = [
        pool_noisily(spec, n, own, min_counts[n], peers, coalition) for n, own in binned.items()
    ]
    pooled = dict(zip(grids, (yield from together(sums)), strict=True))
    charts = {name: chart for name, (chart, _) in pooled.items()}
    fits = {name: fit for name, (_, fit) in pooled.items()}
    return _outcome(spec, site, charts, binned, fits, {})


def _outcome(
    spec: Spec,
    site: str,
    published: Mapping[str, Published],
    binned: Mapping[str, Binned],
    fits: Mapping[str, Fit],
    results: Mapping[str, Chart],
) -> Outcome:
    """An analysis takes the place of its parts. The first of those says what became of its rows."""
    spec, published, binned = with_ratios(spec, published, binned)
    first = {name: next(iter(spec.parts_of(name).values())) for name in results}
    drawn = {name: published[name] for name in spec.asked if name not in results}
    binned = {name: binned[first.get(name, name)] for name in spec.asked}
    charts, view = beside_own(spec, site, drawn, binned)
    charts = {name: results[name] if name in results else charts[name] for name in spec.asked}
    for name, analysis in spec.analyses.items():
        if host := analysis.drawn_on(charts[name], charts):
            charts[host.name] = host
            del charts[name]
    errors = {name: each.errors for name, each in fits.items() if each.errors}
    models = {name: each.model for name, each in fits.items() if each.model}
    return Outcome(spec.title, charts, [view], errors, models)


def _lay_out(spec: Spec, findings: Mapping[str, Mapping[str, Finding | Axis]]) -> dict[str, Grid]:
    grids = {name: lay_out(spec, name, findings[name]) for name in spec.charts}
    for name, grid in grids.items():
        check_grid(spec, name, grid)
    return grids
