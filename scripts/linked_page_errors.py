"""The errors that a linked page states in Chromium, beside the true ones. For linked_benchmark.

Filters are made as a reader makes them: a click on a bar or a region, a drag, or a box around a
random row. Under each, every other chart's line is read from the page, as it is rounded there.
Its true error is at most 200%, which is that of a selection that has no rows at all.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from playwright.sync_api import Page

import fedvis_app
from scripts.linked_tables import BRUSH_SHARES, SMALLEST_VIEW, PooledTable, own_regions, placements
from tasks.arrays import Floats, Ints
from tasks.page.dashboard.payload import Payload

CLASS_VIEWS = 20  # the fewest that give a mean
CLICKS = 0.3  # of the brushes
BOX_SIDES = 0.015, 0.5  # as parts of the map's

_LINES = """async (fragment) => {
    await new Promise((done) => {
        addEventListener("hashchange", () => requestAnimationFrame(done), { once: true });
        location.hash = `${fragment}&${performance.now()}`;
    });
    const sections = [...document.querySelectorAll(".cards > section")];
    return Object.fromEntries(sections.map(s => [s.id, s.querySelector(".method").textContent]));
}"""


def brush(
    axis: dict[str, Any], rows: Floats, regions: Ints, random: np.random.Generator
) -> tuple[str, list[Ints]]:
    """Its kind, and the positions that it takes on each side. `rows` is by position."""
    around, is_click = random.choice(len(rows), p=rows / rows.sum()), random.random() < CLICKS
    if "x" not in axis:
        order = random.permutation(len(rows)) if "categories" in axis else np.arange(len(rows))
        first, last = np.sort(random.integers(len(rows), size=2))
        return ("click", [np.array([around])]) if is_click else ("drag", [order[first : last + 1]])
    shape = np.array([axis[side]["bins"] for side in "xy"])
    if is_click:
        cells = np.unravel_index(np.flatnonzero(regions == regions[around]), tuple(shape))
        return "region", list(map(np.unique, cells))
    part = np.exp(random.uniform(*np.log(BOX_SIDES)) + random.normal(0, 0.3, 2))
    lengths = np.ceil(part * shape).astype(int)
    starts = np.unravel_index(around, tuple(shape)) - random.integers(lengths)
    ends = np.minimum(starts + lengths, shape)
    return "box", list(map(np.arange, starts.clip(0), ends))


def read_views(
    page: Page, table: PooledTable, result: fedvis_app.Result, brushes: int
) -> pd.DataFrame:
    """Under one filter and two in turn. `stated` is NaN for a chart that is greyed."""
    model, names, random = result.model, list(table.axes), np.random.default_rng(0)
    payload = Payload(model, None, "")
    assert all(payload.add(result[name].chart) for name in names)
    positions, sizes = zip(*map(table.positions, table.axes.values()), strict=True)
    distinct = pd.DataFrame(dict(zip(names, positions, strict=True))).value_counts().reset_index()
    rows, weights = distinct[names].to_numpy().T, distinct["count"].to_numpy()
    totals = [np.bincount(r, weights, n + 1)[:n] for r, n in zip(rows, sizes, strict=True)]
    regions = own_regions(model, table) if "map" in names else np.zeros(1, np.int64)
    cells = np.arange(len(regions))
    filtered, charted = placements(model, table, cells), placements(model, table, regions)

    page.add_style_tag(content=".cards { display: none }")  # painting is the slow part
    views = []
    for number in range(brushes):
        brushed = random.permutation(len(names))[: 1 + number % 2]
        kinds, fragment, filters, shares, kept = [], [], [], [], np.ones(len(weights), bool)
        for at in brushed:
            axis, channels = table.axes[names[at]], payload.charts[names[at]]["channels"]
            kind, sides = brush(axis, totals[at], regions, random)
            for channel, side in zip("xy", sides, strict=False):
                fragment.append(f"{payload.axes[channels[channel]]['id']}={side.tolist()}")
            chosen = np.add.outer(sides[0] * axis["y"]["bins"], sides[1]) if "y" in axis else sides
            kinds.append(kind)
            filters.append(filtered[at].only(np.ravel(chosen)))
            shares.append(totals[at][np.ravel(chosen)].sum() / weights.sum())
            kept &= np.isin(rows[at], chosen)
        lines = page.evaluate(_LINES, "&".join(fragment))
        is_usual = BRUSH_SHARES[0] <= min(shares) and max(shares) <= BRUSH_SHARES[1]
        for at, (name, shown) in enumerate(zip(names, charted, strict=True)):
            # The model knows each day's weekday, so such views would flatter it.
            if len({each.attribute for each in (shown, *filters)}) <= len(filters):
                continue
            places = regions[rows[at, kept]] if name == "map" else rows[at, kept]
            true = np.bincount(places, weights[kept], shown.size + 1)[:-1]
            said = re.search(r"±([\d.]+)%", lines[f"chart-{name}"])
            estimate, share = model.counts([shown], filters), true.sum() / weights.sum()
            view = {
                "chart": name,
                "filters": len(filters),
                "brush": min(kinds, key=["box", "region", "click", "drag"].index),
                "share": share,
                "is_usual": is_usual and share >= SMALLEST_VIEW,
                "true": np.abs(estimate - true).sum() / max(true.sum(), estimate.sum() / 2),
                "stated": float(said[1]) / 100 if said else np.nan,
            }
            views.append(view)
    return pd.DataFrame(views)


def by_class(views: pd.DataFrame) -> pd.Series:
    """The mean of true over stated, for each kind of brush, size of selection and chart."""
    ratios, under = views.true / views.stated, " under " + views.filters.astype(str)
    sizes = pd.cut(views.share, [0, 0.01, 0.05, 0.2, 0.6, 1], include_lowest=True).astype(str)
    groups = (
        ratios.groupby(by + under).agg(["mean", "count"])
        for by in (views.brush, sizes, views.chart)
    )
    return pd.concat(groups).query(f"count >= {CLASS_VIEWS}")["mean"]


def summary(views: pd.DataFrame) -> str:
    usual = views[views.is_usual]
    whole, every = (
        " / ".join(f"{true:.2%}" for true in each.groupby("filters").true.mean())
        for each in (usual[usual.brush != "box"], usual)
    )
    heads = f"usual filters {whole}, and with boxes {every}"
    ratios, classes = (views.true / views.stated).dropna(), by_class(views)
    if classes.empty:
        return f"{heads}; {len(ratios)} of {len(views)} views are not greyed"
    low, high = ratios.quantile([0.05, 0.95])
    return (
        f"{heads}; true over stated in {len(ratios)} views: mean {ratios.mean():.2f}, "
        f"{classes.min():.2f} ({classes.idxmin()}) to {classes.max():.2f} ({classes.idxmax()}) "
        f"by class, {low:.2f} to {high:.2f} for nine in ten; over 1.5 in "
        f"{(ratios > 1.5).mean():.0%}, and over 2 in {(ratios > 2).mean():.0%}"
    )
