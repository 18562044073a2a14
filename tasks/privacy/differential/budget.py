"""What a spec with differential privacy may ask for, and the noise that it gets."""

import math
from dataclasses import dataclass
from fractions import Fraction

from tasks.errors import SpecError
from tasks.grid.axes import Grid
from tasks.grid.edges import written
from tasks.grid.layout import undeclared
from tasks.privacy.differential.noise import Noise
from tasks.spec import ChartSpec, Spec
from tasks.spec.privacy_spec import PrivacySpec

MAX_CELLS = 2**22
MAX_SCALE = 10**6  # in rows; keeps 100 sites' noise far inside what the sum can carry
VALUE_STEPS = 256  # a site rounds a cell's total to this part of the bounds' width


@dataclass(frozen=True)
class Allowance:
    """One chart's part of the budget.

    A row adds `weight` to the chart's vector, whatever its value: to its cell for a count, and
    otherwise divided between the two sides of its cell.
    """

    chart: ChartSpec
    privacy: PrivacySpec
    charts: int
    sites: int
    coalition: int

    @property
    def epsilon(self) -> Fraction:
        return written(self.privacy.epsilon) / self.charts

    @property
    def weight(self) -> int:
        return VALUE_STEPS if self.chart.value.column else 1

    @property
    def sides(self) -> int:
        return 1 if self.chart.value.kind == "count" else 2

    @property
    def noise(self) -> Noise:
        """The noise on each value of the vector."""
        sensitivity = self.weight * self.privacy.max_rows
        return Noise(sensitivity / self.epsilon, self.sites, self.coalition)

    @property
    def count_deviation(self) -> float:
        return self.noise.deviation * math.sqrt(self.sides) / self.weight

    def guarantee(self) -> str:
        privacy = self.privacy
        unit = "one row"
        if privacy.person:
            unit = f"one {privacy.person!r} at one site, with up to {privacy.max_rows} rows a chart"
        split = f", split evenly over {self.charts} charts" if self.charts > 1 else ""
        return f"Differential privacy protects {unit}, at epsilon {privacy.epsilon:g}{split}."

    def expected_noise(self) -> str:
        value, reach = self.chart.value, self.noise.reach / self.weight
        low, high = value.bounds or (0, 100)
        hundred = f"{_figure(reach * (high - low) / 100)} on a cell of 100 rows"
        return {
            "count": f"a count is within {_figure(reach)}",
            "share": f"a share is within {hundred.replace(' on', ' points on')}",
            "mean": f"a mean is within {hundred}",
            "sum": f"a sum is within {_figure(reach * math.hypot(low, high))}",
        }[value.kind] + ", 19 times in 20"


def allowance(spec: Spec, name: str, sites: int, coalition: int) -> Allowance:
    assert spec.privacy
    if not 0 <= coalition < sites:
        raise SpecError(
            f"a coalition of {coalition} leaves none of {sites} sites to add the noise. "
            "Add sites, or lower the coalition."
        )
    return Allowance(spec.charts[name], spec.privacy, len(spec.charts), sites, coalition)


def check_private(spec: Spec) -> None:
    """Refuse whatever would need an exact sum, or noise without a bound."""
    if not (privacy := spec.privacy):
        return
    if privacy.max_rows * len(spec.charts) / privacy.epsilon > MAX_SCALE:
        raise SpecError(
            f"the noise would be over {MAX_SCALE:,} rows a cell. "
            "Raise epsilon, or lower max-rows or the number of charts."
        )
    for name, chart in spec.charts.items():
        for channel in undeclared(chart):
            raise SpecError(
                f"{name}: finding the {channel} axis would read exact counts, which [privacy] "
                f"does not allow. {_remedy(chart, channel)}"
            )
        if chart.value.column and not chart.value.bounds:
            raise SpecError(
                f"{name}: under [privacy] a {chart.value.kind} needs limits on what one row adds. "
                "Add bounds = [LOW, HIGH] to its value."
            )


def check_private_grid(name: str, grid: Grid) -> None:
    if grid.size > MAX_CELLS:
        raise SpecError(
            f"{name}: [privacy] adds noise to every cell, and the grid has {grid.size:,}. "
            f"Use fewer bins or channels, for at most {MAX_CELLS:,} cells."
        )


def describe(spec: Spec, sites: int, coalition: int) -> list[str]:
    """The guarantee, then a line for each chart on the noise to expect."""
    if not spec.privacy:
        return []
    parts = {name: allowance(spec, name, sites, coalition) for name in spec.charts}
    return [next(iter(parts.values())).guarantee()] + [
        f"{name}: epsilon {float(part.epsilon):.3g}; {part.expected_noise()}. The noise on a count "
        f"has a standard deviation of {_figure(part.count_deviation)}."
        for name, part in parts.items()
    ]


def _remedy(chart: ChartSpec, channel: str) -> str:
    if chart.is_time(channel):
        return "Give it a range of dates."
    if chart.kind(channel) == "bins":
        return "Give it a range or edges."
    return "List its categories" + (" in place of top." if chart.axes[channel].top else ".")


def _figure(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}"
