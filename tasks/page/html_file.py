"""One self-contained HTML file, whose own policy forbids it any request."""

import base64
import hashlib
import zlib
from collections.abc import Iterable
from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from tasks.charts.theme import BASE, DISTINCT, FONT, GRID, INK, MUTED, RULE, merged
from tasks.page.assets import asset
from tasks.page.basemap import Basemap
from tasks.page.csv_table import packed
from tasks.publish.chart import Chart
from tasks.registry import Figure

_FILLED_BY_PAGE = ("x", "y", "z", "customdata")
_THEME = (
    f":root {{ --ink: {INK}; --muted: {MUTED}; --rule: {RULE}; --grid: {GRID}; "
    f"--accent: {DISTINCT[0]}; font: 16px/1.5 {FONT}; }}\n"
)


def figure_of(chart: Chart, basemap: Basemap | None) -> Figure:
    figure = chart.spec.task.draw(chart)
    plain = BASE | {"meta": {"notes": list(chart.method.notes)}}
    figure = figure | {"layout": merged(plain, figure.get("layout", {}))}
    return basemap.under(figure) if basemap else figure


def plot(figure: Figure, label: str, chart: Chart | None = None, download: bool = False) -> str:
    """A figure's place on the page, with its data. The table comes along only if it is needed."""
    raster = "raster" in figure["layout"].get("meta", {})
    if raster:
        frames = [_emptied(frame) for frame in figure.get("frames", [])]
        figure = _emptied(figure) | {"frames": frames}
    table = packed(chart) if chart and (raster or download) else None
    content = msgspec.json.encode({"figure": figure, "table": table}, enc_hook=_listed)
    data = base64.b64encode(zlib.compress(content, 1)).decode()
    height = int(figure["layout"].get("height", 450))
    return (
        f'<div class="plot" role="img" aria-label="{escape(label)}" style="min-height:{height}px">'
        f'</div><script type="application/octet-stream">{data}</script>'
    )


def document(title: str, header: str, sections: Iterable[str], basemap: Basemap | None) -> bytes:
    """In UTF-8: decoding plotly.js and encoding it again would be most of the work."""
    scripts = _plotly_js(), asset("page.js").encode()
    style = _THEME + asset("page.css")
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_allowed, scripts))}; "
        f"style-src 'unsafe-inline'; img-src data: blob: {basemap.origin if basemap else ''}; "
        "base-uri 'none'; form-action 'none'"
    )
    head = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{escape(policy)}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{style}</style>'
        f"</head>\n<body><main><header><h1>{escape(title)}</h1>{header}</header>\n"
        "<noscript>The charts need JavaScript. Their tables are beside this file.</noscript>\n"
    )
    tail = (part for script in scripts for part in (b"\n<script>", script, b"</script>"))
    return b"".join(["".join([head, *sections, "</main>"]).encode(), *tail, b"</body></html>\n"])


def paragraph(text: str | None, kind: str) -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


def contents(titles: dict[str, str]) -> str:
    """Links to the sections, when there are enough of them to get lost in."""
    links = (f'<a href="#chart-{escape(name)}">{escape(text)}</a>' for name, text in titles.items())
    return f"<nav>{''.join(links)}</nav>" if len(titles) > 3 else ""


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
    return figure | {
        "data": [
            {key: value for key, value in trace.items() if key not in _FILLED_BY_PAGE}
            if trace["type"] == "heatmap"
            else trace
            for trace in figure["data"]
        ]
    }


def _listed(array: Any) -> Any:
    return array.tolist()
