"""Chooses the cells that a page may show."""

from collections.abc import Sequence
from dataclasses import dataclass

from tasks.arrays import Bools
from tasks.features import HITS, RowCounts, Tally
from tasks.privacy.notes import left_out_notes
from tasks.spec import ChartSpec, Spec


@dataclass(frozen=True)
class Pooled:
    """A chart's pooled features, with nothing hidden yet."""

    name: str
    chart: ChartSpec
    tally: Tally
    rows: RowCounts
    min_count: int


@dataclass(frozen=True)
class Shown:
    keep: Bools  # over the tally's cells
    notes: tuple[str, ...]


def hide(spec: Spec, pooled: Sequence[Pooled]) -> list[Shown]:
    shown = []
    for one in pooled:
        count = one.tally.count
        keep = count >= one.min_count
        if HITS in one.tally.features:
            hits = one.tally.features[HITS]
            keep &= (hits >= one.min_count) & (count - hits >= one.min_count)
        shown.append(Shown(keep, left_out_notes(one.rows, count[~keep].sum(), one.min_count)))
    return shown
