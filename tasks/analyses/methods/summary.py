"""Table 1: each column's figures by group and overall, with the usual tests."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, field_validator, model_validator

from tasks.registry import Figure
from tasks.spec import ChartSpec, Condition
from tasks.spec.analysis_spec import AnalysisSpec
from tasks.spec.variable import Variable
from tasks.sums.program import Program

if TYPE_CHECKING:
    from tasks.analyses.evidence import Evidence, Outset
    from tasks.privacy.tabulation import Tabulation
    from tasks.publish.chart import Chart
    from tasks.statistics.features import Tally

MAX_COLUMNS, MAX_LEVELS = 50, 50


class Summary(AnalysisSpec):
    most_codes = 5
    reads_rows = False

    columns: tuple[Variable, ...] = Field(min_length=1, max_length=MAX_COLUMNS)
    by: Variable | None = None
    tests: bool = True

    def parts(self) -> dict[str, ChartSpec]:
        parts = self._overall_and_by_group("rows")
        for variable in self.columns:
            if variable.is_number:
                parts |= self._overall_and_by_group(
                    f"mean {variable.name}", value=variable.value("sd")
                )
                parts |= self._overall_and_by_group(
                    f"median {variable.name}", type="box", y=variable.axis()
                )
            else:  # `top` gathers the labels that are too rare to name
                top = {} if variable.categories or variable.edges else {"top": MAX_LEVELS}
                parts |= self._overall_and_by_group(
                    f"count {variable.name}", x=variable.axis(**top)
                )
        return parts

    def _overall_and_by_group(self, key: str, **keys: Any) -> dict[str, ChartSpec]:
        if not self.by:
            return {key: self.part(**keys)}
        grouped = [self.by.present]
        if listed := self.by.categories:
            grouped = [Condition(self.by.column, "in", listed)]
        elif edges := self.by.edges:
            ends = (">=", edges[0]), ("<=", edges[-1])
            grouped = [Condition(self.by.column, *end) for end in ends]  # type: ignore[arg-type]
        by_group = keys | {"x": self.by.axis(), "color": keys.get("x")}
        return {key: self.part(grouped, **keys), self.by_group(key): self.part(grouped, **by_group)}

    def by_group(self, key: str) -> str:
        """The key of a part by group, from that of the overall one."""
        return f"{key}, by {self.by.column}" if self.by else key

    def head_start(self, outset: "Outset") -> "Program[object]":
        """It fails now or never, so that no sum is pooled for nothing."""
        from tasks.analyses.table_one import listed_groups

        listed_groups(self, outset)
        return super().head_start(outset)

    def guard(self, outset: "Outset") -> "Program[None]":
        from tasks.analyses.table_one import mark_uncounted

        return mark_uncounted(self, outset)

    def to_record(
        self, evidence: "Evidence", figures: "Mapping[Tabulation, Tally]"
    ) -> "dict[Tabulation, Tally]":
        from tasks.analyses.rough_means import with_rough_means

        return with_rough_means(self, evidence, figures)

    def run(self, evidence: "Evidence") -> "Program[Chart]":
        from tasks.analyses.table_one import table_one

        return table_one(self, evidence)

    def draw(self, chart: "Chart") -> Figure:
        from tasks.charts.summary_table import table_figure

        return table_figure(self, chart)

    def html(self, chart: "Chart") -> str:
        from tasks.charts.summary_table import table_html

        return table_html(self, chart)

    def subject(self, chart: "Chart") -> str:
        return f"By {self.by.name}" if self.by else "All rows"

    def pooled_in_words(self) -> Sequence[str]:
        if not any(each.is_undecided for each in self.columns):
            return ()
        return ["for each column of numbers, their sum and the sum of their squares"]

    def shown_in_words(self) -> str:
        return (
            "each column's counts and shares, or its mean, standard deviation and quartiles, and "
            "how many rows lack it; of a small count, only that it is small"
        )

    @field_validator("by")
    @classmethod
    def _groups_are_labels(cls, by: Variable | None) -> Variable | None:
        if by and by.is_number:
            raise ValueError("groups are labels. For bands of a number, give it `edges`.")
        return by.model_copy(update={"kind": "labels"}) if by and by.is_undecided else by

    @model_validator(mode="after")
    def _each_column_once(self) -> Self:
        names = [variable.name for variable in self.columns]
        for name in (name for name in names if names.count(name) > 1):
            raise ValueError(f"{name!r} is among `columns` twice. Remove one, or give it a title.")
        if self.by and any(each.column == self.by.column for each in self.columns):
            raise ValueError(f"{self.by.column!r} gives the groups. Remove it from `columns`.")
        return self
