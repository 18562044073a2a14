"""What a spec leaves out, found from pooled sums. All its charts share the exchanges."""

from collections.abc import Hashable, Mapping

from tasks.binning import SiteRows
from tasks.binning.columns import axis_columns
from tasks.binning.entries import person_sql
from tasks.discovery.coverage import find_days
from tasks.discovery.label_counts import find_labels
from tasks.discovery.map_cells import find_map_cells
from tasks.discovery.people_ends import narrow_days, narrow_extent
from tasks.discovery.ranges import find_extent
from tasks.grid.findings import Extent, Finding
from tasks.grid.layout import undeclared
from tasks.spec import ChartSpec
from tasks.spec.spelling import MAX_LABELS
from tasks.sums.program import Peers, Program, together

Findings = dict[str, dict[str, Finding]]  # by chart and channel


def discover(
    rows: SiteRows, peers: Peers, min_counts: Mapping[str, int], *, by_people: bool = False
) -> Program[Findings]:
    """Also settles `rows.spec`, where a bare column turns out to need bins."""
    fewest = {name: max(count, 1) for name, count in min_counts.items()}
    programs: dict[Hashable, Program[Finding]] = {}  # charts that ask the same question share one
    questions: dict[tuple[str, str], Hashable] = {}
    for name, chart in rows.spec.charts.items():
        for channel in undeclared(chart):
            questions[name, channel] = _question(rows, chart, channel), fewest[name]
            programs.setdefault(
                questions[name, channel],
                _find(rows, name, chart, channel, fewest[name], peers, by_people),
            )
    answers = dict(zip(programs, (yield from together(list(programs.values()))), strict=True))

    findings: Findings = {name: {} for name in rows.spec.charts}
    for (name, channel), question in questions.items():
        found = findings[name][channel] = answers[question]
        if rows.spec.charts[name].may_get_bins(channel) and isinstance(found, Extent):
            rows.spec = rows.spec.with_charts({name: rows.spec.charts[name].with_bins(channel)})
    maps = {
        name: find_map_cells(rows, name, findings[name], fewest[name], peers, by_people=by_people)
        for name, chart in rows.spec.charts.items()
        if chart.is_map
    }
    return findings | dict(zip(maps, (yield from together(list(maps.values()))), strict=True))


def _question(rows: SiteRows, chart: ChartSpec, channel: str) -> Hashable:
    """In the spec's own words: the SQL holds each site's own spellings."""
    axis = chart.axes[channel]
    manner = (
        axis.log,
        axis.top,
        chart.is_longitude(channel),
        chart.may_get_bins(channel),
        chart.is_daily(channel),
    )
    return *axis_columns(rows.spec, chart, channel), repr((chart.where, axis.renames)), manner


def _find(
    rows: SiteRows,
    name: str,
    chart: ChartSpec,
    channel: str,
    fewest: int,
    peers: Peers,
    by_people: bool,
) -> Program[Finding]:
    axis, columns = chart.axes[channel], axis_columns(rows.spec, chart, channel)
    who = f", {person} AS who" if (person := person_sql(rows)) else ""
    values, *latitudes = (
        f"(SELECT {rows.name(column)} AS v{who} FROM rows WHERE {rows.meets(chart.where)})"
        for column in columns
    )
    column, called, by_people = columns[0], f"{name}: {channel}", by_people and fewest > 1

    def extent_of(numbers: str) -> Program[Extent]:
        manner = {"log": axis.log, "longitude": chart.is_longitude(channel)}
        extent = yield from find_extent(rows, numbers, fewest, called, **manner)
        if by_people:
            extent = yield from narrow_extent(rows, numbers, extent, fewest, **manner)
        return extent

    if latitudes:
        across, up = yield from together([extent_of(each) for each in (values, *latitudes)])
        return across.low, up.low, across.high, up.high
    if column.kind == "time":
        days = yield from find_days(rows, values, fewest, peers, daily=chart.is_daily(channel))
        return (yield from narrow_days(rows, values, days, fewest)) if by_people else days
    if column.kind == "number":
        return (yield from extent_of(values))
    top = axis.top if axis.top and axis.top <= MAX_LABELS else None
    manner = {"unless_numbers": chart.may_get_bins(channel), "by_people": by_people}
    labels = yield from find_labels(
        rows, values, axis.renames, fewest, peers, called, top=top, **manner
    )
    return labels or (
        yield from _find(rows, name, chart.with_bins(channel), channel, fewest, peers, by_people)
    )
