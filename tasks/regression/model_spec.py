"""What a regression and a correlation matrix share as a spec: the rows and columns they read."""

import math
from collections.abc import Sequence
from datetime import date
from itertools import combinations
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import model_validator

from tasks.regression.real_sums import LARGEST
from tasks.spec.analysis_spec import AnalysisSpec
from tasks.spec.chart_spec import ChartSpec
from tasks.spec.conditions import Condition
from tasks.spec.spelling import label_key, label_text, renamed
from tasks.spec.variable import Variable

if TYPE_CHECKING:
    from tasks.analyses.evidence import Evidence, Outset
    from tasks.binning.fingerprints import Fingerprints
    from tasks.regression.procedure import Plan
    from tasks.sums.program import Program

ROWS, EVENTS = "rows", "events"  # the keys of two parts


class ModelSpec(AnalysisSpec):
    """Its parts are counts, since parts with values would double its exchanges.

    `headcount` and `neighbours` do for its sums what the rules for values do for a chart's.
    """

    most_codes: ClassVar[int] = 2  # a column of 0 and 1 makes groups, as labels do

    @property
    def event_test(self) -> tuple[Condition, ...]:
        return ()

    @property
    def summed(self) -> list[Variable]:
        """The numbers whose plain sums members decrypt, and could subtract from others."""
        return [each for each in self.variables if each.is_number]

    @property
    def tabulated(self) -> list[Variable]:
        """The labels whose table a reader can work out from the result."""
        return []

    @property
    def complete(self) -> tuple[Condition, ...]:
        """Met by the rows that have all that it reads."""
        tests = [test for each in self.variables for test in _has_level(each)]
        return (*tests, *map(_has_value, self.event_test))

    def parts(self) -> dict[str, ChartSpec]:
        parts = {ROWS: self._count()}
        for each in self.variables:
            if not each.is_number:
                parts[f"rows by {each.column}"] = self._count(each)
        for x, y in combinations(self.tabulated, 2):
            parts[f"rows by {x.column} and {y.column}"] = self._count(x, y)
        if self.event_test:
            parts[EVENTS] = self._count(where=self.event_test)
            for each in self.tabulated:
                parts[f"events by {each.column}"] = self._count(each, where=self.event_test)
        return parts

    def _count(self, *by: Variable, where: tuple[Condition, ...] = ()) -> ChartSpec:
        """Of complete rows only if the result gives those away: else one gap would hide a cell."""
        axes = dict(zip(("x", "color"), (each.axis() for each in by), strict=False))
        if not self.tabulated:
            return self.part(where, **axes)
        # An axis leaves out rows without a value as a mean does, so later means are checked too.
        for each in self.summed[:1] if by else ():
            axes["facet"] = each.axis(edges=(-LARGEST, LARGEST), range=None, width=None)
        drawn = {axis.column for axis in axes.values()}
        return self.part([*(t for t in self.complete if t.column not in drawn), *where], **axes)

    def held_as(self) -> dict[str, ChartSpec]:
        charts = {each.column: self._chart_of(each) for each in self.variables}
        if self.event_test:
            charts[f"share of {EVENTS}"] = self.part(value={"share": self.event_test})
        return charts

    def _chart_of(self, variable: Variable) -> ChartSpec:
        if variable.is_number:
            return self.part(value=variable.value("mean"))
        if variable.is_undecided and self._expects_number(variable):
            # A value, though it cannot yet be read as a number.
            return self.part(value={"share": [[variable.column, "!=", "missing"]]})
        return self.part(x=variable.axis())

    def _expects_number(self, variable: Variable) -> bool:
        return True

    def plan(self, outset: "Outset") -> "Plan":
        raise NotImplementedError

    def head_start(self, outset: "Outset") -> "Program[object]":
        from tasks.regression.procedure import fit_ahead

        return fit_ahead(outset, self)

    def fingerprints(self, evidence: "Evidence") -> "Fingerprints":
        from tasks.regression.design import fingerprint_of

        return fingerprint_of(evidence.rows, self)

    def pooled_in_words(self) -> Sequence[str]:
        return (
            "the complete rows in each level and each two levels, and those that only this or "
            "another figure has",
            "the sums of products of each two of its columns",
        )

    @model_validator(mode="after")
    def _each_column_once(self) -> Self:
        columns = [each.column for each in self.variables]
        columns += {test.column for test in self.event_test}
        for column in (each for each in columns if columns.count(each) > 1):
            raise ValueError(f"it has {column!r} twice. Use each column once.")
        return self


def _has_level(variable: Variable) -> list[Condition]:
    tests = [variable.present]
    if edges := variable.edges:
        tests += [Condition(variable.column, ">=", edges[0])]
        tests += [Condition(variable.column, "<=", edges[-1])]
    if listed := variable.categories:
        renames = variable.axis().renames
        names = {label_key(renamed(label_text(each), renames)) for each in listed}
        codes = [code for code, name in renames.items() if label_key(name) in names]
        tests.append(Condition(variable.column, "in", (*map(label_text, listed), *codes)))
    return tests


def _has_value(test: Condition) -> Condition:
    if test.kind == "time":
        return Condition(test.column, ">=", date(1000, 1, 1))
    return Condition(test.column, "!=", math.inf if test.kind == "number" else "")
