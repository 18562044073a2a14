"""One chart of a spec."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from tasks.errors import SpecError, suggest
from tasks.registry import AxisKind, Channel, Task, find_task
from tasks.spec.axis_spec import KINDS, AxisSpec
from tasks.spec.column_names import is_code, is_latitude, is_longitude
from tasks.spec.compare_spec import CompareSpec
from tasks.spec.conditions import ColumnKind, Condition, Conditions
from tasks.spec.look import Look
from tasks.spec.spelling import label_key, label_text
from tasks.spec.value_spec import STATISTICS, ValueSpec, statistic_type

if TYPE_CHECKING:
    from tasks.statistics.statistic import Statistic

PLANE = ("x", "y", "x2", "y2")
SPLITS = ("color", "facet", "frame")
RANKED = "value"  # the channel of the bins that a percentile is read from; it is never drawn
FINE_BINS = Channel(kinds=("bins",), bins=1000, open=True)


def _default_rounds(earlier_keys: dict[str, Any]) -> int:
    return (earlier_keys.get("schedule") or 1000) if earlier_keys.get("model") == "paper" else 15


class ChartSpec(Look):
    type: str
    x: AxisSpec | None = None
    y: AxisSpec | None = None
    x2: AxisSpec | None = None
    y2: AxisSpec | None = None
    path: tuple[AxisSpec, ...] = Field((), max_length=6)
    color: AxisSpec | None = None
    facet: AxisSpec | None = None
    frame: AxisSpec | None = None

    value: ValueSpec = Field(default_factory=lambda: ValueSpec())
    where: Conditions = ()
    normalize: tuple[str, ...] | str | bool = False  # the channels of a group; true: whole chart
    per: Literal["day"] | None = None
    compare: CompareSpec | None = None
    rolling: int | None = Field(None, ge=2, le=1000)  # periods
    cumulative: bool = False
    min_count: int = Field(3, ge=0)

    model: Literal["table", "field", "paper"] = "table"
    schedule: int | None = Field(None, ge=1, le=100_000)  # `paper`: its rounds over all runs
    rounds: int = Field(default_factory=_default_rounds, ge=1, le=100_000)
    drift_correction: bool = True
    tolerance: float | None = Field(None, gt=0, lt=1)
    parameters: int = Field(40_000, ge=16, le=2_000_000)

    @property
    def task(self) -> Task:
        """With a percentile as its value, any type is pooled and protected as a box is."""
        task = find_task(self.type)
        if not (ranked := self.statistic.ranked):
            return task
        from tasks.charts.quantiles import percentiles  # which imports this package

        summarise = partial(percentiles, wanted=(ranked[1],))
        return replace(task, channels={**task.channels, RANKED: FINE_BINS}, summarise=summarise)

    @property
    def summarised(self) -> str | None:
        """The channel whose bins give way to statistics."""
        return RANKED if self.statistic.ranked else "y" if self.task.summarise else None

    def parts(self) -> "dict[str, ChartSpec]":
        """The charts that are pooled in its place, if any: a ratio's two sums."""
        columns, value = self.value.ratio or (), self.value
        has_both = (Condition(each, "not in", (math.inf, *value.missing)) for each in columns)
        shared = {"where": (*self.where, *has_both), "compare": None}
        stated = value.model_dump(exclude={"ratio"}, exclude_unset=True)
        return {
            side: self.model_copy(update=shared | {"value": ValueSpec(sum=column, **stated)})
            for side, column in zip(("numerator", "denominator"), columns, strict=False)
        }

    @cached_property
    def axes(self) -> dict[str, AxisSpec]:
        """The axes in channel order. The levels of `path` are "path1", "path2" and so on."""
        levels = {f"path{depth}": axis for depth, axis in enumerate(self.path, 1)}
        plane, splits = ({name: getattr(self, name) for name in each} for each in (PLANE, SPLITS))
        axes = {name: axis for name, axis in (plane | levels | splits).items() if axis}
        if ranked := self.statistic.ranked:
            missing = ranked[0].missing + self.value.missing
            axes[RANKED] = ranked[0].model_copy(update={"missing": missing})
        return axes

    def channel(self, name: str) -> Channel:
        return self.task.channels[_written(name)]

    def kind(self, channel: str) -> AxisKind:
        if stated := self.axes[channel].stated_kind:
            return stated
        return "bins" if channel in PLANE and self.is_map else self.channel(channel).kinds[0]

    def may_get_bins(self, channel: str) -> bool:
        """Whether it is a bare column of labels, unless it turns out to hold many numbers."""
        axis, accepts = self.axes[channel], self.channel(channel)
        bare = not axis.stated_kind and self.kind(channel) == "labels"
        return bare and "bins" in accepts.kinds and not (accepts.codes or is_code(axis.column))

    def with_bins(self, channel: str) -> Self:
        axis = self.axes[channel].model_copy(update={"kind": "bins"})
        if _written(channel) != "path":
            return self.model_copy(update={channel: axis})
        levels = [each for name, each in (self.axes | {channel: axis}).items() if "path" in name]
        return self.model_copy(update={"path": tuple(levels)})

    @cached_property
    def is_map(self) -> bool:
        """Whether x and y are longitude and latitude, as far as the spec can tell."""
        if self.map is False or not (self.x and self.y) or self.summarised == "y":
            return False
        for channel, axis in (("x", self.x), ("y", self.y)):
            binned = axis.stated_kind in (None, "bins") and "bins" in self.channel(channel).kinds
            if not binned or axis.log or self.channel(channel).codes:
                return False
        named = is_longitude(self.x.column, self.x.title) and is_latitude(
            self.y.column, self.y.title
        )
        return bool(self.map or self.x2 or named)

    def is_longitude(self, channel: str) -> bool:
        return channel in ("x", "x2") and self.is_map

    def reads(self, channel: str) -> ColumnKind:
        return KINDS[self.kind(channel)].reads

    @cached_property
    def statistic(self) -> "Statistic":
        return self.value.statistic

    @property
    def has_interval(self) -> bool:
        """Whether its means get one. A map has no room to draw them, and would triple its sums."""
        if not self.value.mean or self.value.interval is not None:
            return bool(self.value.interval)
        if self.type == "choropleth":
            return bool(self.x and self.x.regions)  # and not hexagons
        both = self.axes.keys() & self.task.channels.keys() >= {"x", "y"}
        return not (both and all(self.kind(name) == "bins" for name in "xy"))

    @property
    def is_derived(self) -> bool:
        """Whether its values are worked out from those of several cells."""
        return bool(self.compare or self.rolling or self.cumulative)

    @property
    def is_amount(self) -> bool:
        """Whether the values that it draws add up, and are zero where there are no rows."""
        return self.statistic.adds_up and not self.is_derived and not self.task.summarise

    @property
    def compared(self) -> str | None:
        """The channel along which it compares."""
        if not self.compare or self.compare.along:
            return self.compare.along if self.compare else None
        channels = [name for name in (*SPLITS, "x", "y") if name in self.axes]
        if self.compare.is_previous:
            return next((name for name in channels if self.kind(name) == "periods"), None)
        listing = (name for name in channels if _lists(self.axes[name], self.compare.against))
        return next(listing, channels[0] if channels else None)

    @property
    def value_name(self) -> str:
        """In a CSV file."""
        endings = {
            "fraction": self.groups is not None,
            f"per_{self.per}": self.per and self.groups is None,
            self.compare.by if self.compare else "": self.compare,
            f"rolling_{self.rolling}": self.rolling,
            "cumulative": self.cumulative,
        }
        name = "_".join([self.statistic.csv_name, *filter(endings.get, endings)])
        return "value" if self.summarised == "y" else name

    @property
    def groups(self) -> tuple[str, ...] | None:
        """The channels within each of whose cells values add up to 1; none if not normalised."""
        if isinstance(self.normalize, bool):
            return () if self.normalize else None
        return (self.normalize,) if isinstance(self.normalize, str) else self.normalize

    @property
    def panels(self) -> tuple[str, ...]:
        return tuple(name for name in ("facet", "frame") if name in self.axes)

    @property
    def totals(self) -> list[tuple[str, ...]]:
        """The totals that its percentages rest on, widest first, each as the channels it keeps.

        A tree of a, b and c with facets has three: by facet, by facet and a, by facet, a and b.
        """
        kept = [] if self.groups is None else [self.groups]
        if self.task.parts_of_whole:
            path = tuple(name for name in self.axes if _written(name) == "path")
            kept += [self.panels + path[:depth] for depth in range(max(len(path), 1))]
        in_order = (tuple(name for name in self.axes if name in each) for each in kept)
        return list(dict.fromkeys(in_order))

    @model_validator(mode="before")
    @classmethod
    def _lone_value(cls, given: Any) -> Any:
        """A value with no axis needs no type."""
        if isinstance(given, dict) and "value" in given and not given.keys() & {*PLANE, "path"}:
            return {"type": "number"} | given
        return given

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        try:
            task = find_task(self.type) if self.statistic.ranked else self.task
        except SpecError as error:
            raise ValueError(str(error)) from None
        given = {_written(name) for name in self.axes} - {RANKED}
        for name in sorted(given - set(task.channels)):
            raise ValueError(f"a {self.type} has no {name!r}. It takes {', '.join(task.channels)}.")
        for name, channel in task.channels.items():
            if channel.required and name not in given:
                alone = "" if given else ' A value with no axis is type = "number".'
                raise ValueError(f'a {self.type} needs {name!r}. Add {name} = "COLUMN".{alone}')
        if task.check:
            task.check(self)
        for name in self.axes:
            if self.kind(name) not in (kinds := self.channel(name).kinds):
                wanted = " or ".join(KINDS[kind].described for kind in kinds)
                raise ValueError(f"the {name!r} of a {self.type} takes {wanted}.")
        name = self.statistic.name
        if not _can_show(task, name):
            others = " or ".join(other for other in STATISTICS if _can_show(task, other))
            what = name if self.statistic.counts_people else f"a {name}"
            raise ValueError(f"a {self.type} cannot show {what}. Use {others}.")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.model != "table" and not (self.statistic.counts_rows and self.statistic.adds_up):
            raise ValueError(f'{self.model!r} fits counts. Use model = "table" for this value.')
        if not self.axes and (self.model != "table" or self.groups is not None):
            raise ValueError("one number has no model or percentages. Remove model and normalize.")
        if (self.groups is not None or self.per) and not self.statistic.adds_up:
            raise ValueError("normalize and per apply to a count or a sum. Remove them.")
        is_rate = any(axis.per for axis in self.axes.values())
        if is_rate and (
            self.totals or self.task.sizes or self.task.summarise or not self.statistic.adds_up
        ):
            raise ValueError(
                "an axis's `per` makes rates of a count or a sum, and rates are no parts of a "
                "whole. Remove it, or use a choropleth or a bar."
            )
        for name in self.groups or ():
            if name not in self.axes:
                raise ValueError(f"normalize: no channel {name!r}. {suggest(name, self.axes)}")
        timed = {axis.column for name, axis in self.axes.items() if self.is_time(name)}
        if self.per and len(timed) != 1:
            raise ValueError('per = "day" needs axes with a unit or a part of one time column.')
        return self

    @model_validator(mode="after")
    def _can_be_derived(self) -> Self:
        keys = [key for key in ("compare", "rolling", "cumulative") if getattr(self, key)]
        if keys and len(keys := keys + ["normalize"] * (self.groups is not None)) > 1:
            raise ValueError(f"{keys[0]} and {keys[1]} do not go together. Keep one.")
        statistic, task = self.statistic, self.task
        if self.compare:
            if task.sizes or self.summarised == "y" or self.type in ("area", "radar"):
                raise ValueError(f"a {self.type} cannot compare. Use a bar, a line or a heatmap.")
            if self.compared not in self.axes or self.compared == RANKED:
                raise ValueError(
                    "compare needs an axis that holds both sides. Add one, as in "
                    + (
                        'facet = { column = "TIME", unit = "week" }'
                        if self.compare.is_previous
                        else 'facet = "COLUMN"'
                    )
                    + ", and name a channel in `along` only if the chart has it."
                )
            if self.compare.is_previous and self.kind(str(self.compared)) != "periods":
                raise ValueError(f'"previous" needs periods. Give {self.compared} a unit.')
        elif keys and (self.type != "line" or self.kind("x") not in ("periods", "bins")):
            raise ValueError(f'{keys[0]} needs type = "line", with periods or bins on x.')
        if self.rolling and not (statistic.adds_up or statistic.is_average):
            raise ValueError("rolling takes a count, a sum, a mean or a share. Use a longer unit.")
        if self.cumulative and (self.per or not statistic.adds_up):
            raise ValueError("cumulative takes a count or a sum, without per.")
        return self

    def is_daily(self, channel: str) -> bool:
        """Whether part of a day, taken for a whole one, would mislead on this axis of time."""
        axis = self.axes[channel]
        return bool(self.per if axis.part else (axis.unit or self.channel(channel).unit) == "day")

    def is_time(self, channel: str) -> bool:
        return self.reads(channel) == "time"


def _written(channel: str) -> str:
    return "path" if channel.startswith("path") else channel


def _can_show(task: Task, name: str) -> bool:
    statistic = statistic_type(name)
    if task.summarise:
        return statistic.counts_rows and statistic.adds_up
    return statistic.adds_up or not task.sizes


def _lists(axis: AxisSpec, label: str) -> bool:
    listed = (*(axis.categories or ()), *axis.renames.values())
    return label_key(label) in (label_key(label_text(each)) for each in listed)
