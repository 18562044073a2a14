"""Linked pages: one private model of all of a page's columns, which answers every filter.

partition, attributes     what the model tells apart, from the spec's axes and conditions
marginals, halving        what is measured, and with which part of epsilon
measuring, accuracy       the two noisy sums, the fit and its stated error
joint_model, joint_file   the result, and its file
within_regions            the error of a count that cuts through a map's regions
posing, estimates         charts from it, with no site
synthetic_rows, outlook   made-up rows from it, and what `fedvis check` says beforehand
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tasks.binning import SiteRows, tally_rows
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import undeclared
from tasks.linked.attributes import attributes_of, linked_charts, read_values
from tasks.linked.outlook import check_linked, describe_linked, model_budget
from tasks.pooling.noisy_table import pool_noisily
from tasks.privacy.differential.caveats import discovery_notes
from tasks.publish.chart import Method, Outcome
from tasks.publish.publication import beside_own
from tasks.spec import Spec
from tasks.sums.program import Peers, Program, concealed, together

__all__ = ["analyse_linked", "check_linked", "describe_linked", "linked_report"]


def analyse_linked(
    rows: SiteRows,
    site: str,
    peers: Peers,
    grids: Mapping[str, Grid],
    min_counts: Mapping[str, int],
    coalition: int,
) -> Program[Outcome]:
    # Imported here, so that other runs start without scipy.
    from tasks.linked.estimates import chart_of_tally, estimated_chart
    from tasks.linked.joint_file import load_joint_model
    from tasks.linked.measuring import train

    spec, linked = rows.spec, linked_charts(rows.spec)
    attributes = attributes_of(spec, {name: grids[name].axes for name in linked})
    own = read_values(rows, attributes)
    binned = {name: tally_rows(rows, spec.charts[name], grid) for name, grid in grids.items()}
    rows.close()

    budget, fewest = model_budget(spec, peers.sites, coalition), min(min_counts.values())
    found = _found_by_column(spec, grids)
    programs: list[Program[Any]] = [train(spec, attributes, own, budget, peers, fewest, found)]
    others = [name for name in spec.charts if name not in linked]
    programs += [pool_noisily(spec, n, binned[n], min_counts[n], peers, coalition) for n in others]
    # The marginals follow the noisy number of rows, which is no business of the coordinator's.
    content, *pooled = yield from concealed(together(programs))

    model, apart = load_joint_model(content), dict(zip(others, pooled, strict=True))
    charts, view = beside_own(spec, site, {n: chart for n, (chart, _) in apart.items()}, binned)
    mine = dict(view.charts)
    for name in linked:
        tally = binned[name].tally
        charts[name] = estimated_chart(model, spec, name)
        mine[name] = chart_of_tally(spec, name, tally, Method(1, "table", 0, tally.grid.size, 0))
        for channel, axis in charts[name].grid.axes.items():
            if axis.is_ranked:  # in the estimate's order
                keys = tally.grid.axes[channel].keys()
                mine[name] = mine[name].taken(channel, np.array(list(map(keys.index, axis.keys()))))
    return Outcome(
        spec.title,
        {name: charts[name] for name in spec.charts},
        [replace(view, charts={name: mine[name] for name in spec.charts})],
        {name: fit.errors for name, (_, fit) in apart.items() if fit.errors},
        {name: fit.model for name, (_, fit) in apart.items() if fit.model},
        linked=content,
    )


def _found_by_column(spec: Spec, grids: Mapping[str, Grid]) -> dict[str, tuple[str, ...]]:
    """The notes on each column's discovery, from the chart that says least of any other."""
    notes = {name: discovery_notes(spec, name, grids[name]) for name in linked_charts(spec)}
    return {
        spec.charts[name].axes[channel].column: notes[name]
        for name in sorted(notes, key=lambda name: -len(notes[name]))
        for channel in undeclared(spec.charts[name])
    }


def linked_report(content: bytes) -> dict[str, Any]:
    """What report.json says of the model with this file."""
    from tasks.linked.joint_file import load_joint_model

    model = load_joint_model(content)
    names = ("unfiltered", "one_filter", "two_filters")
    errors = {
        name: float(f"{at:.2g}") for name, at in zip(names, model.accuracy.typical, strict=False)
    }
    return {
        "rows": round(model.mixture.rows),
        "epsilon": model.epsilon,
        "typical_error": errors,
        "too_small": model.accuracy.too_small,
    }
