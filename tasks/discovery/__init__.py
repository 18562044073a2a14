"""What a spec leaves out, found from pooled sums: at most three exchanges for all its charts."""

from collections.abc import Hashable, Mapping
from typing import Any

from tasks.binning import SiteRows
from tasks.binning.columns import axis_column
from tasks.discovery.label_counts import find_labels
from tasks.discovery.ranges import find_days, find_extent
from tasks.grid.findings import Finding
from tasks.grid.layout import undeclared
from tasks.sums.program import Peers, Program, together


def discover(
    rows: SiteRows, peers: Peers, min_counts: Mapping[str, int]
) -> Program[dict[str, dict[str, Finding]]]:
    """By chart and channel."""
    programs: dict[Hashable, Program[Any]] = {}  # charts that ask the same question share one
    questions: dict[str, dict[str, Hashable]] = {name: {} for name in rows.spec.charts}
    for name, chart in rows.spec.charts.items():
        fewest = max(min_counts[name], 1)
        for channel in undeclared(chart):
            axis, column = chart.axes[channel], axis_column(rows.spec, chart, channel)
            values = f"(SELECT {rows.name(column)} AS v FROM rows WHERE {rows.meets(chart.where)})"
            # Keyed by the spec's own words: the SQL holds each site's own spellings.
            question = (column, repr(chart.where), fewest, axis.log, tuple(axis.renames.items()))
            program: Program[Any]
            if column.kind == "label":
                program = find_labels(
                    rows, values, axis.renames, fewest, peers, f"{name}: {channel}"
                )
            elif column.kind == "number":
                program = find_extent(rows, values, fewest, log=axis.log)
            else:
                program = find_days(rows, values, fewest)
            programs.setdefault(question, program)
            questions[name][channel] = question
    answers = dict(zip(programs, (yield from together(list(programs.values()))), strict=True))
    return {
        name: {channel: answers[question] for channel, question in asked.items()}
        for name, asked in questions.items()
    }
