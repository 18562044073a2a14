"""Sets a fit beside the figures, of this page or an earlier one, that could be subtracted from it.

Those are other fits, and charts of a number whose sums it pools. Against a chart, each of the fit's
groups (all its rows, and each level) is compared with the nearest union of cells:

    cell of a mean by age    people in the fit   not in it   the lesser
    under 45                 409                 1           1
    45 or more               0                   300         0
    in no cell               0                               0

Here one person lies between the two, so the fit is withheld. Rows may also have changed since an
earlier figure, and the sites count those people from their fingerprints.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tasks.analyses.evidence import Outset
from tasks.arrays import Bools, Ints, looked_up
from tasks.binning.columns import condition_column, sources_by_role
from tasks.binning.entries import Entries, entries_sql
from tasks.binning.placing import placing_sql, read_places
from tasks.binning.site_rows import Answer
from tasks.privacy.members import is_small
from tasks.privacy.memory.records import Record
from tasks.privacy.tabulation import Tabulation
from tasks.regression.design import CompleteRows, column_of, fingerprint_of
from tasks.regression.model_spec import ROWS, ModelSpec
from tasks.spec import Spec
from tasks.spec.analysis_spec import PartSpec
from tasks.spec.variable import Variable

_MOST_CELLS = 1000  # of a chart that is compared with each level too
_ONLY_CELL = np.zeros(1, np.int64)


class GivesWay(Exception):
    """The fit is withheld for another figure's sake. The text is its note."""


class Unchanged(GivesWay):
    """Too few people have changed, so its own last result stands, if it has one."""


@dataclass(frozen=True)
class Neighbour:
    own: Ints  # this site's counts of people
    exposes: Callable[[Ints], object]  # given those counts of all sites, or of the others
    verdict: GivesWay
    for_members: bool = True


