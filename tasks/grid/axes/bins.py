"""Numbers in bins. A bin holds its lower edge, and the last one its upper edge too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tasks.arrays import Ints
from tasks.grid.axis import Scale
from tasks.grid.bin_choice import choose_edges
from tasks.grid.bin_search import bin_index
from tasks.grid.findings import Extent
from tasks.grid.scaled import ScaledAxis
from tasks.spec import ChartSpec


@dataclass(frozen=True, eq=False)
class Bins(ScaledAxis):
    edges: tuple[float, ...]  # the first and the last may be infinite
    log: bool = False

    how_to_state = "Give it a range or edges."
    found_from = "a fine histogram of {}, from which its range is found"

    @classmethod
    def lay_out(cls, chart: ChartSpec, channel: str, title: str, found: Extent | None) -> Self:
        stated = chart.axes[channel]
        return cls(
            stated.column, title, choose_edges(stated, chart.channel(channel), found), stated.log
        )

    def __len__(self) -> int:
        return len(self.edges) - 1

    def place(self, column: str) -> str:
        return bin_index(column, self.edges)

    def landmarks(self) -> Sequence[float]:
        return self.edges

    def keys(self) -> list[str]:
        return [f"{edge:.15g}" for edge in self.edges[:-1]]

    def _names(self) -> list[str]:
        for digits in (4, 7, 15):
            edges = [f"{float(f'{edge:.{digits}g}'):.15g}" for edge in self.edges]
            exact = self.log or digits > 4 or list(map(float, edges)) == list(self.edges)
            if exact and len(set(edges)) == len(edges):
                break
        return [_between(low, high) for low, high in pairwise(edges)]

    def heading(self, position: int) -> str:
        return f"{self.title}: {self.names[position]}"

    @cached_property
    def scale(self) -> Scale:
        return Scale("log" if self.log else "linear", np.array(self.edges, float))

    def _read(self, value: Any) -> tuple[float, float]:
        return float(value), float(value)

    def take(self, positions: Ints) -> Self:
        return replace(self, edges=self.edges[positions[0] : positions[-1] + 2])


def _between(low: str, high: str) -> str:
    if low == "-inf":
        return f"under {high}"
    return f"{low} and over" if high == "inf" else f"{low} to {high}"
