"""A square for each day: a wall calendar for a few weeks, else a strip of weeks for each year."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np

from tasks.charts.absent import absent_hover, absent_key, absent_word
from tasks.charts.arrange import Size
from tasks.charts.cells import along, at_most
from tasks.charts.colours import Shading
from tasks.charts.dated import is_mixed
from tasks.charts.panels import chart_type, compose, picture_count
from tasks.charts.text import amount, hover, place
from tasks.charts.theme import GREY, GRID, MUTED, Layout, Trace
from tasks.publish.chart import Chart
from tasks.registry import Channel, Figure, find_task

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
WALL_DAYS = 62
MAX_DAYS = 7305  # twenty years
YEAR_ROWS = 9  # seven days and a gap

Places = list[tuple[int, int]]  # each day's column and row


def draw(chart: Chart) -> Figure:
    axis = chart.grid.axes["x"]
    if not axis.scale or axis.scale.unit != "day":
        return find_task("bar").draw(chart.noted("A calendar needs days, so this has bars."))
    if axis.open_ends and len(axis) > len(axis.open_ends):
        beyond = " or ".join(f"“{axis.names[at]}”" for at in axis.open_ends)
        chart = chart.taken("x", np.setdiff1d(np.arange(len(axis)), axis.open_ends))
        return find_task("calendar").draw(
            chart.noted(f"The rows of {beyond} are in the table only.")
        )
    chart = at_most(chart, "x", MAX_DAYS)
    days: list[date] = axis.scale.edges[:-1].tolist()
    wall = len(days) <= WALL_DAYS
    places, layout, size = _wall(days) if wall else _strips(days)
    columns, rows = np.array(places).T
    shape, shading = (rows.max() + 1, columns.max() + 1), Shading.of(chart)
    unshown = [place(axis, name) + absent_hover(chart) for name in axis.names]
    blank_word = absent_word(chart).replace(" ", "<br>")
    if len(chart.cells) < len(days) * picture_count(chart):
        layout["meta"] = {"keys": [absent_key(chart, GREY)]}

    def traces(panel: Chart) -> list[Trace]:
        at = along(panel, "x")
        every, values = np.full((2, *shape), np.nan)
        texts, written = np.full((2, *shape), "", object)
        every[rows, columns] = 0
        values[rows[at], columns[at]] = shading(panel.values)
        texts[rows, columns] = unshown
        texts[rows[at], columns[at]] = hover(panel)
        squares = {"type": "heatmap", "xgap": 2 if wall else 1, "ygap": 2 if wall else 1}
        blank: Trace = {"z": every, "colorscale": [[0, GRID], [1, GRID]], "showscale": False}
        shown = {"z": values, "coloraxis": "coloraxis", "hovertext": texts, "hoverinfo": "text"}
        if wall:
            blank["text"] = np.where(np.isnan(values) & (every == 0), blank_word, "")
            blank |= {"texttemplate": "%{text}", "textfont": {"size": 10, "color": MUTED}}
            written[rows[at], columns[at]] = [amount(chart, value, 3) for value in panel.values]
        if wall or is_mixed(chart):
            shown |= {"text": written, "texttemplate": "%{text}"}
        return [squares | blank | {"hoverinfo": "skip"}, squares | shown]

    plain = {"showgrid": False, "fixedrange": True, "ticks": ""}
    layout["xaxis"] |= plain | {"range": [columns.min() - 0.5, shape[1] - 0.5]}
    layout["yaxis"] |= plain | {"range": [shape[0] - 0.5, -0.5]}
    return compose(chart, traces, layout | shading.layout, size)


def _wall(days: list[date]) -> tuple[Places, Layout, Size]:
    monday = days[0] - timedelta(days[0].weekday())
    places = [(day.weekday(), (day - monday).days // 7) for day in days]
    weeks = [monday + timedelta(weeks=row) for row in range(places[-1][1] + 1)]
    layout = {
        "xaxis": _ticks(dict(enumerate(WEEKDAYS))),
        "yaxis": _ticks({row: f"{day.day} {day:%b %Y}" for row, day in enumerate(weeks)})
        | {"title": {"text": "Week of"}},
    }
    return places, layout, Size(48 * len(weeks), narrowest=330, rigid=True, side=110, foot=30)


def _strips(days: list[date]) -> tuple[Places, Layout, Size]:
    def week(day: date) -> int:
        new_year = day.replace(month=1, day=1)
        return ((day - new_year).days + new_year.weekday()) // 7

    years = range(days[0].year, days[-1].year + 1)
    places = [(week(day), years.index(day.year) * YEAR_ROWS + day.weekday()) for day in days]
    months = [date(years[0], month, 15) for month in range(1, 13)]
    labels = {}
    for strip, year in enumerate(years):
        labels[strip * YEAR_ROWS] = f"<b>{year}</b>  Mon"
        labels |= {strip * YEAR_ROWS + weekday: WEEKDAYS[weekday] for weekday in (3, 6)}
    small = {"tickfont": {"size": 11, "color": MUTED}}
    layout = {
        "xaxis": _ticks({day.timetuple().tm_yday / 7: f"{day:%b}" for day in months}) | small,
        "yaxis": _ticks(labels) | small,
    }
    height = 16 * (len(years) * YEAR_ROWS - 2)
    return places, layout, Size(height, narrowest=700, rigid=True, side=75, foot=34)


def _ticks(labels: Mapping[Any, str]) -> Layout:
    return {"tickvals": list(labels), "ticktext": list(labels.values())}


chart_type("calendar", {"x": Channel(kinds=("periods",))}, draw)
