"""What a spec leaves out, found from pooled sums: at most three exchanges for all its charts."""

from collections.abc import Hashable, Mapping
from typing import Any

from tasks.binning import SiteRows
from tasks.binning.columns import axis_column
from tasks.discovery.label_counts import find_labels
from tasks.discovery.ranges import find_days, find_extent
from tasks.grid.layout import Findings, renames_of, undeclared
from tasks.sums.program import Peers, Program, together


def discover(
    scan: SiteRows, peers: Peers, min_counts: Mapping[str, int]
) -> Program[dict[str, Findings]]:
    findings = {name: Findings() for name in scan.spec.charts}
    programs: dict[Hashable, Program[Any]] = {}  # charts that ask the same question share one
    slots: list[tuple[dict[str, Any], str, Hashable]] = []
    for name, chart in scan.spec.charts.items():
        fewest, found = max(min_counts[name], 1), findings[name]
        for channel in undeclared(chart):
            axis, column = chart.axes[channel], axis_column(scan.spec, chart, channel)
            values = f"(SELECT {scan.name(column)} AS v FROM rows WHERE {scan.meets(chart.where)})"
            renames = renames_of(axis)
            # Keyed by the spec's own words: the SQL holds each site's own spellings.
            question = (column, repr(chart.where), fewest, axis.log, tuple(renames.items()))
            program: Program[Any]
            if column.kind == "label":
                program = find_labels(scan, values, renames, fewest, peers, f"{name}: {channel}")
                slots.append((found.labels, channel, question))
            elif column.kind == "number":
                program = find_extent(scan, values, fewest, log=axis.log)
                slots.append((found.extents, channel, question))
            else:
                program = find_days(scan, values, fewest)
                slots.append((found.days, channel, question))
            programs.setdefault(question, program)
    answers = dict(zip(programs, (yield from together(list(programs.values()))), strict=True))
    for by_channel, channel, asked in slots:
        by_channel[channel] = answers[asked]
    return findings
