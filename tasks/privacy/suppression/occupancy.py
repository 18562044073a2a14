"""Finds out which kinds of value a column really holds, so that no cell hides behind another.

A filter `smoker == 1` leaves three kinds of value: under 1, 1, and over 1. A reader who knows that
the column is 0 or 1 rules the last out, and with it any alternative that puts a row there. So for
each column that a condition tests, the sites vote on which kinds any of them has a row of.

A *kind* is a class of values, with all the positions of an axis taken as one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.binning import SiteRows
from tasks.binning.filters import condition_sql
from tasks.grid import sql
from tasks.grid.axis import OUTSIDE, RARE, Axis
from tasks.privacy.suppression.value_classes import ColumnUse, classify, uses_in
from tasks.privacy.tabulation import Tabulation
from tasks.reading import Column
from tasks.spec import Condition, Spec
from tasks.sums.program import Peers, Program
from tasks.sums.wide import any_site

# By `ColumnUse.key`: its outcome for each kind of its column that holds a row.
Occupancy = Mapping[str, Ints]


def pool_occupancy(
    rows: SiteRows, tables: Sequence[Tabulation], peers: Peers
) -> Program[Occupancy]:
    """One exchange, unless no column is tested or the page has nothing to hide."""
    is_linked = len(tables) > 1 and any(table.min_count for table in tables)
    columns = list(_tested_columns(tables)) if is_linked else []
    if not columns:
        return {}
    kinds = [np.unique(_kinds(classify(list(uses))), axis=1) for uses in columns]
    own = [_among(each, _own_kinds(rows, uses)) for each, uses in zip(kinds, columns, strict=True)]
    votes = yield from any_site(np.concatenate(own), peers)
    occupied = np.split(votes, np.cumsum([len(each) for each in own])[:-1])
    return {
        use.key: outcomes
        for uses, each, held in zip(columns, kinds, occupied, strict=True)
        for use, outcomes in zip(uses, each[:, held], strict=True)
    }


def may_hold_rows(uses: Sequence[ColumnUse], outcomes: Ints, occupancy: Occupancy) -> Bools:
    """By class of one column, whose `outcomes` are those of `classify`."""
    asked = [at for at, use in enumerate(uses) if use.key in occupancy]
    if not asked:
        return np.ones(outcomes.shape[1], bool)
    return _among(_kinds(outcomes[asked]), np.array([occupancy[uses[at].key] for at in asked]))


def _tested_columns(tables: Sequence[Tabulation]) -> Iterator[dict[ColumnUse, Spec]]:
    """For each, its distinct uses, with the spec by which each is read."""
    columns: dict[tuple[str, bool], dict[str, tuple[ColumnUse, Spec]]] = defaultdict(dict)
    for table in tables:
        for use in uses_in(table.spec, table.chart, table.grid.axes, is_flag=True):
            if use.repeat_step != "h":  # every time has an hour
                columns[use.column, use.kind == "time"].setdefault(use.key, (use, table.spec))
    for column in columns.values():
        if any(isinstance(use.test, Condition) for use, _ in column.values()):
            yield dict(column.values())


def _own_kinds(rows: SiteRows, uses: Mapping[ColumnUse, Spec]) -> Ints:
    placing = []
    for at, (use, spec) in enumerate(uses.items()):
        with rows.read_as(spec):
            placing.append(f"{_outcome_sql(rows, use)} AS u{at}")
    answer = rows.query(f"SELECT DISTINCT {', '.join(placing)} FROM rows")
    outcomes = [
        use.test.positions(placed) if isinstance(use.test, Axis) else placed
        for use, placed in zip(uses, answer.values(), strict=True)
    ]
    return _kinds(np.array(outcomes, np.int64))


def _outcome_sql(rows: SiteRows, use: ColumnUse) -> str:
    column = rows.name(Column(use.column, use.kind, use.missing))
    if isinstance(use.test, Axis):
        return use.test.place(column)
    if use.test is None:
        return sql.placed(column, {f"{column} NOTNULL": "0"})
    test = condition_sql(use.test, column, partial(rows.label_counts, column))
    return sql.placed(column, {test: "0"})


def _kinds(outcomes: Ints) -> Ints:
    return np.where(outcomes == RARE, OUTSIDE, np.minimum(outcomes, 0))


def _among(kinds: Ints, others: Ints) -> Bools:
    """Both have the shape (uses, kinds)."""
    known = set(map(tuple, others.T.tolist()))
    return np.array([tuple(kind) in known for kind in kinds.T.tolist()], bool)
