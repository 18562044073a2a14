"""One self-contained HTML file, whose own policy forbids it any request."""

import base64
import hashlib
from collections.abc import Iterable
from functools import cache
from html import escape
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from isal import isal_zlib

from tasks.charts.theme import (
    BASE,
    DISTINCT,
    FONT,
    GREY,
    GRID,
    HATCHED,
    INK,
    MUTED,
    RULE,
    Trace,
    merged,
)
from tasks.page.assets import asset, bundled
from tasks.page.basemap import NOT_FROM_DISK, OUTLINE, Basemap
from tasks.page.full_table import packed
from tasks.page.words import Wording, method_line
from tasks.publish.chart import Chart
from tasks.registry import Figure

_FILLED_BY_PAGE = ("x", "y", "z", "customdata", "hovertext", "hovertemplate")
_SWATCHES = {
    HATCHED: '<span class="swatch hatched" role="img" aria-label="Hatched:"></span>',
    GREY: '<span class="swatch" role="img" aria-label="Grey:"></span>',
}
THEME = (
    f":root {{ --ink: {INK}; --muted: {MUTED}; --rule: {RULE}; --grid: {GRID}; "
    f"--accent: {DISTINCT[0]}; font: 16px/1.5 {FONT}; }}\n"
)


def figure_of(chart: Chart, basemap: Basemap | None) -> Figure:
    figure = chart.spec.task.draw(chart)
    plain = BASE | {"meta": {"notes": list(chart.method.notes)}}
    figure = figure | {"layout": merged(plain, figure.get("layout", {}))}
    return basemap.under(figure) if basemap else figure


def card(chart: Chart, figure: Figure, words: Wording) -> str:
    """A chart below its heading: its keys, its drawing, its caption and its buttons."""
    keys = "".join(
        f"<span>{_SWATCHES.get(mark, escape(mark))} {escape(text)}</span>"
        for mark, text in words.marks
    )
    if table := chart.analysis and chart.analysis.html(chart):  # which has its own notes
        method = method_line(chart, list(chart.method.notes))
        keys = f'<p class="keys">{keys}</p>' * bool(keys)
        return (
            keys
            + table
            + _data(chart, figure, words)
            + paragraph(words.caption, "caption")
            + footer(method)
        )
    return (
        f'<p class="keys">{keys}</p>{_plot(chart, figure, words)}'
        + paragraph(words.caption, "caption")
        + footer(words.method)
    )


def _plot(chart: Chart, figure: Figure, words: Wording) -> str:
    """A figure's place on the page, with its data."""
    height = int(figure["layout"].get("height", 450))
    label = escape(f"Chart: {words.title}. {words.subject}".removesuffix(". "))
    return (
        f'<div class="plot" role="group" aria-label="{label}" style="min-height:{height}px">'
        f"</div>{_data(chart, figure, words)}"
    )


def _data(chart: Chart, figure: Figure, words: Wording) -> str:
    return embedded({"figure": _emptied(figure), "table": packed(chart), "words": words.packed})


def footer(method: str) -> str:
    """`addActions` in actions.js adds the buttons."""
    return f"<footer>{paragraph(method, 'method')}</footer>"


def embedded(content: Any) -> str:
    """Data for `unpacked` in dom.js."""
    data = isal_zlib.compress(msgspec.json.encode(content, enc_hook=_listed), 1)
    return f'<script type="application/octet-stream">{base64.b64encode(data).decode()}</script>'


def document(title: str, header: str, sections: Iterable[str], basemap: Basemap | None) -> bytes:
    """In UTF-8: decoding plotly.js and encoding it again would be most of the work."""
    scripts = _plotly_js(), bundled(asset("page.js")).encode()
    style = THEME + asset("page.css")
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_allowed, scripts))}; "
        f"style-src 'unsafe-inline'; img-src data: blob: {basemap.origin if basemap else ''}; "
        "base-uri 'none'; form-action 'none'"
    )
    if basemap and basemap.needs_server:
        header += paragraph(NOT_FROM_DISK, "warning if-from-disk")
    head = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{escape(policy)}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{style}</style>'
        f"</head>\n<body><main><header><h1>{escape(title)}</h1>{header}</header>\n"
        "<noscript>The charts need JavaScript. Their tables are beside this file.</noscript>\n"
    )
    tail = (part for script in scripts for part in (b"\n<script>", script, b"</script>"))
    body = map(str.encode, chain([head], sections, ["</main>"]))
    return b"".join([*body, *tail, b"</body></html>\n"])


def paragraph(text: str | None, kind: str) -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


def contents(titles: dict[str, str]) -> str:
    """Links to the sections, when there are enough of them to get lost in."""
    links = (f'<a href="#chart-{escape(name)}">{escape(text)}</a>' for name, text in titles.items())
    return f"<nav aria-label='Charts'>{''.join(links)}</nav>" if len(titles) > 3 else ""


def plotly_js_path() -> Path:
    """Found without importing plotly, which would take longer than writing the page."""
    package = find_spec("plotly")
    assert package and package.origin
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


@cache
def _plotly_js() -> bytes:
    return plotly_js_path().read_bytes()


@cache
def _allowed(script: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"


def _emptied(figure: Figure) -> Figure:
    """Without what the page fills in: a raster's squares, and every copy of an outline."""
    is_raster = "raster" in figure["layout"].get("meta", {})

    def emptied(traces: list[Trace]) -> list[Trace]:
        outlines = [each for each in traces if each.get("meta") == OUTLINE]
        copies = set(map(id, outlines[1:]))
        return [
            {key: value for key, value in trace.items() if key not in _FILLED_BY_PAGE}
            if id(trace) in copies or (is_raster and trace["type"] == "heatmap")
            else trace
            for trace in traces
        ]

    frames = [
        frame | {"data": emptied(frame.get("data", []))} for frame in figure.get("frames", [])
    ]
    return figure | {"data": emptied(figure["data"])} | ({"frames": frames} if frames else {})


def _listed(array: Any) -> Any:
    return array.tolist()
