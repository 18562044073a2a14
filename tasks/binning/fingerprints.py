"""Tells how many people of a cell have changed between two runs, without keeping who they are.

A cell's people are dealt into buckets by a hash, and each bucket keeps its rows and a checksum of
what they add to the figure. Where no column names people, a row is known by its own values.

    bucket      17       540      911
    then        2 rows   1 row    -
    now         2 rows   1 row*   1 row        * another checksum: so two people have changed

Two changes may share a bucket, so the answer is a lower bound.
"""

import json
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tasks.arrays import Ints, index_in, looked_up, sums_by
from tasks.binning.columns import axis_columns
from tasks.binning.entries import person_sql
from tasks.binning.placing import number_sql, numbered, placing_sql, read_places, selected
from tasks.binning.site_rows import SiteRows
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec

_BUCKETS = 1024
_CHECKSUMS = 2**32
_PROBE = "SELECT hash(1.5::DOUBLE, 'text', TIMESTAMP '2000-01-01', true) AS probe"


@dataclass(frozen=True)
class Fingerprints:
    basis: str  # what was hashed, and how. Others' checksums cannot be compared with these
    by_person: bool
    keys: Ints  # sorted: the cell times _BUCKETS, plus the bucket
    rows: Ints
    checksums: Ints

    @classmethod
    def of_nothing(cls) -> Self:
        return cls("", False, *np.zeros((3, 0), np.int64))

    def rows_in(self, cells: Ints) -> Ints:
        ends = np.searchsorted(self.keys, np.array([cells, cells + 1]) * _BUCKETS)
        return np.asarray(np.diff(np.append(0, np.cumsum(self.rows))[ends], axis=0)[0])

    def merged(self, cells: Ints, groups: Ints) -> Self:
        """With each of these cells in its group. A move within a group then changes nothing."""
        keys, at = self._keys_in(cells)
        keys, key = np.unique_inverse(groups[keys // _BUCKETS] * _BUCKETS + keys % _BUCKETS)
        rows, sums = (sums_by(key, each[at], len(keys)) for each in (self.rows, self.checksums))
        return replace(self, keys=keys, rows=rows, checksums=sums % _CHECKSUMS)

    def changed_since(self, then: Self, cells: Ints, cells_then: Ints, most_rows: int) -> Ints:
        """By cell, which was `cells_then` in the earlier run. `most_rows` is of any one person."""
        added = self.rows_in(cells) - then.rows_in(cells_then)
        least: Ints = -(-np.abs(added) // most_rows)
        if then.basis not in (self.basis, ""):
            return least
        (keys, at), (keys_then, at_then) = self._keys_in(cells), then._keys_in(cells_then)
        same = index_in(keys_then, keys)
        gained = self.rows[at] - looked_up(then.rows[at_then], same, 0)
        differs = (gained != 0) | (
            self.checksums[at] != looked_up(then.checksums[at_then], same, 0)
        )
        emptied = np.ones(len(keys_then) + 1, bool)
        emptied[same] = False
        lost = np.where(emptied[:-1], then.rows[at_then], 0)

        def by_cell(now: Ints, earlier: Ints) -> Ints:
            sums: Ints = sums_by(keys // _BUCKETS, now.astype(np.int64), len(cells))
            sums += sums_by(keys_then // _BUCKETS, earlier.astype(np.int64), len(cells))
            return sums

        if self.by_person:
            return np.asarray(np.maximum(least, by_cell(differs * 1, (lost > 0) * 1)))
        # A corrected value is one row gone and one come, and counts once.
        replaced = differs & (gained == 0)
        come = by_cell(np.maximum(gained, 0) + replaced, 0 * lost)
        return np.asarray(np.maximum(come, by_cell(np.maximum(-gained, 0) + replaced, lost)))

    def _keys_in(self, cells: Ints) -> tuple[Ints, Ints]:
        """Their keys, with each cell's index in place of the cell, and where those are stored."""
        first, end = np.searchsorted(self.keys, np.array([cells, cells + 1]) * _BUCKETS)
        index = np.repeat(np.arange(len(cells)), end - first)
        at = np.arange(len(index)) + (end - np.cumsum(end - first))[index]
        return index * _BUCKETS + self.keys[at] % _BUCKETS, at


def fingerprint(
    rows: SiteRows,
    chart: ChartSpec,
    grid: Grid,
    channels: tuple[str, ...],
    content: dict[str, str] | None = None,
) -> Fingerprints:
    """Of the cells on these channels of a chart's grid. See `_content` for that argument."""
    person, content = person_sql(rows), content or _content(rows, chart)
    row = f"hash({', '.join(content.values()) or 1})"
    placing = placing_sql(rows, chart, grid)
    names = numbered(placing)
    answer = rows.query(
        f"SELECT {', '.join(selected(names))}, "
        f"({f'hash({person})' if person else row} % {_BUCKETS})::BIGINT AS bucket, count(*) AS n, "
        f"(sum(hash({row}, {person or 1}) >> 32) % {_CHECKSUMS})::BIGINT AS checksum "
        "FROM rows GROUP BY ALL"
    )
    cells, _ = read_places(answer, [names[each] for each in placing], grid)
    usable = cells >= 0
    keys = grid.project(cells[usable], channels)[1] * _BUCKETS + answer["bucket"][usable]
    keys, key = np.unique_inverse(keys)
    counts, sums = (sums_by(key, answer[name][usable], len(keys)) for name in ("n", "checksum"))
    basis = [rows.spec.person, list(content), int(rows.query(_PROBE)["probe"][0])]
    return Fingerprints(json.dumps(basis), bool(person), keys, counts, sums % _CHECKSUMS)


def _content(rows: SiteRows, chart: ChartSpec) -> dict[str, str]:
    """By name, the SQL of what a row adds to the figure.

    Every row adds the same to a count. There, rows that no column names are told apart by their
    numbers and times, so that a month of new rows does not look like last month's.
    """
    if number := number_sql(rows, chart):
        return {"value": number}
    if conditions := chart.statistic.conditions:
        return {"hit": rows.meets(conditions, chart.value.missing)}
    if rows.spec.person and not chart.task.summarise:
        return {}
    columns = (each for channel in chart.axes for each in axis_columns(rows.spec, chart, channel))
    told_apart = {column.name: rows.name(column) for column in columns if column.kind != "label"}
    return dict(sorted(told_apart.items()))
