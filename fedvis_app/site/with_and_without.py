"""Finds the sites whose own figures a spec would give away, beside runs among other sites.

    run       east  north  south  west
    earlier    1      1      1      1       rides by payment
    new        1      1      1      0       mean fare by hour

Each chart's counts add up to its rows, so the two leave west's number of rides. With a column in
common, in any role, they could leave its figures of that column. So any two charts are compared,
whatever their types, unless no row can meet both filters. A difference of two sites is as bad,
since each of them could subtract its own. Three or more runs give a site away if its unit vector
lies in the span of their rows.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fedvis_app.federation.rules import FEWEST_WITHOUT_NOISE, WITH_AND_WITHOUT
from fedvis_app.site.audit_log import AuditLog
from fedvis_app.site.interface import Consent
from fedvis_app.site.overlaps import stored_columns
from fedvis_app.site.past_runs import PastRun, past_runs
from tasks.binning.columns import condition_column
from tasks.errors import SpecError
from tasks.privacy.suppression.value_classes import ColumnUse, classify
from tasks.spec import Condition, Spec
from tasks.spec.conditions import ColumnKind

_GIVEN_AWAY = {
    Consent.ROW_COUNT: ("its number of rows", '"row-count"'),
    Consent.ANY_FIGURE: ("its own figures", "true"),
}


@dataclass(frozen=True)
class Exposure:
    site: str
    chart: str
    earlier_chart: str
    earlier_run: str
    needs: Consent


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
    alike: dict[tuple[str, Consent], list[tuple[PastRun, str]]] = defaultdict(list)
    for run in reversed(latest.values()):
        for new, old, needs in _pairs(spec, run.spec_text):
            alike[new, needs].append((run, old))
    found: dict[tuple[str, str, Consent], Exposure] = {}
    for (chart, needs), earlier in alike.items():
        for site, run, old in _exposed(now, everyone, earlier):
            found.setdefault((site, chart, needs), Exposure(site, chart, old, run.name, needs))
    return list(found.values())


def refusal_text(found: Sequence[Exposure], consents: Mapping[str, int]) -> str:
    """Of the gravest exposures that lack consent; empty if there is none."""
    if not (found := [each for each in found if consents.get(each.site, 0) < each.needs]):
        return ""
    gravest = max(each.needs for each in found)
    found = [each for each in found if each.needs == gravest]
    what, setting = _GIVEN_AWAY[gravest]
    sites = ", ".join(sorted({each.site for each in found}))
    charts = dict.fromkeys(
        f"{each.chart} (beside {each.earlier_chart} of run {each.earlier_run.rpartition('-')[2]})"
        for each in found
    )
    return (
        f"{WITH_AND_WITHOUT}: charts with and without {sites} would give away {what}: "
        f"{', '.join(charts)}. Leave those out, add [privacy], or have {sites} consent with "
        f"with-and-without = {setting} under `allow` in site.toml."
    )


def consent_in_words(spec: Spec, roster: Sequence[str], own: Consent) -> Iterator[str]:
    """What a site accepts by taking part, if enough others are left to run a study without it."""
    if own and not spec.privacy and len(roster) > FEWEST_WITHOUT_NOISE:
        yield (
            f"Beside a study that this site sits out, this spec may give away {_GIVEN_AWAY[own][0]}"
            ". To forbid that, set with-and-without = false under `allow` before you approve."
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


def _pairs(spec: Spec, earlier: str) -> Iterator[tuple[str, str, Consent]]:
    """The charts that could be subtracted, once for each consent that it would take."""
    try:
        then = Spec.from_text(earlier)
        columns, columns_then = _columns(spec), _columns(then)
        for new, old in product(spec.asked, () if then.privacy else then.asked):
            if _may_share_rows(spec, new, then, old):
                yield new, old, Consent.ROW_COUNT
                if columns[new] & columns_then[old]:
                    yield new, old, Consent.ANY_FIGURE
    except SpecError:  # of another release, so nothing is known of it
        yield from ((new, "a chart", Consent.ANY_FIGURE) for new in spec.asked)


def _may_share_rows(spec: Spec, new: str, then: Spec, old: str) -> bool:
    tests: dict[tuple[str, ColumnKind, str | None], list[Condition]] = defaultdict(list)
    for each, name in (spec, new), (then, old):
        for test in each.asked[name].where:
            column = condition_column(each, test)  # a formula goes by what it computes
            clock = each.timezone if column.formula or test.kind == "time" else None
            tests[column.name, test.kind, clock].append(test)
    for (name, kind, _), same in tests.items():
        if len(same) > 1:
            outcomes = classify([ColumnUse(name, kind, "filter", (), test) for test in same])
            if not (outcomes >= 0).all(axis=0).any():
                return False
    return True


def _columns(spec: Spec) -> dict[str, set[str]]:
    """By chart. An analysis reads those of its parts, and those that site policy holds it to."""
    found: dict[str, set[str]] = defaultdict(set)
    for form, name in product((spec, spec.for_policy()), spec.asked):
        for part in form.parts_of(name).values() or [name]:
            found[name].update(*stored_columns(form, form.charts[part]).values())
    return found
