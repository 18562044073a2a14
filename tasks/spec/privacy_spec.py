"""The spec's request for differential privacy."""

from typing import Self

from pydantic import Field, model_validator

from tasks.spec.toml_table import TomlTable


class PrivacySpec(TomlTable):
    epsilon: float = Field(gt=0, le=10**9, allow_inf_nan=False)
    person: str | None = Field(None, min_length=1)  # a column; without it the unit is a row
    max_rows: int = Field(1, ge=1)  # of one person in one chart, at one site
    discovery: float | None = Field(None, gt=0, lt=1)  # its part of epsilon, if an axis is left out

    @model_validator(mode="after")
    def _rows_of_a_person(self) -> Self:
        if self.max_rows > 1 and not self.person:
            raise ValueError('max-rows bounds the rows of a person. Add person = "COLUMN".')
        return self
