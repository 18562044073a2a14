"""Small multiples and frames, written once for every chart type."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from tasks.charts.absent import Key, hatched_ground, hides_cells, unplaced_keys
from tasks.charts.arrange import WIDTHS, Size, arrange, suffix
from tasks.charts.cells import at_most, drawn, split
from tasks.charts.dated import DAGGER, date_keys, is_mixed, with_daggers
from tasks.charts.marks import with_marks
from tasks.charts.remainder import with_remainders
from tasks.charts.text import pixels
from tasks.charts.theme import AXIS, BASE, MUTED, Layout, Trace, merged
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel, Figure, Task, register

MAX_PANELS = 24
MAX_FRAMES = 750  # a month of hours
MAX_VIEWS = 2400  # panels times frames

Draw = Callable[[Chart], Figure]

_WITHOUT_AXES = ("pie", "treemap", "sunburst", "sankey")


def chart_type(
    name: str,
    channels: Mapping[str, Channel],
    draw: Draw,
    *,
    sizes: bool = False,
    remainder: Callable[[Chart], Collection[str]] = lambda chart: (),
    **options: Any,
) -> Task:
    """Register a type with `facet` and `frame`, whose `draw` always gets at least one cell.

    A type that draws values as `sizes` takes counts and sums, and gets only positive ones.
    `remainder` names the channels on which it can draw what is withheld from its percentages.
    """

    def draw_any(chart: Chart) -> Figure:
        if sizes and (left_out := int((chart.values <= 0).sum())):
            note = f"Values of zero or less ({left_out:,}) have no size, and are in the table only."
            chart = chart.select(chart.values > 0).noted(note)
        if not len(chart.cells):
            return nothing_shown(chart)
        unplaced = unplaced_keys(chart)
        chart = at_most(with_remainders(chart, remainder(chart)), "facet", MAX_PANELS)
        figure = draw(at_most(chart, "frame", _most_frames(chart)))
        keys = [*figure.get("layout", {}).get("meta", {}).get("keys", []), *unplaced]
        return merged(figure, {"layout": {"meta": {"keys": keys}}})

    return register(
        Task(name, {**channels, "facet": OPTIONAL, "frame": OPTIONAL}, draw_any, sizes, **options)
    )


def compose(
    chart: Chart,
    traces: Callable[[Chart], list[Trace]],
    layout: Layout,
    size: Size = Size(),  # noqa: B008 (frozen)
) -> Figure:
    """A figure from one panel's layout, and its `traces`: as many in every frame."""
    facets, frames = drawn(chart, "facet", MAX_PANELS), drawn(chart, "frame", _most_frames(chart))
    pictures = [
        _placed([traces(panel) for panel in split(moment, "facet", facets)])
        for moment in split(chart, "frame", frames)
    ]
    pictures, keys = _with_used_marks(pictures)
    if is_mixed(chart):
        pictures = [list(map(with_daggers, picture)) for picture in pictures]
    layout = _repeated(merged(BASE, with_marks(layout, len(facets))), len(facets))
    layout = merged({"meta": {"notes": list(chart.method.notes)}}, layout)
    meta = layout["meta"]
    if meta.pop("hatched", False):
        layout["images"] = hatched_ground(len(facets))
    keys += [*meta.get("keys", []), *date_keys(chart, meta.pop("date mark", DAGGER))]

    # The page picks the arrangement for its width; elsewhere the widest is used.
    axis = chart.grid.axes.get("facet")
    titles = [axis.heading(at) if axis else "" for at in facets]
    fits = [(width, *arrange(layout, size, titles, chart.together, width)) for width in WIDTHS]
    meta |= {
        "keys": keys,
        "facets": facets,
        "frames": frames,
        "fits": [{"width": width, "layout": fit, "domains": at} for width, fit, at in fits],
    }
    _, widest, domains = fits[-1]
    annotations = [*widest.get("annotations", []), *layout.get("annotations", [])]
    layout = merged(layout, widest) | {"annotations": annotations}
    for trace in (trace for picture in pictures for trace in picture):
        if trace["type"] in _WITHOUT_AXES:
            trace["domain"] = domains[trace["meta"]["panel"]]
    figure: Figure = {"data": pictures[0], "layout": layout}
    if axis := chart.grid.axes.get("frame"):
        figure["frames"] = [
            {"name": axis.heading(at), "data": picture}
            for at, picture in zip(frames, pictures, strict=True)
        ]
    return figure


