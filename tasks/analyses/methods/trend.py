"""The least-squares line of a scatter: a linear regression of y on x, drawn on that chart."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tasks.analyses.methods.forest import Forest
from tasks.spec.chart_spec import ChartSpec

if TYPE_CHECKING:
    from tasks.publish.chart import Chart


class Trend(Forest):
    on: str  # the scatter's name

    def drawn_on(self, result: "Chart", charts: Mapping[str, "Chart"]) -> "Chart | None":
        from tasks.charts.coefficients import interval_text, p_text
        from tasks.charts.text import day_text

        host = charts.get(self.on)
        own = [self.terms[0].column, self.measured and self.measured.column], self.where
        if (
            not host
            or ([axis.column for axis in host.spec.axes.values()][:2], host.spec.where) != own
        ):
            return None
        notes = result.method.notes
        if len(result.cells) != 1 or len(result.grid.axes["x"]) != 1:
            return host.noted("No line is drawn.", *notes)
        assert result.low is not None and result.high is not None
        figures = {
            "slope": result.values[0],
            "slope_low": result.low[0],
            "slope_high": result.high[0],
            "slope_p": result.extras["p"][0],
            **result.figures,
        }
        line = "The line is fitted to the rows themselves, drawn or not. Its slope is "
        line += f"{interval_text(result)[0]}, p {p_text(figures['slope_p'], '= ')}"
        if result.dates is not None and not np.isnan(result.dates[0]):
            line += f", as of {day_text(result.dates[0])}"
        figures = {name: float(value) for name, value in figures.items()}
        return replace(host, figures=host.figures | figures).noted(f"{line}.", *notes)


def trend_of(name: str, chart: Mapping[str, Any], taken: Collection[str]) -> dict[str, Any]:
    """The table that a chart's `trend = true` stands for, by its name."""
    if not isinstance(chart["trend"], bool):
        raise ValueError(f"{name}: write trend = true, or leave it out.")
    if not chart["trend"]:
        return {}
    keys = {key: each for key, each in chart.items() if key != "trend"}
    scatter = ChartSpec.parse(keys, f"charts.{name}") if chart.get("type") == "scatter" else None
    if not scatter or scatter.panels or scatter.is_map:
        raise ValueError(f"{name}: a trend needs a scatter with no facet, frame or map.")
    if any(scatter.kind(each) != "bins" or scatter.axes[each].log for each in "xy"):
        raise ValueError(f"{name}: a trend needs numbers on plain axes. For a log, use a formula.")
    if (own := f"{name}-trend") in taken:
        raise ValueError(f"the trend of {name!r} takes the name {own!r}. Rename that chart.")
    x, y = (
        {"column": axis.column, "missing": axis.missing, "kind": axis.stated_kind and "number"}
        for axis in (scatter.axes["x"], scatter.axes["y"])
    )
    shared = {"where": scatter.where, "min_count": scatter.min_count}
    return {own: {"type": "trend", "on": name, "terms": [x], "outcome": y} | shared}
