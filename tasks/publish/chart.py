"""A finished chart, and what a site keeps beside it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal, Self

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec, Spec
from tasks.spec.analysis_spec import AnalysisSpec
from tasks.statistics.features import RowCounts

PER_CELL = ("cells", "values", "low", "high", "dates", "counts")  # the arrays of a `Chart`

# What may withhold a cell besides min-count. A chart lists those that it was held to.
Rule = Literal[
    "dominance",  # one person has over 90% of a sum
    "members",  # a member could subtract its own rows and be left with a small group
    "differencing",  # it would give a withheld cell or a small group away, with another chart
    "earlier runs",  # the same, with a chart that was published before
]


@dataclass(frozen=True)
class Method:
    """How a chart was made. All of it may be published."""

    sites: int
    model: str
    rounds: int
    parameters: int
    min_count: int
    error: float | None = None  # a trained model's estimated relative error
    epsilon: float | None = None  # this chart's part, under differential privacy
    noise: float | None = None  # the standard deviation of the noise on one count
    interval: str | None = None  # what the 95% intervals allow for: sampling, noise or both
    by_people: bool = False  # min-count counted people, and not rows
    rules: tuple[Rule, ...] = ()
    notes: tuple[str, ...] = ()  # whole sentences: what is missing, hidden or noised

    @property
    def is_exact(self) -> bool:
        return self.epsilon is None and self.model == "table"


@dataclass(frozen=True)
class Chart:
    """The shown cells and nothing else, so that no drawing of it can give a hidden one away.

    An absent cell is empty or hidden, and a reader must not be able to tell which.
    """

    name: str
    spec: ChartSpec
    grid: Grid
    cells: Ints  # sorted
    values: Floats  # a share, or a normalised value, is a fraction of 1
    value_title: str  # such as "Rows", "Mean fare" or "Rows per day"
    method: Method
    low: Floats | None = None  # a 95% interval, for shares and for noised values
    high: Floats | None = None
    digits: tuple[str, ...] | None = None  # exact sums, which a float may round
    # What its percentages are parts of: a chart on fewer axes for each level, widest first. They
    # may hold more than the shown cells do. NaN marks a group that is withheld whole.
    wholes: tuple["Chart", ...] = ()
    # A cell that keeps an earlier run's figure has that run's day, counted from 1970; others NaN.
    dates: Floats | None = None
    counts: Floats | None = None  # the rows behind a mean, a share or a rate, as of the same run
    together: int = 1  # neighbouring panels that are to be compared, and so are not parted
    # An analysis's further numbers: some for each cell, and some for report.json.
    extras: dict[str, Floats] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def analysis(self) -> AnalysisSpec | None:
        """Its spec, if it is the result of an analysis. A value of NaN is then one not given."""
        return self.spec if isinstance(self.spec, AnalysisSpec) else None

    def select(self, which: Bools | Ints) -> Self:
        """With only these cells."""
        which = np.flatnonzero(which) if which.dtype == bool else which  # once, for all arrays
        arrays = {name: getattr(self, name) for name in PER_CELL}
        kept = {name: array[which] for name, array in arrays.items() if array is not None}
        digits = self.digits and tuple(np.array(self.digits, object)[which])
        extras = {name: array[which] for name, array in self.extras.items()}
        return replace(self, digits=digits, extras=extras, **kept)

    def moved(self, axes: dict[str, Axis], positions: dict[str, Ints]) -> Self:
        """The same values on another grid, where its wholes have no place."""
        cells = np.zeros_like(self.cells)
        for channel, axis in axes.items():
            cells = cells * len(axis) + positions[channel]
        moved = replace(self, grid=Grid(axes), cells=cells, wholes=())
        return moved.select(np.argsort(cells, kind="stable"))

    def taken(self, channel: str, positions: Ints) -> Self:
        """With only these positions of one axis, in this order."""
        axis = self.grid.axes.get(channel)
        if axis is None or np.array_equal(positions, np.arange(len(axis))):
            return self
        moves = np.full(len(axis), -1)
        moves[positions] = np.arange(len(positions))
        part = self.select(moves[self.grid.along(self.cells, channel)] >= 0)
        places = part.grid.positions(part.cells)
        places[channel] = moves[places[channel]]
        part = part.moved(self.grid.axes | {channel: axis.take(positions)}, places)
        return replace(part, wholes=tuple(each.taken(channel, positions) for each in self.wholes))

    def joined(self, other: "Chart") -> Self:
        """With the cells of another chart on its grid. One that lacks an array has NaN for it."""
        order = np.argsort(np.concatenate([self.cells, other.cells]), kind="stable")
        arrays: dict[str, Any] = {
            name: np.concatenate(
                [
                    np.full(len(each.cells), np.nan)
                    if (array := getattr(each, name)) is None
                    else array
                    for each in (self, other)
                ]
            )[order]
            for name in PER_CELL
            if getattr(self, name) is not None or getattr(other, name) is not None
        }
        return replace(self, digits=None, **arrays)

    def noted(self, *notes: str) -> Self:
        """With more sentences for the line under the chart."""
        return replace(self, method=replace(self.method, notes=(*self.method.notes, *notes)))


@dataclass(frozen=True)
class SiteView:
    """One site's own figures, which never leave `private/`."""

    site: str
    rows_read: int
    charts: dict[str, Chart]  # on the pooled charts' grids, with nothing hidden
    rows: dict[str, RowCounts]
    # By chart, the shown cells whose rest must not be drawn: the others have too few people there.
    thin_rest: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """Everything that a run leaves at a site. A rehearsal has a view for each site it plays."""

    title: str
    charts: dict[str, Chart]
    views: list[SiteView]
    errors: dict[str, list[float]] = field(default_factory=dict)  # by round, of trained charts
    models: dict[str, bytes] = field(default_factory=dict)
    linked: bytes | None = None  # the file of a linked page's model, which may be published
    # Where it came from. A run saved by the first release has none of these.
    date: str | None = field(default_factory=lambda: datetime.now(UTC).date().isoformat())
    members: tuple[str, ...] = ()  # all that took part, with rows or without
    fingerprint: str | None = None

    def of_spec(self, spec: Spec) -> Self:
        """With the fingerprint of the spec as it was sent, before discovery added to it."""
        digest = hashlib.sha256(spec.to_text().encode()).hexdigest()
        return replace(self, fingerprint="-".join(digest[at : at + 4] for at in range(0, 16, 4)))


def merge_outcomes(outcomes: Sequence[Outcome]) -> Outcome:
    """One outcome with every site's view. Their pooled charts are the same."""
    views = sorted((view for each in outcomes for view in each.views), key=lambda view: view.site)
    return replace(outcomes[0], views=views, members=tuple(view.site for view in views))
