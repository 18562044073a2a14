"""A summary's figures, from its settled parts.

Each is exact, or else known only within bounds, which are kept as the extras "from" and "to":

    figure                       value   from    to
    an exact one                 307     307     307
    a small count                NaN     0       2      to infinity, if people have several rows
    a count that would tell it   NaN     305     307
    a mean over such a count     NaN     46.05   46.15
    none missing in a column     NaN     0       0      no file has a count under min-count
    a withheld one               NaN     NaN     NaN

Arrays end in an axis of the groups, then the rows that are in no listed group, then all rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tasks.analyses.contingency import Bounds, narrowed, protected
from tasks.analyses.evidence import Evidence, Outset, SettledPart
from tasks.analyses.group_tests import compare_counts, compare_means
from tasks.analyses.rough_means import may_be_shown, means_of, rough_figures, rounded, step_of
from tasks.arrays import Bools, Floats, Ints
from tasks.binning import SiteRows, tally_query
from tasks.binning.entries import Entries
from tasks.binning.placing import FILTERED, USABLE, numbered, placing_sql, read_places
from tasks.charts.summary_text import SEVERAL_ROWS
from tasks.charts.text import number
from tasks.grid.axes.labels import Labels, unused_label
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.privacy.tabulation import Tabulation
from tasks.publish.chart import Chart
from tasks.spec.spelling import label_key, natural_order
from tasks.spec.variable import Variable
from tasks.sums.program import Program, summed, together

if TYPE_CHECKING:
    from tasks.analyses.methods.summary import Summary

STATISTICS = ("n", "missing", "mean", "sd", "q1", "median", "q3", "count", "share")
MAX_GROUPS = 50
_QUARTILES = {"q1": "25", "median": "50", "q3": "75"}
_REST = -2
_UNLISTED = (
    "The overall figures include groups too small for a column, so others may be withheld for "
    "their sake. To leave them out, list the rest as the `categories` of `by`."
)

_Figures = tuple[Ints, Any]  # some cells of a part, and a figure for each
_Said = tuple[Bounds, Bounds, Bounds]


@dataclass(frozen=True)
class _Counts:
    """(levels, groups + 2)."""

    rows: Floats  # today's
    people: Floats
    stated: Floats  # an earlier run's where that stands, and else today's
    shown: Bools
    dates: Floats

    def __getitem__(self, at: Any) -> "_Counts":
        return _Counts(*(array[at] for array in vars(self).values()))


@dataclass
class _Column:
    """One variable's lines of the table."""

    levels: list[str] = field(default_factory=lambda: [""])
    lines: list[tuple[int, str, Bounds, Floats]] = field(default_factory=list)  # with their dates
    tests: dict[str, float] = field(default_factory=dict)
    resolution: float | None = None  # of its quartiles


def table_one(summary: "Summary", evidence: Evidence) -> Program[Chart]:
    table = _Table(summary, evidence)
    columns = yield from together(
        [(table.of_number if each.is_number else table.of_labels)(each) for each in summary.columns]
    )
    figures = {
        f"{test}_p:{variable.column}": p
        for variable, column in zip(summary.columns, columns, strict=True)
        for test, p in column.tests.items()
    }
    titled, names = _titled(summary, evidence), [each.column for each in summary.columns]
    notes = [_quartile_note(titled.columns, columns, table.fewest)]
    notes += [SEVERAL_ROWS * table.has_repeats, _UNLISTED * bool(table.sizes.rows[0, _REST])]
    sizes = table.size_bounds.replaced(~table.sizes.shown, np.nan, np.nan)[0]
    if summary.by:  # the groups' sizes come first, under that column's name
        names.insert(0, summary.by.column)
        columns.insert(0, _Column(lines=[(0, "n", sizes, table.sizes.dates[0])]))
    elif table.sizes.shown[0, -1]:
        figures["rows"] = float(sizes.low[-1])
    chart = _chart(evidence, names, columns, table.group_names, table.fewest)
    return replace(chart, spec=titled, figures=figures).noted(*filter(None, notes))


def mark_uncounted(summary: "Summary", outset: Outset) -> Program[None]:
    """Marks the counts that would give the table's small ones back, before the page is hidden.

    The page then keeps them from its other charts and from later ones, and no record has them.
    """
    counting = _Counting(summary, outset)
    yield from together([counting.mark(each) for each in summary.columns])


