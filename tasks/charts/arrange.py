"""Where panels go, at each of the widths that a page may have."""

import math
from dataclasses import dataclass, replace

from tasks.charts.text import distinct, pixels, wrapped
from tasks.charts.theme import MUTED, Layout

WIDTHS = (296, 350, 440, 560, 680, 780, 900)  # from a small phone to a desktop, or paper
ROOMY = 560
GAP = 36
TITLE_HEIGHT = 26
BOLD_LETTER = 8.5  # pixels wide, in a wide font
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
    key: int = 0  # for a key above all panels
    columns: tuple[str, ...] = ()  # titles spread from its left edge to its right


def suffix(panel: int) -> str:
    """What plotly appends to the names of a panel's axes."""
    return str(panel + 1) if panel else ""


def arrange(
    layout: Layout, size: Size, titles: list[str], together: int, width: int
) -> tuple[Layout, list[Layout]]:
    """The changes that fit a layout to a width, and each panel's domain.

    A lone panel may have an empty title. Each run of `together` panels is kept in one row, or
    else in rows of its own.
    """
    panels = len(titles)
    ticked = not size.spare_ticks or (panels == 1 and width >= ROOMY)
    size = size if ticked else replace(size, side=4, right=4, foot=12)
    inner = max(width - size.side - size.right, 120)
    seats = _seats(panels, together, max(1, inner // size.narrowest))
    rows, across = (1 + max(each) for each in zip(*seats, strict=True))
    wide = (inner - GAP * (across - 1)) / across
    high = size.height * (1 if panels == 1 or size.rigid else 0.65)
    if size.aspect or not size.rigid:
        high = min(high, wide * (size.aspect or 1.05))
    key = COLOUR_BAR_HEIGHT if "coloraxis" in layout else size.key
    titles = distinct([wrapped(title, int(wide / BOLD_LETTER), 4) for title in titles])
    column_width = int(wide / max(len(size.columns), 1) / BOLD_LETTER)
    columns = [wrapped(title, column_width, 3) for title in size.columns]
    head = _height_of(titles) + _height_of(columns)
    slant, ticks = _band_ticks(layout.get("xaxis", {}), wide) if ticked else (0, {})
    size = replace(size, foot=size.foot + slant)
    step = head + high + size.foot
    tall = key + rows * step - size.foot

    changes: Layout = {"annotations": []} if head else {}
    top = size.top
    if "coloraxis" in layout:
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
    for panel, (row, column) in enumerate(seats):
        left, upper = column * (wide + GAP) / inner, 1 - (key + row * step + head) / tall
        x, y = [left, min(1, left + wide / inner)], [max(0, upper - high / tall), upper]
        domains.append({"x": x, "y": y})
        if titles[panel]:
            lift = size.top - 10 + _height_of(columns)
            changes["annotations"].append(_heading(f"<b>{titles[panel]}</b>", left, upper, lift))
        for index, title in enumerate(columns):
            part = index / (len(columns) - 1)
            side = "left" if index == 0 else "right" if part == 1 else "center"
            heading = _heading(title, x[0] + part * (x[1] - x[0]), upper, 4, side)
            changes["annotations"].append(heading | {"font": {"size": 12, "color": MUTED}})
        if "polar" in layout:
            changes[f"polar{suffix(panel)}"] = {"domain": domains[-1]}
        if "xaxis" in layout:
            lowest = (row + 1, column) not in seats
            below = _side(layout["xaxis"], x, ticked, titled=lowest and ticked) | ticks
            if layout["xaxis"].get("type") == "linear":
                below["nticks"] = max(3, min(10, round(wide / 80)))
            if layout["xaxis"].get("type") == "log":
                below |= _thinned(layout["xaxis"], wide)
            changes[f"xaxis{suffix(panel)}"] = below
            beside = _side(layout["yaxis"], y, ticked and not column, titled=ticked and not column)
            changes[f"yaxis{suffix(panel)}"] = beside
    return changes, domains


def _seats(panels: int, together: int, most: int) -> list[tuple[int, int]]:
    """Each panel's row and column, with at most so many across and the rows evenly filled."""
    if together > most:
        rows = math.ceil(together / most)
        across = math.ceil(together / rows)
        places = (divmod(panel, together) for panel in range(panels))
        return [(run * rows + index // across, index % across) for run, index in places]
    runs = math.ceil(panels / together)
    across = together * math.ceil(runs / math.ceil(runs / (most // together)))
    return [divmod(panel, across) for panel in range(panels)]


def _band_ticks(axis: Layout, wide: float) -> tuple[int, Layout]:
    """The height that ticks need below a panel beyond one line, and how named ones fit."""
    if axis.get("type") == "date":
        return 14, {}  # the year has a line of its own
    names = axis.get("categoryarray") or axis.get("ticktext")
    if not names or "autotickangles" not in axis:
        return 0, {}
    slot, longest = wide / len(names), max(map(pixels, names)) + 4
    lines = 1 + max(name.count("<br>") for name in names)
    if longest <= slot:
        return 14 * (lines - 1), _every(axis, 1)
    if all(name.isdecimal() for name in names) and sorted(names, key=int) == names:
        return 0, {"tickangle": 0, **_every(axis, math.ceil((longest + 4) / slot))}
    if slot * 0.7 >= 15 * lines:
        return int(longest * 0.7), {"autotickangles": [0, -45], **_every(axis, 1)}
    return longest, {"autotickangles": [0, -90], **_every(axis, math.ceil(13 * lines / slot))}


def _every(axis: Layout, step: int) -> Layout:
    if "categoryarray" in axis:
        return {"tickmode": "linear", "tick0": 0, "dtick": step}
    return {key: axis[key][::step] for key in ("tickvals", "ticktext")}


def _height_of(titles: list[str]) -> int:
    return max((TITLE_HEIGHT + 17 * title.count("<br>") for title in titles if title), default=0)


def _heading(text: str, x: float, y: float, lift: int, side: str = "left") -> Layout:
    place = {"xref": "paper", "x": x, "xanchor": side, "yref": "paper", "y": y, "yanchor": "bottom"}
    return place | {"text": text, "align": side, "yshift": lift, "showarrow": False}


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
