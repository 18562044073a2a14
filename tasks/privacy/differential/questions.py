"""What discovery asks of the data under noise. It follows from the spec alone."""

from dataclasses import dataclass, field
from typing import Literal

from tasks.binning.columns import axis_columns
from tasks.grid.layout import undeclared
from tasks.reading import Column
from tasks.spec import ChartSpec, Condition, Spec
from tasks.spec.chart_spec import PLANE

# A bare column has labels, unless it turns out to hold many numbers.
Sought = Literal["labels", "bare", "numbers", "log", "longitudes", "latitudes", "days"]
_OF_A_POINT: list[Sought] = ["longitudes", "latitudes"]


@dataclass(frozen=True)
class Question:
    """Axes that ask the same question share its answer, and its cost."""

    column: Column
    sought: Sought
    wording: str  # of the last two fields, since 1 and true are equal in Python and not in a spec
    where: tuple[Condition, ...] = field(compare=False)
    renames: dict[str, str] = field(compare=False)

    @property
    def may_be_labels(self) -> bool:
        return self.sought in ("labels", "bare")

    @property
    def is_degrees(self) -> bool:
        return self.sought in ("longitudes", "latitudes")


def questions_of(spec: Spec, chart: ChartSpec, channel: str) -> list[Question]:
    """One for each of the axis's columns."""
    asked, columns = (chart.where, chart.axes[channel].renames), axis_columns(spec, chart, channel)
    sought = [_sought(chart, channel)] if len(columns) == 1 else _OF_A_POINT
    return [Question(*each, repr(asked), *asked) for each in zip(columns, sought, strict=True)]


def questions(spec: Spec) -> list[Question]:
    axes = ((chart, channel) for chart in spec.charts.values() for channel in undeclared(chart))
    return list(dict.fromkeys(each for axis in axes for each in questions_of(spec, *axis)))


def _sought(chart: ChartSpec, channel: str) -> Sought:
    if chart.is_time(channel):
        return "days"
    if chart.reads(channel) == "label":
        return "bare" if chart.may_get_bins(channel) else "labels"
    if chart.is_map and channel in PLANE:
        return "longitudes" if chart.is_longitude(channel) else "latitudes"
    return "log" if chart.axes[channel].log else "numbers"