def listed_groups(summary: "Summary", outset: Outset) -> tuple[Ints, list[str]]:
    """The positions and names of those that are large enough for a column."""
    if outset.tables["rows"].pooled.people.sum() < max(outset.min_count, 1):
        raise outset.failure(
            "too few rows meet its filter and have a group. Widen `where`, or check `by`."
        )
    if not summary.by:
        return np.zeros(1, np.int64), []
    table = outset.tables[summary.by_group("rows")]
    axis, large = table.grid.axes["x"], table.pooled.cells[table.large]
    if not 0 < len(large) <= MAX_GROUPS:
        raise outset.failure(
            f"`by` must give 1 to {MAX_GROUPS} groups of min-count people or more. Use another "
            "column, or give it `categories`, `labels` or `edges`."
        )
    order = np.array([at for at in _in_order(axis, summary.by) if at in large], np.int64)
    return order, [axis.names[at] for at in order]


class _Counting:
    """What may be said of a table's counts, were the page to hide no more."""

    def __init__(self, summary: "Summary", outset: Outset) -> None:
        self.summary, self.outset = summary, outset
        self.fewest = outset.min_count if outset.min_count > 1 else 0
        everyone = outset.tables["rows"].pooled
        self.has_repeats = bool(everyone.count.sum() > everyone.people.sum())
        self.most = math.inf if self.has_repeats else self.fewest - 1  # rows of a small cell
        self.groups, self.group_names = listed_groups(summary, outset)
        self.sizes = self._counts("rows")
        self.size_bounds = self._told(self.sizes)

    def mark(self, variable: Variable) -> Program[None]:
        key = f"{'mean' if variable.is_number else 'count'} {variable.name}"
        order, has_other = self._levels(key, variable)
        counts = self._counts(key)[order]
        lacking = yield from self._lacking(key, counts)
        levels, _, missing = self._said(counts, lacking, has_other)
        is_vague = levels.low != levels.high
        if variable.is_number:  # or else a mean is withheld for its value's sake alone
            is_vague &= ((missing.low != missing.high) & (lacking.people < self.fewest)).any()
        for name, places, columns in (
            (self.summary.by_group(key), self.groups, is_vague[:, :_REST]),
            (key, np.zeros(1, np.int64), is_vague[:, -1:]),
        ):
            table = self.outset.tables[name]
            cells = np.add.outer(order, places * self.outset.tables[key].pooled.grid.size)
            table.uncounted |= np.isin(table.pooled.cells, cells[columns]) & ~table.fixed

    def _levels(self, key: str, variable: Variable) -> tuple[list[int], bool]:
        """Their positions in order, and whether the last is for all other labels."""
        if variable.is_number:
            return [0], False
        table = self.outset.tables[key]
        axis, rows = table.grid.axes["x"], table.pooled.dense()
        order = [at for at in _in_order(axis, variable) if at != axis.other or rows[at]]
        return order, axis.other in order

    def _keys(self, key: str) -> tuple[str, str]:
        return self.summary.by_group(key), key

    def _stated(self, key: str) -> _Figures:
        table = self.outset.tables[key]
        stated = table.displayed(table.fixed).select(may_be_shown(table))
        return stated.cells, stated.count

    def _dated(self, key: str) -> _Figures:
        return np.zeros(0, np.int64), np.nan

    def _gathered(self, key: str, read: Callable[[str], _Figures], fill: float = np.nan) -> Floats:
        """(levels, groups + 2), from some cells of each of the two parts."""
        found = []
        for part in self._keys(key):
            found.append(np.full(self.outset.tables[part].pooled.grid.size, fill, float))
            cells, figures = read(part)
            found[-1][cells] = figures
        return self._side_by_side(found[0], found[1], fill)

    def _by_cell(self, key: str, read: Callable[[Tabulation], Any], fill: float = np.nan) -> Floats:
        tables = self.outset.tables
        return self._gathered(key, lambda it: (tables[it].pooled.cells, read(tables[it])), fill)

    def _side_by_side(self, by_group: Floats, overall: Floats, rest: float) -> Floats:
        groups = by_group.reshape(-1, len(overall))[self.groups]
        return np.vstack([groups, np.full(len(overall), rest), overall]).T

    def _counts(self, key: str) -> _Counts:
        rows = self._by_cell(key, lambda table: table.pooled.count, 0)
        people = self._by_cell(key, lambda table: table.pooled.people, 0)
        rows[:, _REST] = rows[:, -1] - rows[:, :_REST].sum(axis=1)
        people[:, _REST] = people[:, -1] - people[:, :_REST].sum(axis=1)  # at least
        drawn = self._gathered(key, self._stated)
        is_secret = self._by_cell(key, lambda table: table.uncounted, 0) > 0
        drawn[is_secret] = np.nan  # it may be an earlier run's, which is of no use
        shown = ~np.isnan(drawn) | ((rows == 0) & (not self.fewest))
        dates = np.where(is_secret, np.nan, self._gathered(key, self._dated))
        return _Counts(rows, people, np.where(np.isnan(drawn), rows, drawn), shown, dates)

    def _told(self, counts: _Counts) -> Bounds:
        small = counts.people < self.fewest
        told = Bounds.told(counts.stated, counts.shown, small, self.fewest, self.most)
        told.low[:, _REST], told.high[:, _REST] = 0, np.inf if self.sizes.rows[0, _REST] else 0
        return told

    def _lacking(self, key: str, counts: _Counts) -> Program[_Counts]:
        """The rows that are at none of the levels."""
        sizes = self.sizes
        people = rows = sizes.rows - counts.rows.sum(axis=0)
        if self.has_repeats and rows.any():
            own = [
                _people_left_out(self.outset.rows, self.outset.tables[part], self.summary)
                for part in self._keys(key)
            ]
            by_group, overall = yield from together(list(map(summed, own)))
            people = self._side_by_side(by_group.astype(float), overall.astype(float), 0)
        stated = sizes.stated - counts.stated.sum(axis=0)
        shown = sizes.shown & counts.shown.all(axis=0) & (np.minimum(people, stated) >= self.fewest)
        dates = np.fmin.reduce(np.vstack([sizes.dates, counts.dates]), keepdims=True)
        return _Counts(rows, people, np.where(shown, stated, rows), shown, dates)

    def _said(self, counts: _Counts, lacking: _Counts, has_other: bool = False) -> _Said:
        """What may be said of the levels, of the rows with a value, and of those without."""
        pairs = zip(vars(counts).values(), vars(lacking).values(), strict=True)
        cells, sizes = _Counts(*map(np.vstack, pairs)), self.size_bounds
        is_none = np.zeros_like(cells.shown)  # and known to be, since the totals leave no room
        is_none[:, _REST] = not self.sizes.rows[0, _REST]
        is_none[-1] |= not lacking.rows.any()
        small = (cells.people < self.fewest) & ~cells.shown & ~is_none
        told = self._told(cells).replaced(is_none, 0, 0)
        # A line for missing values, or for other labels, tells that someone is in it.
        lines = slice(-1 - has_other, None)
        told.low[lines, -1] += small[lines, -1] * (self.fewest > 2)
        said = protected(cells.stated, told, small, self.fewest)
        known = narrowed(said, sizes)
        lacks = known[-1:]
        present = known[:-1].total(0).within(Bounds(sizes.low - lacks.high, sizes.high - lacks.low))
        if (known.low > known.high).any():  # figures of different runs, which do not add up
            known, present = said, said[:-1].total(0)
        has_few = (counts.people.sum(axis=0) < self.fewest) & (present.high <= self.most)
        known = self._worded(known, small & (said.high <= self.most)).replaced(is_none, 0, 0)
        return known[:-1], self._worded(present, has_few)[0], known[-1]

    def _worded(self, known: Bounds, is_small: Bools) -> Bounds:
        """A small count is called no more than that, and no other count seems to be one."""
        is_unsure = (known.low < self.fewest) | np.isinf(known.high)
        return known.replaced(is_unsure, np.nan, np.nan).replaced(is_small, 0, self.most)


