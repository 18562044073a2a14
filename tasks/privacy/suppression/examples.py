"""Finds, for each small cell, a row that it may truly hold: one that lies in no empty cell."""

import math

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.web import Web

_FEW_CLASSES = 32
_ROUNDS = 16
_GUESSES = 20_000  # in a round


def settle_examples(web: Web, random: np.random.RandomState) -> None:
    rows, spans = web.examples, web.classes.spans
    first, end = np.array([(span.start, span.stop) for span in spans]).T
    few = end - first <= _FEW_CLASSES
    kinds = math.prod((end - first).tolist())
    unfit = ~_fits(web, rows, web.targets)

    def attempt(at: Ints, tried: Ints) -> None:
        fit = _fits(web, tried, web.targets[at])
        served, earliest = np.unique(at[fit], return_index=True)
        rows[served], unfit[served] = tried[fit][earliest], False

    for column in np.flatnonzero(few):
        for other in range(first[column], end[column]):
            if len(at := np.flatnonzero(unfit)):
                attempt(at, np.where(np.arange(len(spans)) == column, other, rows[at]))

    if len(at := np.flatnonzero(unfit)):  # a fine chart's row may serve a coarse chart too
        lender, fit = np.zeros(len(web.exposed), np.int64), np.flatnonzero(~unfit)
        for slots in web.locate(rows[fit])[1].T:
            served, earliest = np.unique(slots, return_index=True)
            lender[served] = fit[earliest]
        attempt(at, rows[lender[web.targets[at]]])

    for done in range(_ROUNDS):  # where grids cross, several columns must change at once
        if len(at := np.flatnonzero(unfit)):
            at = np.repeat(at, min(1 + _GUESSES // len(at), kinds))
            lots, reach = random.randint(0, 2**31, (len(at), len(spans)), np.int64), 1 + done // 4
            nearby = np.clip(rows[at] + lots % (2 * reach + 1) - reach, first, end - 1)
            any_class = np.where(lots % 2, first + lots // 2 % (end - first), rows[at])
            attempt(at, np.where(few, any_class, nearby))


def _fits(web: Web, rows: Ints, targets: Ints) -> Bools:
    slots = web.locate(rows)[1]
    possible = web.vacant[targets] | ~web.vacant[slots].any(axis=1)
    return np.asarray((slots == targets[:, None]).any(axis=1) & possible)
