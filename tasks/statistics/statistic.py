"""What every kind of value provides. No other code tells the kinds apart.

A statistic names its sufficient statistics: sums over a cell's rows, which therefore add up over
sites. Every cell has its COUNT. A mean adds the TOTAL of a column, and shows their quotient:

    site 1: count 2, total 30      site 2: count 1, total 6      pooled: 36 / 3 = 12

Under differential privacy a cell travels as `sides` integers, between which each row divides the
same `weight`, whatever its value. That bounds what one row can change, which sets the noise.
Arrays of noisy sums have the shape (sides, cells), and are in rows: they are divided by `weight`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.spec import AxisSpec, Condition, ValueSpec
from tasks.statistics.features import Tally

Interval = tuple[Floats, Floats]


@dataclass(frozen=True)
class Values:
    """What some cells show."""

    values: Floats  # NaN where there is none, which leaves the cell out
    interval: Interval | None = None  # at 95%
    digits: tuple[str, ...] | None = None  # exact ones, which a float may round


@dataclass(frozen=True)
class Statistic(ABC):
    stated: ValueSpec
    name: str  # its key in a spec

    counts_rows: ClassVar[bool] = False  # it needs only counts, which are pooled for every cell
    adds_up: ClassVar[bool] = False  # two cells' values add up to that of their union
    is_fraction: ClassVar[bool] = False  # it is written as a percentage
    is_average: ClassVar[bool] = False  # it is a total over the COUNT
    counts_people: ClassVar[bool] = False  # it is the PEOPLE, which are pooled with the COUNT

    # The sums that it needs

    power_sums: ClassVar[Mapping[str, int]] = {}  # by feature: the power of `column` that is summed

    @property
    def column(self) -> str | None:
        return None

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """If there are any, the rows that meet them all are counted as HITS."""
        return ()

    @property
    def ranked(self) -> tuple[AxisSpec, int] | None:
        """For a percentile: the bins in which rows are counted besides, and which one it is."""
        return None

    # How they are finished

    @abstractmethod
    def finish(self, tally: Tally) -> Values: ...

    @abstractmethod
    def title(self, column_title: Callable[[str], str]) -> str:
        """In lower case, as in "mean fare"."""

    @property
    def csv_name(self) -> str:
        return f"{self.name}_{self.column}" if self.column else self.name

    has_sampling_error: ClassVar[bool] = False

    def sampling_error(self, values: Floats, rows: Floats, high: Floats | None) -> Interval:
        """Of shown values with independent rows: their standard errors and degrees of freedom."""
        raise NotImplementedError

    # What a shown value discloses. It is taken to state all of its sums.

    @abstractmethod
    def sums_in_words(self) -> str: ...

    def smallest_group(self, tally: Tally) -> NDArray[Any]:
        """By cell, the fewest people that the value says something of: `min-count` bounds it."""
        return tally.people

    # Under noise

    instead_under_noise: ClassVar[str | None] = None  # the remedy, if it has none of the following
    sides: ClassVar[int] = 1
    weight: ClassVar[int] = 1

    @property
    def sensitivity(self) -> int:
        """The most by which one row changes a site's vector, summed over all its entries."""
        return self.weight

    def to_sides(self, own: Tally) -> list[Ints]:
        """A site's integers for its occupied cells, before noise."""
        raise NotImplementedError

    def from_sides(self, sums: Floats) -> dict[str, Floats]:
        """Estimates of the features other than COUNT."""
        raise NotImplementedError

    def noise_interval(self, sums: Floats, reach: float) -> Interval:
        """Where the exact value lies if no weighing of the sides is off by more than `reach`.

        The weights of such a sum of sides have squares that add up to 1.
        """
        raise NotImplementedError

    def expected_noise(self, reach: float) -> str:
        """As in "a count is within 3"."""
        raise NotImplementedError


def figure(amount: float) -> str:
    """Rounded for a sentence."""
    return f"{amount:,.0f}" if 10 <= amount < math.inf else f"{amount:.2g}"