class _Table(_Counting):
    """The same once the page is hidden, and all its other figures."""

    def __init__(self, summary: "Summary", evidence: Evidence) -> None:
        self.parts = evidence.parts
        super().__init__(summary, evidence)
        self.is_tested = summary.tests and len(self.groups) > 1 and not self.has_repeats

    def _stated(self, key: str) -> _Figures:
        drawn = self.parts[key].published.drawn
        return drawn.cells, drawn.count

    def _dated(self, key: str) -> _Figures:
        return _of_cells(_dates, self.parts[key])

    def _shown(self, key: str, read: Callable[[SettledPart], _Figures]) -> Floats:
        """(groups + 2,), of a part with one level."""
        return np.asarray(self._gathered(key, lambda part: read(self.parts[part]))[0])

    def of_labels(self, variable: Variable) -> Program[_Column]:
        key = f"count {variable.name}"
        axis, (order, has_other) = self.parts[key].table.grid.axes["x"], self._levels(key, variable)
        counts = self._counts(key)[order]
        lacking = yield from self._lacking(key, counts)
        levels, present, missing = self._said(counts, lacking, has_other)
        column, dates = _Column(["", *(axis.names[at] for at in order)]), lacking.dates[0]
        column.lines += [(0, "n", present, dates), (0, "missing", missing, dates)]
        for at in range(len(order)):
            count = levels[at]
            with np.errstate(all="ignore"):
                share = Bounds(count.low / present.high, np.minimum(count.high / present.low, 1))
            is_given = (count.low >= self.fewest) & (present.low > 0)
            column.lines += [
                (at + 1, "count", count, np.where(counts.shown[at], counts.dates[at], dates)),
                (at + 1, "share", share.replaced(~is_given, np.nan, np.nan), dates),
            ]
        tested = levels[:, :_REST]
        if self.is_tested and (tested.low == tested.high).all():
            column.tests = compare_counts(tested.low)
        return column

    def of_number(self, variable: Variable) -> Program[_Column]:
        key, of_quartiles = f"mean {variable.name}", f"median {variable.name}"
        counts = self._counts(key)
        lacking = yield from self._lacking(key, counts)
        _, present, missing = self._said(counts, lacking)
        means, sds = (self._shown(key, its) for its in (_means, partial(_of_cells, _values)))
        steps = np.where(present.low == present.high, 0, list(map(step_of, sds, counts.stated[0])))
        exact = np.array([rounded(means, steps), rounded(sds, steps), steps, counts.dates[0]])
        rough = [self._by_cell(key, partial(_rough_figure, at))[0] for at in range(len(exact))]
        means, sds, steps, days = np.where(np.isnan(rough[0]), exact, rough)
        mean, sd = (Bounds(each - steps / 2, each + steps / 2) for each in (means, sds))
        dates = lacking.dates[0]
        column = _Column(lines=[(0, "n", present, dates), (0, "missing", missing, dates)])
        column.lines += [(0, "mean", mean, days), (0, "sd", sd, days)]
        for statistic, level in _QUARTILES.items():
            values, days = (
                self._shown(of_quartiles, partial(_percentile, level, read))
                for read in (_values, _dates)
            )
            column.lines.append((0, statistic, Bounds(values, values), days))
        column.resolution = _resolution([self.parts[each] for each in self._keys(of_quartiles)])
        middles = [(each.low + each.high)[:_REST] / 2 for each in (present, mean, sd)]
        is_close = (present.high - present.low)[:_REST] <= present.low[:_REST] / 4
        if self.is_tested and is_close.all() and (middles[2] > 0).all():
            column.tests = compare_means(*middles)
        return column


