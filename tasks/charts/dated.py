"""Marks the cells that keep an earlier run's figure.

A mark's hover text says whether it is of such a cell, so every chart type gets its daggers here.
"""

from typing import Any

import numpy as np

from tasks.charts.remainder import is_withheld
from tasks.charts.text import AS_OF, day_text
from tasks.charts.theme import HALO, INK, Trace, merged
from tasks.publish.chart import Chart

DAGGER = "†"
STYLE = {"size": 13, "color": INK, "shadow": HALO}
_SLICED = ("pie", "treemap", "sunburst")
DOTTED = f"{DAGGER} or dotted:"


def earlier_days(chart: Chart) -> list[float]:
    if chart.dates is None:
        return []
    return list(np.unique(chart.dates[~np.isnan(chart.dates)]).tolist())


def is_mixed(chart: Chart) -> bool:
    """Whether its figures are of more than one run. Otherwise one line can date them all."""
    if chart.dates is None or not (days := earlier_days(chart)):
        return False
    return bool((chart.dates[~is_withheld(chart)] != days[0]).any())


def date_keys(chart: Chart, mark: str) -> list[tuple[str, str]]:
    if not (days := earlier_days(chart)):
        return []
    if not is_mixed(chart):
        return [("", f"All figures are as of {day_text(days[0])}")]
    return [(mark, f"As of {day_text(days[0]) if len(days) == 1 else 'an earlier run'}")]


def with_daggers(trace: Trace) -> Trace:
    kind = trace["type"]
    if kind == "sankey":
        nodes = trace["node"]
        return merged(trace, {"node": {"label": _marked(nodes["label"], nodes["customdata"])}})
    hovers = trace.get("hovertext")
    if hovers is None or isinstance(hovers, str) or trace.get("textposition") == "none":
        return trace
    if kind == "heatmap":
        if "texttemplate" not in trace:  # too many squares to write on: see `raster`
            return trace
        return trace | {"text": list(map(_marked, trace["text"], hovers))}
    texts = trace.get("text")
    trace = trace | {"text": _marked([""] * len(hovers) if texts is None else texts, hovers)}
    if kind in _SLICED and "pattern" in trace.get("marker", {}):  # a thin slice has no text
        shapes = zip(trace["marker"]["pattern"]["shape"], hovers, strict=True)
        dotted = [shape or "." * (AS_OF in hover) for shape, hover in shapes]
        trace = merged(trace, {"marker": {"pattern": {"shape": dotted}}})
    if texts is not None:
        return trace
    if kind == "bar":
        place = {"textposition": "auto", "constraintext": "none", "textangle": 0}
        return trace | place | {"textfont": STYLE, "cliponaxis": False}
    if kind in ("scatter", "scatterpolar"):
        mode = trace.get("mode", "markers") + "+text"
        return {"textposition": "top center"} | trace | {"mode": mode, "textfont": STYLE}
    return trace


def _marked(texts: Any, hovers: Any) -> list[str]:
    return [
        f"{text} {DAGGER}".lstrip() if hover and AS_OF in hover else text
        for text, hover in zip(texts, hovers, strict=True)
    ]
