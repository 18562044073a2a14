"""From pooled features to the charts that may leave `private/`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tasks.chart import Chart, Method
from tasks.features import Fit, RowCounts, Tally
from tasks.grids import Layout
from tasks.privacy import Noisy, Pooled, hide, left_out_notes
from tasks.spec import Spec
from tasks.values import make_chart


@dataclass(frozen=True)
class Pool:
    """One chart's pooled features: exact, with what became of the rows, or else noisy."""

    fit: Fit
    rows: RowCounts | None = None
    noisy: Noisy | None = None


def publish(
    spec: Spec,
    layouts: Mapping[str, Layout],
    pools: Mapping[str, Pool],
    min_counts: Mapping[str, int],
    sites: int,
) -> dict[str, Chart]:
    # Hidden together, because one chart may give another's cell away.
    exact = [
        Pooled(name, spec.charts[name], pool.fit.pooled, pool.rows, min_counts[name])
        for name, pool in pools.items()
        if pool.rows and not spec.charts[name].task.summarise
    ]
    hidden = dict(zip((pooled.name for pooled in exact), hide(spec, exact), strict=True))
    charts = {}
    for name, pool in pools.items():
        fit, noisy, stated, fewest = pool.fit, pool.noisy, spec.charts[name], min_counts[name]
        error = fit.errors[-1] if fit.errors else None
        method = Method(sites, stated.model, fit.rounds, fit.parameters, fewest, error)
        shown, summarise, interval = fit.pooled, stated.task.summarise, None
        if noisy:
            method = replace(method, epsilon=noisy.epsilon, noise=noisy.noise, notes=noisy.notes)
            if not summarise:
                shown = shown.select(shown.count >= fewest)
                interval = noisy.interval(shown.cells) if stated.model == "table" else None
        elif name in hidden:
            shown, method = (
                shown.select(hidden[name].keep),
                replace(method, notes=hidden[name].notes),
            )
        elif pool.rows:
            method = replace(method, notes=left_out_notes(pool.rows, 0, fewest))
        chart = make_chart(spec, name, layouts[name], shown, method, interval)
        charts[name] = summarise(chart) if summarise else chart
    return charts


def own_chart(spec: Spec, name: str, layout: Layout, own: Tally) -> Chart:
    """The same chart of one site's rows alone, with nothing hidden."""
    chart = make_chart(spec, name, layout, own, Method(1, "table", 0, own.grid.size, min_count=0))
    summarise = chart.spec.task.summarise
    return summarise(chart) if summarise else chart
