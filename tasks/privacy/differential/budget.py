"""What a spec with differential privacy may ask for, and the noise that it gets."""

import math
from dataclasses import dataclass
from fractions import Fraction

from tasks.errors import SpecError
from tasks.grid.cell_grid import Grid
from tasks.grid.edges import written
from tasks.grid.layout import axis_type, undeclared
from tasks.privacy.differential.noise import Noise
from tasks.spec import ChartSpec, Spec
from tasks.spec.privacy_spec import PrivacySpec
from tasks.statistics.statistic import figure

MAX_CELLS = 2**22
MAX_SCALE = 10**6  # in rows; keeps 100 sites' noise far inside what the sum can carry


@dataclass(frozen=True)
class Allowance:
    """One chart's part of the budget."""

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
        return self.chart.statistic.weight

    @property
    def sides(self) -> int:
        return self.chart.statistic.sides

    @property
    def noise(self) -> Noise:
        """The noise on each value of the vector."""
        sensitivity = self.chart.statistic.sensitivity * self.privacy.max_rows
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
        return (
            f"{self.chart.statistic.expected_noise(self.noise.reach / self.weight)}, 19 times in 20"
        )


def charts_epsilon(spec: Spec) -> Fraction:
    """What the charts, or their one model, may spend."""
    assert spec.privacy
    return written(spec.privacy.epsilon)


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
                f"does not allow. {axis_type(chart, channel).how_to_state}"
            )
        if chart.statistic.column and not chart.value.bounds:
            raise SpecError(
                f"{name}: under [privacy] a {chart.statistic.name} needs limits on what one "
                "row adds. Add bounds = [LOW, HIGH] to its value."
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
        f"has a standard deviation of {figure(part.count_deviation)}."
        for name, part in parts.items()
    ]
