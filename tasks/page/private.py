"""The page that stays at a site: its own charts beside the pooled ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Self

import numpy as np

from tasks.charts.maps import is_map
from tasks.charts.rulers import log_ticks
from tasks.charts.text import number, value_title
from tasks.charts.theme import AXIS, BASE, DISTINCT, merged
from tasks.grid.axes.labels import Labels, unused_label
from tasks.grid.cell_grid import Grid
from tasks.page.basemap import Basemap
from tasks.page.compare import AS_FRACTIONS, POOLED, against_others, share_of_cells, side_by_side
from tasks.page.html_file import card, contents, document, figure_of, paragraph
from tasks.page.rest import Comparison, compare
from tasks.page.words import SMALLEST_ERROR, Wording, error_text, method_line, subject, title_of
from tasks.publish.chart import Chart, Outcome, SiteView
from tasks.registry import Figure

PRIVATE = "Private: this holds a site’s own figures, with nothing hidden. Do not share it."
MAX_COMPARED = 5  # sites of a rehearsal

_FATES = {
    "binned": "In the chart",
    "filtered": "Filtered out",
    "missing": "Value missing",
    "outside": "Out of range",
    "rare": "Rare label",
}


@dataclass(frozen=True)
class Exhibit:
    """One of the private page's drawings."""

    heading: str
    chart: Chart
    figure: Figure
    words: Wording

    @classmethod
    def of(cls, heading: str, file: str, chart: Chart, basemap: Basemap | None) -> Self:
        """Its caption is the chart's notes."""
        figure = figure_of(chart, basemap)
        words = replace(
            Wording.of(chart, figure, PRIVATE),
            file=f"private-{chart.name}-{file}",
            title=f"{title_of(chart)}: {heading}",
            subject=value_title(chart),
            caption="",
            method=" ".join(figure["layout"]["meta"]["notes"]),
        )
        return cls(heading, chart, figure, words)

    def html(self, attributes: str = "") -> str:
        drawing = card(self.chart, self.figure, self.words)
        return f"<figure{attributes}><h3>{escape(self.heading)}</h3>{drawing}</figure>"


def against_exhibit(compared: Comparison, basemap: Basemap | None) -> Exhibit:
    heading = f"{compared.site} against {'the other sites' if compared.rest else 'the pool'}"
    return Exhibit.of(heading, "against", against_others(compared), basemap)


def share_exhibit(compared: Comparison, basemap: Basemap | None) -> Exhibit:
    heading = f"How much of each cell comes from {compared.site}"
    return Exhibit.of(heading, "share", share_of_cells(compared), basemap)


def private_page(outcome: Outcome, basemap: Basemap | None = None, origin: str = "") -> bytes:
    views = outcome.views
    largest = sorted(range(len(views)), key=lambda index: -views[index].rows_read)[:MAX_COMPARED]
    compared = [views[index] for index in sorted(largest)]
    whose = views[0].site if len(views) == 1 else "each site"
    header = paragraph(origin, "lead") + paragraph(
        f"Private. This page holds figures of {whose} alone, with nothing hidden. Do not share it.",
        "warning",
    )
    if len(compared) < len(views):
        header += paragraph(f"The {len(compared)} largest of {len(views)} sites are drawn.", "lead")
    header += contents({name: title_of(chart) for name, chart in outcome.charts.items()})

    def sections() -> Iterator[str]:
        """In pieces, since a large map's would be copied at every joining."""
        yield _site_choice(compared)
        for name, chart in outcome.charts.items():
            yield f'<section id="chart-{escape(name)}"><h2>{escape(title_of(chart))}</h2>'
            yield paragraph(subject(chart), "subject")
            yield from _compared(outcome, name, compared, basemap)
            yield _training(chart, outcome.errors.get(name, []))
            yield _rows(name, views) + "</section>\n"

    return document(outcome.title, header, sections(), basemap)


def _site_choice(views: Sequence[SiteView]) -> str:
    if len(views) < 2:
        return ""
    options = (
        f'<option value="{at}">{escape(view.site)}</option>' for at, view in enumerate(views)
    )
    choice = f'<select autocomplete="off">{"".join(options)}</select>'
    return f'<p class="choice"><label>See the page as {choice}</label></p>'


def _of_site(index: int) -> str:
    """The attributes of what is shown only while that site is chosen."""
    return f' data-site="{index}"' + " hidden" * bool(index)


def _compared(
    outcome: Outcome, name: str, views: Sequence[SiteView], basemap: Basemap | None
) -> Iterator[str]:
    chart = outcome.charts[name]
    if chart.analysis:  # no site works one out on its own rows
        yield Exhibit.of(POOLED, "pool", chart, basemap).html()
        return
    yield from _against(outcome, name, views, basemap)
    yield _beside(chart, {view.site: view.charts[name] for view in views}, basemap)


