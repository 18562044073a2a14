"""The member rule: no value is pooled where a member could subtract its own rows from it, and be
left with the value of a small group.

With a min-count of 3, a cell of 10 people is safe from readers. But if 9 of them are at one site,
that site would learn the tenth's value. Once the counts are pooled, it can tell, and so objects.
"""

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.tabulation import Tabulation
from tasks.statistics.features import Tally
from tasks.sums.program import Peers, Program
from tasks.sums.wide import any_site


def is_small(people: Ints, min_count: int) -> Bools:
    """A group of no one tells of no one."""
    return (people > 0) & (people < min_count)


def has_thin_rest(pooled: Tally, own: Tally, min_count: int) -> Bools:
    """By cell, whether the other sites together have a small group in it."""
    return is_small(np.rint(pooled.people - own.people).astype(np.int64), min_count)


def apply_member_rule(table: Tabulation, peers: Peers) -> Program[None]:
    if not table.has_values or table.min_count < 2:
        return
    objects = has_thin_rest(table.pooled, table.own, table.min_count)
    if previous := table.previous:
        objects |= is_small(previous.changed - previous.own_changed, table.min_count)
        objects |= previous.in_thin_total
    asked, table.objected = table.large & ~table.fixed, np.zeros_like(objects)
    table.objected[asked] = yield from any_site(objects[asked], peers)
    table.hold(table.objected)
