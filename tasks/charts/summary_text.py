"""A summary in words: the lines of a paper's Table 1, and its notes."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tasks.charts.dated import DAGGER, is_mixed
from tasks.charts.text import capitalised
from tasks.publish.chart import Chart
from tasks.spec.variable import Variable

if TYPE_CHECKING:
    from tasks.analyses.methods.summary import Summary

WITHHELD, ABOUT = "withheld", "≈"
SEVERAL_ROWS = (
    "Figures are of rows, and some people have several, so no test is made. To describe people, "
    "keep one row of each with `where`."
)
_TESTS = {
    "welch_t": "Welch’s t test",
    "anova": "one-way analysis of variance",
    "chi_squared": "Pearson’s chi-squared test",
    "sparse_chi_squared": "Pearson’s chi-squared test, unreliable as an expected count is under 5",
    "fisher": "Fisher’s exact test",
}
# A wider range says too little to be worth reading: of a count, times min-count, and of a share.
_WIDEST_RANGE, _WIDEST_SHARES = 2, 0.2


class _Entry(NamedTuple):
    low: float
    high: float
    is_dated: bool


class TableLine(NamedTuple):
    label: str
    cells: list[str]
    is_heading: bool = False
    p: str = ""
    footnote: str = ""  # the letter of its test


@dataclass(frozen=True)
class TableText:
    head: list[tuple[str, str]]  # each group, and its size
    lines: list[TableLine]
    notes: list[str]

    @property
    def has_tests(self) -> bool:
        return any(line.p for line in self.lines)


def table_text(summary: "Summary", chart: Chart) -> TableText:
    return _Writer(summary, chart).text()


class _Writer:
    def __init__(self, summary: "Summary", chart: Chart) -> None:
        self.summary, self.chart, method = summary, chart, chart.method
        self.has_repeats = SEVERAL_ROWS in method.notes
        self.small = f"under {method.min_count:,}" + " people" * self.has_repeats
        groups = replace(chart.grid.axes["group"], title=summary.by.name if summary.by else "")
        self.groups = [groups.heading(at) for at in range(len(groups))]
        self.tests: list[str] = []
        # By column, level and statistic: an entry for each group.
        self.entries: dict[int, dict[int, dict[str, list[_Entry]]]] = {}
        places, statistics = chart.grid.positions(chart.cells), chart.grid.axes["statistic"].names
        dated = ~np.isnan(chart.dates) if chart.dates is not None and is_mixed(chart) else None
        for at, (low, high) in enumerate(
            zip(chart.extras["from"], chart.extras["to"], strict=True)
        ):
            level = self.entries.setdefault(places["column"][at], {}).setdefault(
                places["level"][at], {}
            )
            entry = _Entry(float(low), float(high), dated is not None and bool(dated[at]))
            level.setdefault(statistics[places["statistic"][at]], []).append(entry)

    def text(self) -> TableText:
        blocks, rows = list(self.entries.values()), float(self.chart.figures.get("rows", math.nan))
        sizes = blocks.pop(0)[0]["n"] if self.summary.by else [_Entry(rows, rows, False)]
        unit = " rows" * self.has_repeats
        head = [
            (group, f"N = {self._count(size)}{unit * (size.low >= 0)}{_dagger(size)}")
            for group, size in zip(self.groups, sizes, strict=True)
        ]
        pairs = zip(self.summary.columns, blocks, strict=True)
        lines = [line for variable, block in pairs for line in self._lines(variable, block)]
        return TableText(head, lines, self._notes(lines))

    def _lines(
        self, variable: Variable, block: dict[int, dict[str, list[_Entry]]]
    ) -> list[TableLine]:
        (_, own), *levels = block.items()
        title = capitalised(variable.name) + ", n (%)" * (not variable.is_number)
        heading = TableLine(title, [""] * len(self.groups), True, *self._test(variable, own))
        lines = [heading]
        if variable.is_number:
            decimals = _decimals([each for each in own["sd"] if each.high > 0] or own["median"])
            means = map(_mean, own["mean"], own["sd"], [decimals] * len(self.groups))
            quartiles = _quartiles(decimals, own["median"], own["q1"], own["q3"])
            lines += [
                TableLine("Mean (SD)", list(means)),
                TableLine("Median (Q1 to Q3)", quartiles),
            ]
        names = self.chart.grid.axes["level"].names
        lines += [
            TableLine(names[at], list(map(self._level, its["count"], its["share"])))
            for at, its in levels
        ]
        if any(entry.high != 0 for entry in own["missing"]):
            label = "Missing or other" if variable.categories or variable.edges else "Missing"
            lines.append(
                TableLine(label, [_dated(self._count(each), each) for each in own["missing"]])
            )
        return lines

    def _test(self, variable: Variable, own: dict[str, list[_Entry]]) -> tuple[str, str]:
        of_means = ("welch_t", "anova")
        for test in (each for each in _TESTS if (each in of_means) == variable.is_number):
            if (p := self.chart.figures.get(f"{test}_p:{variable.column}")) is not None:
                self.tests += [test] * (test not in self.tests)
                is_rough = any(each.low != each.high for each in own.get("mean", [])[:-1])
                is_dated = any(each.is_dated for each in own["n"][:-1])
                footnote = "abcde"[self.tests.index(test)] + DAGGER * is_dated
                return _p_value(p, is_rough), footnote
        return "", ""

    def _count(self, entry: _Entry) -> str:
        low, high, _ = entry
        if low == high:
            return f"{low:,.0f}"
        if low == 0:
            return self.small
        is_narrow = high - low <= _WIDEST_RANGE * self.chart.method.min_count
        return f"{low:,.0f}–{high:,.0f}" if is_narrow else WITHHELD

    def _level(self, count: _Entry, share: _Entry) -> str:
        text = self._count(count)
        if text != WITHHELD and share.low == share.high:
            text += f" ({100 * share.low:.1f})"
        elif text != WITHHELD and share.high - share.low <= _WIDEST_SHARES:
            ends = dict.fromkeys(f"{100 * end:.0f}" for end in share[:2])
            text += f" ({'–'.join(ends)})"
        return _dated(text, count)

    def _notes(self, lines: list[TableLine]) -> list[str]:
        said = " ".join(cell for line in lines for cell in line.cells)
        tests = "; ".join(f"{'abcde'[at]}: {_TESTS[test]}" for at, test in enumerate(self.tests))
        is_untested = self.tests and any(line.is_heading and not line.p for line in lines)
        has_missing = any(line.label.startswith("Missing") for line in lines)
        notes = {
            "Percentages are of those with a value.": has_missing
            and any(not each.is_number for each in self.summary.columns),
            "A variable with no line for missing values has none.": has_missing,
            "Figures of different dates need not add up.": DAGGER in said,
            "No value is missing.": not has_missing,
            f"“{capitalised(self.small)}” includes zero.": self.small in said,
            "A range stands for a count that would give a small one away.": "–" in said,
            f"{ABOUT} marks a figure rounded so that its digits tell no small count.": ABOUT
            in said,
            f"A figure is {WITHHELD} if it would tell of too few people.": WITHHELD in said,
            f"Tests compare the groups, from the figures shown ({tests}).": tests,
            "There is no test where a figure that it needs is not shown.": is_untested,
        }
        return [note for note, applies in notes.items() if applies]


def _dated(text: str, entry: _Entry) -> str:
    return text if text == WITHHELD else text + _dagger(entry)


def _dagger(entry: _Entry) -> str:
    return f" {DAGGER}" * entry.is_dated


def _fixed(value: float, decimals: int) -> str:
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def _decimals(spreads: list[_Entry]) -> int:
    """Enough for three digits of the largest standard deviation, or two of one under 1."""
    largest = max((each.high for each in spreads if each.high > 0), default=1)
    return max(0, (2 if largest >= 1 else 1) - math.floor(math.log10(largest)))


def _mean(mean: _Entry, sd: _Entry, decimals: int) -> str:
    if math.isnan(mean.low):
        return WITHHELD
    if step := mean.high - mean.low:
        decimals = min(decimals, max(0, -math.floor(math.log10(step * 1.001))))
    middle, spread = (_fixed((each.low + each.high) / 2, decimals) for each in (mean, sd))
    return f"{ABOUT * bool(step)}{middle} ({spread}){_dagger(mean)}"


def _quartiles(most: int, *columns: list[_Entry]) -> list[str]:
    """With the decimals that they need, and no more than the means have."""
    values = [each.low for column in columns for each in column if not math.isnan(each.low)]
    decimals = next(
        (at for at in range(most) if all(math.isclose(v, round(v, at)) for v in values)), most
    )

    def text(median: _Entry, first: _Entry, third: _Entry) -> str:
        if math.isnan(median.low):
            return WITHHELD
        middle, *ends = (_fixed(each.low, decimals) for each in (median, first, third))
        between = WITHHELD if math.isnan(first.low + third.low) else " to ".join(ends)
        return f"{middle} ({between}){_dagger(median)}"

    return list(map(text, *columns))


def _p_value(p: float, is_rough: bool) -> str:
    if p < 0.001:
        return "<0.001"
    if is_rough:
        return f"{ABOUT}{min(p, 0.9):.1g}"
    return ">0.99" if p > 0.99 else f"{p:.{2 if p >= 0.1 else 3}f}"
