"""Complementary suppression: hides further cells, until no sensitive one follows from the page.

The package's docstring has an example, and lists the steps of `_search`.
"""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.chains import IMPOSSIBLE
from tasks.privacy.suppression.classified_charts import classify_charts
from tasks.privacy.suppression.count_tables import tabulate
from tasks.privacy.suppression.fitting import fit_stand_in
from tasks.privacy.suppression.linked_tables import LinkedTables
from tasks.privacy.suppression.occupancy import Occupancy
from tasks.privacy.suppression.pooled import Pooled
from tasks.privacy.suppression.protection import Protection
from tasks.privacy.suppression.targets import Targets
from tasks.privacy.suppression.totals import MAX_SEARCHES
from tasks.reading.database import Connection
from tasks.spec import Spec

# The work allowed, in array elements. It is counted and not timed, so that all sites stop together.
WORK_A_PAGE, WORK_A_CHART, WORK_A_CELL = 30_000_000, 3_000_000, 450
_CELL_COST = 1000

# The last answers, because a rehearsal repeats the same searches for each site that it plays.
_latest: dict[bytes, list[Bools]] = {}
_searching = threading.Lock()


def publishable_cells(spec: Spec, charts: Sequence[Pooled], occupancy: Occupancy) -> list[Bools]:
    """For each chart, which of its tally's cells may be shown."""
    question = hashlib.sha256(spec.to_text().encode())
    for one in charts:
        question.update(
            repr((one.name, one.chart, one.tally.grid, one.rows, one.min_count)).encode()
        )
        masks = one.large, one.unlisted, one.was_published, one.is_summed, one.sizes
        for values in (one.tally.cells, one.counts, one.tally.people, one.hits, *masks):
            question.update(b"" if values is None else values.tobytes())
    question.update(repr(occupancy.fractional).encode())
    for key, outcomes in occupancy.kinds.items():
        question.update(key.encode() + outcomes.tobytes())
    with _searching:
        if question.digest() not in _latest:
            if len(_latest) == MAX_SEARCHES:
                del _latest[next(iter(_latest))]
            _latest[question.digest()] = _search(spec, charts, occupancy)
        return _latest[question.digest()]


def _search(spec: Spec, charts: Sequence[Pooled], occupancy: Occupancy) -> list[Bools]:
    with closing(Connection()):  # so that one database serves every column
        classes, classified = classify_charts(spec, charts, occupancy)
    linked = LinkedTables(classes, tabulate(classes, classified))
    targets = Targets(linked)
    if not targets.count:
        return [one.large for one in charts]
    page_rows = max(1, *(one.rows.binned for one in charts))
    costs = np.concatenate([_costs(one, page_rows) for one in charts])
    work = WORK_A_PAGE + WORK_A_CHART * len(charts) + WORK_A_CELL * len(costs)
    data = fit_stand_in(linked, work)
    linked.work = 2 * work // 3
    shown = Protection(data, targets, costs).shown()
    return np.split(shown, np.cumsum([len(one.counts) for one in charts])[:-1])


def _costs(pooled: Pooled, page_rows: int) -> Ints:
    """The cost of hiding each cell: more for a large one, so inner cells go before margins."""
    doublings = np.searchsorted(8 << np.arange(40), pooled.counts)
    costs = _CELL_COST + _CELL_COST * doublings // 4 + 8 * _CELL_COST * pooled.counts // page_rows
    weight = 100 if pooled.min_count <= 1 else 1  # such a chart asks to show all
    # A chain that alters a share pays in two of its entries.
    costs = pooled.large * costs * weight // (1 + (pooled.estimated or pooled.hits is not None))
    return np.where(pooled.was_published, IMPOSSIBLE, costs)