def _people_left_out(rows: SiteRows, table: Tabulation, summary: "Summary") -> Ints:
    """By group, this site's people with a row that meets a part's filter and is not in it."""
    placing = placing_sql(rows, table.chart, table.grid)
    names = [numbered(placing)[each] for each in placing]
    entries = rows.query(tally_query(rows, table.chart, table.grid))
    fates = read_places(entries, names, table.grid)[1]
    groups, size = np.zeros_like(fates), 1
    if summary.by and (axis := table.grid.axes.get("x")) and axis.column == summary.by.column:
        groups, size = axis.positions(entries[names[0]]), len(axis)
    is_left_out = (fates != FILTERED) & (fates != USABLE) & (groups >= 0)
    return Entries.read(entries).people(np.where(is_left_out, groups, -1), size)


def _titled(summary: "Summary", evidence: Evidence) -> "Summary":
    """With the titles that the spec gives its columns, since a chart is drawn without the spec."""

    def titled(variable: Variable) -> Variable:
        title = variable.title or evidence.rows.spec.column_title(variable.column)
        return variable.model_copy(update={"title": title})

    by = {"by": titled(summary.by)} if summary.by else {}
    return summary.model_copy(update={"columns": tuple(map(titled, summary.columns)), **by})


def _in_order(axis: Axis, variable: Variable) -> list[int]:
    """As stated, or else by name: an order by size would tell of hidden counts."""
    if variable.categories or variable.edges:
        return list(range(len(axis)))
    found = {name: at for at, name in enumerate(axis.names) if at != axis.other}
    stated = {label_key(name): at for at, name in enumerate((variable.labels or {}).values())}
    names = natural_order(list(found)) or sorted(found, key=label_key)
    names.sort(key=lambda name: stated.get(label_key(name), len(stated)))
    return [found[name] for name in names] + ([] if axis.other is None else [axis.other])


