"""What an analysis is given: at the outset, and once its parts are settled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.binning import SiteRows
from tasks.errors import LimitError
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.pooling.counts import Counted
from tasks.pooling.exact import Stage
from tasks.privacy.members import is_small
from tasks.privacy.memory.recall import Earlier
from tasks.privacy.memory.records import Memory, Record
from tasks.privacy.tabulation import Tabulation
from tasks.publish.chart import Chart, Method
from tasks.publish.publication import Published
from tasks.spec.analysis_spec import AnalysisSpec
from tasks.statistics.features import PEOPLE
from tasks.sums.program import Peers, Program, summed


def until(has_come: Callable[[], bool]) -> Program[None]:
    """Adds nothing to the exchanges of the programs beside it, until one of them brings that on."""
    while not has_come():
        yield from summed(np.zeros(0, np.int64))


@dataclass(frozen=True)
class SettledPart:
    """A part after every rule. Masks have an entry for each occupied cell, in `table.pooled`."""

    counted: Counted  # has the counts of hidden cells too, which must reach no result
    published: Published  # what an ordinary chart would show, on the grid that was discovered

    @property
    def table(self) -> Tabulation:
        return self.counted.cells

    @cached_property
    def shown(self) -> Bools:
        return self._among(self.published.drawn.cells)

    @cached_property
    def held(self) -> Bools:
        """The cells that show an earlier run's figure."""
        chart = self.published.chart
        if chart.dates is None:
            return np.zeros_like(self.shown)
        dated = chart.grid.project(chart.cells[~np.isnan(chart.dates)], self.table.channels)[1]
        return np.isin(self.table.pooled.cells, dated) | self.table.fixed & self.shown

    @property
    def is_whole(self) -> bool:
        """Whether it has rows, and hides none of them: in a cell, or under a rare label."""
        return bool(self.shown.any() and self.shown.all() and not self.counted.rows.rare)

    @property
    def is_waiting(self) -> bool:
        """Whether someone has changed in a cell that keeps its figure, or that stays hidden."""
        if not (previous := self.table.previous):
            return False
        stands = self.held | (previous.changed < self.table.min_count)
        return bool((stands & (previous.changed > 0)).any())

    def _among(self, cells: Ints) -> Bools:
        return np.isin(np.arange(len(self.table.known)), self.table.index_of(cells))


@dataclass(frozen=True)
class History:
    """What the sites have published before, oldest first, and this run's place after it."""

    memory: Memory
    charts: Sequence[Earlier]  # the parts of earlier analyses too
    results: Sequence[Record]  # of analyses: the `spec` of each has that one alone
    moment: float


@dataclass(frozen=True)
class Outset:
    """What an analysis has once the counts are pooled, while the page is still being settled."""

    name: str
    analysis: AnalysisSpec  # with the kinds of its variables decided
    tables: Mapping[str, Tabulation]  # its parts, by their keys in `analysis.parts()`
    rows: SiteRows
    peers: Peers
    page: Mapping[str, Counted]  # every chart and part of the run
    past: History | None  # none in a rehearsal
    stage: Stage
    earlier_record: Record | None = None  # of its last published result

    @property
    def min_count(self) -> int:
        return next(iter(self.tables.values())).min_count

    @property
    def by_people(self) -> bool:
        return any(PEOPLE in table.pooled.features for table in self.tables.values())

    @property
    def is_stale(self) -> bool:
        """It may yet turn out so."""
        return True

    @property
    def is_waiting(self) -> bool:
        """Whether too few people have changed in some cell of a part."""
        return any(
            (previous := table.previous) and is_small(previous.changed, table.min_count).any()
            for table in self.tables.values()
        )

    def until_sums_are_chosen(self) -> Program[None]:
        return until(lambda: self.stage.has_chosen_sums)

    def failure(self, cause_and_remedy: str) -> LimitError:
        """To raise. Every site writes the text down, so it must hold no hidden figure or label."""
        return LimitError(f"{self.name}: {cause_and_remedy}")


@dataclass(frozen=True, kw_only=True)
class Evidence(Outset):
    parts: Mapping[str, SettledPart]  # by the same keys
    earlier: Chart | None  # its last published result, with its dates
    ahead: object  # what its `head_start` gave

    @property
    def is_waiting(self) -> bool:
        return any(part.is_waiting for part in self.parts.values())

    @property
    def is_stale(self) -> bool:
        """Whether all that its parts show is an earlier run's."""
        return not any((part.shown & ~part.held).any() for part in self.parts.values())

    @property
    def method(self) -> Method:
        """With the run's `min_count` and `by_people`, and the rules that held for its parts."""
        methods = [part.published.chart.method for part in self.parts.values()]
        rules = tuple(dict.fromkeys(rule for each in methods for rule in each.rules))
        first = methods[0]
        return Method(
            first.sites, "table", 1, 0, first.min_count, by_people=first.by_people, rules=rules
        )

    def result(
        self, axes: dict[str, Axis], cells: Ints, values: Floats, value_title: str, **more: Any
    ) -> Chart:
        """`more` are further fields of `Chart`, such as `low`, `high`, `extras` and `figures`."""
        fields: dict[str, Any] = {"method": self.method} | more
        return Chart(self.name, self.analysis, Grid(axes), cells, values, value_title, **fields)
