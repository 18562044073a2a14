"""Finds the sites whose own figures a spec would give away, beside runs among other sites.

    run       east  north  south  west
    earlier    1      1      1      1       rides by payment
    new        1      1      1      0       mean fare by payment and hour

Summed over the hours, the new chart's counts leave west's rides by payment. So two charts are
compared if they have an axis in common, unless no row can meet both filters. A difference of two
sites is as bad, since each of them could subtract its own. Three or more runs give a site away if
its unit vector lies in the span of their rows.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from fedvis_app.federation.rules import FEWEST_WITHOUT_NOISE, WITH_AND_WITHOUT
from fedvis_app.site.audit_log import AuditLog
from fedvis_app.site.past_runs import PastRun, past_runs
from tasks.binning import columns_by_role
from tasks.errors import SpecError
from tasks.privacy.suppression.value_classes import ColumnUse, classify
from tasks.spec import ChartSpec, Spec


@dataclass(frozen=True)
class Exposure:
    site: str
    chart: str
    earlier_chart: str
    earlier_run: str


def exposures(
    spec: Spec, sites: Sequence[str], roster: Sequence[str], dataset: str, audit: AuditLog
) -> list[Exposure]:
    """`sites` take part in this run, and `roster` has all that could."""
    if spec.privacy or (len(sites) == len(roster) and not audit.mentions('"sat_out"')):
        return []
    now, everyone = frozenset(sites), frozenset(roster)
    latest = {
        (run.spec_text, run.sites, run.sat_out): run
        for run in past_runs(audit, dataset)
        if run.opened_a_sum and run.sites != now
    }
    alike: dict[str, list[tuple[PastRun, str]]] = {name: [] for name in spec.charts}
    for run in reversed(latest.values()):
        with suppress(SpecError):  # of a later release, after a downgrade
            then = Spec.from_text(run.spec_text)
            for new, old in product(spec.charts, () if then.privacy else then.charts):
                if _can_be_subtracted(spec, spec.charts[new], then, then.charts[old]):
                    alike[new].append((run, old))
    found: dict[tuple[str, str], Exposure] = {}
    for chart, earlier in alike.items():
        for site, run, old in _exposed(now, everyone, earlier):
            found.setdefault((site, chart), Exposure(site, chart, old, run.name))
    return list(found.values())


def refusal_text(found: Sequence[Exposure]) -> str:
    sites = ", ".join(sorted({each.site for each in found}))
    charts = dict.fromkeys(
        f"{each.chart} (beside {each.earlier_chart} of run {each.earlier_run.rpartition('-')[2]})"
        for each in found
    )
    return (
        f"{WITH_AND_WITHOUT}: charts with and without {sites} would give away its own figures: "
        f"{', '.join(charts)}. Leave those out, add [privacy], or have {sites} consent with "
        "with-and-without = true under `allow` in site.toml."
    )


def _exposed(
    now: frozenset[str], roster: frozenset[str], earlier: list[tuple[PastRun, str]]
) -> Iterator[tuple[str, PastRun, str]]:
    for run, chart in earlier:
        # A site that has joined or left the roster since is a change of the data.
        apart = (now ^ run.sites) & roster & (run.sites | run.sat_out)
        if len(apart) < FEWEST_WITHOUT_NOISE:
            yield from ((site, run, chart) for site in sorted(apart))
    peers = [each for each in earlier if each[0].sites | each[0].sat_out == roster]
    before = {run.sites for run, _ in peers}
    if len(before) > 1:
        for site in sorted(_in_span({*before, now}, roster) - _in_span(before, roster)):
            yield site, *peers[0]


def _in_span(studies: set[frozenset[str]], roster: frozenset[str]) -> set[str]:
    rows = np.array([[site in study for site in roster] for study in studies], float)
    projected = np.diag(np.linalg.pinv(rows, rtol=1e-9) @ rows)
    return {site for site, part in zip(roster, projected, strict=True) if part > 1 - 1e-6}


def _can_be_subtracted(spec: Spec, chart: ChartSpec, then: Spec, old: ChartSpec) -> bool:
    if not _grouped_by(spec, chart) & _grouped_by(then, old):
        return False
    tests = [*chart.where, *old.where]
    for column, kind in {(test.column, test.kind) for test in tests}:
        same = [test for test in tests if (test.column, test.kind) == (column, kind)]
        if len(same) > 1 and (kind != "time" or spec.timezone == then.timezone):
            outcomes = classify([ColumnUse(column, kind, "filter", (), test) for test in same])
            if not (outcomes >= 0).all(axis=0).any():
                return False
    return True


def _grouped_by(spec: Spec, chart: ChartSpec) -> set[str]:
    by_role = columns_by_role(spec, chart)
    return {column.name for column in by_role["axis"] or by_role["value"]}