def _values(chart: Chart) -> Floats:
    return chart.values


def _of_cells(read: Callable[[Chart], Floats], part: SettledPart) -> tuple[Ints, Floats]:
    return part.published.chart.cells, read(part.published.chart)


def _dates(chart: Chart) -> Floats:
    return np.full(len(chart.cells), np.nan) if chart.dates is None else chart.dates


def _means(part: SettledPart) -> tuple[Ints, Floats]:
    return part.published.drawn.cells, means_of(part.table, part.published.drawn)


def _rough_figure(at: int, table: Tabulation) -> Floats:
    return np.asarray(rough_figures(table)[at])


def _percentile(
    level: str, read: Callable[[Chart], Floats], part: SettledPart
) -> tuple[Ints, Floats]:
    chart = part.published.chart
    wanted = chart.grid.along(chart.cells, "y") == chart.grid.axes["y"].locate(level)
    return chart.grid.project(chart.cells[wanted], part.table.channels)[1], read(chart)[wanted]


def _resolution(parts: Sequence[SettledPart]) -> float | None:
    """The widest bin that a quartile was read from."""
    widths = []
    for part in parts:
        scale = part.table.grid.axes["y"].scale
        assert scale
        edges = scale.edges[np.isfinite(scale.edges)]
        for level in _QUARTILES.values() if len(edges) > 1 else ():
            values = _percentile(level, _values, part)[1]
            widths += np.diff(edges)[np.searchsorted(edges[1:-1], values, "right")].tolist()
    return max(widths, default=None)


def _quartile_note(variables: Sequence[Variable], columns: Sequence[_Column], fewest: int) -> str:
    pairs = zip(variables, columns, strict=True)
    steps = [
        f"{number(its.resolution, 3)} for {each.name}" for each, its in pairs if its.resolution
    ]
    averaged = f", each averaged over {fewest} people or more" * bool(fewest)
    note = f"Quartiles are read from a histogram{averaged}, to a resolution of {'; '.join(steps)}."
    return note * bool(steps)


def _chart(
    evidence: Evidence, names: list[str], columns: Sequence[_Column], groups: list[str], fewest: int
) -> Chart:
    """Each column has levels of its own on that axis, so that each keeps its order."""
    listed = [*range(len(groups)), -1]
    labels = {
        "column": names,
        "level": [level for column in columns for level in column.levels],
        "group": [*groups, unused_label("Overall", groups)],
        "statistic": list(STATISTICS),
    }
    axes: dict[str, Axis] = {
        name: Labels(name, name, tuple(each), ordered=True) for name, each in labels.items()
    }
    firsts = np.cumsum([0, *(len(column.levels) for column in columns)])
    places, figures = [], []
    for at, column in enumerate(columns):
        for level, statistic, bounds, dates in column.lines:
            for group, its in enumerate(listed):
                places.append((at, firsts[at] + level, group, STATISTICS.index(statistic)))
                is_given = statistic != "missing" or bounds.low[its] >= fewest
                figures.append((bounds.low[its], bounds.high[its], dates[its], is_given))
    cells = Grid(axes).cells_at(np.array(places).T)
    low, high, days, given = np.array(figures, float).T
    values = np.where((low == high) & (given > 0), low, np.nan)
    dated = None if np.isnan(days).all() else days
    chart = evidence.result(
        axes, cells, values, "Value", extras={"from": low, "to": high}, dates=dated
    )
    return chart.select(np.argsort(cells))
