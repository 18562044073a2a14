"""Categories. Spellings that differ only in case, outer spaces or Unicode form are one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.errors import SpecError, suggest
from tasks.grid.axis import MISSING, OUTSIDE, RARE, Axis
from tasks.spec import ChartSpec
from tasks.spec.spelling import label_key, label_text, natural_order, renamed


@dataclass(frozen=True, eq=False)
class Labels(Axis):
    labels: tuple[str, ...]
    ordered: bool = False  # their order means something: it is stated, numeric or of time
    has_other: bool = False  # the last label stands for all those outside `top`
    renames: Mapping[str, str] = field(default_factory=dict, compare=False)  # by `label_key`
    discovered: bool = field(default=False, compare=False)
    has_rare: bool = field(default=False, compare=False)  # the last is `rare`
    has_withheld: bool = field(default=False, compare=False)  # one more, after even the other

    how_to_state = "List its categories, in place of top if it has that."
    found_from = "the labels in {} with their counts, or a fine histogram if it has many numbers"

    @classmethod
    def lay_out(cls, chart: ChartSpec, channel: str, title: str, found: Any) -> Self:
        stated = chart.axes[channel]
        if found is None:
            listed = [renamed(label_text(each), stated.renames) for each in stated.categories or ()]
            labels, ordered = list({label_key(label): label for label in listed}.values()), True
        else:
            labels, ordered = _in_order(found.counts, stated.top, list(stated.renames.values()))
        summed_over = bool(chart.totals) and channel not in chart.totals[0]
        has_rare = bool(found and found.has_rare and summed_over and not stated.top)
        if stated.top or has_rare:
            labels.append(unused_label("Other", labels))
        shape = tuple(labels), ordered, bool(stated.top)
        return cls(stated.column, title, *shape, stated.renames, found is not None, has_rare)

    def __len__(self) -> int:
        return len(self.labels)

    def place(self, column: str) -> str:
        """Labels stay text: SQL cannot tell which spellings are one."""
        return f"coalesce({column}, '')"

    def positions(self, placed: NDArray[Any]) -> Ints:
        spellings = placed.tolist()
        position = {spelling: self._position(spelling) for spelling in set(spellings)}
        return np.fromiter(map(position.__getitem__, spellings), np.int64, len(spellings))

    def _position(self, spelling: str) -> int:
        if not (key := label_key(renamed(spelling, self.renames))):
            return MISSING
        if self.has_other or self.has_rare:
            return self._by_key.get(key, len(self) - 1)
        return self._by_key.get(key, RARE if self.discovered else OUTSIDE)

    @property
    def rare(self) -> int | None:
        return len(self) - 1 if self.has_rare else None

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {label_key(label): position for position, label in enumerate(self.labels)}

    def landmarks(self) -> Sequence[Any]:
        own = self.labels[: len(self) - (self.has_other or self.has_rare)]
        return [*self.renames, *(label for label in own if label not in self.renames.values())]

    def keys(self) -> list[str]:
        return list(self.labels)

    def starts(self) -> NDArray[Any]:
        return np.array(self.labels, object)

    def _names(self) -> list[str]:
        return list(self.labels)

    def heading(self, position: int) -> str:
        name = self.labels[position]
        if self.title.lower() == "hour" and name.isdecimal() and int(name) < 24:
            return f"{int(name):02}:00 to {int(name):02}:59"
        bare = re.fullmatch(r"[-\d.]+|true|false|yes|no", name, re.IGNORECASE)
        return f"{self.title}: {name}" if bare else name

    @property
    def is_ranked(self) -> bool:
        return not self.ordered

    @property
    def other(self) -> int | None:
        return len(self) - 1 - self.has_withheld if self.has_other else None

    @property
    def withheld(self) -> int | None:
        return len(self) - 1 if self.has_withheld else None

    def published(self, shown: Ints, rows: Floats) -> Ints:
        """Discovery counted hidden cells too, so its labels and their order would betray them."""
        if not self.discovered:
            return super().published(shown, rows)
        if self.ordered:
            return shown
        order = sorted(
            shown.tolist(), key=lambda at: (at == self.other, -rows[at], self.labels[at])
        )
        return np.array(order, np.int64)

    def locate(self, value: object) -> int:
        label = label_text(value)
        if label_key(label) not in self._by_key:
            raise SpecError(f"{self.title!r} has no {label!r}. {suggest(label, self.labels)}")
        return self._by_key[label_key(label)]

    def window(self, wanted: str) -> Ints:
        ends = [wanted] if label_key(wanted) in self._by_key else wanted.split("..", 1)
        positions = sorted(map(self.locate, ends))
        return np.arange(positions[0], positions[-1] + 1)

    def take(self, positions: Ints) -> Self:
        kept = positions.tolist()
        labels = tuple(self.labels[at] for at in kept)
        return replace(self, labels=labels, has_other=self.other in kept, has_rare=False)


def unused_label(wanted: str, labels: Sequence[str]) -> str:
    taken = set(map(label_key, labels))
    while label_key(wanted) in taken:
        wanted += " (the rest)"
    return wanted


def _in_order(counts: dict[str, int], top: int | None, names: list[str]) -> tuple[list[str], bool]:
    """The labels to keep, and whether their order means more than their size."""
    largest = sorted(counts, key=lambda label: (-counts[label], label_key(label)))[:top]
    named = [label_key(name) for name in names]
    if largest and all(label_key(label) in named for label in largest):
        return sorted(largest, key=lambda label: named.index(label_key(label))), True
    natural = None if top else natural_order(largest)
    # Not by size: records and models store the axis, and that order would bound hidden cells.
    return natural or sorted(largest, key=label_key), natural is not None
