"""More decimals for a column whose values are too small for the usual nine.

Beside the sum, each site votes for the decimals that its own rows need. If any does, and a
pooled value is small enough for it to matter, the chart is summed again.
"""

import math

import numpy as np

from tasks.binning.power_sums import TOLERANCE
from tasks.errors import LimitError
from tasks.spec import ChartSpec
from tasks.spec.value_spec import MAX_DECIMALS
from tasks.statistics.features import Tally
from tasks.sums.program import Ask, Peers, Program
from tasks.sums.wide import from_votes, to_votes

_CHOICES = (24, 48, 96, 192, MAX_DECIMALS, math.inf)
_DIGITS = 12  # that the smallest values are to keep


def vote_on_decimals(chart: ChartSpec, finest: float, peers: Peers) -> Program[float | None]:
    """The most that any site needs; none if the present ones do. `finest` is this site's need."""
    if not chart.statistic.column or chart.value.decimals is not None:
        return None
    needed = _DIGITS - math.log10(finest)  # -inf if it needs none
    answers = [needed > fewer for fewer in (0, *_CHOICES[:-1])]
    wanted = from_votes((yield Ask(len(answers), lambda: to_votes(answers, peers))))
    return _CHOICES[int(wanted.sum()) - 1] if wanted.any() else None


def decimals_needed(name: str, chart: ChartSpec, pooled: Tally, wanted: float) -> int | None:
    """For a second sum; none if all its pooled values dwarf what rounding takes."""
    values = np.abs(chart.statistic.finish(pooled).values)
    per_row = values / pooled.count if chart.statistic.adds_up else values
    if not (per_row * TOLERANCE < 10.0**-chart.value.precision).any():
        return None
    if wanted > MAX_DECIMALS:
        raise LimitError(
            f"{name}: some values of {chart.statistic.column!r} are too small for "
            f"{MAX_DECIMALS} decimals. Rescale the column, or state `decimals` to round them."
        )
    return int(wanted)
