"""Finds out which kinds of value a column really holds, so that no cell hides behind another.

A filter `smoker == 1` leaves three kinds of value: under 1, 1, and over 1. A reader who knows that
the column is 0 or 1 rules the last out, and with it any alternative that puts a row there. It is
the same when a chart leaves rows out, and only one of its columns ever lacks a value. So the sites
vote on which kinds of each such column any of them has a row of.

A *kind* is a class of values, with all the positions of an axis taken as one.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress

import numpy as np

from tasks.arrays import Bools, Ints, distinct_columns
from tasks.binning import SiteRows
from tasks.binning.filters import condition_sql
from tasks.grid import sql
from tasks.grid.axis import OUTSIDE, RARE, Axis
from tasks.privacy.suppression.pooled import left_out
from tasks.privacy.suppression.value_classes import ColumnUse, Domain, classify, uses_in
from tasks.privacy.tabulation import Tabulation
from tasks.reading import Column
from tasks.spec import Condition, Spec
from tasks.statistics.features import RowCounts
from tasks.sums.program import Peers, Program, together
from tasks.sums.wide import any_site

_Uses = dict[str, tuple[ColumnUse, Spec]]  # by key: the use in outline, and the spec that reads it


@dataclass(frozen=True)
class Occupancy:
    # By `ColumnUse.key`: its outcome for each kind of its column that holds a row.
    kinds: Mapping[str, Ints] = field(default_factory=dict)
    fractional: tuple[str, ...] = ()  # tested columns in which some number is not whole


def pool_occupancy(
    rows: SiteRows, tables: Mapping[Tabulation, RowCounts], peers: Peers
) -> Program[Occupancy]:
    """One exchange, if the page has linked tables and any column is in doubt."""
    if len(tables) < 2 or not any(table.min_count for table in tables):
        return Occupancy()
    columns, in_doubt = _columns(tables)
    kinds = {
        name: distinct_columns(_kinds(classify([use for use, _ in uses.values()])))
        for name, uses in columns.items()
    }
    occupied = {name: (each == 0).any(axis=0) for name, each in kinds.items()}
    votes = [
        any_site(_among(kinds[name], _own_kinds(rows, columns[name])), peers) for name in in_doubt
    ]
    tested = {
        use.column: (use, spec)
        for name in in_doubt
        for use, spec in columns[name].values()
        if use.kind == "number" and isinstance(use.test, Condition)
    }
    own = [_has_fractions(rows, *each) for each in tested.values()]
    votes += [any_site(np.array(own), peers)] if own else []
    answers = yield from together(votes)
    occupied |= dict(zip(in_doubt, answers, strict=False))
    by_use = {
        key: outcomes
        for name, uses in columns.items()
        for key, outcomes in zip(uses, kinds[name][:, occupied[name]], strict=True)
    }
    return Occupancy(by_use, tuple(compress(tested, answers[-1])) if tested else ())


def may_hold_rows(uses: Sequence[ColumnUse], outcomes: Ints, occupancy: Occupancy) -> Bools:
    """By class of one column, whose `outcomes` are those of `classify`."""
    held = np.ones(outcomes.shape[1], bool)
    for column in {use.column for use in uses if use.key in occupancy.kinds}:  # a plane has two
        asked = [
            at for at, use in enumerate(uses) if use.key in occupancy.kinds and use.column == column
        ]
        kinds = np.array([occupancy.kinds[uses[at].key] for at in asked])
        held &= _among(_kinds(outcomes[asked]), kinds)
    return held


def _columns(tables: Mapping[Tabulation, RowCounts]) -> tuple[dict[Domain, _Uses], list[Domain]]:
    """Each column's distinct uses, and the columns in doubt."""
    columns: dict[Domain, _Uses] = defaultdict(dict)
    in_doubt = set()
    for table, fates in tables.items():
        for use in uses_in(table.spec, table.chart, table.grid.axes, is_flag=True):
            if use.latitude:  # it is not asked about, yet may hold rows beyond the other axes
                in_doubt |= {use.domain, (use.latitude.name, False)}
                continue
            if use.key not in columns[use.domain]:
                columns[use.domain][use.key] = use.in_outline, table.spec
            if use.role != "axis" or left_out(fates):
                in_doubt.add(use.domain)
    return columns, sorted(in_doubt & columns.keys())


def _own_kinds(rows: SiteRows, uses: _Uses) -> Ints:
    placing = []
    for at, (use, spec) in enumerate(uses.values()):
        with rows.read_as(spec):
            placing.append(f"{_outcome_sql(rows, use)} AS u{at}")
    answer = rows.query(f"SELECT DISTINCT {', '.join(placing)} FROM rows")
    outcomes = [
        use.test.positions(placed) if isinstance(use.test, Axis) else placed
        for (use, _), placed in zip(uses.values(), answer.values(), strict=True)
    ]
    return _kinds(np.array(outcomes, np.int64))


def _has_fractions(rows: SiteRows, use: ColumnUse, spec: Spec) -> bool:
    with rows.read_as(spec):
        column = rows.name(Column(use.column, use.kind, use.missing))
    return bool(len(rows.query(f"SELECT 1 AS it FROM rows WHERE {column} % 1 != 0 LIMIT 1")["it"]))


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
