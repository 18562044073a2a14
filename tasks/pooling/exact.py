"""An exact run, from the rows to the tabulations with all that may be known of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tasks.binning import SiteRows
from tasks.binning.fingerprints import Fingerprints, fingerprint
from tasks.pooling.cell_sums import pool_values
from tasks.pooling.counts import Counted
from tasks.pooling.recount import recount
from tasks.privacy.differencing.people_counts import close_gaps_in_people
from tasks.privacy.differencing.protect import protect_differences, protect_dominated_differences
from tasks.privacy.differencing.shared_values import Overlaps
from tasks.privacy.differencing.withheld_intervals import cover_withheld_intervals
from tasks.privacy.formula_steps import protect_formula_steps
from tasks.privacy.members import apply_member_rule
from tasks.privacy.memory.recall import Earlier, recall_figures
from tasks.privacy.suppression.occupancy import Occupancy, pool_occupancy
from tasks.privacy.tabulation import Tabulation
from tasks.statistics.features import RowCounts
from tasks.sums.program import Peers, Program, together


@dataclass(frozen=True)
class Context:
    """What surrounds a page's own tabulations."""

    fingerprints: dict[Tabulation, Fingerprints]  # of this site's rows, if it remembers
    recounted: dict[Tabulation, RowCounts]  # the charts of recent runs
    occupancy: Occupancy


@dataclass
class Stage:
    """How far `protect_and_sum` has come, for the programs that run beside it."""

    has_chosen_sums: bool = False  # the `known` cells are those whose values are pooled


def protect_and_sum(
    rows: SiteRows,
    charts: Mapping[str, Counted],
    earlier: list[Earlier] | None,
    peers: Peers,
    stage: Stage,
) -> Program[Context]:
    """`earlier` is none in a rehearsal, which remembers nothing."""
    tables = {table: each for each in charts.values() for table in each.tabulations}
    records = earlier or []
    overlaps = Overlaps([*tables, *(each.table for each in records)])
    prints = {
        table: fingerprint(rows, table.chart, table.grid, table.channels)
        for table in (() if earlier is None else tables)
    }
    yield from together(
        [
            recall_figures(table, own, tables[table].own.entries.most_rows(), records, overlaps)
            for table, own in prints.items()
        ]
    )
    yield from together([apply_member_rule(table, peers) for table in tables])
    yield from together([protect_formula_steps(rows, table, peers) for table in tables])
    recounted = yield from recount(
        [each.cells for each in charts.values()], records, overlaps, peers
    )
    overlaps.add(recounted)

    def sum_what_is_left() -> Program[None]:
        measured = yield from protect_differences(
            rows, list(tables), records, list(recounted), overlaps, peers
        )
        stage.has_chosen_sums = True
        if not rows.spec.analyses:  # which must see the very rows that their parts did
            rows.close()
        yield from together([pool_values(rows, each, peers) for each in charts.values()])
        yield from protect_dominated_differences(measured, peers)
        pairs = [each.pair for each in measured]
        cover_withheld_intervals(pairs)
        close_gaps_in_people(pairs)

    fates = {table: each.rows for table, each in tables.items()} | recounted
    steps: list[Program[Any]] = [pool_occupancy(rows, fates, peers), sum_what_is_left()]
    occupancy, _ = yield from together(steps)
    return Context(prints, recounted, occupancy)
