"""Labels and numbers as a reader sees them."""

import html
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from itertools import chain

import numpy as np

from tasks.charts.cells import gaps_before
from tasks.grid.axis import Axis
from tasks.publish.chart import Chart

AS_OF = "<br><i>As of "  # starts the hover line of an earlier run's figure; no label can hold it

_LONGEST_WORD = 26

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


@lru_cache(maxsize=4096)
def wrapped(text: str, width: int = 22, most: int = 2) -> str:
    """`literal`, on at most so many lines. A word stays whole, even if it then sticks out.

    Chinese breaks anywhere, and so does a string too long to be a word.
    """
    text = " ".join(text.split())
    if columns(text) <= width:
        return literal(text)
    lines = [""]
    for word in re.findall(r"[!-\u2e7f]+|.", text):
        pieces = [word] if columns(word) <= width else re.split(r"(?<=[-_/])(?=.)", word)
        for piece in chain(*([each] if len(each) <= _LONGEST_WORD else each for each in pieces)):
            if lines[-1] and columns(lines[-1] + piece) > width:
                lines.append("")
            lines[-1] = (lines[-1] + piece).lstrip()
    if len(lines := list(filter(None, lines))) > most:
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
    spec = chart.spec
    return (spec.statistic.is_fraction or spec.groups is not None) and not _is_ratio(chart)


def _is_ratio(chart: Chart) -> bool:
    return bool(chart.spec.compare and chart.spec.compare.is_ratio)


def amount(chart: Chart, value: float, digits: int = 4) -> str:
    """One of the chart's values."""
    return amounts(chart, [value], digits)[0]


def amounts(chart: Chart, values: Iterable[float], digits: int = 4) -> list[str]:
    if _is_ratio(chart):
        return [f"×{number(value, min(digits, 3))}" for value in values]
    if chart.spec.compare:
        scale, digits, unit = (100, 3, " points") if is_fraction(chart) else (1, digits, "")
        return [f"{'+' * (value > 0)}{number(scale * value, digits)}{unit}" for value in values]
    if is_fraction(chart):
        return [f"{number(100 * value, 3)}%" for value in values]
    return [number(value, digits) for value in values]


def value_title(chart: Chart) -> str:
    spec = chart.spec
    title, unit = spec.value_title or chart.value_title, None if _is_ratio(chart) else spec.unit
    if spec.is_derived:
        title = f"{_derivation(chart)} {uncapitalised(title)}"
    if spec.compare and is_fraction(chart):
        unit = "percentage points"
    return f"{title} ({unit})" if unit else title


def _derivation(chart: Chart) -> str:
    """It comes first, so that a title that is cut short still says it."""
    spec = chart.spec
    if spec.cumulative:
        return "Running total of"
    channel = spec.compared or "x"
    step = spec.axes[channel].unit or spec.channel(channel).unit if spec.is_time(channel) else "bin"
    if not spec.compare:
        return f"Rolling {spec.rolling}-{step} {'average of ' * spec.statistic.adds_up}".strip()
    base = f"the {step} before" if spec.compare.is_previous else spec.compare.against
    if spec.compare.is_ratio:
        return f"Ratio to {base}:"
    return f"{'Change' if spec.is_time(channel) else 'Difference'} from {base}:"


def uncapitalised(title: str) -> str:
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def capitalised(title: str) -> str:
    """With a capital, unless it has its own or is a column's code name."""
    return title.capitalize() if title.islower() and "_" not in title else title


def axis_title(axis: Axis) -> str:
    return wrapped(capitalised(axis.title), 44)


def place(axis: Axis, name: str) -> str:
    return wrapped(f"{capitalised(axis.title)}: {name}", 48, 6) + "<br>"


def places(chart: Chart, but: tuple[str, ...] = ()) -> list[str]:
    """For each cell, a line of hover text for each of its axes."""
    lines = [""] * len(chart.cells)
    for channel, positions in chart.grid.positions(chart.cells).items():
        if channel not in but:
            axis, where = chart.grid.axes[channel], positions.tolist()
            line = {at: place(axis, axis.names[at]) for at in set(where)}
            lines = [before + line[at] for before, at in zip(lines, where, strict=True)]
    return lines


def interval_source(chart: Chart) -> str:
    return "the noise alone" if chart.method.interval == "noise" else str(chart.method.interval)


def interval_title(chart: Chart) -> str:
    return "95% interval" + f" for {interval_source(chart)}" * bool(chart.method.interval)


def rows_title(chart: Chart) -> str:
    return "Rows" if chart.method.is_exact else "Rows, estimated"


def day_text(day: float) -> str:
    """Of a day counted from 1970."""
    when = date(1970, 1, 1) + timedelta(day)
    return f"{when.day} {when:%b %Y}"


def as_of(day: float, in_part: bool = False) -> str:
    """A line of hover text for an earlier run's figure, and none for a present one."""
    return "" if math.isnan(day) else f"{AS_OF}{day_text(day)}{', in part' * in_part}</i>"


def interval_lines(chart: Chart) -> list[str]:
    """For each cell, its interval in words; nothing where it has none."""
    if chart.low is None or chart.high is None:
        return [""] * len(chart.cells)
    title, known = interval_title(chart), np.isfinite(chart.high - chart.low)
    ends = (amounts(chart, np.where(known, end, 0).tolist()) for end in (chart.low, chart.high))
    pairs = zip(*ends, known.tolist(), strict=True)
    return [f"{title}: {low} to {high}" * has for low, high, has in pairs]


def readings(chart: Chart) -> list[str]:
    """For each cell, its value as hover text, with its interval, rows and date if it has them."""
    title = literal(value_title(chart))
    lines = [[f"{title}: <b>{text}</b>" for text in amounts(chart, chart.values.tolist(), 6)]]
    if chart.low is not None:
        lines.append([line and f"<br>{line}" for line in interval_lines(chart)])
    if chart.spec.cumulative:
        lacking = "<br><i>Earlier periods left out, since they are not shown: {:,}</i>"
        lines.append([lacking.format(gaps) * (gaps > 0) for gaps in gaps_before(chart).tolist()])
    if chart.counts is not None:
        counts, noun = chart.counts.tolist(), rows_title(chart)
        lines.append(["" if math.isnan(rows) else f"<br>{noun}: {rows:,.0f}" for rows in counts])
    if chart.dates is not None:
        lines.append(list(map(as_of, chart.dates.tolist())))
    return list(map("".join, zip(*lines, strict=True)))


def hover(chart: Chart) -> list[str]:
    return [where + value for where, value in zip(places(chart), readings(chart), strict=True)]
