"""A reader who tries to recover hidden cells by integer programming. It uses nothing of fedvis.

The reader has the spec and the published CSV files, and knows which values each column can take.
A missing value is one of those: a code that an axis lists under `missing`.
"""

import csv
import io
import itertools
import operator

import numpy as np
import pandas as pd
from scipy.optimize import LinearConstraint, milp

OPERATORS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}
OPERATORS |= {">=": operator.ge, "<=": operator.le, "in": pd.Series.isin}


def meets(frame, conditions):
    tests = [OPERATORS[test](frame[column], operand) for column, test, operand in conditions]
    return np.all([np.ones(len(frame), bool), *tests], axis=0)


def axes(chart):
    return [chart[channel] for channel in ("x", "y", "color", "facet") if channel in chart]


def places(frame, chart):
    """Each row's cell, as the CSV names it."""
    names = []
    for axis in axes(chart):
        values = frame[axis["column"]]
        if edges := axis.get("edges"):
            values = np.array(edges)[np.searchsorted(edges[1:-1], values, "right")]
        names.append([axis.get("labels", {}).get(str(value), str(value)) for value in values])
    return list(zip(*names, strict=True))


class Reader:
    def __init__(self, frame, charts, result, values=None):
        values = values or [sorted(frame[column].unique()) for column in frame]
        self.row_types = pd.DataFrame(itertools.product(*values), columns=frame.columns)
        self.truth = (
            frame.value_counts().reindex(pd.MultiIndex.from_frame(self.row_types)).fillna(0)
        )
        self.truth = self.truth.to_numpy()
        self.known, self.hidden, self.parts, self.further = [], {}, {}, 0
        for name, chart in charts.items():
            self._read(name, chart, result[name].csv)

    def _read(self, name, chart, text):
        listed = [(a["column"], "in", a["categories"]) for a in axes(chart) if "categories" in a]
        listed += [(a["column"], "!=", code) for a in axes(chart) for code in a.get("missing", ())]
        cells = places(self.row_types, chart)
        selected = meets(self.row_types, chart.get("where", ()))
        offered = selected & meets(self.row_types, listed)
        lines = list(csv.reader(io.StringIO(text)))[1:]
        shown = {tuple(row[: len(cells[0])]) for row in lines}
        value, least = chart.get("value", {}), chart.get("min-count", 3)
        states_counts = not value.keys() & {"sum", "mean"}
        if states_counts and 0 < self.truth @ (selected & ~offered) < least:
            self.known.append((selected & ~offered, 0, least - 1))
            self.hidden[name, "left out"] = [selected & ~offered]
        if chart["type"] == "box":
            self._read_boxes(chart, offered, lines, least)
            return
        if normalize := chart.get("normalize"):  # a true percentage gives its group's total away
            kept = 1 if normalize == "x" else 0
            for group in {cell[:kept] for cell in shown}:
                rows = offered & np.array([each[:kept] == group for each in cells])
                self.known.append((rows, self.truth @ rows, self.truth @ rows))
        for cell in sorted(set(cells)):
            sides = [offered & np.array([each == cell for each in cells])]
            if "share" in value:
                hits = meets(self.row_types, value["share"])
                sides = [sides[0] & hits, sides[0] & ~hits]
            counts = [self.truth @ side for side in sides]
            summed = value.get("sum") or value.get("mean")
            stated = [*sides, sides[0] * self.row_types[summed].to_numpy()] if summed else sides
            if cell in shown:
                assert min(counts) >= least
                self.known += [(side, self.truth @ side, self.truth @ side) for side in stated]
                continue
            # Generously, the reader is also told which absent cells are the small ones.
            small = [side for side, count in zip(sides, counts, strict=True) if count < least]
            self.known += [(side, 0, least - 1) for side in small]
            self.further += bool(sum(counts) and not small)
            if sum(counts) and all(map(np.any, sides)):  # else the spec alone tells the share
                self.hidden[name, cell] = small or stated
                if small and "share" in value:  # so 0% and 100% are secrets too
                    self.parts[name, cell] = small + [sum(sides)] * int(sum(counts) < least)

    def _read_boxes(self, chart, offered, lines, least):
        """A median needs twice min-count rows, a box four times, and whiskers twenty times."""
        sizes = {0: (0, 2 * least - 1), 1: (2 * least, 4 * least - 1)}
        sizes |= {3: (4 * least, 20 * least - 1), 5: (20 * least, np.inf)}
        groups = np.array([cell[0] for cell in places(self.row_types, {"x": chart["x"]})])
        for group in np.unique(groups):
            rows, drawn = offered & (groups == group), sum(line[0] == group for line in lines)
            if drawn or self.truth @ rows < 2 * least:
                self.known.append((rows, *sizes[drawn]))

    def recovered(self):
        """The hidden cells that have one value in all data which fit the page."""
        return [
            cell
            for cell, sides in self.hidden.items()
            if (any if cell in self.parts else all)(
                map(self.determined, self.parts.get(cell, sides))
            )
        ]

    def determined(self, rows):
        """Whether the page leaves the sum of these row types only one possible value."""
        if not self.known:
            return False
        matrix, low, high = map(np.array, zip(*self.known, strict=True))
        fits = LinearConstraint(matrix.astype(float), low, high)
        true, rows = self.truth @ rows, rows.astype(float)
        return not any(
            milp(0 * rows, integrality=1, constraints=[fits, other]).success
            for other in (LinearConstraint(rows, ub=true - 1), LinearConstraint(rows, lb=true + 1))
        )
