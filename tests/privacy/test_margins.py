"""A table of means and both its margins, against a member who solves for the others' rows."""

import numpy as np
import pandas as pd
import pytest

from tests.plain import PlainFederation, shown


def study(seed):
    """Synthetic, with sites and groups of very different sizes."""
    random = np.random.default_rng(seed)
    rows, sizes = random.integers(60, 200), {"site": random.integers(3, 6), "arm": 4, "band": 3}
    frame = pd.DataFrame(
        {
            column: random.choice(size, rows, p=random.dirichlet(np.full(size, 1.5)))
            for column, size in sizes.items()
        }
    )
    first = "site" if seed % 2 else "band"
    by = {"both": (first, "arm"), "first": (first,), "arm": ("arm",)}
    charts = {
        name: {"type": "bar", "value": {"mean": "v"}}
        | {
            channel: {"column": column, "categories": list(range(sizes[column]))}
            for channel, column in zip(("x", "color"), columns, strict=False)
        }
        for name, columns in by.items()
    }
    return frame.assign(v=random.integers(50, 100, rows)), charts, by


def small_groups(figures):
    """The single rows, and pairs of rows, whose sum or difference follows from these figures."""
    _, sizes, directions = np.linalg.svd(figures.astype(float), full_matrices=False)
    spanned = directions[sizes > 1e-9]
    free = np.eye(figures.shape[1]) - spanned.T @ spanned
    alone = np.diag(free) < 1e-9
    lengths = np.sqrt(np.diag(free) + alone)
    alike = np.abs(free) / np.outer(lengths, lengths) > 1 - 1e-9
    return int(alone.sum() + np.triu(alike, 1).sum())


def groups_that_members_find(seed, one_run):
    (frame, charts, by), federation = study(seed), PlainFederation()
    sites, figures = [rows for _, rows in frame.groupby("site")], []
    order = np.random.default_rng(seed).permutation(list(charts)).tolist()
    for names in [order] if one_run else [[name] for name in order]:
        outcome = federation.run({"charts": {name: charts[name] for name in names}}, sites)
        for name, chart in outcome.charts.items():
            for cell in shown(chart):
                figures.append((frame[list(by[name])] == np.int64(cell)).all(axis=1))
    figures = np.array(figures).reshape(-1, len(frame))
    return sum(small_groups(figures[:, frame.site != site]) for site in [-1, *set(frame.site)])


@pytest.mark.parametrize("one_run", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_no_member_finds_one_or_two_of_the_others(seed, one_run):
    assert groups_that_members_find(seed, one_run) == 0
