"""`value = "people"`: a cell's distinct people. Someone in two cells counts in both."""

from collections.abc import Callable

from tasks.statistics.count import Count
from tasks.statistics.features import Tally
from tasks.statistics.statistic import Values


class People(Count):
    adds_up = has_sampling_error = False
    counts_people = True
    instead_under_noise = 'Use value = "count" with max-rows = 1, which keeps one row a person.'

    def finish(self, tally: Tally) -> Values:
        return Values(tally.people.astype(float))

    def title(self, column_title: Callable[[str], str]) -> str:
        return "people"

    def sums_in_words(self) -> str:
        return "the number of rows and of people"