def picture_count(chart: Chart) -> int:
    """Panels times frames."""
    return len(drawn(chart, "facet", MAX_PANELS)) * len(drawn(chart, "frame", _most_frames(chart)))


def lying_down(traces: list[Trace]) -> list[Trace]:
    """The same traces with x and y swapped."""
    swaps = {"x": "y", "y": "x", "error_y": "error_x"}
    return [
        {swaps.get(key, key): value for key, value in trace.items()}
        | ({} if trace["type"] == "scatter" else {"orientation": "h"})
        for trace in traces
    ]


def downwards(axis: Layout) -> Layout:
    """A vertical axis of bands that reads from the top."""
    return axis | {"range": axis["range"][::-1]}


def label_room(axis: Layout) -> int:
    """About how many pixels the longest tick label of an axis takes."""
    return 12 + max(map(pixels, axis.get("categoryarray") or axis.get("ticktext") or ["00000"]))


def _most_frames(chart: Chart) -> int:
    return min(MAX_FRAMES, MAX_VIEWS // len(drawn(chart, "facet", MAX_PANELS)))


def _with_used_marks(pictures: list[list[Trace]]) -> tuple[list[list[Trace]], list[Key]]:
    """Without the traces from `as_marks` that never mark anything, and the keys of the others."""
    kept: list[int] = []
    keys: dict[Key | None, None] = {}
    for index, in_each in enumerate(zip(*pictures, strict=True)):
        if any(trace["meta"].get("absent", True) for trace in in_each):
            kept.append(index)
            keys[in_each[0]["meta"].get("key")] = None
    return [[picture[index] for index in kept] for picture in pictures], list(filter(None, keys))


def _placed(panels: list[list[Trace]]) -> list[Trace]:
    """Every panel's traces on its own axes, with each series in the legend once."""
    placed, listed = [], set()
    for panel, traces in enumerate(panels):
        for trace in traces:
            trace = merged(trace, {"meta": {"panel": panel}})
            if trace["type"].endswith("polar"):
                trace["subplot"] = f"polar{suffix(panel)}"
            elif trace["type"] not in _WITHOUT_AXES:
                trace |= {"xaxis": f"x{suffix(panel)}", "yaxis": f"y{suffix(panel)}"}
            if trace.get("showlegend") and "legendgroup" in trace:
                trace["showlegend"] = trace["legendgroup"] not in listed
                listed.add(trace["legendgroup"])
            placed.append(trace)
    return placed


def _repeated(layout: Layout, panels: int) -> Layout:
    """Axes for each panel, which zoom together."""
    if "polar" in layout:
        return layout | {f"polar{suffix(panel)}": layout["polar"] for panel in range(panels)}
    axes = {}
    for letter, other in ("xy", "yx") if "xaxis" in layout else ():
        first = axes[f"{letter}axis"] = merged(AXIS, layout[f"{letter}axis"])
        rest = {key: value for key, value in first.items() if not key.startswith("scale")}
        for panel in range(1, panels):
            tied = {"matches": letter, "anchor": other + suffix(panel)}
            axes[f"{letter}axis{suffix(panel)}"] = rest | tied
    return layout | axes


def nothing_shown(chart: Chart) -> Figure:
    message = {
        "text": "Nothing can be shown" if hides_cells(chart) else "No rows",
        "showarrow": False,
        "font": {"color": MUTED},
    }
    layout = {
        "height": 120,
        "xaxis": {"visible": False},
        "yaxis": {"visible": False},
        "annotations": [message | {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5}],
        "meta": {"notes": list(chart.method.notes)},
    }
    return {"data": [], "layout": merged(BASE, layout)}
