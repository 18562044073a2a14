"""The page that stays at a site: its own charts beside the pooled ones."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

from tasks.charts.rulers import log_ticks
from tasks.charts.text import number
from tasks.charts.theme import AXIS, BASE, DISTINCT, merged
from tasks.page.basemap import Basemap
from tasks.page.compare import POOLED, adds_across_sites, differences, side_by_side
from tasks.page.html_file import card, contents, document, figure_of, paragraph, plot
from tasks.page.words import SMALLEST_ERROR, Wording, error_text, method_line, subject, title_of
from tasks.publish.chart import Chart, Outcome, SiteView
from tasks.registry import Figure

MAX_COMPARED = 5  # sites of a rehearsal

_FATES = {
    "binned": "In the chart",
    "filtered": "Filtered out",
    "missing": "Value missing",
    "outside": "Out of range",
    "rare": "Rare label",
}


def private_page(outcome: Outcome, basemap: Basemap | None = None) -> bytes:
    views = outcome.views
    largest = sorted(range(len(views)), key=lambda index: -views[index].rows_read)[:MAX_COMPARED]
    compared = [views[index] for index in sorted(largest)]
    whose = views[0].site if len(views) == 1 else "each site"
    header = paragraph(
        f"Private. This page holds figures of {whose} alone, with nothing hidden. Do not share it.",
        "warning",
    )
    if len(compared) < len(views):
        header += paragraph(f"The {len(compared)} largest of {len(views)} sites are drawn.", "lead")
    header += contents({name: title_of(chart) for name, chart in outcome.charts.items()})
    sections = (
        f'<section id="chart-{escape(name)}"><h2>{escape(title_of(chart))}</h2>'
        + paragraph(subject(chart), "subject")
        + _comparison(chart, {view.site: view.charts[name] for view in compared}, basemap)
        + _training(outcome.errors.get(name, []))
        + _rows(name, views)
        + "</section>\n"
        for name, chart in outcome.charts.items()
    )
    return document(outcome.title, header, sections, basemap)


def _comparison(pooled: Chart, own: dict[str, Chart], basemap: Basemap | None) -> str:
    def block(heading: str, chart: Chart, with_pool: bool = False) -> str:
        figure = figure_of(chart, basemap)
        notes = figure["layout"]["meta"]["notes"]
        line = method_line(pooled, notes) if with_pool else " ".join(notes)
        drawing = card(chart, figure, replace(Wording.of(chart, figure), method=line, caption=""))
        return f"<figure>{heading and f'<h3>{escape(heading)}</h3>'}{drawing}</figure>"

    if "facet" in pooled.spec.task.channels:
        pool = POOLED + " (the pool)" * (POOLED in own)
        blocks = block("", side_by_side(own | {pool: pooled}), with_pool=True)
    else:
        blocks = "".join(map(block, own, own.values())) + block(POOLED, pooled, with_pool=True)
    if not own:
        return blocks
    if adds_across_sites(pooled):
        return blocks + block("What the others add: pooled minus own", differences(pooled, own))
    return blocks + block("Distance from the pool: own minus pooled", differences(pooled, own))


def _training(errors: Sequence[float]) -> str:
    if not errors:
        return ""
    heading = "Estimated error by round"
    curve = plot(_error_curve(errors), Wording("error", heading))
    return f"<figure><h3>{heading}</h3>{curve}</figure>"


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
    head = "".join(f"<th>{title}</th>" for title in ("Site", "Read", *map(_FATES.get, fates)))
    body = "".join(
        f"<tr><th>{escape(view.site)}</th><td>{view.rows_read:,}</td>"
        + "".join(f"<td>{getattr(view.rows[name], fate):,}</td>" for fate in fates)
        + "</tr>"
        for view in views
    )
    return (
        '<figure><h3>Rows read and left out</h3><div class="rows">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div></figure>"
    )
