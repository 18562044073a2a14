"""Makes up stand-in rows that would give the page's charts. No site has the pooled rows.

The tables are taken in turn, the fullest first. Each is dealt (`dealing`), and if it closes a ring,
brought nearer by exchanges (`exchanges`), with the earlier ones left as they are. The few rows that
are still off are then mended by chains of changes (`chains`), which may go through any table.

All this is a heuristic, and stops after a fixed amount of work. Nothing relies on its success: the
caller counts the rows that it returns, and hides every cell that they do not fit.
"""

from collections.abc import Iterator

import numpy as np

from tasks.arrays import Ints
from tasks.privacy.suppression.chains import Chains, Effort, Search
from tasks.privacy.suppression.count_tables import Certainty
from tasks.privacy.suppression.dealing import Dealer
from tasks.privacy.suppression.exchanges import Round
from tasks.privacy.suppression.linked_tables import LinkedTables
from tasks.privacy.suppression.pooled import UNBOUNDED
from tasks.privacy.suppression.stand_in import StandIn, earlier

_FEW = 100  # rows off, which chains can mend
_MANY_ROWS = 50_000  # among which a reader's bounds are far cheaper to meet than every count
_DRAWS = 500, 40_000  # in a round of exchanges, at least and at most
_CHAINS, _EFFORT = 96, Effort(1, 2, 3)  # in a round of mending
_PATIENCE = 16  # such rounds without progress


