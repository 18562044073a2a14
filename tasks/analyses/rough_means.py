"""Means over a number of rows that is a secret, as a summary shows them and as sites record them.

The digits of a mean of whole numbers tell its rows, as 81.838235 is 11130 / 136. Rounded to a step
of 2 to 5 times sd / n, it leaves the sum open by two standard deviations, and so fits each possible
number of rows. A record holds no more than that. In a group of 137 with one value missing:

                count   total    mean    sd     step
    pooled      136     11130    81.84   12.4
    recorded    137     11206.6  81.8    12.4   0.2      the count is the group's size
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from tasks.analyses.evidence import Evidence
from tasks.arrays import Bools, Floats
from tasks.privacy.tabulation import ROUGH, Tabulation
from tasks.statistics.features import SQUARES, TOTAL, Tally

if TYPE_CHECKING:
    from tasks.analyses.methods.summary import Summary

_FEATURES = "rough mean", "rough sd", ROUGH


def means_of(table: Tabulation, tally: Tally) -> Floats:
    unit = 10**table.chart.value.precision
    pairs = zip(tally.features[TOTAL].tolist(), tally.count.tolist(), strict=True)
    return np.array([total / (int(rows) * unit) for total, rows in pairs], float)


def step_of(sd: float, rows: float) -> float:
    """1, 2 or 5 times a power of ten."""
    if not sd > 0:
        return math.nan
    power = 10.0 ** math.floor(math.log10(least := 2 * sd / rows))
    return next((power * times for times in (1, 2, 5) if power * times >= least), power * 10)


def rounded(values: Floats, steps: Floats) -> Floats:
    """A step of 0 leaves a value as it is."""
    with np.errstate(all="ignore"):
        return np.where(steps == 0, values, np.round(values / steps) * steps)


def may_be_shown(table: Tabulation) -> Bools:
    """By cell, as far as all rules but the page's hiding go."""
    smallest = table.chart.statistic.smallest_group(table.displayed(table.fixed))
    return np.asarray(table.known & (smallest >= table.min_count))


def _fresh(table: Tabulation) -> tuple[Bools, Floats]:
    """The cells that get a rough mean today, and (3, those): their `_FEATURES`."""
    sums, unit = table.pooled.features, 10**table.chart.value.precision
    # Of 0s and 1s, even a rough mean tells a count, which the page's hiding would not know of.
    is_rough = table.uncounted & may_be_shown(table) & (sums[TOTAL] * unit != sums[SQUARES])
    pooled = table.pooled.select(is_rough)
    sds = table.chart.statistic.finish(pooled).values
    steps = np.array(list(map(step_of, sds, pooled.count)), float)
    return is_rough, np.array([rounded(means_of(table, pooled), steps), rounded(sds, steps), steps])


def rough_figures(table: Tabulation) -> Floats:
    """(4, cells): the mean, sd, step and date, today's or an earlier run's. NaN where none is."""
    figures = np.full((4, len(table.known)), np.nan)
    if (previous := table.previous) and ROUGH in (then := previous.figures.features):
        stands = (then[ROUGH] > 0) & table.large & ~table.known
        figures[:, stands] = np.array([*(then[name] for name in _FEATURES), previous.days])[
            :, stands
        ]
    is_rough, fresh = _fresh(table)
    figures[:3, is_rough] = fresh
    return figures


def with_rough_means(
    summary: "Summary", evidence: Evidence, figures: Mapping[Tabulation, Tally]
) -> dict[Tabulation, Tally]:
    """The exact figures of its parts of means, with the rough ones beside them."""
    found = {}
    for key in (f"mean {each.name}" for each in summary.columns if each.is_number):
        for part, rows in {key: "rows", summary.by_group(key): summary.by_group("rows")}.items():
            table = evidence.tables[part]
            is_rough, fresh = _fresh(table)
            if not is_rough.any():
                continue
            cells, unit = table.pooled.cells[is_rough], 10**table.chart.value.precision
            sizes = evidence.parts[rows].published.drawn.at(cells)  # 0 where they are hidden
            totals = [round(Fraction(each) * unit) for each in fresh[0] * sizes.count]
            rough = sizes.features | dict(zip(_FEATURES, fresh, strict=True))
            rough[TOTAL] = np.array(totals, object)
            exact = figures.get(table, table.pooled.select(np.zeros_like(is_rough)))
            features = {
                name: np.append(
                    exact.features.get(name, np.zeros(len(exact.cells))),
                    rough.get(name, np.zeros(len(cells), object)),
                )
                for name in exact.features | rough
            }
            found[table] = Tally.added_up(exact.grid, np.append(exact.cells, cells), features)
    return found
