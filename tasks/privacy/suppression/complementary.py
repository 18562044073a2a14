"""Hides further cells, until no small cell follows from a page's charts together.

`classes` sorts each column's values by how the charts treat them, `views` and `tables` state every
published or implied figure as a count of rows of certain classes, and `twins` looks, for each small
cell, for other data that has another count there and gives the same page. On a small page, `audit`
then checks the outcome with a solver.
"""

import hashlib
import threading
from collections.abc import Sequence

import numpy as np

from tasks.arrays import Bools
from tasks.errors import LimitError
from tasks.privacy.suppression.pooled import Pooled
from tasks.privacy.suppression.solver import audit
from tasks.privacy.suppression.tables import tabulate
from tasks.privacy.suppression.twins import protect
from tasks.privacy.suppression.views import view_all
from tasks.privacy.suppression.web import Web
from tasks.spec import Spec

# A rehearsal asks the same question once for each site that it plays.
_latest: dict[bytes, list[Bools] | LimitError] = {}
_searching = threading.Lock()


def safe_cells(spec: Spec, charts: Sequence[Pooled]) -> list[Bools]:
    """For each chart, which of its tally's cells may be shown."""
    question = hashlib.sha256(spec.to_text().encode())
    for one in charts:
        features = {name: values.tolist() for name, values in sorted(one.tally.features.items())}
        question.update(
            repr((one.name, one.tally.grid, one.rows, one.min_count, features)).encode()
        )
        question.update(one.tally.cells.tobytes())
    with _searching:
        if question.digest() not in _latest:
            _latest.clear()
            try:
                _latest[question.digest()] = _search(spec, charts)
            except LimitError as refusal:
                _latest[question.digest()] = LimitError(*refusal.args)
        answer = _latest[question.digest()]
    if isinstance(answer, LimitError):
        raise LimitError(*answer.args)
    return answer


def _search(spec: Spec, charts: Sequence[Pooled]) -> list[Bools]:
    classes, views = view_all(spec, charts)
    tables = tabulate(classes, views)
    web = Web(classes, charts, tables)
    protect(web)
    audit(classes, tables, web.prices)
    return np.split(web.prices[:-1] > 0, np.cumsum([len(c.tally.cells) for c in charts])[:-1])
