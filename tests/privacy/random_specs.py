"""Small synthetic tables, and specs whose charts overlap in many ways."""

import numpy as np
import pandas as pd

VALUES = {"a": 6, "b": 2, "c": 3}


def random_case(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(30, 250)
    frame = pd.DataFrame(
        {
            column: random.choice(size, rows, p=random.dirichlet(np.full(size, 1.5)))
            for column, size in VALUES.items()
        }
    )
    return frame, {f"chart{index}": _chart(random) for index in range(random.integers(2, 6))}


def random_case_with_gaps(seed):
    """The same, but the rarest value of a column is a code for a missing one on some axes."""
    frame, charts = random_case(seed)
    random = np.random.default_rng([seed, 1])
    column = str(random.choice(["a", "c"]))
    code = int(frame[column].value_counts().idxmin())
    kept = frame.index[frame[column] == code][: random.integers(1, 4)]
    frame = frame[(frame[column] != code) | frame.index.isin(kept)]
    for chart in charts.values():
        for axis in filter(None, map(chart.get, ("x", "color", "facet"))):
            if axis["column"] == column and random.random() < 0.7:
                axis["missing"] = [code]
    return frame, charts


def _chart(random):
    columns = random.permutation(list(VALUES)).tolist()
    used = int(random.choice([1, 2, 3], p=[0.45, 0.45, 0.1]))
    axes = [_axis(random, column) for column in columns[:used]]
    chart = {"type": "bar", **dict(zip(("x", "color", "facet"), axes, strict=False))}
    if random.random() < 0.4:
        chart["where"] = [_condition(random, str(random.choice(columns)))]
    kind = random.random()
    if kind < 0.2 and used < 3:
        chart["value"] = {"share": [_condition(random, columns[-1])]}
    elif kind < 0.3:
        chart["value"] = {str(random.choice(["sum", "mean"])): "b"}
    elif kind < 0.4:
        chart["normalize"] = True
    return chart | {"min-count": int(random.choice([3, 3, 3, 2, 5]))}


def _axis(random, column):
    size, kind = VALUES[column], random.random()
    if kind < 0.3 and size > 2:
        inner = random.choice(np.arange(1, size), random.integers(1, size), replace=False)
        return {"column": column, "edges": [0, *sorted(inner.tolist()), size]}
    if kind < 0.4 and size > 2:  # leaves some rows out of range
        return {"column": column, "categories": list(range(1, size))}
    axis = {"column": column, "categories": list(range(size))}
    return axis | ({"labels": {"0": "ends", str(size - 1): "ends"}} if kind > 0.9 else {})


def _condition(random, column):
    test = str(random.choice(["==", "!=", "<", ">="]))
    return [column, test, int(random.integers(test in ("<", ">="), VALUES[column]))]
