"""What a spec leaves out, found under differential privacy in two exchanges.

1. A coarse noisy histogram of each column that may hold numbers or times (`looks`).
2. A closer one where the first showed rows; else the labels that each site offers (`offers`).

A site's rows reach only those two modules, as `OwnValues`, in which a unit counts once. All that
follows, errors and lengths included, reads noisy sums and the spec. docs/privacy.md has the
argument, and `tasks.privacy.differential.discovery_budget` the division of epsilon.
"""

from collections.abc import Mapping
from typing import Any

from tasks.binning import SiteRows
from tasks.discovery.noisy.found_axes import Seen, finding_in, found_axis, on_map, window_in
from tasks.discovery.noisy.looks import closer_look, first_look
from tasks.discovery.noisy.offers import pool_labels
from tasks.discovery.noisy.own_values import read_values
from tasks.errors import LimitError
from tasks.grid.axis import Axis
from tasks.grid.findings import Finding
from tasks.grid.layout import axis_type, undeclared
from tasks.privacy.differential.budget import allowance, rows_needed, units_of
from tasks.privacy.differential.discovery_budget import discovery_budget
from tasks.privacy.differential.noise import Noise
from tasks.privacy.differential.questions import Question, questions_of
from tasks.spec import Spec
from tasks.sums.program import Peers, Program, together

_VALUE_DEVIATIONS = 10  # of its noise, that a cell's count needs for a mean or a share to be of use


def discover_noisily(
    rows: SiteRows, peers: Peers, coalition: int
) -> Program[Mapping[str, Mapping[str, Finding | Axis]]]:
    """By chart and channel, the axes that are left out. `rows.spec` stays as it is."""
    spec = rows.spec
    answers = yield from _ask(rows, peers, coalition)
    seen = {
        name: {c: [answers[q] for q in questions_of(spec, chart, c)] for c in undeclared(chart)}
        for name, chart in spec.charts.items()
    }
    findings = _findings(spec, seen, peers.sites, coalition)
    for name, chart in spec.charts.items():
        if chart.is_map and findings[name]:
            noise = allowance(spec, name, peers.sites, coalition).count_deviation
            deviations = 1 if chart.statistic.counts_rows else _VALUE_DEVIATIONS
            fewest = max(chart.min_count, round(deviations * noise))
            findings[name] = on_map(
                chart, findings[name], {c: e[0] for c, e in seen[name].items()}, fewest
            )
    return {
        name: {c: found_axis(spec, name, c, each, *seen[name][c]) for c, each in found.items()}
        for name, found in findings.items()
    }


def _ask(rows: SiteRows, peers: Peers, coalition: int) -> Program[dict[Question, Seen]]:
    budget = discovery_budget(rows.spec)
    own = {question: read_values(rows, question) for question in budget.questions}
    looked_at = [question for question in own if question.sought != "labels"]
    looks = [
        first_look(own[question], Noise(1 / budget.first_look, peers.sites, coalition))
        for question in looked_at
    ]
    first = dict(zip(looked_at, (yield from together(looks)), strict=True))

    ranges = [q for q in first if q.sought != "log" and first[q].histogram.counts.any()]
    labelled = [question for question in own if question.may_be_labels and question not in ranges]
    remaining = len(labelled), len(ranges)
    programs: list[Program[Any]] = [
        closer_look(
            own[q], first[q], Noise(1 / budget.second_look(*remaining), peers.sites, coalition)
        )
        for q in ranges
    ]
    if labelled:
        units = sum(first[q].units for q in labelled) if first.keys() >= set(labelled) else None
        counts = [own[question].labels() for question in labelled]
        programs.append(pool_labels(counts, budget.label_noise(*remaining), units, peers))
    second = yield from together(programs)
    labels = second.pop() if labelled else []
    return {**first, **dict(zip([*ranges, *labelled], [*second, *labels], strict=True))}


def _findings(
    spec: Spec, seen: Mapping[str, Mapping[str, list[Seen]]], sites: int, coalition: int
) -> dict[str, dict[str, Finding]]:
    """The error names every axis that was not found, since each further try costs epsilon."""
    findings: dict[str, dict[str, Finding]] = {name: {} for name in spec.charts}
    remedies = []
    for name, chart in spec.charts.items():
        for channel, each in seen[name].items():
            if found := window_in(*each) if each[1:] else finding_in(each[0], chart, channel):
                findings[name][channel] = found
            else:
                remedy = axis_type(chart, channel).how_to_state
                remedy += " If it holds numbers, give it a range." * chart.may_get_bins(channel)
                remedies.append(f"{name}: {channel} ({chart.axes[channel].column}). {remedy}")
    if remedies:
        cause = f"too few {units_of(spec)} stand above the noise to find these axes:"
        needed = " ".join(rows_needed(spec, sites, coalition))
        raise LimitError("\n".join([cause, *(f"  {each}" for each in remedies), needed]))
    return findings
