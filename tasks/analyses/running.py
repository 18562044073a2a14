"""Runs a page's analyses in shared exchanges, or repeats their last results.

A regression before and after one new patient would give her away. So while anyone has changed in
a cell of a part that keeps its figure, an analysis that reads the rows keeps its result too. It
also does when nothing has changed, so that the date does not tell the two apart.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tasks.analyses.evidence import Evidence, History, SettledPart
from tasks.binning import SiteRows
from tasks.binning.fingerprints import Fingerprints
from tasks.pooling.counts import Counted
from tasks.privacy.memory.records import Record, StoredResult
from tasks.publish.chart import Chart
from tasks.publish.chart_file import decode_chart, encode_chart
from tasks.publish.publication import Published
from tasks.spec import Spec
from tasks.spec.look import Look
from tasks.sums.program import Peers, Program, concealed, together


def run_analyses(
    rows: SiteRows,
    counted: Mapping[str, Counted],
    published: Mapping[str, Published],
    past: History | None,
    peers: Peers,
) -> Program[dict[str, Chart]]:
    spec, programs = rows.spec, []
    for name, analysis in spec.analyses.items():
        parts = {
            key: SettledPart(counted[part], published[part])
            for key, part in spec.parts_of(name).items()
        }
        programs.append(_answer(Evidence(name, analysis, parts, rows, peers, counted, past)))
    answers = yield from concealed(together(programs))
    for _, kept in answers:  # only now, since one that fails leaves all unpublished
        if past and kept:
            past.memory.keep(*kept)
    return {chart.name: chart for chart, _ in answers}


def _answer(evidence: Evidence) -> Program[tuple[Chart, tuple[Record, Fingerprints | None] | None]]:
    """Its result, and the record of it if that is new."""
    analysis, parts, past = evidence.analysis, evidence.parts.values(), evidence.past
    if not past or evidence.method.min_count < 2:
        return (yield from analysis.run(evidence)), None
    alone = evidence.rows.spec.alone(evidence.name, analysis)
    question, basis = _question(alone, evidence), _basis(evidence)
    waits = any(part.is_waiting for part in parts)
    own = analysis.fingerprints(evidence)
    is_stale = evidence.is_stale and not own
    for record in reversed(past.results):
        if (then := record.stored.result) and then.question == question:
            earlier = _dated(decode_chart(then.chart), record, evidence)
            if (waits and analysis.reads_rows) or (is_stale and (waits or then.basis == basis)):
                return earlier, None
            evidence = replace(evidence, earlier=earlier, earlier_record=record)
            break
    if waits and analysis.reads_rows:
        raise evidence.failure(
            "some of its groups keep an earlier run's figures, because too few people have "
            "changed there since, and a new result would expose them. Leave it out until "
            f"{evidence.method.min_count} or more have changed in each of those groups."
        )
    chart = yield from analysis.run(evidence)
    if not len(chart.cells) or chart is evidence.earlier:  # withheld, or not new
        return chart, None
    result = StoredResult(question, basis, encode_chart(chart))
    return chart, (Record.of_result(alone, result, past.moment, past.memory.members), own)


def _question(alone: Spec, evidence: Evidence) -> str:
    """The same for two analyses that differ only in name or look."""
    asked = evidence.analysis.model_dump(exclude={*Look.model_fields, "min_count"})
    columns = {name: each.model_dump(exclude={"title"}) for name, each in alone.columns.items()}
    rules = evidence.method.min_count, evidence.method.by_people
    setting = [asked, columns, alone.timezone, sorted(alone.sites or ()), rules]
    return hashlib.sha256(json.dumps(setting, default=str, sort_keys=True).encode()).hexdigest()


def _basis(evidence: Evidence) -> str:
    """Of what its parts show. Another spec may have brought them up to date since its last run."""
    shown = [part.published.chart for part in evidence.parts.values()]
    figures = [(each.cells.tolist(), each.values.tolist()) for each in shown]
    return hashlib.sha256(repr(figures).encode()).hexdigest()


def _dated(chart: Chart, record: Record, evidence: Evidence) -> Chart:
    dates = np.full(len(chart.cells), np.nan) if chart.dates is None else chart.dates
    dates = np.nan_to_num(dates, nan=record.day)
    look = evidence.analysis.model_fields_set | chart.spec.model_fields_set
    update = {key: getattr(evidence.analysis, key) for key in look & set(Look.model_fields)}
    spec = chart.spec.model_copy(update=update)
    return replace(chart, name=evidence.name, spec=spec, dates=dates)
