"""Counts the sites that have rows. With too few, each of the others would read its peers' data.

It takes no exchange of its own unless a site has none. That site sends random numbers in place of
its first vector, so the sum tells nothing but how many did. If enough are left, it is sent again.
"""

from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

import numpy as np

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.errors import Refusal
from tasks.sums.program import Ask, Peers, Program
from tasks.sums.wide import random_residues

T = TypeVar("T")


def among_enough_sites(
    program: Program[T], rows: SiteRows, peers: Peers, min_sites: int
) -> Program[tuple[T, int]]:
    """A program's result, and the number of sites with rows."""
    ask = next(program)
    first = yield replace(ask, length=ask.length + 1, compute=partial(_first_vector, ask, rows))
    pooled, sites = first[:-1], peers.sites - int(first[-1])
    if sites < min_sites:  # the coordinator reads this, so it does not say how many have rows
        raise Refusal(
            f"rule min-sites: it needs {min_sites} sites with rows, and too few of the "
            f"{peers.sites} have any. Check that each site's data is in place, or add [privacy]."
        )
    if sites < peers.sites:
        pooled = yield ask
    try:
        while True:
            pooled = yield program.send(pooled)
    except StopIteration as stop:
        return cast(T, stop.value), sites


def _first_vector(ask: Ask, rows: SiteRows) -> Ints:
    vector = ask.compute()
    return np.append(random_residues(ask.length), 1) if rows.is_empty() else np.append(vector, 0)
