"""Where panels go, at each of the widths that a page may have."""

import math
from dataclasses import dataclass, replace

from tasks.charts.text import pixels
from tasks.charts.theme import Layout

WIDTHS = (296, 350, 440, 560, 680, 780, 900)  # from a small phone to a desktop, or paper
ROOMY = 560
GAP = 36
TITLE_HEIGHT = 26
COLOUR_BAR_HEIGHT = 62


@dataclass(frozen=True)
class Size:
    """The room that one panel wants, in pixels."""

    height: int = 330
    aspect: float | None = None  # height over width, up to `height`
    narrowest: int = 250
    rigid: bool = False  # as high among other panels as alone
    side: int = 72  # for the labels on its left
    foot: int = 54  # for the labels below it
    top: int = 10
    right: int = 14
    legend_beside: bool = False
    spare_ticks: bool = False  # its tick labels give way when room is short


def suffix(panel: int) -> str:
    """What plotly appends to the names of a panel's axes."""
    return str(panel + 1) if panel else ""


def arrange(layout: Layout, size: Size, panels: int, width: int) -> tuple[Layout, list[Layout]]:
    """The changes that fit a layout to a width, and each panel's domain."""
    ticked = not size.spare_ticks or (panels == 1 and width >= ROOMY)
    size = size if ticked else replace(size, side=4, right=4, foot=12)
    inner = max(width - size.side - size.right, 120)
    rows = math.ceil(panels / max(1, min(panels, inner // size.narrowest)))
    across = math.ceil(panels / rows)
    wide = (inner - GAP * (across - 1)) / across
    high = size.height * (1 if panels == 1 or size.rigid else 0.65)
    if size.aspect or not size.rigid:
        high = min(high, wide * (size.aspect or 1.05))
    key = COLOUR_BAR_HEIGHT if "coloraxis" in layout else 0
    head = TITLE_HEIGHT if layout.get("annotations") else 0
    step = head + high + size.foot
    tall = key + rows * step - size.foot

    changes: Layout = {"annotations": []}
    top = size.top
    if key:
        changes["coloraxis"] = {"colorbar": _colour_bar(layout, min(340, inner - 24))}
    if size.legend_beside and panels == 1 and width >= ROOMY:
        wide = high
        place = {"x": (high + 40) / inner, "y": 0.5, "yanchor": "middle"}
        changes["legend"] = place | {"orientation": "v", "title": {"side": "top"}}
    elif layout.get("showlegend"):
        side = "left" if width >= ROOMY else "top"
        top += (12 if side == "left" else 30) + _legend_height(
            layout, inner - 70 * (side == "left")
        )
        place = {"x": 0, "y": 1 + size.top / tall, "yanchor": "bottom"}
        changes["legend"] = place | {"orientation": "h", "title": {"side": side}}
    changes["margin"] = {"l": size.side, "r": size.right, "t": top, "b": size.foot}
    changes["height"] = round(top + tall + size.foot)

    domains = []
    for panel in range(panels):
        row, column = divmod(panel, across)
        left, upper = column * (wide + GAP) / inner, 1 - (key + row * step + head) / tall
        x, y = [left, min(1, left + wide / inner)], [max(0, upper - high / tall), upper]
        domains.append({"x": x, "y": y})
        if head:
            changes["annotations"].append({"x": left, "y": upper})
        if "polar" in layout:
            changes[f"polar{suffix(panel)}"] = {"domain": domains[-1]}
        if "xaxis" in layout:
            lowest = panel + across >= panels
            below = _side(layout["xaxis"], x, ticked, titled=lowest)
            if layout["xaxis"].get("type") == "linear":
                below["nticks"] = max(3, min(10, round(wide / 80)))
            if layout["xaxis"].get("type") == "log":
                below |= _thinned(layout["xaxis"], wide)
            changes[f"xaxis{suffix(panel)}"] = below
            beside = _side(layout["yaxis"], y, ticked and not column, titled=not column)
            changes[f"yaxis{suffix(panel)}"] = beside
    return changes, domains


def _side(axis: Layout, domain: list[float], ticked: bool, titled: bool) -> Layout:
    return {
        "domain": domain,
        "showticklabels": ticked and axis.get("showticklabels", True),
        "title": {"text": axis["title"].get("text", "") if titled else ""},
    }


def _colour_bar(layout: Layout, length: int) -> Layout:
    """As long as there is room for, with no more ticks than fit."""
    bar = layout["coloraxis"]["colorbar"]
    if "ticktext" not in bar:
        return {"len": length, "nticks": max(3, length // 60)}
    return {"len": length} | _thinned(bar, length)


def _thinned(axis: Layout, length: float) -> Layout:
    every = math.ceil(sum(pixels(text) + 12 for text in axis["ticktext"]) / length)
    return {key: axis[key][::every] for key in ("tickvals", "ticktext")}


def _legend_height(layout: Layout, width: int) -> int:
    """Plotly sets the entries on one line if they fit, and else in columns of equal width."""
    names = layout["meta"].get("legend", [""])
    widths = [pixels(name) + 46 for name in names]
    across = len(names) if sum(widths) <= width else max(1, width // max(widths))
    rows = [names[first : first + across] for first in range(0, len(names), across)]
    return sum(34 if "<br>" in "".join(row) else 20 for row in rows)
