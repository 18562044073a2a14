"""What a spec with differential privacy may ask for, and the noise that it gets."""

import math
from dataclasses import dataclass
from fractions import Fraction

from tasks.errors import SpecError
from tasks.grid.cell_grid import Grid
from tasks.grid.edges import written
from tasks.privacy.differential.discovery_budget import discovery_budget
from tasks.privacy.differential.noise import Noise
from tasks.spec import ChartSpec, Spec
from tasks.spec.privacy_spec import PrivacySpec
from tasks.statistics.statistic import figure

MAX_CELLS = 2**22
MAX_SCALE = 10**6  # in rows; keeps 100 sites' noise far inside what the sum can carry
_RANGE_DEVIATIONS = 20  # the rows that stand clear of a first look's noise, in a few of its bins


@dataclass(frozen=True)
class Allowance:
    """One chart's part of the budget."""

    spec: Spec
    name: str
    epsilon: Fraction
    sites: int
    coalition: int

    @property
    def chart(self) -> ChartSpec:
        return self.spec.charts[self.name]

    @property
    def privacy(self) -> PrivacySpec:
        assert self.spec.privacy
        return self.spec.privacy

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

    def expected_noise(self) -> str:
        return (
            f"{self.chart.statistic.expected_noise(self.noise.reach / self.weight)}, 19 times in 20"
        )


def charts_epsilon(spec: Spec) -> Fraction:
    """What the charts, or their one model, may spend."""
    assert spec.privacy
    return written(spec.privacy.epsilon) - discovery_budget(spec).epsilon


def guarantee(spec: Spec) -> str:
    privacy = spec.privacy
    assert privacy
    unit = "one row"
    if privacy.person:
        unit = f"one {privacy.person!r} at one site, with up to {privacy.max_rows} rows a chart"
    discovery = discovery_budget(spec)
    delta = f" and delta {float(discovery.delta):.0e}".replace("e-0", "e-") * bool(discovery.delta)
    promise = f"Differential privacy protects {unit}, at epsilon {privacy.epsilon:g}{delta}"
    shared = len(spec.charts) > 1 and not spec.linked
    split = f"split evenly over {len(spec.charts)} charts"
    if not discovery.questions:
        return f"{promise}, {split}." if shared else f"{promise}."
    finding = f"Finding the axes takes {float(discovery.epsilon):.3g} of epsilon"
    return f"{promise}. {finding}{f', and the rest is {split}' * shared}."


def allowance(spec: Spec, name: str, sites: int, coalition: int) -> Allowance:
    assert spec.privacy
    if not 0 <= coalition < sites:
        raise SpecError(
            f"a coalition of {coalition} leaves none of {sites} sites to add the noise. "
            "Add sites, or lower the coalition."
        )
    epsilon = charts_epsilon(spec) / len(spec.charts)
    return Allowance(spec, name, epsilon, sites, coalition)


def check_private(spec: Spec) -> None:
    """Refuse whatever would need an exact sum, or noise without a bound."""
    if not (privacy := spec.privacy):
        return
    for name, chart in spec.asked.items():
        if instead := chart.statistic.instead_under_noise:
            raise SpecError(
                f"{name}: [privacy] has no noise for {chart.statistic.name!r}. {instead}"
            )
    if privacy.max_rows * len(spec.charts) / charts_epsilon(spec) > MAX_SCALE:
        raise SpecError(
            f"the noise would be over {MAX_SCALE:,} rows a cell. "
            "Raise epsilon, or lower max-rows or the number of charts."
        )
    discovery = discovery_budget(spec)
    if discovery.questions and 1 / discovery.first_look > MAX_SCALE:
        raise SpecError(
            f"the noise in finding the axes would be over {MAX_SCALE:,} rows. "
            "Raise epsilon or `discovery`, or state the axes."
        )
    for name, chart in spec.charts.items():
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


def rows_needed(spec: Spec, sites: int, coalition: int) -> list[str]:
    """What it takes for discovery to find a label or a range."""
    discovery, units = discovery_budget(spec), units_of(spec)
    lines = []
    if labelled := [each.column.name for each in discovery.questions if each.may_be_labels]:
        lines.append(
            f"A label of {', '.join(dict.fromkeys(labelled))} is found if it has about "
            f"{discovery.label_threshold:,} {units} at one site. Listed `categories` need none."
        )
    if ranged := [each.column.name for each in discovery.questions if each.sought != "labels"]:
        needed = _RANGE_DEVIATIONS * Noise(1 / discovery.first_look, sites, coalition).deviation
        lines.append(
            f"Any numbers or dates in {', '.join(dict.fromkeys(ranged))} need about "
            f"{figure(max(needed, 1))} {units} in all, and more if widely spread. "
            "A stated `range` needs none."
        )
    return lines


def units_of(spec: Spec) -> str:
    return "people" if spec.privacy and spec.privacy.person else "rows"


def describe(spec: Spec, sites: int, coalition: int) -> list[str]:
    """The guarantee, then a line for each chart on the noise to expect."""
    if not spec.privacy:
        return []
    parts = {name: allowance(spec, name, sites, coalition) for name in spec.charts}
    return [guarantee(spec), *rows_needed(spec, sites, coalition)] + [
        f"{name}: epsilon {float(part.epsilon):.3g}; {part.expected_noise()}. The noise on a count "
        f"has a standard deviation of {figure(part.count_deviation)}."
        for name, part in parts.items()
    ]
