"""A linked page: one offline file with the joint model, whose charts all follow its filters.

It holds nothing but the model and charts made from noisy sums, so it may be published.
"""

import base64
import hashlib
import re
from collections.abc import Sequence
from html import escape

from tasks.charts.text import number
from tasks.linked.accuracy import TOO_SMALL_NOTE
from tasks.linked.joint_file import load_joint_model
from tasks.linked.joint_model import JointModel
from tasks.page.assets import asset, bundled
from tasks.page.basemap import Basemap
from tasks.page.dashboard.payload import Payload
from tasks.page.html_file import THEME, embedded, footer, paragraph
from tasks.page.public import notebook_html, public_page
from tasks.page.words import subject, title_of
from tasks.privacy.differential.budget import guarantee
from tasks.publish.chart import Chart, Outcome

# Each after those that it imports.
_SCRIPTS = (
    *("mixture", "selection", "estimate", "wording", "scales", "marks", "reading"),
    *("geography", "shading", "areas", "panel", "card", "exact", "dashboard"),
)
_OWN_IMPORT = re.compile(r'^import \{[^}]*\} from "\./[\w.]+";\n', re.MULTILINE)
_SCRIPT_HASH = re.compile(r"sha256-[\w+/]{43}=")
_MANY_POSITIONS = 60  # a chart with more along x takes two columns
_UNLINKED = "These charts do not follow the filters"

_BAR = """<div class="bar" role="region" aria-label="Filters">
<p id="selected" role="status" tabindex="-1"></p>
<div class="filters"><span class="invitation">Drag across a chart, or click a bar, and the others
follow.</span><span id="chips"></span><button id="clear">Clear</button>
<span class="ghost"><i></i>no filter<span class="on-wide">, scaled to fit</span></span></div>
<button id="exact">Exact figures<span class="on-wide"> for this view</span></button></div>"""

_KEYS = """<p id="keys">Drag to select, and drag a selection to slide it. Click a label to add or
remove it. With a keyboard: Tab to a chart, move with the arrows, select with Enter or with Shift
and the arrows, and clear with Escape. On a map + and - zoom, the arrows pan at its edge, and 0
shows all of it. The address keeps the filters, so it can be shared.</p>"""

_DIALOG = """<dialog id="exact-dialog" aria-labelledby="exact-title">
<h2 id="exact-title">Exact figures for this view</h2>
<p>This spec asks the sites for these charts under the current filters, with no noise. Send it with
<code>fedvis submit exact.toml</code>. Each site's policy applies, and small groups stay hidden.</p>
<p id="exact-split">A spec cannot filter by the region around a point. So its charts are split by
the regions, and a comment names those to add up. Keep the regions' file beside the spec.</p>
<textarea id="exact-spec" aria-label="The spec" readonly></textarea>
<div class="actions"><button id="exact-save">Save exact.toml</button>
<button id="exact-close">Close</button></div></dialog>"""


def dashboard_page(outcome: Outcome, basemap: Basemap | None = None, origin: str = "") -> bytes:
    """`origin` says who made it, when, and from which spec."""
    assert outcome.linked
    model = load_joint_model(outcome.linked)
    origin = origin or f"Computed jointly by {model.sites} sites."
    payload = Payload(model, basemap, origin)
    following = [chart for chart in outcome.charts.values() if payload.add(chart)]
    others = [chart for chart in outcome.charts.values() if chart.name not in payload.charts]
    if not following:
        return public_page(outcome.title, others, basemap, origin)
    frame = notebook_html(_UNLINKED, others, basemap) if others else ""

    sources = (asset(f"../dashboard/{name}.js") for name in _SCRIPTS)
    script = bundled("".join(_OWN_IMPORT.sub("", source) for source in sources))
    # A frame's page is held to this page's policy as well as to its own.
    hashes = _SCRIPT_HASH.findall(frame.partition("</title>")[0])
    hashes.append(f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}")
    policy = (
        f"default-src 'none'; script-src {' '.join(map(repr, hashes))}; "
        f"style-src 'unsafe-inline'; img-src data: blob: {basemap.origin if basemap else ''}; "
        "base-uri 'none'; form-action 'none'"
    )
    style = THEME + asset("page.css") + asset("../dashboard/dashboard.css")
    title = escape(outcome.title)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{escape(policy)}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{title}</title><style>{style}</style></head>\n'
        f"<body><main><header><h1>{title}</h1>{_lead(model, others)}</header>\n"
        "<noscript>The charts need JavaScript. Their tables are beside this file.</noscript>\n"
        f'{_BAR}\n<div class="cards">{"".join(_card(chart, payload) for chart in following)}</div>'
        f"{frame}{_about(model, origin, payload.notes)}{_DIALOG}\n"
        '<div id="tip" aria-hidden="true" hidden></div><div id="spoken" aria-live="polite"></div>'
        '<svg id="patterns" width="0" height="0" aria-hidden="true"></svg>'
        f'<div id="payload" hidden>{embedded(payload.packed(outcome.title))}</div></main>\n'
        f"<script>{script}</script></body></html>\n"
    ).encode()


