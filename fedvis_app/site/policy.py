"""What a site allows. A verdict follows from the spec and these rules alone, never from rows."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fedvis_app.federation.rules import FEWEST_WITHOUT_NOISE
from fedvis_app.site.finest import finer_than
from tasks.binning.columns import names_people, sources_by_role, used_columns
from tasks.errors import suggest
from tasks.grid.layout import smallest_areas
from tasks.registry import Unit
from tasks.spec import Spec
from tasks.spec.toml_table import TomlTable

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Policy(TomlTable):
    """The rules for all of a site's data sets."""

    min_count: int = Field(3, ge=0)
    min_sites: int = Field(3, ge=2)
    models: tuple[Literal["table", "field", "paper"], ...] = ("table", "field")
    approval: bool = False  # where site.toml does not say; `site init` writes true
    requesters: tuple[str, ...] | None = None  # who may ask; anyone on the roster by default

    def violations(self, spec: Spec, sites: int) -> Iterator[str]:
        if sites < self.min_sites:
            group = "study" if spec.sites else "roster"
            yield f"rule min-sites: it needs {self.min_sites} sites, and the {group} has {sites}."
        elif sites < FEWEST_WITHOUT_NOISE and not spec.privacy:
            yield "rule min-sites: each of two sites would learn the other's data. Add [privacy]."
        for name, chart in spec.charts.items():
            if chart.model not in self.models:
                allowed = ", ".join(self.models) or "none"
                yield f"rule models: {name}: {chart.model!r} is not allowed. It allows {allowed}."


class Allow(TomlTable):
    """What a spec may do with a data set's columns, by their agreed names."""

    axes: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    person: Annotated[str, Field(min_length=1)] | Literal[False] | None = (
        None  # false: one row each
    )
    finest: dict[str, Positive | Unit] = Field(default_factory=dict)
    smallest_region: Positive | None = None  # in square kilometres; of hexagons too
    timezone: str | None = None
    # Consent to exact charts that differ by this site's rows. With less than its number of rows,
    # no study could go on while it is away.
    with_and_without: bool | Literal["row-count"] = "row-count"

    @model_validator(mode="after")
    def _finest_of_listed_columns(self) -> Self:
        listed = dict.fromkeys((*self.axes, *self.values, *self.filters))
        for column in self.finest.keys() - listed.keys():  # a misspelling would protect nothing
            raise ValueError(
                f"finest names {column!r}, which no list has. {suggest(column, listed)}"
            )
        return self

    def violations(self, spec: Spec) -> Iterator[str]:
        spec = spec.for_policy()
        if self.person is None:
            yield (
                "rule person: its data set does not say who is behind a row. In its site.toml, "
                'under `allow`, add person = "COLUMN", or person = false if no one has two rows.'
            )
        elif self.person and not spec.privacy:
            charts = spec.charts.values()
            if any(names_people(spec, chart, self.person) for chart in charts):
                yield f"rule person: column {self.person!r} names people. Use another one."
        computed = (column for column in used_columns(spec) if column.formula)
        if any(each.name == self.person for column in computed for each in column.sources):
            yield f"rule person: column {self.person!r} names people, so no formula may read it."
        rules = {
            "axis": ("axes", self.axes),
            "value": ("values", self.values),
            "filter": ("filters", self.filters),
            "person": ("person", (self.person,)),
        }
        for chart in spec.charts.values():
            for role, columns in sources_by_role(spec, chart).items():
                rule, allowed = rules[role]
                for column in columns:
                    if column.name not in allowed:
                        yield f"rule {rule}: column {column.name!r} is not allowed as {role}."
        for name, step in self.finest.items():
            for remedy in finer_than(spec, name, step):
                size = step if isinstance(step, str) else f"{step:g}"
                yield f"rule finest ({name} = {size}): {remedy}."
        for name in spec.charts if self.smallest_region else ():
            for what, area in smallest_areas(spec, name):
                if area < (self.smallest_region or 0):
                    yield (
                        f"rule smallest-region ({self.smallest_region:g} km²): {name}: {what} has "
                        f"{area:.3g} km². Use larger ones."
                    )
        if spec.timezone != self.timezone and any(isinstance(s, str) for s in self.finest.values()):
            zone = f'timezone = "{self.timezone}"' if self.timezone else "no timezone"
            yield f"rule timezone: another zone would shift the finest bins. State {zone}."


class PrivacyRules(TomlTable):
    """What a data set demands of differential privacy."""

    required: bool = False
    require_person: bool = False
    epsilon_per_run: Positive | None = None
    epsilon_total: Positive | None = None
    coalition: int = Field(1, ge=1)

    @property
    def demanded(self) -> bool:
        """A cap demands noise too, or leaving [privacy] out would be the way around it."""
        return any((self.required, self.require_person, self.epsilon_per_run, self.epsilon_total))

    def violations(self, spec: Spec, sites: int, left: float | None) -> Iterator[str]:
        if not spec.privacy:
            if self.demanded:
                yield "rule privacy: it answers only with noise. Add [privacy] with an epsilon."
            return
        epsilon = spec.privacy.epsilon
        if self.epsilon_per_run and epsilon > self.epsilon_per_run:
            yield f"rule epsilon-per-run: {epsilon:g} is over its cap of {self.epsilon_per_run:g}."
        if left is not None and epsilon > left:
            yield f"rule epsilon-total: {epsilon:g} is more than is left of its privacy budget."
        if self.require_person and not spec.privacy.person:
            yield "rule require-person: the unit must be a person. Add `person` to [privacy]."
        if self.coalition >= sites:
            yield f"rule coalition: noise that holds against {self.coalition} needs more sites."
