"""A chart outside the page: as a plotly figure, a PNG or an SVG."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tasks.charts.peaks import listed_in
from tasks.charts.text import literal, wrapped
from tasks.charts.theme import MUTED, Layout, merged
from tasks.errors import OutputError
from tasks.page.basemap import Basemap
from tasks.page.html_file import figure_of, plotly_js_path
from tasks.page.words import Wording
from tasks.publish.chart import Chart
from tasks.registry import Figure

FORMATS = {"png": 2, "svg": 1}  # with their pixels to a point
WIDTH = 900
HEADING_HEIGHT = 72
SLIDER_HEIGHT = 100


def plotly_figure(chart: Chart, basemap: Basemap | None = None, origin: str = "") -> Any:
    figure = figure_of(chart, basemap)
    return worded_figure(figure, Wording.of(chart, figure, origin))


def worded_figure(figure: Figure, words: Wording) -> Any:
    """With its title, its keys and its caption, and a slider if it has frames."""
    from plotly.graph_objects import Figure as PlotlyFigure

    figure = _footed(_titled(figure, words), words)
    if figure.get("frames"):
        frames = [frame | {"name": literal(frame["name"])} for frame in figure["frames"]]
        figure |= {"frames": frames, "layout": figure["layout"] | _player(frames)}
    return PlotlyFigure(figure)


def export_image(
    chart: Chart, path: Path, basemap: Basemap | None = None, origin: str = ""
) -> None:
    """Write a chart, or its first frame, in the format that the path's suffix names."""
    write_images(draw_images({path: chart}, basemap, origin))


def write_images(images: dict[Path, bytes]) -> None:
    for path, content in images.items():
        try:
            path.write_bytes(content)
        except OSError as error:
            raise OutputError(f"cannot write {path}: {error.strerror}. Choose another.") from None


def draw_images(
    charts: dict[Path, Chart], basemap: Basemap | None, origin: str = ""
) -> dict[Path, bytes]:
    """What each of these files should hold. One browser draws them all."""
    kinds = {path: path.suffix.lower().removeprefix(".") for path in charts}
    for kind in set(kinds.values()) - set(FORMATS):
        raise OutputError(f"cannot export as {kind!r}. Use {' or '.join(FORMATS)}.")
    if not find_spec("kaleido"):
        raise OutputError("exporting images needs kaleido. Run: pip install kaleido")
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from kaleido import Kaleido
    from kaleido.errors import ChromeNotFoundError

    async def draw() -> dict[Path, bytes]:
        images = {}
        offline = {"plotlyjs": plotly_js_path(), "mathjax": False, "browser_cls": _quiet(basemap)}
        async with Kaleido(**offline) as browser:
            for path, chart in charts.items():
                still = _still(chart, basemap, origin)
                size = {
                    "width": WIDTH,
                    "height": still.layout.height,
                    "scale": FORMATS[kinds[path]],
                }
                images[path] = await browser.calc_fig(still, opts=size | {"format": kinds[path]})
        return images

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own event loop is already running
            return thread.submit(asyncio.run, draw()).result()
    except ChromeNotFoundError:
        raise OutputError("exporting images needs Chrome or Chromium. Install one.") from None


def _still(chart: Chart, basemap: Basemap | None, origin: str) -> Any:
    figure = figure_of(chart, basemap)
    words = Wording.of(chart, figure, origin)
    moment = f" ({figure['frames'][0]['name']})" if figure.get("frames") else ""
    return worded_figure(figure | {"frames": []}, replace(words, title=words.title + moment))


def _quiet(basemap: Basemap | None) -> type:
    """Kaleido's browser, unable to reach any host but the site's own choice of tile server."""
    from choreographer.browsers import Chromium

    host = urlsplit(basemap.origin).hostname if basemap else None
    rules = "MAP * ~NOTFOUND" + (f", EXCLUDE {host}" if host else "")

    class Quiet(Chromium):
        def get_cli(self) -> list[str]:
            flags = ["--disable-background-networking", f"--host-resolver-rules={rules}"]
            return [*super().get_cli(), *flags]

    return Quiet


def _titled(figure: Figure, words: Wording) -> Figure:
    """With the headings that a page would set above it."""
    layout = figure["layout"]
    wide, high = layout["meta"].get("block", (1, 1))
    coarse = f"Largest of each {wide} by {high} cells. " * (wide * high > 1)
    lines = [wrapped(text, 115, 3) for text in (coarse + words.subject, " · ".join(words.keys))]
    subtitle = "<br>".join(filter(None, lines))
    title = {
        "text": wrapped(words.title, 75, 1),
        "subtitle": {"text": subtitle, "font": {"color": MUTED, "size": 13}},
        "font": {"size": 18, "weight": 600},
        "x": 0.012,
        "y": 1,
        "yanchor": "top",
        "pad": {"t": 14},
    }
    room = HEADING_HEIGHT + 17 * subtitle.count("<br>")
    changes = {
        "title": title,
        "height": layout.get("height", 450) + room,
        "margin": {"t": layout["margin"]["t"] + room},
    }
    return figure | {"layout": merged(layout, changes)}


def _footed(figure: Figure, words: Wording) -> Figure:
    """A figure travels alone, so it carries its caption. It loses the page's own keys."""
    layout, has_slider = figure["layout"], bool(figure.get("frames"))
    listed = [each for trace in figure["data"] for each in listed_in(trace)]
    paragraphs = words.paragraphs
    if listed and not has_slider:  # a caption cannot follow the slider
        numbered = "; ".join(f"({each['rank']}) {each['text']}" for each in listed)
        paragraphs = [f"{layout['meta']['largest']}: {numbered}.", *paragraphs]
    lines = "<br>".join(wrapped(text, 135, 100) for text in paragraphs)
    room = 15 * (lines.count("<br>") + 1) + 14
    above = layout["margin"]["b"] + SLIDER_HEIGHT * has_slider
    note = {
        "name": "caption",
        "text": lines,
        "font": {"size": 11, "color": MUTED},
        "align": "left",
        "showarrow": False,
    }
    note |= {"xref": "paper", "x": 0, "xanchor": "left", "xshift": 12 - layout["margin"]["l"]}
    note |= {"yref": "paper", "y": 0, "yanchor": "top", "yshift": -above - 10}
    changes = {
        "annotations": [*layout.get("annotations", []), note],
        "height": layout["height"] + room + SLIDER_HEIGHT * has_slider,
        "margin": {"b": above + room + 8},
    }
    meta = {"notes": layout["meta"]["notes"]}
    return figure | {"layout": merged(layout, changes) | {"meta": meta}}


def _player(frames: list[Figure]) -> Layout:
    def going_to(names: list[str | None] | None, pause: int) -> Layout:
        timing = {"frame": {"duration": pause}, "transition": {"duration": 0}}
        return {
            "method": "animate",
            "args": [names, timing | {"mode": "immediate", "fromcurrent": True}],
        }

    steps = [going_to([frame["name"]], 0) | {"label": frame["name"]} for frame in frames]
    buttons = [going_to(None, 500) | {"label": "Play"}, going_to([None], 0) | {"label": "Pause"}]
    below = {"y": 0, "yanchor": "top", "xanchor": "left", "pad": {"t": 60}}
    return {
        "sliders": [below | {"steps": steps, "x": 0.18, "len": 0.82}],
        "updatemenus": [
            below | {"type": "buttons", "direction": "right", "x": 0, "buttons": buttons}
        ],
    }
