"""A finished chart, and what a site keeps beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tasks.arrays import Floats, Ints
from tasks.grid.axes import Grid
from tasks.spec import ChartSpec
from tasks.statistics.features import RowCounts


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
    notes: tuple[str, ...] = ()  # whole sentences: what is missing, hidden or noised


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


@dataclass(frozen=True)
class SiteView:
    """One site's own figures, which never leave `private/`."""

    site: str
    rows_read: int
    charts: dict[str, Chart]  # on the pooled charts' grids, with nothing hidden
    rows: dict[str, RowCounts]


@dataclass(frozen=True)
class Outcome:
    """Everything that a run leaves at a site. A rehearsal has a view for each site it plays."""

    title: str
    charts: dict[str, Chart]
    views: list[SiteView]
    errors: dict[str, list[float]] = field(default_factory=dict)  # by round, of trained charts
    models: dict[str, bytes] = field(default_factory=dict)


def merge_outcomes(outcomes: Sequence[Outcome]) -> Outcome:
    """One outcome with every site's view. Their pooled charts are the same."""
    views = [view for outcome in outcomes for view in outcome.views]
    return replace(outcomes[0], views=sorted(views, key=lambda view: view.site))
