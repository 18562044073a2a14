"""Puts a chart in the model's terms, or refuses it for a column or a cut that the model lacks.

A model with ages in bins of 10 can answer `age >= 40` and bins of 20, and not `age >= 45`. To tell,
sample ages are placed by both the model's cuts and the new one. It can be answered if all samples
of a class get the same outcome.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import numpy as np

from tasks.arrays import Ints, distinct_columns
from tasks.binning.columns import axis_column, condition_column, value_column
from tasks.errors import SpecError, suggest
from tasks.formula.operations import NAMES
from tasks.grid.axes.cycle import Cycle
from tasks.grid.axis import MISSING, OUTSIDE, Axis
from tasks.grid.cell_grid import Grid
from tasks.grid.findings import LabelCounts
from tasks.grid.layout import lay_out_axis, undeclared
from tasks.linked.attributes import LOWER, UPPER, Rounding, formula_names, scope_of, stated_text
from tasks.linked.joint_model import JointModel, Placement
from tasks.linked.location import Location
from tasks.linked.partition import Cut, Partition, sample_outcomes, sample_values
from tasks.privacy import check_private_grid
from tasks.reading import Column
from tasks.spec import AxisSpec, ChartSpec, Condition, Spec
from tasks.spec.axis_spec import KINDS

_NEGLIGIBLE = 0.005  # of all rows: so few beyond an axis do not stand in the way of an answer
_MOST_LISTED = 6


@dataclass(frozen=True)
class PosedChart:
    chart: ChartSpec
    grid: Grid
    axes: dict[str, Placement]  # by channel
    filters: list[Placement]
    upper: list[Placement]  # what the upper side of a share or a mean passes besides; see `sides`
    notes: tuple[str, ...]


def defined_alike(model: JointModel, spec: Spec) -> Spec:
    """With the model's definitions of columns. Refuses others, which would give other values."""
    if spec.timezone not in (None, model.spec.timezone):
        zone = f'timezone = "{model.spec.timezone}"' if model.spec.timezone else "no timezone"
        raise SpecError(f"the model was trained with {zone}. Remove the spec's timezone.")
    columns, held = dict(model.spec.columns), set(model.column_names.values())
    for name, column in spec.columns.items():
        asked = column.model_dump(exclude={"title"}, exclude_defaults=True)
        known = columns.get(name, type(column)())
        is_new = column.formula and name not in held and not known.formula
        if not (is_new or asked.items() <= known.model_dump().items()):
            raise SpecError(
                f"columns.{name}: the model was trained with another definition of it. "
                "Leave the definition out, or run the spec at the sites."
            )
        columns[name] = known.model_copy(update=column.model_dump(exclude_defaults=True))
    return spec.model_copy(update={"columns": columns})


def pose(model: JointModel, spec: Spec, name: str) -> PosedChart:
    try:
        question = _Posing(model, spec, name).question()
    except SpecError as error:
        raise SpecError(f"{name}: {error}") from None
    check_private_grid(name, question.grid)
    return question


