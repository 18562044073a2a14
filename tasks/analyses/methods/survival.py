"""`type = "survival"`: Kaplan-Meier curves, with medians, numbers at risk and the log-rank test."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from tasks.registry import Figure
from tasks.spec.analysis_spec import AnalysisSpec
from tasks.spec.chart_spec import ChartSpec
from tasks.spec.conditions import NO_VALUE, Condition, Conditions

if TYPE_CHECKING:
    from tasks.analyses.evidence import Evidence, Outset
    from tasks.publish.chart import Chart
    from tasks.sums.program import Program


class Survival(AnalysisSpec):
    takes = ("color", "palette", "value_title")
    csv_columns = ("low", "high")
    csv_value = "surviving"

    time: str = Field(min_length=1)
    event: Conditions = Field(min_length=1)

    def parts(self) -> dict[str, ChartSpec]:
        """The mean time is never shown. It makes the rules compare the times of two curves."""
        axes = {"x": {"column": self.time, "edges": (0, math.inf)}, "color": self.color}
        known = [Condition(test.column, "!=", NO_VALUE[test.kind]) for test in self.event]
        return {
            "follow-up": self.part(known, **axes, value={"mean": self.time, "interval": False}),
            "events": self.part([*known, *self.event], **axes),
        }

    def head_start(self, outset: "Outset") -> "Program[object]":
        from tasks.analyses.time_to_event.curves import survey_ahead

        return survey_ahead(outset, self.event)

    def run(self, evidence: "Evidence") -> "Program[Chart]":
        from tasks.analyses.time_to_event.curves import estimate_curves

        return estimate_curves(evidence, self.event)

    def draw(self, chart: "Chart") -> Figure:
        from tasks.charts.survival_curves import draw_curves

        return draw_curves(chart)

    def subject(self, chart: "Chart") -> str:
        event = " and ".join(test.in_signs() for test in self.event)
        by = f", by {axis.noun}" if (axis := chart.grid.axes.get("color")) else ""
        return f"Kaplan-Meier estimate of the time until {event}{by}"

    def pooled_in_words(self) -> Sequence[str]:
        return (
            f"the events and the censored rows of each curve on a round grid of {self.time}",
            f"the exact {self.time} of events, even of one person's, wherever their order matters, "
            "with each curve's number at risk then; not whose they are, or at which site",
        )

    def shown_in_words(self) -> str:
        return (
            "curves in steps of min-count events or more, with medians, the log-rank test, and "
            "those numbers at risk that give no small group away"
        )
