"""Random pairs of runs, against the independent solver."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tasks.page import chart_csv
from tests.plain import PlainFederation
from tests.pooled import deal
from tests.privacy.random_specs import VALUES, random_case
from tests.privacy.reader import Reader

HARD_PAGES = (110, 157, 215, 3197, 5376)
HARD_PAGES += (7040, 7074, 7154, 14374, 18025)  # they need the integer program
HARD_PAGES += (18540,)  # an earlier chart has none of the new page's rows, but completes another


def shifted(chart, random):
    """The same chart under a narrower filter, or with other edges."""
    column = str(random.choice(list(VALUES)))
    if random.random() < 0.5 or VALUES[column := chart["x"]["column"]] < 3:
        test = [
            column,
            str(random.choice(["<", ">=", "!="])),
            int(random.integers(1, VALUES[column])),
        ]
        return chart | {"where": [*chart.get("where", ()), test]}
    inner = random.choice(np.arange(1, VALUES[column]), random.integers(1, VALUES[column]), False)
    return chart | {"x": {"column": column, "edges": [0, *sorted(inner.tolist()), VALUES[column]]}}


def tables(federation, charts, frame):
    outcome = federation.run({"charts": charts}, deal(frame))
    return {name: chart_csv(chart) for name, chart in outcome.charts.items()}


def recovered_from_two_runs(seed, charts=1):
    """The hidden cells that the solver recovers, and how many there are."""
    (frame, first), random = random_case(seed), np.random.default_rng(seed)
    first = dict(list(first.items())[:charts])
    second = {f"later-{name}": shifted(chart, random) for name, chart in first.items()}
    if random.random() < 0.5:
        first, second = second, first
    federation = PlainFederation()
    earlier, later = (tables(federation, each, frame) for each in (first, second))

    def reader(published):
        result = {name: SimpleNamespace(csv=text) for name, text in published.items()}
        return Reader(frame, first | second, result, [range(size) for size in VALUES.values()])

    # The solver is told which absent cells are small. With the first run that may settle a cell,
    # even if the second shows nothing at all, and then no withholding could help.
    alone, both = reader(earlier | dict.fromkeys(later, "")), reader(earlier | later)
    recovered = [
        cell
        for cell in both.recovered()
        if any(
            both.determined(rows) and not alone.determined(rows)
            for rows in both.parts.get(cell, both.hidden[cell])
        )
    ]
    return recovered, len(both.hidden)


def pages_around_one_new_row(seed):
    (frame, charts), federation = random_case(seed), PlainFederation()
    new = {
        column: np.random.default_rng(seed).integers(size, size=1)
        for column, size in VALUES.items()
    }
    return [
        tables(federation, charts, each) for each in (frame, pd.concat([frame, pd.DataFrame(new)]))
    ]


@pytest.mark.parametrize(
    ("seed", "charts"),
    [*((seed, 1) for seed in range(6)), *((seed, 5) for seed in HARD_PAGES)],
)
def test_the_solver_recovers_nothing_under_nested_filters_or_shifted_edges(seed, charts):
    assert recovered_from_two_runs(seed, charts)[0] == []


@pytest.mark.parametrize("seed", range(6))
def test_one_new_row_changes_no_table(seed):
    before, after = pages_around_one_new_row(seed)
    assert after == before