def _against(
    outcome: Outcome, name: str, views: Sequence[SiteView], basemap: Basemap | None
) -> Iterator[str]:
    if "facet" not in outcome.charts[name].spec.task.channels:
        return
    for index, view in enumerate(views):
        compared = compare(outcome, name, view)
        exhibits = [against_exhibit, share_exhibit] if compared.share else [against_exhibit]
        yield from (exhibit(compared, basemap).html(_of_site(index)) for exhibit in exhibits)


def _beside(pooled: Chart, own: dict[str, Chart], basemap: Basemap | None) -> str:
    """Own figures and the pool's. They share a scale unless it would flatten a small site."""
    spec = pooled.spec

    def with_pool(heading: str, chart: Chart, *notes: str) -> Exhibit:
        exhibit = Exhibit.of(heading, "pool", chart, basemap)
        method = method_line(pooled, [*exhibit.figure["layout"]["meta"]["notes"], *notes])
        return replace(exhibit, words=replace(exhibit.words, method=method))

    grows = (spec.statistic.adds_up or spec.statistic.counts_people) and not spec.task.summarise
    is_total = grows and spec.groups is None and not (spec.compare and spec.compare.is_ratio)
    flattens = is_total and not is_map(pooled) and not spec.task.parts_of_whole
    if "facet" in spec.task.channels and not flattens:
        chart = side_by_side(own | {unused_label(POOLED, list(own)): pooled})
        note = "Nothing is hidden in a site’s own panel: a gap there has no rows."
        return with_pool("Own figures beside the pool", chart, note).html(' class="beside"')
    figures = [
        Exhibit.of(f"{site} alone, on its own scale", "own", chart, basemap).html(_of_site(index))
        for index, (site, chart) in enumerate(own.items())
    ]
    return f'<div class="pair">{"".join(figures)}{with_pool(POOLED, pooled).html()}</div>'


def _training(chart: Chart, errors: Sequence[float]) -> str:
    if not errors:
        return ""
    rounds = Labels("round", "round", tuple(map(str, range(1, len(errors) + 1))), ordered=True)
    spec = chart.spec.model_copy(update=AS_FRACTIONS)
    cells = Grid({"x": rounds}), np.arange(len(errors)), np.array(errors)
    table = Chart(chart.name, spec, *cells, "Relative error", chart.method)
    heading = "Estimated error by round"
    words = Wording(f"private-{chart.name}-error", f"{title_of(chart)}: {heading}", origin=PRIVATE)
    return Exhibit(heading, table, _error_curve(errors), words).html()


def _error_curve(errors: Sequence[float]) -> Figure:
    heights = [max(error, SMALLEST_ERROR) for error in errors]  # a log axis has no zero
    ticks = log_ticks(min(heights) / 1.3, max(heights) * 1.3, 6)
    curve = {
        "type": "scatter",
        "mode": "lines+markers" if len(errors) <= 60 else "lines",
        "x": list(range(1, len(errors) + 1)),
        "y": heights,
        "line": {"color": DISTINCT[0]},
        "hovertext": [f"Round {at}: {error_text(error)}" for at, error in enumerate(errors, 1)],
        "hoverinfo": "text",
    }
    rounds = {"title": {"text": "Round"}, "showgrid": False, "showline": True}
    labels = [f"{'≤ ' * (tick <= SMALLEST_ERROR)}{number(100 * tick)}%" for tick in ticks]
    error = {"type": "log", "tickvals": ticks, "ticktext": labels}
    layout = {
        "height": 240,
        "xaxis": merged(AXIS, rounds | ({"dtick": 1} if len(errors) <= 15 else {})),
        "yaxis": merged(AXIS, error | {"title": {"text": "Relative error"}}),
    }
    return {"data": [curve], "layout": BASE | layout}


def _rows(name: str, views: Sequence[SiteView]) -> str:
    """What became of the rows that were read. A fate that befell none gets no column."""
    fates = [f for f in _FATES if f == "binned" or any(getattr(v.rows[name], f) for v in views)]
    head = "".join(f"<th>{title}</th>" for title in ("Read", *map(_FATES.get, fates)))
    body = "".join(
        f"<tr><th>{escape(view.site)}</th><td>{view.rows_read:,}</td>"
        + "".join(f"<td>{getattr(view.rows[name], fate):,}</td>" for fate in fates)
        + "</tr>"
        for view in views
    )
    return (
        "<figure><h3>Rows read and left out</h3>"
        '<div class="rows" tabindex="0" role="group" aria-label="Rows read and left out">'
        f'<table><thead><tr><th class="name">Site</th>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div></figure>"
    )
