"""The page that may be published. It is made from `Chart`s, which hold no hidden cell."""

from collections.abc import Sequence
from html import escape

from tasks.page.basemap import Basemap
from tasks.page.html_file import card, contents, document, figure_of, paragraph
from tasks.page.words import Wording, title_of
from tasks.publish.chart import Chart


def public_page(
    title: str, charts: Sequence[Chart], basemap: Basemap | None = None, origin: str = ""
) -> bytes:
    """`origin` says who made it, when, and from which spec."""
    sites = max(chart.method.sites for chart in charts)
    lead = origin or f"Computed jointly by {sites} sites."
    header = paragraph(f"{lead} Each site's rows stayed where they were.", "lead")
    header += contents({chart.name: title_of(chart) for chart in charts})
    return document(title, header, (_section(chart, basemap, origin) for chart in charts), basemap)


def notebook_html(
    title: str, charts: Sequence[Chart], basemap: Basemap | None = None, origin: str = ""
) -> str:
    """The page in a frame of its own, so that it and the notebook leave each other alone."""
    page = public_page(title, charts, basemap, origin).decode()
    page = page.replace("&", "&amp;").replace('"', "&quot;")
    style = "width:100%;height:720px;border:0"
    return f'<iframe title="{escape(title)}" style="{style}" srcdoc="{page}"></iframe>'


def _section(chart: Chart, basemap: Basemap | None, origin: str) -> str:
    figure = figure_of(chart, basemap)
    words = Wording.of(chart, figure, origin)
    return (
        f'<section id="chart-{escape(chart.name)}"><h2>{escape(words.title)}</h2>'
        f"{paragraph(words.subject, 'subject')}{card(chart, figure, words)}</section>\n"
    )
