"""Complementary suppression: hides further cells, until no sensitive one follows from the page.

The package's docstring has an example, and lists the steps of `_search`.
"""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from tasks.arrays import Bools
from tasks.errors import LimitError
from tasks.privacy.suppression.audit import audit
from tasks.privacy.suppression.classified_charts import classify_charts
from tasks.privacy.suppression.count_tables import tabulate
from tasks.privacy.suppression.linked_tables import LinkedTables
from tasks.privacy.suppression.path_search import protect
from tasks.privacy.suppression.pooled import Pooled
from tasks.reading.database import Connection
from tasks.spec import Spec

MAX_SEARCHES = 4  # for one page

# The last answers, because a rehearsal repeats the same searches for each site that it plays.
_latest: dict[bytes, list[Bools] | LimitError] = {}
_searching = threading.Lock()


def publishable_cells(spec: Spec, charts: Sequence[Pooled]) -> list[Bools]:
    """For each chart, which of its tally's cells may be shown."""
    question = hashlib.sha256(spec.to_text().encode())
    for one in charts:
        features = {name: values.tolist() for name, values in sorted(one.tally.features.items())}
        question.update(
            repr((one.name, one.tally.grid, one.rows, one.min_count, features)).encode()
        )
        question.update(one.tally.cells.tobytes() + one.large.tobytes())
        question.update(one.was_published.tobytes() + one.is_withheld.tobytes())
    with _searching:
        if question.digest() not in _latest:
            if len(_latest) == MAX_SEARCHES:
                del _latest[next(iter(_latest))]
            try:
                _latest[question.digest()] = _search(spec, charts)
            except LimitError as refusal:
                _latest[question.digest()] = LimitError(*refusal.args)
        answer = _latest[question.digest()]
    if isinstance(answer, LimitError):
        raise LimitError(*answer.args)
    return answer


def _search(spec: Spec, charts: Sequence[Pooled]) -> list[Bools]:
    with closing(Connection()):  # so that one database serves every column
        classes, classified = classify_charts(spec, charts)
    tables = tabulate(classes, classified)
    linked = LinkedTables(classes, charts, tables)
    protect(linked)
    audit(classes, tables, linked.costs)
    shown = (linked.costs[:-1] > 0) | np.concatenate([one.was_published for one in charts])
    return np.split(shown, np.cumsum([len(c.tally.cells) for c in charts])[:-1])
