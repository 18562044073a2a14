"""A site's whole part in a run, as one program: discover, bin, pool, publish."""

from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from tasks.binning import SiteRows, tally_query, tally_rows
from tasks.discovery import discover
from tasks.errors import LimitError, SpecError
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import is_declared, lay_out
from tasks.privacy import check_private, check_private_grid, noisy_sum
from tasks.publish.chart import Outcome, SiteView
from tasks.publish.publication import Binned, Pool, publish
from tasks.regressors import fit, regressor_of
from tasks.spec import Spec
from tasks.statistics.features import COUNT, Fit, RowCounts
from tasks.sums.program import Ask, Peers, Program, alone, concealed, together


def check_spec(spec: Spec) -> None:
    """Refuse now whatever can be refused without reading a row."""
    if spec.privacy:
        check_private(spec)
    for name, chart in spec.charts.items():
        if is_declared(chart):
            try:
                _check_grid(spec, name, lay_out(spec, name))
            except LimitError as error:
                raise SpecError(str(error)) from None


def read_ahead(scan: SiteRows) -> None:
    """Bin the charts that need no discovery, so that it can overlap with other start-up work."""
    for name, chart in scan.spec.charts.items():
        if is_declared(chart):
            scan.query(tally_query(scan, chart, lay_out(scan.spec, name)))


def analyse(
    scan: SiteRows,
    site: str,
    peers: Peers,
    *,
    min_count: int,
    coalition: int,
    resume: Mapping[str, bytes],
) -> Program[Outcome]:
    """`min_count` and `coalition` are the strictest site's; `resume` has models to train on."""
    spec = scan.spec
    min_counts = {name: max(chart.min_count, min_count) for name, chart in spec.charts.items()}
    findings = yield from discover(scan, peers, min_counts)
    binned = []
    for name, chart in spec.charts.items():
        grid = lay_out(spec, name, findings[name])
        _check_grid(spec, name, grid)
        binned.append(Binned(name, *tally_rows(scan, chart, grid), min_counts[name]))
    scan.close()

    programs = [
        _pool_noisily(spec, part, peers, coalition)
        if spec.privacy
        else _pool_exactly(spec, part, peers, resume.get(part.name))
        for part in binned
    ]
    pools = dict(zip(spec.charts, (yield from together(programs)), strict=True))

    charts, own_charts = publish(spec, binned, pools, peers.sites)
    rows = {part.name: part.rows for part in binned}
    view = SiteView(site, max(sum(astuple(counts)) for counts in rows.values()), own_charts, rows)
    errors = {name: pool.fit.errors for name, pool in pools.items() if pool.fit.errors}
    models = {name: pool.fit.model for name, pool in pools.items() if pool.fit.model}
    return Outcome(spec.title, charts, [view], errors, models)


def _check_grid(spec: Spec, name: str, grid: Grid) -> None:
    chart = spec.charts[name]
    regressor_of(chart, grid).check(grid, chart)
    if spec.privacy:
        check_private_grid(name, grid)


def _pool_exactly(spec: Spec, part: Binned, peers: Peers, start: bytes | None) -> Program[Pool]:
    chart = spec.charts[part.name]
    both: list[Program[Any]] = [
        fit(part.name, part.own, chart, peers, start),
        _pool_rows(part.rows),
    ]
    program = together(both)
    fitted, rows = yield from (program if is_declared(chart) else concealed(program))
    return Pool(fitted, rows=rows)


def _pool_rows(own: RowCounts) -> Program[RowCounts]:
    shared = np.array(astuple(replace(own, filtered=0)))  # no chart speaks of those
    pooled = yield Ask(len(shared), lambda: shared)
    return RowCounts(*pooled.tolist())


def _pool_noisily(spec: Spec, part: Binned, peers: Peers, coalition: int) -> Program[Pool]:
    """Nothing but the one noisy sum leaves the site. A model is fitted to it, here."""
    chart = spec.charts[part.name]
    noisy = yield from noisy_sum(spec, part.name, part.own, peers, coalition)
    if chart.model == "table":
        return Pool(Fit(noisy.tally, 1, part.own.grid.size), noisy=noisy)
    counts = replace(noisy.tally, features={COUNT: np.rint(noisy.tally.count).astype(np.int64)})
    return Pool(alone(lambda lone: fit(part.name, counts, chart, lone), peers), noisy=noisy)
