"""Numbers in bins. A bin holds its lower edge, and the last one its upper edge too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tasks.arrays import Ints
from tasks.grid import sql
from tasks.grid.axis import Scale
from tasks.grid.bin_choice import choose_edges
from tasks.grid.bin_search import bin_index
from tasks.grid.findings import Extent
from tasks.grid.scaled import ScaledAxis
from tasks.spec import ChartSpec
from tasks.spec.chart_spec import SPLITS

_FEW_BINS = 5  # for a bare column of numbers that gives the colours, the panels or the frames


@dataclass(frozen=True, eq=False)
class Bins(ScaledAxis):
    edges: tuple[float, ...]  # the first and the last may be infinite
    log: bool = False
    turn: int = field(default=0, compare=False)  # degrees added to reach across the date line
    cut: bool = field(default=False, compare=False)  # later bins were sliced off

    how_to_state = "Give it a range or edges."
    found_from = "a fine histogram of {}, from which its range is found"

    @classmethod
    def lay_out(cls, chart: ChartSpec, channel: str, title: str, found: Extent | None) -> Self:
        stated, defaults = chart.axes[channel], chart.channel(channel)
        if stated.kind and channel in SPLITS:
            defaults = replace(defaults, bins=_FEW_BINS)
        edges, turn = choose_edges(stated, defaults, found), 0
        if chart.is_longitude(channel) and max(-edges[0], edges[-1]) <= 360:
            turn = 360 if edges[-1] > 180 else -360 if edges[0] < -180 else 0
        discovered = bool(found and not stated.open and not defaults.open)
        return cls(stated.column, title, edges, stated.log, turn, discovered=discovered)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def place(self, column: str) -> str:
        if self.turn:
            column = sql.turned(column, self.edges[0 if self.turn > 0 else -1], self.turn)
        return bin_index(column, self.edges)

    def landmarks(self) -> Sequence[float]:
        turned_back = [round(edge - self.turn, 10) for edge in self.edges] if self.turn else []
        return [*turned_back, *self.edges]

    @property
    def coarsest(self) -> Self:
        return replace(self, edges=(self.edges[0], self.edges[-1]))

    def keys(self) -> list[str]:
        return [f"{edge:.15g}" for edge in self.edges[:-1]]

    def _names(self) -> list[str]:
        for digits in (4, 7, 15):
            edges = [f"{float(f'{edge:.{digits}g}'):.15g}" for edge in self.edges]
            exact = self.log or digits > 4 or list(map(float, edges)) == list(self.edges)
            if exact and len(set(edges)) == len(edges):
                break
        pairs = enumerate(pairwise(edge.replace("-", "−") for edge in edges), 1)
        closed = None if self.cut else len(self)
        return [_between(*pair, closed=at == closed) for at, pair in pairs]

    def heading(self, position: int) -> str:
        return f"{self.title}: {self.names[position]}"

    @property
    def open_ends(self) -> tuple[int, ...]:
        ends = ((0, self.edges[0]), (len(self) - 1, self.edges[-1]))
        return tuple(at for at, edge in ends if math.isinf(edge))

    @cached_property
    def scale(self) -> Scale:
        return Scale("log" if self.log else "linear", np.array(self.edges, float))

    def _read(self, value: Any) -> tuple[float, float]:
        return float(value), float(value)

    def take(self, positions: Ints) -> Self:
        # Whether discovery opened an end is a secret, so dropping one must not change a name.
        last = len(self) - 1 - (self.discovered and math.isinf(self.edges[-1]))
        cut = self.cut or bool(positions[-1] < last)
        return replace(self, edges=self.edges[positions[0] : positions[-1] + 2], cut=cut)

    @property
    def stored(self) -> tuple[str, dict[str, Any]]:
        kind, fields = super().stored
        return kind, fields | ({"cut": True} if self.cut else {})


def _between(low: str, high: str, closed: bool) -> str:
    if high == "inf":
        return "any" if low == "−inf" else f"{low} and over"
    if low == "−inf":
        return f"up to {high}" if closed else f"under {high}"
    return f"{low} to {high}" if closed else f"{low} to under {high}"
