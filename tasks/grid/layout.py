"""From the axes of a spec, and what was discovered about them, to the agreed grid."""

from collections.abc import Iterator, Mapping

from tasks.errors import LimitError
from tasks.grid.axes import AXES
from tasks.grid.axes.area_labels import square_km
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.grid.findings import Finding
from tasks.spec import ChartSpec, Spec
from tasks.spec.axis_spec import MAX_BINS

MAX_CELLS = 2**40


def axis_type(chart: ChartSpec, channel: str) -> type[Axis]:
    return AXES[chart.kind(channel)]


def undeclared(chart: ChartSpec) -> list[str]:
    """The channels that cannot be laid out without a look at the pooled data."""
    return [name for name in chart.axes if not axis_type(chart, name).is_stated(chart, name)]


def is_declared(chart: ChartSpec) -> bool:
    return not undeclared(chart)


def lay_out_axis(spec: Spec, name: str, channel: str, found: Finding | Axis | None = None) -> Axis:
    """Discovery under noise lays out what it finds by itself."""
    if isinstance(found, Axis):
        return found
    chart = spec.charts[name]
    title = chart.axes[channel].title or spec.column_title(chart.axes[channel].column)
    axis = axis_type(chart, channel).lay_out(chart, channel, title, found)
    check_length(name, channel, axis)
    return axis


def smallest_areas(spec: Spec, name: str) -> Iterator[tuple[str, float]]:
    """For each axis that places points in areas: which is its smallest, and its km²."""
    name = next(iter(spec.parts_of(name).values()), name)  # a ratio's parts have its axes
    chart = spec.charts[name]
    for channel, stated in chart.axes.items():
        if stated.hexagons and not stated.within:
            yield "a hexagon", 0.75**0.5 * (stated.hexagons / 1000) ** 2
        elif (
            stated.lat
            and (shapes := (axis := lay_out_axis(spec, name, channel)).shapes) is not None
        ):
            at = int((areas := square_km(shapes)).argmin())
            yield repr(axis.names[at]) if stated.regions else "a hexagon", float(areas[at])


def check_length(name: str, channel: str, axis: Axis) -> None:
    if len(axis) > MAX_BINS + 2:
        raise LimitError(f"{name}: {channel} has over {MAX_BINS:,} bins. Make them wider.")


def lay_out(spec: Spec, name: str, found: Mapping[str, Finding | Axis] | None = None) -> Grid:
    """`found` is by channel."""
    found = found or {}
    channels = spec.charts[name].axes
    grid = Grid({each: lay_out_axis(spec, name, each, found.get(each)) for each in channels})
    if grid.size > MAX_CELLS:
        raise LimitError(
            f"{name}: the grid has {grid.size:,} cells, and the limit is {MAX_CELLS:,}. "
            "Use fewer bins or fewer channels."
        )
    return grid
