"""Where panels go, at each of the widths that a page may have."""

import math
from dataclasses import dataclass

from tasks.charts.theme import Layout

WIDTHS = (300, 440, 620, 860)  # a phone, a large phone, paper, a desktop


@dataclass(frozen=True)
class Size:
    """The room that one panel wants, in pixels."""

    height: int = 330
    aspect: float | None = None  # height over width, up to `height`
    narrowest: int = 250
    rigid: bool = False  # as high among other panels as alone
    side: int = 60  # for the labels on its left
    foot: int = 45  # for the labels below it


def suffix(panel: int) -> str:
    """What plotly appends to the names of a panel's axes."""
    return str(panel + 1) if panel else ""


def arrange(layout: Layout, size: Size, panels: int, width: int) -> tuple[Layout, list[Layout]]:
    """The changes that fit a layout to a width, and each panel's domain."""
    across = max(1, min(panels, (width - size.side) // size.narrowest))
    rows = math.ceil(panels / across)
    across = math.ceil(panels / rows)
    gap, inner = 24, max(width - size.side - 12, 120)
    wide = (inner - gap * (across - 1)) / across
    high = size.height * (1 if panels == 1 or size.rigid else 0.65)
    if size.aspect:
        high = min(high, wide * size.aspect)
    head = 26 if layout.get("annotations") else 0
    step = head + high + size.foot
    tall = rows * step - size.foot

    key = 70 if "coloraxis" in layout else 0
    if layout.get("showlegend"):
        key += 14 + 22 * math.ceil(layout["meta"]["legend"] / width)
    changes: Layout = {"height": round(tall + size.foot + key + 20), "annotations": []}
    changes["meta"] = {"key": key, "foot": size.foot}
    domains = []
    for panel in range(panels):
        row, column = divmod(panel, across)
        left, top = column * (wide + gap) / inner, 1 - (row * step + head) / tall
        x, y = [left, min(1, left + wide / inner)], [max(0, top - high / tall), top]
        domains.append({"x": x, "y": y})
        if head:
            changes["annotations"].append({"x": left, "y": top})
        if "polar" in layout:
            changes[f"polar{suffix(panel)}"] = {"domain": domains[-1]}
        if "xaxis" in layout:
            lowest = panel + across >= panels
            changes[f"xaxis{suffix(panel)}"] = {"domain": x} | _titled(layout["xaxis"], lowest)
            changes[f"yaxis{suffix(panel)}"] = {
                "domain": y,
                "showticklabels": not column and layout["yaxis"].get("showticklabels", True),
            } | _titled(layout["yaxis"], not column)
    return changes, domains


def _titled(axis: Layout, shown: bool) -> Layout:
    return {"title": {"text": axis["title"].get("text", "") if shown else ""}}
