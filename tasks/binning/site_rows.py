"""A site's rows for the length of one run: read once, however many questions follow."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from tasks.binning.columns import condition_column, hour_only, used_columns
from tasks.binning.computed_rows import ComputedRows
from tasks.binning.filters import condition_sql
from tasks.binning.kept_rows import open_kept
from tasks.binning.needed_rows import needed_rows
from tasks.errors import DataError
from tasks.grid.layout import is_declared
from tasks.reading import Column, Rows, Source
from tasks.reading.site_formulas import stored_columns
from tasks.spec import Condition, Spec
from tasks.spec.conditions import Scalar

Answer = dict[str, NDArray[Any]]

_LARGEST_KEPT = 2**17  # groups


class SiteRows:
    """Remembers each query's result, so that `read_ahead` can ask before the run does."""

    def __init__(
        self,
        spec: Spec,
        source: Source,
        *,
        reuse: bool = False,
        earlier: Callable[[], Sequence[Spec]] = tuple,
    ) -> None:
        """Ask for `reuse` if there will be more questions than the spec's own.

        Once a further column is wanted, those of all `earlier` specs are read with it.
        """
        self._earlier = earlier
        self.spec, self._timezone, self._reuse = spec, spec.timezone, reuse
        self._source, self._columns = source, used_columns(spec)
        self._specs = [spec]  # and those of earlier runs, whose charts are laid over these rows
        self._only_needed = False  # values in the rows that their filters leave out are skipped
        self._answers: dict[str, Answer] = {}
        self._has_rows = False  # as an answer showed that is no longer kept
        self._open = ExitStack()
        self._rows: Rows | None = None
        self._stored: tuple[str, Rows] | None = None  # with the columns that were read

    def name(self, column: Column) -> str:
        """In SQL. A column that is now wanted as another kind makes the rows be read again."""
        if column not in self._columns:
            self._columns.append(column)
            self._rows = None
        return f"c{self._columns.index(column)}"

    def query(self, query: str) -> Answer:
        if query not in self._answers:
            self._answers[query] = self._ask(query)
        return self._answers[query]

    def take(self, query: str) -> Answer:
        """As `query` for one that groups rows, but a large answer is not kept."""
        answer = self.query(query)
        if len(next(iter(answer.values()))) > _LARGEST_KEPT:
            self._has_rows = True
            del self._answers[query]
        return answer

    def _ask(self, query: str) -> Answer:
        """Rows that can be read whole are, since those can be kept for a run with other filters."""
        try:
            self._rows = self._rows or self._read()
            return self._rows.query(query)
        except DataError:
            if self._only_needed or not needed_rows(self._specs, self._source):
                raise
        self._only_needed = True
        self.close()
        return self._ask(query)

    def _read(self) -> Rows:
        options, reuse = self._source.options, self._reuse or not _asks_once(self.spec)
        hours = hour_only(self.spec, self._columns, options)
        needed = needed_rows(self._specs, self._source) if self._only_needed else {}
        stored = [
            replace(column, hour_only=column.name in hours, needed_in=needed.get(column.name, ()))
            for column in stored_columns(self._columns, options)
        ]
        if not self._stored or self._stored[0] != repr(stored):  # a new formula may need no more
            self.close()
            opened = open_kept(self._source, stored, self._timezone, reuse=reuse)
            self._stored = repr(stored), self._open.enter_context(opened)
        rows = self._stored[1]
        is_stored = stored == self._columns and not options.formulas
        return rows if is_stored else ComputedRows(rows, self._columns, options)

    def is_empty(self) -> bool:
        """Any group that a query has found shows that there are rows, without another look."""
        grouped = (answer for query, answer in self._answers.items() if "GROUP BY" in query)
        if self._has_rows or any(len(column) for answer in grouped for column in answer.values()):
            return False
        return not self.query("SELECT count(*) AS n FROM rows")["n"][0]

    def can_read(self, spec: Spec) -> bool:
        """Whether the source has another spec's columns too, with readable values."""
        if not set(used_columns(spec)) <= set(self._columns):
            earlier, self._earlier = self._earlier(), tuple
            # One reading in place of one for each, and the same one in the next run, which keeps.
            if earlier and self._can_read([spec, *earlier]):
                return True
        return self._can_read([spec])

    def _can_read(self, others: Sequence[Spec]) -> bool:
        columns, specs = len(self._columns), len(self._specs)
        try:
            for spec in others:
                self._read_for(spec)
                for column in used_columns(spec):
                    self.name(column)
            if len(self._columns) > columns or self._only_needed:
                self._ask("SELECT count(COLUMNS(*)) FROM rows")
        except DataError:
            del self._columns[columns:], self._specs[specs:]
            self.close()
            return False
        return True

    def _read_for(self, spec: Spec) -> None:
        if not any(spec is each for each in self._specs):
            self._specs.append(spec)
            self._rows = None if self._only_needed else self._rows

    @contextmanager
    def read_as(self, spec: Spec) -> Iterator[None]:
        """For a chart of another spec, which has its own words for a missing value."""
        self._read_for(spec)
        own, self.spec = self.spec, spec.model_copy(update={"person": self.spec.person})
        try:
            yield
        finally:
            self.spec = own

    def close(self) -> None:
        self._rows = self._stored = None
        self._open.close()

    def meets(self, conditions: Sequence[Condition], missing: tuple[Scalar, ...] = ()) -> str:
        """SQL that is true of rows that meet every condition; null if a value is missing."""
        tests = []
        for condition in conditions:
            column = self.name(condition_column(self.spec, condition, missing))
            tests.append(condition_sql(condition, column, partial(self.label_counts, column)))
        return " AND ".join(tests) or "true"

    def label_counts(self, column: str) -> dict[str, int]:
        """Each spelling in a column, with its rows."""
        found = self.query(
            f"SELECT {column} AS v, count(*) AS n FROM rows WHERE v NOTNULL GROUP BY v"
        )
        return dict(zip(found["v"].tolist(), found["n"].tolist(), strict=True))


def _asks_once(spec: Spec) -> bool:
    """Whether one query answers the spec, so that the rows can stream past and not be kept."""
    chart, *others = spec.charts.values()
    conditions = (*chart.where, *chart.statistic.conditions)
    by_label = any(condition.kind == "label" for condition in conditions)
    against_totals = chart.totals and not chart.statistic.counts_rows
    return not (others or by_label or against_totals) and is_declared(chart)
