"""The page that may be published. It is made from `Chart`s, which hold no hidden cell."""

from collections.abc import Sequence
from html import escape

from tasks.page.basemap import Basemap
from tasks.page.html_file import contents, document, figure_of, paragraph, plot
from tasks.page.words import method_line, subject, title_of
from tasks.publish.chart import Chart


def public_page(title: str, charts: Sequence[Chart], basemap: Basemap | None = None) -> bytes:
    lead = f"Computed jointly by {charts[0].method.sites} sites, whose rows stayed where they were."
    header = paragraph(lead, "lead") + contents({chart.name: title_of(chart) for chart in charts})
    return document(title, header, (_section(chart, basemap) for chart in charts), basemap)


def notebook_html(title: str, charts: Sequence[Chart], basemap: Basemap | None = None) -> str:
    """The page in a frame of its own, so that it and the notebook leave each other alone."""
    page = public_page(title, charts, basemap).decode().replace("&", "&amp;").replace('"', "&quot;")
    style = "width:100%;height:720px;border:0"
    return f'<iframe title="{escape(title)}" style="{style}" srcdoc="{page}"></iframe>'


def _section(chart: Chart, basemap: Basemap | None) -> str:
    figure, name = figure_of(chart, basemap), escape(chart.name)
    method = method_line(chart, figure["layout"]["meta"]["notes"])
    return (
        f'<section id="chart-{name}"><h2>{escape(title_of(chart))}</h2>'
        + paragraph(subject(chart), "subject")
        + plot(figure, subject(chart), chart, download=True)
        + paragraph(chart.spec.caption, "caption")
        + f"<footer>{paragraph(method, 'method')}"
        f'<button class="download" data-file="{name}.csv">Download CSV</button></footer>'
        "</section>\n"
    )