@dataclass
class _Posing:
    model: JointModel
    spec: Spec
    name: str
    notes: dict[str, None] = field(default_factory=dict)

    @property
    def chart(self) -> ChartSpec:
        return self.spec.charts[self.name]

    def question(self) -> PosedChart:
        scope = scope_of(self.model.spec)
        if lacking := [test for test in scope if test not in self.chart.where]:
            tests = " and ".join(test.in_signs() for test in lacking)
            raise SpecError(f"the model holds only rows with {tests}. Add that to `where`.")
        grid = Grid({channel: self._axis(channel) for channel in self.chart.axes})
        spec, chart = self.spec, self.chart
        axes = {
            channel: self._locate(channel)
            if (stated := chart.axes[channel]).lat
            else self._place(axis_column(spec, chart, channel), axis, stated_text(stated))
            for channel, axis in grid.axes.items()
        }
        for channel in (each for each in undeclared(chart) if grid.axes[each].is_ranked):
            ranked, axes[channel] = self._largest_first(grid.axes[channel], axes[channel])
            grid = Grid({**grid.axes, channel: ranked})
        filters = [
            self._place(condition_column(spec, test), test)
            for test in chart.where
            if test not in scope
        ]
        upper = []
        for valid, passing in self._sides():
            filters.append(valid)
            upper.append(passing)
        return PosedChart(chart, grid, axes, filters, upper, tuple(self.notes))

    def _sides(self) -> Iterator[tuple[Placement, Placement]]:
        """For each column of its value: the rows that have one, and those on its upper side."""
        chart = self.chart
        for test in chart.statistic.conditions:
            column = condition_column(self.spec, test, chart.value.missing)
            placed = self._place(column, test, tells_missing=True)
            yield placed.only([0, OUTSIDE]), placed.only([0])
        if not (summed := value_column(self.spec, chart)):
            return
        for at, attribute in enumerate(self.model.attributes):
            part = attribute.parts[0]
            held = isinstance(part, Rounding) and _reads_as(summed, part.column)
            if isinstance(part, Rounding) and held and chart.statistic.sides == 2:
                if chart.value.bounds not in (None, part.bounds):
                    continue
                self._amend(value=chart.value.model_copy(update={"bounds": part.bounds}))
                rounded = Placement(at, np.arange(len(part)))
                yield rounded.only([UPPER, LOWER]), rounded.only([UPPER])
                return
        raise SpecError(
            f"the model holds no {chart.statistic.name} of {chart.statistic.column!r}"
            f"{' within those bounds' * bool(chart.value.bounds)}. It answers counts, shares, and "
            "the means and sums that its page has. Run the spec at the sites."
        )

    def _axis(self, channel: str) -> Axis:
        """What the spec leaves out of an axis is taken from the model's."""
        stated = self.chart.axes[channel]
        if stated.hexagons:
            raise SpecError("a model has no hexagons. Use a heatmap, or run the spec at the sites.")
        if channel not in undeclared(self.chart):
            return lay_out_axis(self.spec, self.name, channel)
        column = axis_column(self.spec, self.chart, channel)
        known = list(self._partitions(column))
        cuts = [cut for *_, part in known for cut in part.cuts if cut.axis]
        if self.chart.may_get_bins(channel) and {cut.kind for cut in cuts} == {"number"}:
            self.spec = self.spec.with_charts({self.name: self.chart.with_bins(channel)})
        kind = self.chart.kind(channel)
        cuts = [cut for cut in cuts if cut.kind == KINDS[kind].reads]
        is_bare = stated_text(stated) == stated_text(AxisSpec(column=stated.column))
        for cut in sorted(cuts, key=lambda cut: cut.stated != stated_text(stated)):
            assert cut.axis
            if cut.stated == stated_text(stated) or (is_bare and cut.kind != "time"):
                title = stated.title or self.spec.columns.get(stated.column, stated).title
                return replace(cut.axis, column=stated.column, title=title or cut.axis.title)
            if cut.axis.scale:
                self._restate(channel, stated.model_copy(update={"range": _range(cut.axis)}))
                return lay_out_axis(self.spec, self.name, channel)
            if cut.kind == "label":
                rows = self.model.counts([self._place(replace(column, kind="label"), cut.axis)])
                counts = dict(zip(cut.axis.keys(), map(int, rows), strict=True))
                counts.pop("" if cut.axis.other is None else cut.axis.keys()[cut.axis.other], None)
                return lay_out_axis(self.spec, self.name, channel, LabelCounts(counts, False))
        held = "; ".join(_described(part) for *_, part in known)
        raise SpecError(f"the model has no such axis of {stated.column!r}. It has {held}.")

    def _largest_first(self, axis: Axis, placed: Placement) -> tuple[Axis, Placement]:
        """Found labels are stored by name, and drawn by their rows in the whole model."""
        order = np.lexsort((-self.model.counts([placed]), np.arange(len(axis)) == axis.other))
        moved = np.where(
            placed.positions < 0, placed.positions, np.argsort(order)[placed.positions.clip(0)]
        )
        return axis.take(order), replace(placed, positions=moved)

    def _locate(self, channel: str) -> Placement:
        asked = Location.of(self.spec, self.name, channel)
        for at, attribute in enumerate(self.model.attributes):
            if attribute.parts == (asked,):
                return Placement(at, asked.positions, asked.inside)
        raise SpecError(
            "the model has no such regions of those columns. Give the regions that its page has, "
            "or run the spec at the sites."
        )

    def _name(self, column: Column) -> str:
        return formula_names(self.spec).get(column.name, column.name)

    def _part_of_time(self, column: Column) -> tuple[Column, Axis] | None:
        """For a formula such as weekday(time) that the model lacks: that time, and that axis."""
        formula = column.formula
        if not formula or column.name in self.model.column_names or column.missing:
            return None
        part = formula.operation.removesuffix(" name")
        if part not in ("hour", "weekday", "month") or not (time := formula.operands[0]).column:
            return None
        labels = NAMES.get(formula.operation) or range(*{"hour": (24,), "month": (1, 13)}[part])
        axis = Cycle(time.column, part, tuple(map(str, labels)), True, part=part)
        return Column.read_by(time), axis

    def _amend(self, **keys: Any) -> None:
        self.spec = self.spec.with_charts({self.name: self.chart.model_copy(update=keys)})

    def _restate(self, channel: str, axis: AxisSpec) -> None:
        axes = self.chart.axes | {channel: axis}
        path = tuple(each for name, each in axes.items() if name.startswith("path"))
        self._amend(**{"path": path} if channel.startswith("path") else {channel: axis})

    def _partitions(self, column: Column) -> Iterator[tuple[int, int, Partition]]:
        """Each with its attribute and its number there; first those that read the column alike."""
        everything = [
            (at, number, part)
            for at, attribute in enumerate(self.model.attributes)
            for number, part in enumerate(attribute.parts)
            if isinstance(part, Partition)
        ]
        name = self._name(column)
        if all(part.column.name != column.name for *_, part in everything):
            names = dict.fromkeys(self._name(part.column) for *_, part in everything)
            raise SpecError(f"the model has no column {name!r}. {suggest(name, names)}")
        if not (same := [each for each in everything if _reads_as(column, each[2].column)]):
            raise SpecError(
                f"the model took other values of {name!r} as missing. Remove `missing`."
            )
        yield from sorted(same, key=lambda each: each[2].column != column)

    def _place(
        self, column: Column, test: Axis | Condition, stated: str = "", tells_missing: bool = False
    ) -> Placement:
        if isinstance(test, Condition) and test.kind == "label" and len(test.operands) > 1:
            for label in test.operands:  # or one that the model lacks would pass among the others
                self._place(column, Condition(test.column, "==", str(label)))
        cut = Cut(test, column.kind, stated, tells_missing or isinstance(test, Axis))
        size = len(test) if isinstance(test, Axis) else 1
        if part_of_time := self._part_of_time(column):
            placed = self._place(*part_of_time)
            by_label = sample_outcomes([cut], part_of_time[1].keys())[0]
            return Placement(placed.attribute, by_label[placed.positions.clip(-1)], size)
        known = sorted(self._partitions(column), key=lambda each: cut not in each[2].cuts)
        for at, number, part in known:
            if (column.kind == "time") != (part.column.kind == "time"):
                continue
            if (outcomes := self._outcomes(at, number, part, cut)) is not None:
                by_value = self.model.attributes[at].by_value(number, outcomes)
                return Placement(at, by_value, size)
        asked = (
            test.in_signs()
            if isinstance(test, Condition)
            else f"that axis of {self._name(column)!r}"
        )
        hint = ' Compare with ">=" or "<" at one of its edges' if column.kind != "label" else ""
        raise SpecError(
            f"the model has no cut for {asked}. It has "
            f"{'; '.join(_described(part) for *_, part in known)}."
            f"{hint if hint and not cut.axis else ' Keep to those'}, or run the spec at the sites."
        )

    def _outcomes(self, at: int, number: int, part: Partition, cut: Cut) -> Ints | None:
        """By class; none if the cut splits one."""
        if cut in part.cuts:
            return np.asarray(part.outcomes[part.cuts.index(cut)])
        cuts = [*part.cuts, cut]
        samples = sample_values(cuts)
        placed = sample_outcomes(cuts, samples)
        classes, asked, notes = part.classes(placed[:-1]), placed[-1], []
        if cut.axis and isinstance(samples, list) and cut.kind == "number":
            # A last bin holds its upper edge, where the model's next bin starts.
            end = repr(float(cut.axis.landmarks()[-1]))
            edge = samples.index(end) if end in samples else -1
            if end in samples and classes[edge] == classes[edge + 1]:
                asked[edge] = asked[edge + 1]
                notes.append(
                    f"Rows with {self._name(part.column)} at exactly {float(end):g} are left out."
                )
        pairs = distinct_columns(np.stack([classes, asked]))
        split = np.bincount(pairs[0], minlength=len(part)) > 1
        outcomes = np.full(len(part), MISSING)
        outcomes[classes] = asked
        outcomes[split] = MISSING
        if split.any():
            doubtful = self.model.attributes[at].by_value(number, np.where(split, 0, -1))
            rows = self.model.counts([], [Placement(at, doubtful)])
            unreached = np.setdiff1d(asked[asked >= 0], outcomes)
            many = rows > _NEGLIGIBLE * self.model.mixture.rows
            if split[: part.inside].any() or len(unreached) or many:
                return None
            notes.append(
                f"Any rows beyond the model's axis of {self._name(part.column)} are left out."
            )
        self.notes |= dict.fromkeys(notes)
        return outcomes


def _reads_as(asked: Column, known: Column) -> bool:
    return asked.name == known.name and set(asked.missing) <= set(known.missing)


def _range(axis: Axis) -> tuple[Any, Any]:
    assert axis.scale
    edges = axis.scale.edges[
        0 in axis.open_ends : len(axis) + (len(axis) - 1 not in axis.open_ends)
    ]
    if axis.scale.type != "date":
        return edges[0].item(), edges[-1].item()
    first, end = edges[[0, -1]].astype("M8[D]").tolist()
    return first, max(first, end - timedelta(days=1))


def _described(part: Partition) -> str:
    def listed(keys: list[str]) -> str:
        shown = keys if len(keys) <= _MOST_LISTED else [*keys[:3], "...", keys[-1]]
        return ", ".join(shown)

    axes = [listed(cut.axis.names) for cut in part.cuts if cut.axis]
    tests = [cut.test.in_signs() for cut in part.cuts if isinstance(cut.test, Condition)]
    return "; ".join(dict.fromkeys(axes or tests))
