"""A box or a violin, as a chart of what it tells of its groups' sizes.

It states no count. But which percentiles a group gets depends on its size (`charts/quantiles.py`),
so with a min-count of 3 a reader learns:

    drawn    nothing    a median    a box       whiskers     every percentile
    rows     0 to 5     6 to 11     12 to 59    60 to 299    300 or more

Beside bars of 58 rows and a hidden cell, whiskers would tell that the cell has 2.
"""

from dataclasses import replace

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.pooled import Pooled
from tasks.statistics.features import Tally


def by_group(box: Pooled, *, by_people: bool) -> tuple[Pooled, Ints]:
    """The chart with a cell for each group, and the group of each of the box's bins."""
    from tasks.charts.quantiles import STEPS  # which imports this package

    tally, channel = box.tally, str(box.chart.summarised)
    grid, places = tally.grid.project(tally.cells, tally.grid.axes.keys() - {channel})
    groups, group = Tally.added_up(grid, places, tally.features), np.unique_inverse(places)[1]
    counts = np.rint(groups.count).astype(np.int64)
    steps = np.array([0, *sorted(100 * max(box.min_count, 1) // step for step in STEPS)])
    step = np.searchsorted(steps, counts, "right")
    ends = np.where(step < len(steps), steps[step % len(steps)], 2 * counts + 1)
    # A slice of people takes a number of rows that is not known here, so any size may be a step.
    sizes = np.array([counts, counts] if by_people else [steps[step - 1], ends - 1])

    def in_any_bin(mask: Bools) -> Bools:
        return np.bincount(group, mask, len(counts)) > 0

    of_groups = replace(
        box,
        tally=groups,
        withheld=in_any_bin(box.is_withheld),
        published=in_any_bin(box.was_published),
        summed=None,
        sizes=sizes,
        summed_over={channel: tally.grid.axes[channel]},
    )
    return of_groups, group
