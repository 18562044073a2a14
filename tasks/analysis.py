"""A site's whole part in a run, as one program: discover, bin, pool, publish."""

from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from tasks.binning import Scan, tally_query, tally_rows
from tasks.chart import Outcome, SiteView
from tasks.discovery import discover
from tasks.errors import LimitError, SpecError
from tasks.features import COUNT, Fit, RowCounts, Tally
from tasks.grids import Layout, is_declared, lay_out, undeclared
from tasks.privacy import check_private, check_private_grid, noisy_sum
from tasks.program import Ask, Peers, Program, alone, concealed, together
from tasks.publish import Pool, own_chart, publish
from tasks.regressors import regressor_of
from tasks.spec import Spec


def check_spec(spec: Spec) -> None:
    """Refuse now whatever can be refused without reading a row."""
    if spec.privacy:
        check_private(spec)
    for name, chart in spec.charts.items():
        if is_declared(chart):
            try:
                _check_layout(spec, name, lay_out(spec, name))
            except LimitError as error:
                raise SpecError(str(error)) from None
        elif spec.privacy:
            raise SpecError(
                f"{name}: under [privacy] nothing is discovered. "
                f"Give {undeclared(chart)[0]} a range or categories."
            )


def read_ahead(scan: Scan) -> None:
    """Bin the charts that need no discovery, so that it can overlap with other start-up work."""
    for name, chart in scan.spec.charts.items():
        if is_declared(chart):
            scan.query(tally_query(scan, chart, lay_out(scan.spec, name)))
    if all(map(is_declared, scan.spec.charts.values())):
        scan.close()


def analyse(
    scan: Scan, site: str, peers: Peers, *, min_count: int = 0, coalition: int = 1
) -> Program[Outcome]:
    """`min_count` and `coalition` are those of the strictest site."""
    spec = scan.spec
    min_counts = {name: max(chart.min_count, min_count) for name, chart in spec.charts.items()}
    findings = yield from discover(scan, peers, min_counts)
    layouts = {name: lay_out(spec, name, findings[name]) for name in spec.charts}
    tallies: dict[str, Tally] = {}
    rows: dict[str, RowCounts] = {}
    for name, layout in layouts.items():
        _check_layout(spec, name, layout)
        tallies[name], rows[name] = tally_rows(scan, spec.charts[name], layout)
    scan.close()

    programs = []
    for name, chart in spec.charts.items():
        if spec.privacy:
            programs.append(_pool_noisily(spec, name, tallies[name], peers, coalition))
        else:
            program = _pool_exactly(spec, name, tallies[name], rows[name], peers)
            programs.append(program if is_declared(chart) else concealed(program))
    pools: Mapping[str, Pool] = dict(zip(spec.charts, (yield from together(programs)), strict=True))

    charts = publish(spec, layouts, pools, min_counts, peers.sites)
    own = {name: own_chart(spec, name, layouts[name], tallies[name]) for name in spec.charts}
    view = SiteView(site, max(sum(astuple(counts)) for counts in rows.values()), own, rows)
    errors = {name: pool.fit.errors for name, pool in pools.items() if pool.fit.errors}
    models = {name: pool.fit.model for name, pool in pools.items() if pool.fit.model}
    return Outcome(spec.title, charts, [view], errors, models)


def _check_layout(spec: Spec, name: str, layout: Layout) -> None:
    chart = spec.charts[name]
    regressor_of(chart).check(layout.grid, chart)
    if spec.privacy:
        check_private_grid(name, layout.grid)


def _pool_exactly(
    spec: Spec, name: str, own: Tally, rows: RowCounts, peers: Peers
) -> Program[Pool]:
    chart = spec.charts[name]
    regressor = regressor_of(
        chart if own.grid.size else chart.model_copy(update={"model": "table"})
    )
    both: list[Program[Any]] = [regressor.fit(name, own, chart, peers), _pool_rows(rows)]
    fit, pooled_rows = yield from together(both)
    return Pool(fit, rows=pooled_rows)


def _pool_rows(own: RowCounts) -> Program[RowCounts]:
    shared = np.array(astuple(replace(own, filtered=0)))  # no chart speaks of those
    pooled = yield Ask(len(shared), lambda: shared)
    return RowCounts(*pooled.tolist())


def _pool_noisily(spec: Spec, name: str, own: Tally, peers: Peers, coalition: int) -> Program[Pool]:
    """Nothing but the one noisy sum leaves the site. A model is fitted to it, here."""
    chart = spec.charts[name]
    noisy = yield from noisy_sum(spec, name, own, peers, coalition)
    if chart.model == "table":
        return Pool(Fit(noisy.tally, 1, own.grid.size), noisy=noisy)
    counts = Tally(
        own.grid, noisy.tally.cells, {COUNT: np.rint(noisy.tally.count).astype(np.int64)}
    )
    fit = alone(lambda lone: regressor_of(chart).fit(name, counts, chart, lone), peers)
    return Pool(fit, noisy=noisy)
