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

from tasks.analyses.evidence import Evidence, History, Outset, SettledPart, until
from tasks.binning import SiteRows
from tasks.binning.fingerprints import Fingerprints
from tasks.pooling.counts import Counted
from tasks.pooling.exact import Stage
from tasks.privacy.memory.records import Record, StoredResult
from tasks.privacy.tabulation import Tabulation
from tasks.publish.chart import Chart
from tasks.publish.chart_file import decode_chart, encode_chart
from tasks.publish.exact_charts import ExactPage
from tasks.publish.publication import Published
from tasks.spec.look import Look
from tasks.statistics.features import Tally
from tasks.sums.program import Peers, Program, concealed, together

_Kept = tuple[Record, Fingerprints | None]


class Analyses:
    """`run` goes side by side with the page's own program, which calls the other methods."""

    def __init__(
        self, rows: SiteRows, page: Mapping[str, Counted], past: History | None, peers: Peers
    ) -> None:
        self.stage, self._past = Stage(), past
        self._outsets: list[Outset] = []
        self.page: ExactPage | None = None  # once it is settled and recorded
        for name, analysis in rows.spec.analyses.items():
            tables = {key: page[part].cells for key, part in rows.spec.parts_of(name).items()}
            outset = Outset(name, analysis, tables, rows, peers, page, past, self.stage)
            self._outsets.append(replace(outset, earlier_record=_last_result(outset)))

    def run(self) -> Program[dict[str, Chart]]:
        answers = yield from concealed(together(list(map(self._run, self._outsets))))
        for _, kept in answers:  # only now, since one that fails leaves all unpublished
            if self._past and kept:
                self._past.memory.keep(*kept)
        return {chart.name: chart for chart, _ in answers}

    def guard(self) -> Program[None]:
        """Once the page's values are pooled, and before its cells are hidden."""
        yield from concealed(together([each.analysis.guard(each) for each in self._outsets]))

    def to_record(self, page: ExactPage) -> dict[Tabulation, Tally]:
        figures = dict(page.new_figures)
        for outset in self._outsets:
            figures |= outset.analysis.to_record(self._evidence(outset, page.charts), figures)
        return figures

    def _run(self, outset: Outset) -> Program[tuple[Chart, _Kept | None]]:
        ahead = yield from outset.analysis.head_start(outset)
        yield from until(lambda: self.page is not None)
        assert self.page
        return (yield from _answer(self._evidence(outset, self.page.charts, ahead)))

    def _evidence(
        self, outset: Outset, published: Mapping[str, Published], ahead: object = None
    ) -> Evidence:
        parts = {
            key: SettledPart(outset.page[table.name], published[table.name])
            for key, table in outset.tables.items()
        }
        earlier = _dated(record, outset) if (record := outset.earlier_record) else None
        return Evidence(**vars(outset), parts=parts, earlier=earlier, ahead=ahead)


def _last_result(outset: Outset) -> Record | None:
    if not outset.past or outset.min_count < 2:
        return None
    question, records = _question(outset), reversed(outset.past.results)
    same = (each for each in records if (then := each.stored.result) and then.question == question)
    return next(same, None)


def _answer(evidence: Evidence) -> Program[tuple[Chart, _Kept | None]]:
    """Its result, and the record of it if that is new."""
    analysis, past = evidence.analysis, evidence.past
    if not past or evidence.min_count < 2:
        return (yield from analysis.run(evidence)), None
    own = analysis.fingerprints(evidence)
    chart = _standing(evidence, can_tell=bool(own)) or (yield from analysis.run(evidence))
    if not len(chart.cells) or chart is evidence.earlier:  # withheld, or not new
        return chart, None
    result = StoredResult(_question(evidence), _basis(evidence), encode_chart(chart))
    alone = evidence.rows.spec.alone(evidence.name, analysis)
    return chart, (Record.of_result(alone, result, past.moment, past.memory.members), own)


def _standing(evidence: Evidence, *, can_tell: bool) -> Chart | None:
    """Its last result, if that stands. `can_tell` says that its run sees what has changed."""
    waits, reads_rows = evidence.is_waiting, evidence.analysis.reads_rows
    if (record := evidence.earlier_record) and (then := record.stored.result):
        is_stale = evidence.is_stale and not can_tell
        if (waits and reads_rows) or (is_stale and (waits or then.basis == _basis(evidence))):
            return evidence.earlier
    if waits and reads_rows:
        raise evidence.failure(
            "some of its groups keep an earlier run's figures, because too few people have "
            "changed there since, and a new result would expose them. Leave it out until "
            f"{evidence.min_count} or more have changed in each of those groups."
        )
    return None


def _question(outset: Outset) -> str:
    """The same for two analyses that differ only in name or look."""
    alone = outset.rows.spec.alone(outset.name, outset.analysis)
    asked = outset.analysis.model_dump(exclude={*Look.model_fields, "min_count"})
    columns = {name: each.model_dump(exclude={"title"}) for name, each in alone.columns.items()}
    rules = outset.min_count, outset.by_people
    setting = [asked, columns, alone.timezone, sorted(alone.sites or ()), rules]
    return hashlib.sha256(json.dumps(setting, default=str, sort_keys=True).encode()).hexdigest()


def _basis(evidence: Evidence) -> str:
    """Of what its parts show. Another spec may have brought them up to date since its last run."""
    shown = [part.published.chart for part in evidence.parts.values()]
    figures = [(each.cells.tolist(), each.values.tolist()) for each in shown]
    return hashlib.sha256(repr(figures).encode()).hexdigest()


def _dated(record: Record, outset: Outset) -> Chart:
    assert record.stored.result
    chart = decode_chart(record.stored.result.chart)
    dates = np.full(len(chart.cells), np.nan) if chart.dates is None else chart.dates
    dates = np.nan_to_num(dates, nan=record.day)
    look = outset.analysis.model_fields_set | chart.spec.model_fields_set
    update = {key: getattr(outset.analysis, key) for key in look & set(Look.model_fields)}
    spec = chart.spec.model_copy(update=update)
    return replace(chart, name=outset.name, spec=spec, dates=dates)
