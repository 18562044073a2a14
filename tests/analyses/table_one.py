"""Synthetic patients, and a summary as its readers get it."""

import io
import re
from html import unescape

import numpy as np
import pandas as pd

from tasks.page import chart_csv


def patients(count, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "arm": random.choice(["placebo", "treated"], count),
            "age": random.integers(20, 90, count),
            "weight": random.normal(75, 12, count).round(1),
            "sex": random.choice(["f", "m"], count),
            "stage": random.integers(1, 5, count),
        }
    )


def dealt(frame, sites=3):
    return [frame[at::sites] for at in range(sites)]


def summary(columns, by="arm", **keys):
    table = {"type": "summary", "columns": columns, **({"by": by} if by else {}), **keys}
    return {"charts": {"table1": table}}


def figures(chart):
    """NAME.csv by column, level, group and statistic; NaN where the value is empty."""
    table = pd.read_csv(io.StringIO(chart_csv(chart)), dtype=str, keep_default_na=False)
    assert list(table) == ["column", "level", "group", "statistic", "value"]
    return {tuple(row[:4]): float(row[4] or "nan") for row in table.to_numpy()}


def page_table(chart):
    """The heads, and the cells by variable and line. A variable's own line has only its p."""
    html = chart.analysis.html(chart).partition("<tfoot>")[0]
    head, *rows = (
        [
            unescape(re.sub("<.*?>", " ", cell)).strip()
            for cell in re.findall(r"<t[hd] .*?>(.*?)</t[hd]>", row)
        ]
        for row in re.findall("<tr>(.*?)</tr>", html)
    )
    groups, lines, variable = len(head) - 1 - (head[-1] == "p"), {}, None
    for label, *cells in rows:
        if len(cells) == len(head) - 1:
            lines[variable, label] = cells[:groups]
        else:
            variable = label.removesuffix(", n (%)").lower()
    return head[1 : 1 + groups], lines
