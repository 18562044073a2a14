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
from itertools import accumulate, pairwise

from tasks.analyses.time_to_event.follow_up import Exits
from tasks.arrays import Ints


class _RunningTotals:
    """Of one kind of exit, since each cut asks of several stretches."""

    def __init__(self, rows: Ints, people: Ints, fewest: int) -> None:
        self._rows, self._people = ([0, *accumulate(each.tolist())] for each in (rows, people))
        self._fewest = fewest

    def has_any(self, start: int, end: int) -> bool:
        return bool(self._rows[end + 1] > self._rows[start + 1])

    def is_safe(self, start: int, end: int) -> bool:
        """Whether no one lies between two cuts, or enough people do."""
        people = self._people[end + 1] - self._people[start + 1]
        return people >= self._fewest or not self.has_any(start, end)


class Cuts:
    def __init__(self, exits: Exits, min_count: int) -> None:
        self._events = _RunningTotals(exits.events, exits.event_people, min_count)
        self._censored = _RunningTotals(exits.censored, exits.censored_people, min_count)
        self._everyone = _RunningTotals(exits.events + exits.censored, exits.people, min_count)
        self._last = len(exits.events) - 1

    @property
    def is_large(self) -> bool:
        """Whether the group's totals of events and of censored people may be known."""
        return all(each.is_safe(-1, self._last) for each in (self._events, self._censored))

    def choose(self, median: int | None, ticks: Sequence[int]) -> tuple[list[int], list[int]]:
        """The cuts that end a step, and the ticks that may have a number at risk."""
        cuts, counted = [-1, self._last], [-1]

        def cut_at(cut: int) -> bool:
            after = bisect(cuts, cut)
            if cut not in cuts and self._may_cut(cuts[after - 1], cut, cuts[after]):
                cuts.insert(after, cut)
            return cut in cuts

        if median is not None:
            cut_at(median)
        for tick in ticks:
            sides = (counted[-1], tick), (tick, self._last)
            if all(self._censored.is_safe(*side) for side in sides) and cut_at(tick):
                counted.append(tick)
        for span in range(self._last):
            if self._events.has_any(span - 1, span):
                cut_at(span)
        steps = [end for start, end in pairwise(cuts[:-1]) if self._events.has_any(start, end)]
        # A curve with no event is one step, up to its last number at risk.
        return steps or counted[1:][-1:], counted[1:]

    def _may_cut(self, before: int, cut: int, after: int) -> bool:
        return (
            self._events.is_safe(before, cut)
            and self._events.is_safe(cut, after)
            and self._everyone.is_safe(cut, self._last)
        )
