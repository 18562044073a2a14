"""A summary as an HTML table that carries its own styles, and as a figure."""

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from tasks.charts.dated import DAGGER, date_keys
from tasks.charts.summary_text import TableLine, table_text
from tasks.charts.text import columns, literal, wrapped
from tasks.charts.theme import INK, MUTED
from tasks.publish.chart import Chart
from tasks.registry import Figure

if TYPE_CHECKING:
    from tasks.analyses.methods.summary import Summary

_LINE_HEIGHT = 22
_RULE = f"1px solid {INK}"
_CELL = "padding:3px 0 3px 24px;border:0;text-align:right;white-space:nowrap;"
_TEXT = "text-align:left;white-space:normal;padding-left:0;"
_HEAD = f"color:{INK};font-weight:600;vertical-align:bottom;border:{_RULE};border-width:1px 0;"
_FOOT = f"{_TEXT}padding-top:6px;font-size:12px;color:{MUTED};border-top:{_RULE}"


def table_html(summary: "Summary", chart: Chart) -> str:
    """Styles are on its elements, so that a word processor keeps them when it is pasted."""
    text = table_text(summary, chart)
    titles = [
        f'{escape(name)}<br><span style="font-weight:400">{escape(size)}</span>'
        for name, size in text.head
    ] + ["p"] * text.has_tests
    head = _cell('th scope="col"', "Characteristic", _HEAD + _TEXT)
    head += "".join(_cell('th scope="col"', title, _HEAD) for title in titles)
    body = "".join(_row(line, text.has_tests) for line in text.lines)
    foot = _cell(f'td colspan="{len(titles) + 1}"', escape(" ".join(text.notes)), _FOOT)
    style = (
        f"border-collapse:collapse;margin-top:10px;width:100%;max-width:{260 + 130 * len(titles)}px"
    )
    label = escape(f"Table: {summary.title or chart.name}")
    return (
        f'<div class="rows" tabindex="0" role="group" aria-label="{label}"><table style="{style}">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody><tfoot><tr>{foot}</tr></tfoot>"
        "</table></div>"
    )


def _row(line: TableLine, has_tests: bool) -> str:
    above, label = "padding-top:9px;" * line.is_heading, escape(line.label)
    if line.is_heading:
        tag = f'th scope="row" colspan="{len(line.cells) + 1}"'
        cells = [_cell(tag, label, f"{_TEXT}{above}font-weight:600")]
    else:
        cells = [_cell('th scope="row"', label, f"{_TEXT}font-weight:400;padding-left:16px")]
        cells += [_cell("td", escape(x), f"color:{MUTED}" * x[0].isalpha()) for x in line.cells]
    p = f"{escape(line.p)}<sup>&thinsp;{line.footnote}</sup>" * bool(line.p)
    return f"<tr>{''.join(cells)}{_cell('td', p, above) * has_tests}</tr>"


def _cell(tag: str, content: str, style: str) -> str:
    return f'<{tag} style="{_CELL}{style}">{content}</{tag[:2]}>'


def table_figure(summary: "Summary", chart: Chart) -> Figure:
    """Text on hidden axes: plotly's own table scrolls, and so would be cut off in an image."""
    sheet = table_text(summary, chart)
    labels = [
        f"<b>{wrapped(line.label, 90, 1)}</b>"
        if line.is_heading
        else "\u2003" + wrapped(line.label, 38, 1)
        for line in sheet.lines
    ]
    texts = [
        [f"<b>{wrapped(name, 22, 1)}</b>", size, *(line.cells[at] for line in sheet.lines)]
        for at, (name, size) in enumerate(sheet.head)
    ]
    widths = [
        min(
            max([10, *(columns(line.label) for line in sheet.lines if not line.is_heading)]) + 8, 42
        )
    ]
    widths += [
        3 + max(min(columns(name), 22), *map(len, its[1:]))
        for (name, _), its in zip(sheet.head, texts, strict=True)
    ]
    if sheet.has_tests:
        tests = (
            f"{literal(line.p)}<sup> {line.footnote}</sup>" * bool(line.p) for line in sheet.lines
        )
        texts, widths = [*texts, ["", "<b>p</b>", *tests]], [*widths, 11]
    rows, font = len(labels) + 2, {"size": min(13, 1500 / sum(widths)), "color": INK}

    def written(text: list[str], x: float, side: str) -> Figure:
        place = {"x": [x] * rows, "y": list(range(rows)), "textposition": f"middle {side}"}
        look = {"textfont": font, "hoverinfo": "skip", "cliponaxis": False, "showlegend": False}
        return {"type": "scatter", "mode": "text", "text": text} | place | look

    ends = (np.cumsum(widths) / sum(widths))[1:].tolist()
    data = [written(["", "<b>Characteristic</b>", *labels], 0, "right")]
    data += [written(text, end, "left") for text, end in zip(texts, ends, strict=True)]
    rules = [
        {"type": "line", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": {"color": INK, "width": 1}}
        for y in (-0.6, 1.5, rows - 0.4)
    ]
    unseen = {"visible": False, "fixedrange": True}
    notes = [*sheet.notes, *chart.method.notes]
    layout = {
        "height": _LINE_HEIGHT * rows + 30,
        "xaxis": unseen | {"range": [-0.005, 1.005]},
        "yaxis": unseen | {"range": [rows - 0.3, -0.7]},
        "shapes": rules,
        "meta": {"keys": date_keys(chart, DAGGER), "notes": notes},
    }
    return {"data": data, "layout": layout}
