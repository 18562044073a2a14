"""A whole spec: its charts, and what they share."""

import re
from collections.abc import Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from tasks.spec.analysis_spec import AnalysisSpec, PartSpec, expanded, spec_class
from tasks.spec.chart_spec import ChartSpec
from tasks.spec.column_spec import ColumnSpec
from tasks.spec.privacy_spec import PrivacySpec
from tasks.spec.toml_table import TomlTable

MAX_CHARTS = 100

_THREE_LETTER_ZONES = frozenset(
    ("CET", "EET", "EST", "GMT", "HST", "MET", "MST", "PRC", "ROC", "ROK", "UCT", "UTC", "WET")
)


def _of_its_class(given: Any, info: ValidationInfo) -> Any:
    checks = spec_class(given)
    return given if checks is ChartSpec else checks.model_validate(given, context=info.context)


class Spec(TomlTable):
    title: str = "Pooled charts"
    dataset: str | None = None  # which of a deployed site's data sets; its only one by default
    sites: tuple[str, ...] | None = None  # the members of this study; all by default
    timezone: str | None = None
    person: str | None = Field(None, min_length=1)  # a column: thresholds and noise go by people
    linked: bool = False  # one private model answers all the charts
    columns: dict[str, ColumnSpec] = Field(default_factory=dict)
    # What is pooled: an analysis is here as its parts. `asked` has the charts as they were written.
    charts: dict[str, Annotated[ChartSpec, BeforeValidator(_of_its_class)]] = Field(
        min_length=1, max_length=MAX_CHARTS
    )
    privacy: PrivacySpec | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_person(cls, given: Any) -> Any:
        """The spec's `person` is the unit of its noise too."""
        if not isinstance(given, Mapping) or not isinstance(given.get("privacy"), Mapping):
            return given
        if not (person := given.get("person")):
            return given
        if given["privacy"].get("person", person) != person:
            raise ValueError("`person` names two columns. State it once, above the first table.")
        return {**given, "privacy": {**given["privacy"], "person": person}}

    @field_validator("charts", mode="before")
    @classmethod
    def _with_trends(cls, given: Any) -> Any:
        """`trend = true` stands for an analysis after its chart."""
        if not isinstance(given, Mapping):
            return given
        charts = {}
        for name, chart in given.items():
            charts[name] = chart
            if isinstance(chart, Mapping) and "trend" in chart:
                from tasks.analyses.methods.trend import trend_of

                charts[name] = {key: each for key, each in chart.items() if key != "trend"}
                charts |= trend_of(name, chart, given)
        return charts

    @field_validator("charts")
    @classmethod
    def _names_are_file_names(cls, charts: dict[str, ChartSpec]) -> dict[str, ChartSpec]:
        for name in charts:
            if not re.fullmatch(r"\w[\w-]{0,59}", name):
                raise ValueError(f"{name!r} names files. Use up to 60 letters, digits, - and _.")
        if len({name.casefold() for name in charts}) < len(charts):
            raise ValueError("two charts' names differ only in case. Rename one.")
        return expanded(charts)

    @field_serializer("charts")
    def _as_asked(self, charts: Any) -> dict[str, SerializeAsAny[ChartSpec]]:
        return self.asked

    @model_validator(mode="after")
    def _analyses_are_exact(self) -> Self:
        for name, analysis in self.analyses.items() if self.privacy or self.linked else ():
            raise ValueError(
                f"{name}: a {analysis.type} needs exact sums, so it cannot go with [privacy] or "
                "`linked`. Move it to a spec without them."
            )
        return self

    @field_validator("sites")
    @classmethod
    def _each_site_once(cls, sites: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if sites is not None and not 2 <= len(set(sites)) == len(sites):
            raise ValueError("name each of the study's sites once, or leave `sites` out for all.")
        return sites

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in _zone_names():
            raise ValueError(f'unknown time zone {zone!r}. Use a name such as "Europe/Berlin".')
        return zone

    @property
    def asked(self) -> dict[str, ChartSpec]:
        """The charts and analyses of the page, in its order."""
        return dict(
            (chart.whole_name, chart.whole) if isinstance(chart, PartSpec) else (name, chart)
            for name, chart in self.charts.items()
        )

    @property
    def analyses(self) -> dict[str, AnalysisSpec]:
        return {name: each for name, each in self.asked.items() if isinstance(each, AnalysisSpec)}

    def parts_of(self, analysis: str) -> dict[str, str]:
        """The names in `charts` of its parts, by their keys."""
        return {
            chart.key: name
            for name, chart in self.charts.items()
            if isinstance(chart, PartSpec) and chart.whole_name == analysis
        }

    def with_analyses(self, analyses: Mapping[str, AnalysisSpec]) -> Self:
        """With these in place of the analyses of the same names."""
        return self.model_copy(update={"charts": expanded(self.asked | dict(analyses))})

    def for_policy(self) -> Self:
        """With each analysis as the charts that it is held to. To leave out the rows that lack a
        column, which it has as an axis or a value, is no filter: a chart of it does so too."""
        if not any(isinstance(chart, PartSpec) for chart in self.charts.values()):
            return self
        charts = expanded(self.asked, held=True)
        spec = self.model_copy(update={"charts": charts})
        for name, asked in self.asked.items():
            for part_name in spec.parts_of(name).values() if asked.value.ratio else ():
                charts[part_name] = charts[part_name].model_copy(update={"where": asked.where})
        for name, analysis in self.analyses.items():
            parts = {part: charts[part] for part in spec.parts_of(name).values()}
            used = {axis.column for part in parts.values() for axis in part.axes.values()}
            used |= {part.statistic.column or "" for part in parts.values()}
            tests = {each.present for each in analysis.variables if each.column in used}
            for part_name, part in parts.items():
                where = tuple(test for test in part.where if test not in tests)
                charts[part_name] = part.model_copy(update={"where": where})
        return spec

    def alone(self, name: str, chart: ChartSpec) -> Self:
        """With no other chart, as a record keeps it. A part takes the name of its analysis."""
        if isinstance(chart, PartSpec):
            keys = {key: getattr(chart, key) for key in ChartSpec.model_fields}
            name, chart = (
                chart.whole_name,
                ChartSpec.model_construct(chart.model_fields_set, **keys),
            )
        return self.model_copy(update={"charts": expanded({name: chart}), "person": None})

    def with_charts(self, charts: Mapping[str, ChartSpec]) -> Self:
        """With these in place of the charts of the same names."""
        return self.model_copy(update={"charts": self.charts | dict(charts)})

    def column_title(self, column: str) -> str:
        return self.columns.get(column, ColumnSpec()).title or column


@cache
def _zone_names() -> frozenset[str]:
    """The IANA names in DuckDB's zone database, which is the one that converts times."""
    import duckdb

    with duckdb.connect(config={"autoload_known_extensions": False, "threads": 1}) as database:
        names = database.execute("SELECT name FROM pg_timezone_names()").fetchall()
    # It also has Java's three-letter names, in which BST is Bangladesh.
    return frozenset(name for (name,) in names if len(name) != 3) | _THREE_LETTER_ZONES


def load_spec(spec: "str | PathLike[str] | Mapping[str, Any] | Spec") -> Spec:
    if isinstance(spec, Spec):
        return spec
    if isinstance(spec, Mapping):
        return Spec.parse(spec, "the spec", Path())
    return Spec.read(Path(spec))
