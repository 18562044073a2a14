"""What axes of numbers and of time share: their positions lie between edges."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.errors import SpecError
from tasks.grid.axis import Axis, Scale


@dataclass(frozen=True, eq=False)
class ScaledAxis(Axis):
    discovered: bool = field(default=False, compare=False, kw_only=True)

    @property
    @abstractmethod
    def scale(self) -> Scale: ...

    @abstractmethod
    def _read(self, value: object) -> tuple[Any, Any]:
        """Where a number or a date starts and ends, in the terms of the edges."""

    def starts(self) -> NDArray[Any]:
        return self.scale.edges[:-1]

    def published(self, shown: Ints, rows: Floats) -> Ints:
        """Discovery opens an end for even one row, so it is listed only if it has a shown cell."""
        unused = [end for end in self.open_ends if self.discovered and end not in shown]
        return np.delete(np.arange(len(self)), unused)

    def locate(self, value: object) -> int:
        edges = self.scale.edges
        try:
            start, end = self._read(value)
            position = int((edges <= start).sum()) - 1 - bool(start == end == edges[-1])
        except (TypeError, ValueError):
            position = -1
        if not 0 <= position < len(self):
            raise SpecError(
                f"the model has no {self.column!r} of {value!r}. "
                f"Give a value from {edges[0]} up to {edges[-1]}."
            )
        return position

    def window(self, wanted: str) -> Ints:
        edges, (low, dots, high) = self.scale.edges, wanted.partition("..")
        try:
            start, stop = self._read(low)[0], self._read(high if dots else low)[1]
        except ValueError:
            first = end = 0
        else:
            first = max(0, int((edges <= start).sum()) - 1)
            end = min(len(self), max(int((edges < stop).sum()), int((edges <= start).sum())))
            end *= bool(start <= stop)
        if first >= end:
            raise SpecError(
                f"{self.title} has nothing at {wanted!r}. Give a value or LOW..HIGH, with dates in "
                f"ISO form; the axis runs from {self.names[0]!r} to {self.names[-1]!r}."
            )
        return np.arange(first, end)
