"""Published percentiles as boxes, alone or inside violins."""

from collections import defaultdict

import numpy as np

from tasks.charts.absent import STRIP_LAYOUT, strips
from tasks.charts.arrange import Size
from tasks.charts.cells import along, drawn, highest
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.panels import compose, downwards, label_room, lying_down
from tasks.charts.rulers import MAX_BANDS, bands, by_value, numbered, value_axis
from tasks.charts.text import as_of, number, places
from tasks.charts.theme import INK, Layout, Trace, faded
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Figure
from tasks.spec.chart_spec import FINE_BINS

CHANNELS = {"x": OPTIONAL, "y": FINE_BINS, "color": OPTIONAL}
MAX_GROUPS = 60
BOX = {
    95: "95th percentile",
    75: "Upper quartile",
    50: "Median",
    25: "Lower quartile",
    5: "5th percentile",
}

Group = dict[int, float]  # values by percentile


def draw_boxes(chart: Chart, violins: bool) -> Figure:
    if "x" in chart.grid.axes:
        chart = highest(chart, "x", MAX_GROUPS, by=_only_medians(chart))
    chart = with_few_colours(chart)
    violin = ", and violins at most the 1st to the 99th" * violins
    note = f"Boxes span the quartiles, whiskers the 5th to the 95th percentile{violin}."
    chart = chart.noted(note)
    series = Series(chart)
    x = bands(chart, "x", _by_median(chart)) if "x" in chart.grid.axes else None
    count, room = (len(x), label_room(x.layout)) if x else (1, 0)
    horizontal = chart.spec.horizontal
    if horizontal is None:
        horizontal = not x or (room * count > 330 and room > 90)
    width = 0.8 / len(series)
    levels = [int(level) for level in chart.grid.axes["y"].names]

    def traces(panel: Chart) -> list[Trace]:
        shown, covers = [], []
        for index, (part, colour, legend) in enumerate(series.of(panel)):
            at = (x.of(part) if x else along(part, "x")) + width * (index + 0.5) - 0.4
            groups: dict[float, Group] = defaultdict(dict)
            for place, level, value in zip(at, along(part, "y"), part.values, strict=True):
                groups[float(place)][levels[level]] = float(value)
            where = dict(zip(at.tolist(), places(part, but=("y",)), strict=True))
            days = [] if part.dates is None else part.dates.tolist()
            dates = {
                k: line for k, day in zip(at.tolist(), days, strict=False) if (line := as_of(day))
            }
            texts = {at: where[at] + _reading(groups[at]) + dates.get(at, "") for at in groups}
            shapes = [_box(groups, colour, width * (0.08 if violins else 0.7), violins)]
            if violins:
                shapes.insert(0, _violin(groups, colour, width * 0.95))
            shapes.append(_medians(groups, texts, colour, violins))
            shown += [legend | {"showlegend": False} | shape for shape in shapes[:-1]]
            shown.append(legend | shapes[-1])
            covers.append(legend | _covers(groups, texts, width))
        shown += covers
        if x:
            shown.append(strips(panel, numbered(x), series, y, abreast=0.8))
        return lying_down(shown) if horizontal else shown

    across: Layout = {"range": [-0.5, count - 0.5], "showgrid": False, "showticklabels": bool(x)}
    if x:
        across |= {"tickvals": list(range(count)), "ticktext": list(x.centres)}
        across |= {"title": x.layout["title"], "autotickangles": [0, -45, -90]}
    y = value_axis(chart, from_zero=False)
    layout = series.layout | STRIP_LAYOUT | {"barmode": "overlay"}
    if not horizontal:
        return compose(chart, traces, layout | {"xaxis": across, "yaxis": y}, Size(360))
    height = max(130, count * (len(series) * (44 if violins else 22) + 14))
    layout |= {"xaxis": y, "yaxis": downwards(across)}
    return compose(chart, traces, layout, Size(height, rigid=True, side=room + 25))


def _only_medians(chart: Chart) -> Chart:
    return chart.select(along(chart, "y") == chart.grid.axes["y"].names.index("50"))


def _by_median(chart: Chart) -> list[int]:
    return list(dict.fromkeys(by_value(_only_medians(chart), "x") + drawn(chart, "x", MAX_BANDS)))


def _box(groups: dict[float, Group], colour: str, width: float, slim: bool) -> Trace:
    boxed = {at: group for at, group in groups.items() if {25, 50, 75} <= set(group)}
    return {
        "type": "box",
        "x": list(boxed),
        "q1": [group[25] for group in boxed.values()],
        "median": [group[50] for group in boxed.values()],
        "q3": [group[75] for group in boxed.values()],
        "lowerfence": [group.get(5, group[25]) for group in boxed.values()],
        "upperfence": [group.get(95, group[75]) for group in boxed.values()],
        "width": width,
        "whiskerwidth": 0 if slim else 0.4,
        "line": {"color": colour, "width": 1.5},
        "fillcolor": colour if slim else faded(colour, 0.25),
        "hoverinfo": "skip",
    }


def _violin(groups: dict[float, Group], colour: str, width: float) -> Trace:
    """Evenly spaced percentiles are a sample of equal weights, which a kernel smooths."""
    across: list[float | None] = []
    up: list[float | None] = []
    for at, group in groups.items():
        sample = np.array(list(group.values()))
        if len(sample) < 10 or not np.ptp(sample):
            continue
        spread = np.subtract(*np.percentile(sample, [75, 25])) or np.ptp(sample)
        smoothing = max(0.5 * spread * len(sample) ** -0.25, np.ptp(sample) / 120)
        heights = np.linspace(sample.min(), sample.max(), 120)
        density = np.exp(-0.5 * ((heights[:, None] - sample) / smoothing) ** 2).sum(axis=1)
        half = density / density.max() * width / 2
        across += [*(at + half).round(4), *(at - half[::-1]).round(4), None]
        up += [*heights, *heights[::-1], None]
    outline = {"line": {"color": colour, "width": 1}, "fillcolor": faded(colour, 0.25)}
    shape = {"type": "scatter", "mode": "lines", "fill": "toself", "hoverinfo": "skip"}
    return shape | outline | {"x": across, "y": up}


def _medians(groups: dict[float, Group], texts: dict[float, str], colour: str, pale: bool) -> Trace:
    """Dots that carry the hover text: plotly's own would call a whisker the minimum."""
    middles = {at: group for at, group in groups.items() if 50 in group}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": list(middles),
        "y": [group[50] for group in middles.values()],
        "marker": {
            "color": colour,
            "size": 8,
            "line": {"color": "#fff" if pale else INK, "width": 1.5 * pale},
        },
        "hovertext": [texts[at] for at in middles],
        "hoverinfo": "text",
    }


def _covers(groups: dict[float, Group], texts: dict[float, str], width: float) -> Trace:
    """Unseen bars, so that the pointer may be anywhere on a box, its whiskers or its violin."""
    lows, highs = (np.array([end(g.values()) for g in groups.values()]) for end in (min, max))
    return {
        "type": "bar",
        "x": list(groups),
        "base": lows,
        "y": highs - lows,
        "width": width * 0.95,
        "marker": {"opacity": 0},
        "textposition": "none",
        "hovertext": [texts[at] for at in groups],
        "hoverinfo": "text",
        "showlegend": False,
    }


def _reading(group: Group) -> str:
    return "<br>".join(
        f"{name}: {f'<b>{number(group[level], 6)}</b>' if level in group else 'not shown'}"
        for level, name in BOX.items()
    )
