"""The dominance rule: a sum is withheld if one person has over 90% of its absolute total.

Only the signed total T is pooled. The absolute total S would give away, beside T, the value of a
cell's only negative row. So the sites settle it by two votes, the second on suspects alone:

    suspect   a site's largest person has over 90% of the least that S can be, which is its own
              absolute total plus the size of the others' signed one
    cleared   a site has too much for anyone to dominate. If someone does, then S < 1.25 |T|, and
              every other site has under |T| / 8

A sum that is suspected and not cleared is withheld. With values of one sign that is the rule
exactly. Where others' values cancel, it may withhold a sum that is within an eighth of one
person's.
"""

import numpy as np

from tasks.arrays import Bools, Floats
from tasks.sums.program import Peers, Program
from tasks.sums.wide import any_site

MOST = 0.9
_ROUNDING = 1e-12  # so that exactly 90% passes


def dominated(totals: Floats, own: Floats, peers: Peers) -> Program[Bools]:
    """By pooled total. `own` is this site's `Entries.contributions` to them."""
    own_total, largest, absolute = own
    suspects = largest > (MOST + _ROUNDING) * (absolute + np.abs(totals - own_total))
    too_much = np.abs(totals) * np.where(suspects, 1, 1 - MOST) / (2 * MOST - 1)
    return _votes(suspects, absolute >= too_much, peers)


def _votes(suspects: Bools, clears: Bools, peers: Peers) -> Program[Bools]:
    """Apart, so that no array of floats is held while the sites vote."""
    suspected = yield from any_site(suspects, peers)
    if suspected.any():
        suspected[suspected] = ~(yield from any_site(clears[suspected], peers))
    return suspected


def diluting(totals: Floats) -> Floats:
    """How large a sum must join a dominated total, so that no one dominates the two."""
    return np.abs(totals) * (1 / (2 * MOST - 1) - 1)
