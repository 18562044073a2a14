"""A site's whole part in a run, as one program: discover, bin, pool, publish."""

from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from tasks.binning import Binned, SiteRows, tally_query, tally_rows
from tasks.binning.power_sums import FIXED_DECIMALS
from tasks.discovery import discover
from tasks.discovery.noisy import discover_noisily
from tasks.errors import LimitError, SpecError
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import is_declared, lay_out
from tasks.linked import analyse_linked, check_linked
from tasks.privacy import check_private, check_private_grid, noisy_sum
from tasks.publish.chart import Outcome, SiteView
from tasks.publish.publication import Pool, publish
from tasks.regressors import fit, regressor_of
from tasks.spec import ChartSpec, Spec
from tasks.statistics.features import COUNT, Fit, RowCounts
from tasks.statistics.precision import vote_on_decimals, with_decimals
from tasks.sums.program import Peers, Program, alone, concealed, summed, together


def check_spec(spec: Spec) -> None:
    """Refuse now whatever can be refused without reading a row."""
    if spec.privacy:
        check_private(spec)
    if spec.linked:
        check_linked(spec)
    for name, chart in spec.charts.items():
        if chart.task.parts_of_whole and not set(chart.groups or ()) <= set(chart.panels):
            raise SpecError(
                f"{name}: a {chart.type} draws parts of one whole, so its parts cannot each be "
                '100%. Normalize by "facet" or "frame", or not at all.'
            )
        if is_declared(chart):
            try:
                _check_grid(spec, name, lay_out(spec, name))
            except LimitError as error:
                raise SpecError(str(error)) from None


def read_ahead(rows: SiteRows) -> None:
    """Bin the charts that need no discovery, so that it can overlap with other start-up work."""
    for name, chart in rows.spec.charts.items():
        if is_declared(chart):
            rows.query(tally_query(rows, chart, lay_out(rows.spec, name)))


def analyse(
    rows: SiteRows,
    site: str,
    peers: Peers,
    *,
    min_count: int,
    coalition: int,
    resume: Mapping[str, bytes],
) -> Program[Outcome]:
    """`min_count` and `coalition` are the strictest site's; `resume` has models to train on."""
    min_counts = {name: max(each.min_count, min_count) for name, each in rows.spec.charts.items()}
    findings = yield from (
        discover_noisily(rows, peers, coalition)
        if rows.spec.privacy
        else discover(rows, peers, min_counts)
    )
    spec = rows.spec
    grids = {name: lay_out(spec, name, findings[name]) for name in spec.charts}
    for name, grid in grids.items():
        _check_grid(spec, name, grid)
    if spec.linked:
        return (yield from analyse_linked(rows, site, peers, grids, min_counts, coalition))

    binned: dict[str, Binned] = {}
    pools: dict[str, Pool] = {}
    pending = spec.charts
    while pending:  # a second time for charts that turn out to need more decimals
        spec = spec.with_charts(pending)
        binned |= {name: tally_rows(rows, chart, grids[name]) for name, chart in pending.items()}
        rows.close()
        programs = [
            _pool_noisily(spec, name, binned[name], peers, coalition)
            if spec.privacy
            else _pool_exactly(name, chart, binned[name], peers, resume.get(name))
            for name, chart in pending.items()
        ]
        pools |= dict(zip(pending, (yield from together(programs)), strict=True))
        pending = {name: finer for name in pending if (finer := pools[name].again)}

    charts, own_charts = publish(spec, binned, pools, min_counts, peers.sites)
    fates = {name: own.rows for name, own in binned.items()}
    view = SiteView(site, max(sum(astuple(each)) for each in fates.values()), own_charts, fates)
    errors = {name: pool.fit.errors for name, pool in pools.items() if pool.fit.errors}
    models = {name: pool.fit.model for name, pool in pools.items() if pool.fit.model}
    return Outcome(spec.title, charts, [view], errors, models)


def _check_grid(spec: Spec, name: str, grid: Grid) -> None:
    chart = spec.charts[name]
    regressor_of(chart, grid).check(grid, chart)
    if spec.privacy:
        check_private_grid(name, grid)


def _pool_exactly(
    name: str, chart: ChartSpec, own: Binned, peers: Peers, start: bytes | None
) -> Program[Pool]:
    parts: list[Program[Any]] = [
        fit(name, own.tally, chart, peers, start),
        summed(np.array(astuple(replace(own.rows, filtered=0)))),  # no chart speaks of those
        summed(own.meeting),
        vote_on_decimals(chart, own.finest, peers),
    ]
    program = together(parts)
    padded = not is_declared(chart) or (chart.value.decimals or 0) > FIXED_DECIMALS
    fitted, fates, meeting, decimals = yield from (concealed(program) if padded else program)
    again = with_decimals(name, chart, fitted.pooled, decimals) if decimals else None
    return Pool(fitted, RowCounts(*fates.tolist()), meeting, again=again)


def _pool_noisily(
    spec: Spec, name: str, own: Binned, peers: Peers, coalition: int
) -> Program[Pool]:
    """Nothing but the one noisy sum leaves the site. A model is fitted to it, here."""
    chart = spec.charts[name]
    noisy = yield from noisy_sum(spec, name, own.tally, peers, coalition)
    if chart.model == "table":
        return Pool(Fit(noisy.tally, 1, own.tally.grid.size), noisy=noisy)
    counts = replace(noisy.tally, features={COUNT: np.rint(noisy.tally.count).astype(np.int64)})
    return Pool(alone(lambda lone: fit(name, counts, chart, lone), peers), noisy=noisy)