class Neighbourhood:
    """Every site lists the same neighbours. One that cannot read an earlier one counts no one."""

    def __init__(self, outset: Outset, model: ModelSpec, own: CompleteRows) -> None:
        self._outset, self._model, self._own = outset, model, own
        self._rows, self._min_count = outset.rows, outset.min_count
        self._summed = _sources(self._rows.spec, model, model.summed)

    def __iter__(self) -> Iterator[Neighbour]:
        outset, spec, past = self._outset, self._rows.spec, self._outset.past
        if self._min_count < 2:
            return
        for record in reversed(past.results) if past else ():
            yield from self._earlier_fit(record)
        for name, other in spec.analyses.items():
            if name == outset.name:
                break  # of two on a page, the later gives way
            if isinstance(other, ModelSpec) and _min_count_of(outset, name) > 1:
                yield from self._fit(spec, other, repr(name), readable=True)
        for table, summed in self._on_page():
            yield from self._chart(table, summed, repr(_asked_name(table)), readable=True)
        for earlier in past.charts if past else ():
            if self._sums_the_same(table := earlier.table):
                changed, _ = earlier.changes(self._own.entries.most_rows())
                by_cell = changed if self._tabulates(table) else changed[:0]
                yield Neighbour(np.append(by_cell, changed.sum()), self._any_small, self._waiting)
                yield from self._chart(table, table.known, "an earlier chart", earlier.can_place)

    @property
    def cells_on_page(self) -> list[bytes]:
        """Those that it is compared with. They may lose some until the page is settled."""
        return [
            (summed + 2 * (table.known & self._tabulates(table))).tobytes()
            for table, summed in self._on_page()
        ]

    def _on_page(self) -> list[tuple[Tabulation, Bools]]:
        """The charts of its numbers, with the cells whose sums are pooled, or are to be."""
        tables = (counted.cells for counted in self._outset.page.values())
        return [(each, each.summed | each.known) for each in tables if self._sums_the_same(each)]

    def _earlier_fit(self, record: Record) -> Iterator[Neighbour]:
        outset, spec, (other,) = self._outset, record.spec, record.spec.analyses.values()
        if not isinstance(other, ModelSpec) or not self._is_comparable(spec, other):
            return
        assert outset.past
        then, changed = outset.past.memory.fingerprints(record), 0 * _ONLY_CELL
        readable = self._rows.can_read(spec)
        if then and readable:
            with self._rows.read_as(spec):
                now = fingerprint_of(self._rows, other)
            changed = now.changed_since(then, _ONLY_CELL, _ONLY_CELL, self._own.entries.most_rows())
        yield Neighbour(changed, self._any_small, self._waiting)
        if record is outset.earlier_record and outset.is_stale:
            # Or else a date would show that someone has changed.
            yield Neighbour(changed, lambda pooled: not pooled[0], self._waiting, for_members=False)
        yield from self._fit(spec, other, "an earlier fit", readable)

    def _is_comparable(self, spec: Spec, other: ModelSpec) -> bool:
        """A Newton step's sums are weighted by its own fit, so two models' do not cancel."""
        own = self._rows.spec, self._model
        return bool(
            self._summed & _sources(spec, other, other.summed)
            or _filter(*own) != _filter(spec, other)
            or _everything(*own) == _everything(spec, other)
            or _may_be_in_disguise(own, (spec, other))
        )

    def _fit(
        self, spec: Spec, other: ModelSpec, called: str, readable: bool
    ) -> Iterator[Neighbour]:
        if not self._is_comparable(spec, other):
            return
        shared: set[str] = set()
        if self._summed & _sources(spec, other, other.summed):
            shared = {each.column for each in other.variables if not each.is_number}
        with self._rows.read_as(spec):
            theirs = self._rows.meets((*other.where, *other.complete)) if readable else None
        answer = self._grouped([f"({theirs}) IS TRUE" if theirs else self._mine])
        differs, entries = answer["mine"] != answer["t0"], Entries.read(answer)
        own = [entries.people(each - 1, 1) for each in differs * self._groups(answer, shared)]
        yield Neighbour(np.concatenate(own), self._any_small, self._near(called))

    def _chart(
        self, table: Tabulation, summed: Bools, called: str, readable: bool
    ) -> Iterator[Neighbour]:
        size = len(summed)
        with self._rows.read_as(table.spec):
            placing = placing_sql(self._rows, table.chart, table.grid) if readable else []
        answer = self._grouped(placing)
        entries, cell = Entries.read(answer), np.full(len(answer["mine"]), -1)
        mine = np.asarray(answer["mine"], bool) & readable
        if readable:
            names = [f"t{at}" for at in range(len(placing))]
            cell = table.index_of(read_places(answer, names, table.grid)[0])
        if self._tabulates(table):
            hidden = mine & (cell >= 0) & ~looked_up(table.known, cell, False)
            note = f"Withheld: it would give away a hidden cell of {called}."
            yield Neighbour(entries.people(hidden - 1, 1), np.any, GivesWay(note), False)
        cell = np.where(looked_up(summed, cell, False), cell, -1)
        own = []
        for group in mine & self._groups(answer, self._own.factors if size <= _MOST_CELLS else ()):
            own += [entries.people(np.where(side, cell, -1), size) for side in (group, ~group)]
            own += [entries.people((group & (cell < 0)) - 1, 1)]

        def exposes(counts: Ints) -> bool:
            inside, outside, in_no_cell = np.split(counts.reshape(-1, 2 * size + 1).T, [size, -1])
            return self._any_small(np.minimum(inside, outside).sum(axis=0) + in_no_cell)

        yield Neighbour(np.concatenate(own), exposes, self._near(called))

    @property
    def _mine(self) -> str:
        return f"({self._rows.meets((*self._model.where, *self._model.complete))}) IS TRUE"

    def _grouped(self, theirs: list[str]) -> Answer:
        """All rows: by whether the fit has them, by their levels, and by these expressions."""
        selected = [
            f"{self._mine} AS mine",
            *(f"{each} AS t{at}" for at, each in enumerate(theirs)),
        ]
        factors = self._own.factors.values()
        selected += [f"{each.place} AS f{at}" for at, each in enumerate(factors)]
        selected += entries_sql(self._rows, None)
        return self._rows.query(f"SELECT {', '.join(selected)} FROM rows GROUP BY ALL")

    def _groups(self, answer: Answer, columns: Iterable[str]) -> Bools:
        """(groups, entries): everyone, and each level of these columns."""
        groups = [np.ones(len(answer["mine"]), bool)]
        for at, (column, factor) in enumerate(self._own.factors.items()):
            if column in columns:
                levels = factor.axis.positions(answer[f"f{at}"])
                groups += [levels == level for level in range(len(factor.axis))]
        return np.array(groups)

    def _sums_the_same(self, table: Tabulation) -> bool:
        values = sources_by_role(table.spec, table.chart)["value"]
        shares = any(each.name in self._summed for each in values)
        return shares and table.min_count > 1 and not table.chart.statistic.conditions

    def _tabulates(self, table: Tabulation) -> bool:
        """Whether a reader could work that chart's cells out from the fit."""
        by, own = table.chart.axes.values(), {each.column for each in self._model.tabulated}
        return bool(own) and all(axis.column in own for axis in by)

    def _any_small(self, people: Ints) -> bool:
        return bool(is_small(people, self._min_count).any())

    def _near(self, called: str) -> GivesWay:
        return GivesWay(
            f"Withheld: its rows and those of {called} differ by fewer than {self._min_count} "
            "people, in all or in a level, or do so without one member's own. Give both a `where` "
            'that keeps only the rows that they share, as [["weight", ">", 0]] keeps those that '
            "have a weight."
        )

    @property
    def _waiting(self) -> Unchanged:
        return Unchanged(
            f"Withheld: fewer than {self._min_count} people have changed since an earlier figure "
            "of the same columns, and a new one would expose them."
        )


def _sources(spec: Spec, model: ModelSpec, variables: Iterable[Variable]) -> set[str]:
    """The stored columns, so that a formula does not disguise one."""
    return {source.name for each in variables for source in column_of(spec, model, each).sources}


def _everything(spec: Spec, model: ModelSpec) -> set[str]:
    tested = (each for test in model.event_test for each in condition_column(spec, test).sources)
    return _sources(spec, model, model.variables) | {each.name for each in tested}


def _may_be_in_disguise(*fits: tuple[Spec, ModelSpec]) -> bool:
    """A formula can be another's column in all rows but one, and read anything to that end."""
    one, other = (
        {column_of(spec, model, each) for each in model.variables} for spec, model in fits
    )
    return len(one) == len(other) and any(column.formula for column in one ^ other)


def _filter(spec: Spec, model: ModelSpec) -> set[object]:
    return {(condition_column(spec, test), *test[1:]) for test in model.where}


def _asked_name(table: Tabulation) -> str:
    return table.chart.whole_name if isinstance(table.chart, PartSpec) else table.name


def _min_count_of(outset: Outset, analysis: str) -> int:
    return outset.page[outset.rows.spec.parts_of(analysis)[ROWS]].cells.min_count