def fit_stand_in(linked: LinkedTables, work: int) -> StandIn:
    """Rows with the pooled counts if possible, and else with counts in the reader's bounds."""
    entries, data, dealer = linked.entries, StandIn.empty(linked), Dealer(linked)
    exact = entries.certainty == Certainty.EXACT
    known = (entries.certainty >= Certainty.SUPPOSED) & linked.is_fixed
    pooled = entries.counts * known, np.where(known, entries.counts, UNBOUNDED)
    stale = entries.staleness
    bounds = (entries.least - stale) * exact, np.where(exact, entries.most + stale, UNBOUNDED)
    # A table's empty cells share one bound, which is kept for the chains that protect.
    bounds[1][linked.starts[1:] - 1] = pooled[1][linked.starts[1:] - 1]

    linked.work = work
    for table in _in_order(linked):
        others = np.array(dealer.done, np.int64)
        others = others[entries.certainty[linked.starts[others + 1] - 1] > Certainty.ESTIMATED]
        data = dealer.deal(data, table)
        # Exchanges would only spread a flow's errors, and every cell that is off gets hidden.
        if not linked.on_same_columns(table, dealer.rebinned):
            data = _exchanged(data, table, others, pooled)
    data = data.only_plausible().merged()
    linked.work = max(linked.work, 0) + work // 4
    if _errors(data, *pooled).sum() <= _FEW and len(data.rows) < _MANY_ROWS:
        data = _mended(data, *pooled, linked.work // 2)
    return _with_small_sides(_mended(data, *bounds, 0), *bounds)


def _with_small_sides(data: StandIn, least: Ints, most: Ints) -> StandIn:
    """Where both sides of a share that was never pooled may be small, the rows should have them so.

    A reader who takes a side for small could otherwise rule the rows out, with their alternatives.
    """
    entries, tighter = data.linked.entries, most.copy()
    unpooled = (entries.certainty == Certainty.UNKNOWN) & (entries.cell < 0)
    sides = np.flatnonzero(unpooled & (entries.most < UNBOUNDED)).reshape(-1, 2)
    sides = sides[data.counts[sides].sum(axis=1) <= entries.most[sides].sum(axis=1)]
    tighter[sides] = entries.most[sides]
    if not len(sides) or _errors(data, least, most).any():
        return data
    mended = _mended(data, least, tighter, 0)
    return data if _errors(mended, least, most).any() else mended


def _in_order(linked: LinkedTables) -> Iterator[int]:
    """Each table next to one before it, if any is: two that are dealt apart would make the table
    between them close a ring. Then fuller tables first, and those that share the most columns."""
    left = [at for at, table in enumerate(linked.tables) if table.entries.certainty.any()]
    rows = [int(table.chart.pooled.counts.sum()) for table in linked.tables]
    held = (linked.parts[:, s][:, linked.plausible[s]] for s in linked.classes.spans)
    reads = np.array([(parts != parts[:, :1]).any(axis=1) for parts in held]).T
    seen = np.zeros(len(linked.nowhere), bool)

    def rank(at: int) -> tuple[int, ...]:
        table, shared = linked.tables[at], int((reads[at] & seen).sum())
        # A ring is easier to close at large cells than among the many small ones of a map.
        huge = len(table.keys) > 10_000 and 2 * rows[at] > max(rows)
        size = -rows[at], -shared, -int(reads[at].sum()), -len(table.chart.pooled.counts)
        return table.chart.pooled.estimated, not huge, not shared, *size

    while left:
        left.remove(table := min(left, key=rank))
        seen |= reads[table]
        yield table


def _errors(data: StandIn, least: Ints, most: Ints) -> Ints:
    return np.asarray(abs(np.clip(data.counts, least, most) - data.counts))


def _exchanged(data: StandIn, table: int, others: Ints, wanted: tuple[Ints, Ints]) -> StandIn:
    linked, own = data.linked, data.linked.table_of == table
    least, most = wanted[0] * own, np.where(own, wanted[1], UNBOUNDED)
    before, slow, share = UNBOUNDED, 0, linked.work // 3
    while error := int((errors := _errors(data, least, most)).sum()):
        slow += 8 * error > 7 * before
        if linked.work < 0 or slow > (2 if error <= _FEW else 16):
            break
        if error > _FEW and (slow >= 4 or linked.work < share):
            # Give up the cells that are furthest off, so that they take up the others' errors.
            off = np.flatnonzero(errors * (linked.entries.cell >= 0))
            worst = off[np.argsort(-errors[off], kind="stable")[: 1 + len(off) // 8]]
            least[worst], most[worst] = 0, UNBOUNDED
        draws = int(np.clip(len(data.rows) // 3, *_DRAWS))
        linked.work -= (draws * 8 + len(data.rows)) * (12 + len(others))
        before = error
        data = Round(
            data, table, others, least - data.counts, most - data.counts, draws
        ).exchanged()
    return data


def _mended(data: StandIn, least: Ints, most: Ints, reserve: int) -> StandIn:
    """Where no chain helps, the entries that are off are given more weight, until one does."""
    linked = data.linked
    prices, best, fewest, stalled = np.full(len(least), 4), data, UNBOUNDED, 0

    def measure(targets: Ints, entries: Ints) -> Ints:
        at = entries[np.arange(len(targets)), :, linked.table_of[targets]]
        return np.asarray(at == targets[:, None], np.int64)

    prices[-1] = 0
    while True:
        errors = _errors(data, least, most)
        stalled += 1
        if errors.sum() < fewest:
            best, fewest, stalled = data, int(errors.sum()), 0
        if not 0 < fewest <= 10 * _FEW or stalled > _PATIENCE or linked.work < reserve:
            return best
        prices += (errors > 0) * (stalled > 0)
        search = Search(
            data,
            least - data.counts,
            most - data.counts,
            prices,
            linked.plausible,
            -UNBOUNDED,
        )
        targets = linked.weighted(errors, _CHAINS)
        too_many = search.up[targets, None] < 0
        found = search.cheapest(targets, targets[:, None], too_many, measure, _EFFORT)
        order = np.argsort(found.costs, kind="stable")
        data = _applied(search, found.take(order[found.costs[order] <= 0]))
        linked.work -= data.entries.size


def _applied(search: Search, chains: Chains) -> StandIn:
    """With each chain that needs no row, and no room in an entry, that an earlier one has taken."""
    data, (chain, entries, change) = search.data, chains.altered(search.data.linked.in_none)
    room = np.where(change > 0, search.up[entries], -search.down[entries])
    user, step = np.nonzero(chains.removed)
    numbers = chains.removed[user, step]
    amounts = np.ones(len(chains.costs), np.int64)
    amounts[chain[earlier(2 * entries + (change > 0), abs(change)) >= np.maximum(room, 1)]] = 0
    amounts[user[earlier(numbers, np.ones_like(numbers)) >= data.weights[numbers]]] = 0
    added = chains.added.reshape(-1, data.rows.shape[1])
    return data.changed(chains.removed.ravel(), added, amounts.repeat(chains.removed.shape[1]))