def dashboard_in_notebook(outcome: Outcome, basemap: Basemap | None, origin: str = "") -> str:
    page, style = (
        dashboard_page(outcome, basemap, origin).decode(),
        "width:100%;height:820px;border:0",
    )
    return (
        f'<iframe title="{escape(outcome.title)}" style="{style}" srcdoc="{escape(page)}"></iframe>'
    )


def _lead(model: JointModel, others: Sequence[Chart]) -> str:
    unfiltered, *filtered = (f"{number(100 * error, 2)}%" for error in model.accuracy.typical)
    errors = [
        f"{error} under {how}" for error, how in zip(filtered, ("one filter", "two"), strict=False)
    ]
    lead = (
        f'<p class="lead"><b>These are estimates, not counts</b>, from one private model of '
        f"{model.sites} sites' rows. A chart is typically off by "
        f"{' and '.join(errors) or unfiltered}."
    )
    if errors:
        has_regions = any(grouping.is_coarser for grouping in model.groupings)
        box = ", or a box drawn on a map," * has_regions
        lead += f" A small selection{box} can be further off: see the line under each chart."
    if others:
        lead += f" Not following the filters: {escape(', '.join(map(title_of, others)))}."
    warning = TOO_SMALL_NOTE.replace("`", "") * model.accuracy.too_small
    return f"{lead}</p>{paragraph(warning, 'warning')}"


def _card(chart: Chart, payload: Payload) -> str:
    packed, axes = payload.charts[chart.name], chart.grid.axes
    is_long = packed["form"] not in ("rows", "pie") and len(axes["x"]) > _MANY_POSITIONS
    kind = "wide tall" if packed["map"] else "wide" * (is_long or "facet" in axes)
    return (
        f'<section id="chart-{escape(chart.name)}" class="{kind}">'
        f"<h2>{escape(title_of(chart))}</h2>"
        f'{paragraph(subject(chart), "subject")}<div class="panels"></div>'
        f"{paragraph(chart.spec.caption, 'caption')}{footer('Estimate')}</section>\n"
    )


def _about(model: JointModel, origin: str, notes: Sequence[str]) -> str:
    paragraphs = [
        f"{origin} Each site's rows stayed where they were. {guarantee(model.spec)} "
        "Filtering spends no more of it, and makes no request.",
        "A chart's error is the sum of its cells' errors over the sum of their counts. The figures "
        "above are means over filters that each hold 5% to 60% of the rows, from a simulation that "
        "is checked against noisy tables which the fit did not see. They take a map by the "
        "model's whole regions. The line under each chart is for its current view, with any box "
        "that cuts through regions. It is no bound: on public data about one view in ten was off "
        "by over 1.5 times what its line said, and one in twenty-five by over twice. The model "
        "learnt how every two axes go together, so a pattern that only three show may be missing. "
        "Bands and whiskers show the typical error, and are not 95% intervals.",
        " ".join(notes),
    ]
    texts = "".join(paragraph(text, "") for text in paragraphs)
    return f'<section class="about"><h2>About this page</h2>{texts}{_KEYS}</section>'
