"""The spec's request for differential privacy."""

from pydantic import Field

from tasks.spec.base import Table


class PrivacySpec(Table):
    epsilon: float = Field(gt=0, allow_inf_nan=False)
    person: str | None = None  # the column that names a person; without it the unit is a row
    max_rows: int = Field(1, ge=1)  # of one person in one chart, at one site
