"""Pearson's correlation of each two of some numbers, drawn as a matrix."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from tasks.grid.axes.labels import Labels
from tasks.registry import Figure
from tasks.regression.model_spec import ModelSpec
from tasks.spec.variable import Variable

if TYPE_CHECKING:
    from tasks.analyses.evidence import Evidence, Outset
    from tasks.publish.chart import Chart
    from tasks.regression.procedure import Plan
    from tasks.sums.program import Program


class Correlation(ModelSpec):
    takes = ("palette",)

    columns: tuple[Variable, ...] = Field(min_length=2, max_length=40)

    @property
    def tabulated(self) -> list[Variable]:
        """The r of two columns of 0 and 1 gives their table to whoever knows its margins."""
        coded = [each for each in self.columns if not each.is_number]
        return coded if len(coded) > 1 else []

    def plan(self, outset: "Outset") -> "Plan":
        from tasks.regression.procedure import plan_correlation

        return plan_correlation(outset, self)

    def run(self, evidence: "Evidence") -> "Program[Chart]":
        from tasks.regression.procedure import conclude

        axes = {"y": Labels("column", "Column", ()), "x": Labels("with", "Column", ())}
        nothing = evidence.result({**axes}, np.zeros(0, np.int64), np.zeros(0), "Correlation")
        return conclude(evidence, self, nothing)

    def draw(self, chart: "Chart") -> Figure:
        from tasks.charts.coefficients import draw_correlations

        return draw_correlations(chart, self)

    def subject(self, chart: "Chart") -> str:
        return "Correlation of each two columns"

    def shown_in_words(self) -> str:
        return "the correlation of each two columns, and its rows"
