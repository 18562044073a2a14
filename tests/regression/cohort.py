"""A synthetic trial, and short ways to fit it."""

import io

import numpy as np
import pandas as pd

from tasks.page import chart_csv
from tests.plain import PlainFederation

ILL, DIED = [["ill", "==", "yes"]], [["died", "==", 1]]
FITS = {
    "linear": {"outcome": "grams"},
    "logistic": {"outcome": ILL},
    "poisson": {"outcome": "visits", "exposure": "days"},
    "cox": {"time": "days", "event": DIED},
}


def cohort(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 10_000 * seed,
            "site": np.arange(rows) % 3,
            "arm": rng.choice(["placebo", "drug"], rows),
            "ward": rng.choice(["north", "east", "west"], rows),
            "sex": rng.choice([1, 2], rows),
            "age": rng.uniform(20, 80, rows).round(2),
            "year": rng.integers(2005, 2020, rows) * 1.0,
            "trace": rng.exponential(1e-6, rows),
        }
    )
    effect = 0.02 * (frame.age - 50) - 0.6 * (frame.arm == "drug") + 3e5 * frame.trace
    days = np.ceil(rng.exponential(30 * np.exp(-effect)))
    return frame.assign(
        grams=(3300 + 200 * effect + rng.normal(0, 400, rows)).round(),
        ill=np.where(rng.random(rows) < 1 / (1 + np.exp(0.5 - effect)), "yes", "no"),
        days=days,
        died=(rng.random(rows) < 0.7) * 1,
        visits=rng.poisson(days / 20 * np.exp(effect)),
    )


def forest(family, /, *terms, **keys):
    return {"type": "forest", "terms": list(terms), **FITS[family], **keys}


def run(frame, federation=None, by="site", spec=(), **charts):
    federation = federation or PlainFederation(remembers=False)
    sites = [rows for _, rows in frame.groupby(by)]
    return federation.run({"charts": charts, **dict(spec)}, sites).charts


def table(chart):
    return pd.read_csv(io.StringIO(chart_csv(chart)), index_col=0)


def caption(chart):
    return " ".join(chart.method.notes)
