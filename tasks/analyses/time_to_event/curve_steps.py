"""At which times of the grid one group's curve, and its number at risk, are published.

Every published time *cuts* the follow-up, and a reader learns of the people between two cuts. So
no cut may leave a small number of events on either side, or of people still at risk. A number at
risk must do the same for those who are censored. With a min-count of 3:

    span        0   1   2   3   4   5   6   7
    events      1   2   0   2   2   1   0   0
    censored    0   0   1   0   2   0   0   4
    steps           |               |              3 events, and then 5: a cut after 4 leaves 1

The median is placed first, then the numbers at risk, and then steps fill the rest.
All arrays have the shape (spans,), and a cut is the index of the span that it ends.
"""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tasks.analyses.time_to_event.follow_up import Exits
from tasks.arrays import Ints


class Cuts:
    def __init__(self, exits: Exits, min_count: int) -> None:
        self._rows = exits.events + exits.censored
        self._exits, self._fewest, self._last = exits, min_count, len(exits.events) - 1

    @property
    def is_large(self) -> bool:
        """Whether the group's totals of events and of censored people may be known."""
        exits = self._exits
        kinds = (exits.events, exits.event_people), (exits.censored, exits.censored_people)
        return all(self._is_safe(*kind, -1, self._last) for kind in kinds)

    def choose(self, median: int | None, ticks: Sequence[int]) -> tuple[list[int], list[int]]:
        """The cuts that end a step, and the ticks that may have a number at risk."""
        cuts, counted = [-1, self._last], [-1]
        events, censored = self._exits.events, (self._exits.censored, self._exits.censored_people)

        def cut_at(cut: int) -> bool:
            after = bisect(cuts, cut)
            if cut not in cuts and self._may_cut(cuts[after - 1], cut, cuts[after]):
                cuts.insert(after, cut)
            return cut in cuts

        if median is not None:
            cut_at(median)
        for tick in ticks:
            sides = (counted[-1], tick), (tick, self._last)
            if all(self._is_safe(*censored, *side) for side in sides) and cut_at(tick):
                counted.append(tick)
        for span in np.flatnonzero(events[:-1]).tolist():
            cut_at(span)
        steps = [end for start, end in pairwise(cuts[:-1]) if events[start + 1 : end + 1].any()]
        # A curve with no event is one step, up to its last number at risk.
        return steps or counted[1:][-1:], counted[1:]

    def _may_cut(self, before: int, cut: int, after: int) -> bool:
        exits = self._exits
        return (
            self._is_safe(exits.events, exits.event_people, before, cut)
            and self._is_safe(exits.events, exits.event_people, cut, after)
            and self._is_safe(self._rows, exits.people, cut, self._last)
        )

    def _is_safe(self, rows: Ints, people: Ints, start: int, end: int) -> bool:
        """Whether no one lies between two cuts, or enough people do."""
        between = slice(start + 1, end + 1)
        return bool(not rows[between].any() or people[between].sum() >= self._fewest)
