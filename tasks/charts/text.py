"""Labels and numbers as a reader sees them."""

import html
import math
import re
import unicodedata
from collections import Counter

from tasks.grid.axis import Axis
from tasks.publish.chart import Chart

# Plotly keeps categories in a plain object, where these names are taken.
_JAVASCRIPT_NAMES = re.compile(
    r"constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|"
    r"propertyIsEnumerable|__\w+__"
)


def literal(text: str) -> str:
    """Text that plotly shows as typed: its tags, templates and TeX are all disarmed."""
    if _JAVASCRIPT_NAMES.fullmatch(text):
        return f"&#{ord(text[0])};{text[1:]}"
    return html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def columns(text: str) -> int:
    """About how many Latin letters wide a text is."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(letter) in ("W", "F")) for letter in text)


def pixels(text: str) -> int:
    """About how wide plotly draws a `wrapped` text."""
    return 7 * max(map(columns, html.unescape(text).split("<br>")))


def wrapped(text: str, width: int = 22, most: int = 2) -> str:
    """`literal`, on at most so many lines. Chinese, and a word too long, break anywhere."""
    text = " ".join(text.split())
    if columns(text) <= width:
        return literal(text)
    lines = [""]
    for word in re.findall(r"[!-\u2e7f]+|.", text):
        for piece in [word] if columns(word) <= width else word:
            if columns(lines[-1] + piece) > width:
                lines.append("")
            lines[-1] = (lines[-1] + piece).lstrip()
    if len(lines) > most:
        lines[most - 1 :] = [lines[most - 1].rstrip() + "…"]
    return "<br>".join(literal(line.rstrip()) for line in lines)


def distinct(texts: list[str]) -> list[str]:
    """Shortened texts told apart again, since plotly merges categories of one name."""
    seen: Counter[str] = Counter()
    numbered = []
    for text in texts:
        seen[text] += 1
        numbered.append(text if seen[text] == 1 else f"{text} ({seen[text]})")
    return numbered


def number(value: float, digits: int = 4) -> str:
    """With thousands separated, and no more decimals than `digits` significant ones need."""
    if value and not 1e-6 <= abs(value) < 1e18:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value + 0.0:,.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", "−")


def is_fraction(chart: Chart) -> bool:
    return chart.spec.statistic.is_fraction or chart.spec.groups is not None


def amount(chart: Chart, value: float, digits: int = 4) -> str:
    """One of the chart's values."""
    return f"{number(100 * value, 3)}%" if is_fraction(chart) else number(value, digits)


def value_title(chart: Chart) -> str:
    title = chart.spec.value_title or chart.value_title
    return f"{title} ({chart.spec.unit})" if chart.spec.unit else title


def capitalised(title: str) -> str:
    """With a capital, unless it has its own or is a column's code name."""
    return title.capitalize() if title.islower() and "_" not in title else title


def axis_title(axis: Axis) -> str:
    return wrapped(capitalised(axis.title), 44)


def places(chart: Chart, but: tuple[str, ...] = ()) -> list[str]:
    """For each cell, a line of hover text for each of its axes."""
    lines = [""] * len(chart.cells)
    for channel, positions in chart.grid.positions(chart.cells).items():
        if channel not in but:
            axis, where = chart.grid.axes[channel], positions.tolist()
            called = axis.names
            line = {at: wrapped(f"{axis.title}: {called[at]}", 48, 6) + "<br>" for at in set(where)}
            lines = [before + line[at] for before, at in zip(lines, where, strict=True)]
    return lines


def interval_source(chart: Chart) -> str:
    return "the noise alone" if chart.method.interval == "noise" else str(chart.method.interval)


def readings(chart: Chart) -> list[str]:
    """For each cell, its value as hover text, with its interval if it has one."""
    title = literal(value_title(chart))
    texts = [f"{title}: <b>{amount(chart, value, 6)}</b>" for value in chart.values.tolist()]
    if chart.low is None or chart.high is None:
        return texts
    covers = f" for {interval_source(chart)}" if chart.method.interval else ""
    return [
        f"{text}<br>95% interval{covers}: {amount(chart, low)} to {amount(chart, high)}"
        if math.isfinite(high - low)
        else text
        for text, low, high in zip(texts, chart.low.tolist(), chart.high.tolist(), strict=True)
    ]


def hover(chart: Chart) -> list[str]:
    return [place + value for place, value in zip(places(chart), readings(chart), strict=True)]
