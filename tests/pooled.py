"""The independent side of a comparison: pandas on the pooled rows, and nothing of fedvis."""

from fractions import Fraction

import numpy as np

import fedvis_app


def chart(sites, spec=None, **keys):
    """One chart of those sites, by default a bar that hides nothing."""
    charts = {"it": {"type": "bar", "min-count": 0, **keys}}
    return fedvis_app.run({**(spec or {}), "charts": charts}, sites)["it"]


def cells(result):
    """A chart's shown cells as {place: value}, with a tuple for a place on several axes."""
    *axes, values = (column.tolist() for column in result.table.values())
    return dict(zip(axes[0] if len(axes) == 1 else zip(*axes, strict=True), values, strict=True))


def deal(frame, sites=3):
    return [frame.iloc[site::sites] for site in range(sites)]


def decimal_edges(low, high, bins):
    """Edges as a person would work them out, in exact arithmetic."""
    low, high = Fraction(str(low)), Fraction(str(high))
    return np.array([float(low + (high - low) * index / bins) for index in range(bins + 1)])


def pooled_map(frame, x, y):
    edges = [decimal_edges(*axis["range"], axis["bins"]) for axis in (x, y)]
    return np.histogram2d(frame[x["column"]], frame[y["column"]], edges)[0]
