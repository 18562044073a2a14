"""What every kind of axis provides. The kinds are in `axes/`, and no other code tells them apart.

An axis of ages with the edges 0, 40 and 100 has two positions:

    place("c0")       SQL that gives 0 or 1 for a row's age, or else MISSING or OUTSIDE
    keys()            ["0", "40"], as a table has them
    names             ["0 to under 40", "40 to 100"], as a reader sees them
    landmarks()       (0, 40, 100), the only values at which a row's position can change
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints, Shapes

if TYPE_CHECKING:
    from tasks.grid.spans import Spans
    from tasks.spec import ChartSpec

# In place of a position. RARE is a discovered label with too few rows to be spelt out.
MISSING, OUTSIDE, RARE = -1, -2, -3


@dataclass(frozen=True)
class Scale:
    """Where an axis's positions lie on a line of numbers or of time."""

    type: Literal["linear", "log", "date"]  # plotly's words
    edges: NDArray[Any]  # one more than there are positions
    unit: str | None = None  # of time


@dataclass(frozen=True, eq=False)
class Axis(ABC):
    """Fields with `compare=False` serve to place rows, and are not kept in saved files."""

    column: str
    title: str

    how_to_state: ClassVar[str]  # the remedy where discovery under noise finds nothing
    found_from: ClassVar[str]  # what discovering it shows every site, for `fedvis check`

    # From the spec

    @classmethod
    def is_stated(cls, chart: "ChartSpec", channel: str) -> bool:
        """Whether the spec says enough to lay it out with no look at the data."""
        stated = chart.axes[channel]
        return bool(stated.range or stated.edges or stated.categories)

    @classmethod
    @abstractmethod
    def lay_out(cls, chart: "ChartSpec", channel: str, title: str, found: Any) -> Self:
        """`found` is what discovery found in its column, if it had to look."""

    # Placing rows

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def place(self, column: str) -> str:
        """SQL by which a site groups its rows. An axis of two columns gets a `sql.point`."""

    def positions(self, placed: NDArray[Any]) -> Ints:
        """The position of each value that `place` gave."""
        return np.asarray(placed, np.int64)

    @property
    def rare(self) -> int | None:
        """The position of labels too rare to spell out. It counts in totals, and is not shown."""
        return None

    # How it relates to other axes of its column

    @abstractmethod
    def landmarks(self) -> Sequence[Any]:
        """Values that are told apart from their neighbours: edges, labels or times.

        Two axes are compared by placing the landmarks of both, and a value between each two.
        """

    @property
    def spans(self) -> "Spans":
        """For an axis of time, the stretches that it admits rows from; none if any will do."""
        return ()

    @property
    def coarsest(self) -> Self:
        """An axis that takes in the same values, with fewer positions if it can."""
        return self

    @property
    def repeat_step(self) -> str | None:
        """The numpy unit of its positions, if they recur, as the hours of each day do."""
        return None

    @property
    def splits_days(self) -> bool:
        """Whether a row's position depends on both its day and its time of day."""
        return False

    # Naming positions

    @abstractmethod
    def keys(self) -> list[str]:
        """For a CSV file."""

    @abstractmethod
    def starts(self) -> NDArray[Any]:
        """The keys as numbers, times or text, for a data frame."""

    @abstractmethod
    def _names(self) -> list[str]: ...

    @cached_property
    def names(self) -> list[str]:
        return self._names()

    def heading(self, position: int) -> str:
        """A position's name where it stands without the axis's title."""
        return self.names[position]

    @property
    def noun(self) -> str:
        """What follows "by" in a sentence on the chart."""
        return self.title

    # Drawing

    @property
    def is_ranked(self) -> bool:
        """Whether it has no order of its own, so that the largest may come first."""
        return False

    @property
    def other(self) -> int | None:
        """The position that stands for all labels without one of their own."""
        return None

    @property
    def scale(self) -> Scale | None:
        return None

    @property
    def shapes(self) -> Shapes | None:
        """By position, its area on the map."""
        return None

    @property
    def unfolded(self) -> "list[Axis]":
        """Axes whose grid has its positions in the same order, with neighbours side by side."""
        return [self]

    @property
    def divisors(self) -> Floats | None:
        """By position, what its values are divided by, such as its area; 0 if that is unknown."""
        return None

    @property
    def withheld(self) -> int | None:
        """The position that stands for what a total holds beyond its shown cells."""
        return None

    @property
    def open_ends(self) -> tuple[int, ...]:
        """The positions that take everything beyond an end."""
        return ()

    @property
    def marks(self) -> dict[int, str]:
        """A few words for each position that is not what its place on the scale suggests."""
        return {at: self.names[at] for at in self.open_ends}

    def published(self, shown: Ints, rows: Floats) -> Ints:
        """The positions that a page lists, given those with a shown cell and each one's rows."""
        return np.arange(len(self))

    # Asking for a part of it

    @abstractmethod
    def locate(self, value: object) -> int:
        """The position that holds a value. Raises `SpecError`."""

    @abstractmethod
    def window(self, wanted: str) -> Ints:
        """The positions of one value, or of LOW..HIGH. Raises `SpecError`."""

    @abstractmethod
    def take(self, positions: Ints) -> Self:
        """With only these positions, which are neighbours unless the axis has labels."""

    # Saving

    @property
    def stored(self) -> tuple[str, dict[str, Any]]:
        return type(self).__name__, self._defining

    @property
    def _defining(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.compare}

    def __eq__(self, other: object) -> bool:
        """Whether it has the same positions. Fields of one kind are never those of another."""
        return isinstance(other, Axis) and self._defining == other._defining

    def __hash__(self) -> int:
        return hash((self.column, len(self)))
