"""What a chart's values are set against."""

from typing import Any, Literal

from pydantic import field_validator, model_validator

from tasks.spec.spelling import label_text
from tasks.spec.toml_table import TomlTable


class CompareSpec(TomlTable):
    against: str  # a label, a number or a date on one of the chart's axes, or "previous"
    by: Literal["difference", "ratio"] = "difference"
    along: str | None = None  # that axis's channel; see `ChartSpec.compared`

    @property
    def is_previous(self) -> bool:
        return self.against == "previous"

    @property
    def is_ratio(self) -> bool:
        return self.by == "ratio"

    @property
    def no_change(self) -> float:
        return 1 if self.is_ratio else 0

    @model_validator(mode="before")
    @classmethod
    def _from_label(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {"against": given}

    @field_validator("against", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return given if isinstance(given, dict | list) else label_text(given)
