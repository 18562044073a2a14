"""A regression, drawn as a forest plot. `tasks.regression` fits it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from tasks.grid.axes.labels import Labels
from tasks.registry import Figure
from tasks.regression.likelihoods import Family
from tasks.regression.model_spec import ModelSpec
from tasks.spec.conditions import Condition, Conditions, Scalar
from tasks.spec.variable import Variable

if TYPE_CHECKING:
    from tasks.analyses.evidence import Evidence, Outset
    from tasks.publish.chart import Chart
    from tasks.regression.procedure import Plan
    from tasks.sums.program import Program

_EFFECTS: dict[Family, str] = {
    "linear": "Coefficient",
    "logistic": "Odds ratio",
    "poisson": "Rate ratio",
    "cox": "Hazard ratio",
}


class Term(Variable):
    reference: Scalar | None = None
    per: float | None = Field(None, gt=0, allow_inf_nan=False)  # a number's unit

    @property
    def names_levels(self) -> bool:
        return self.reference is not None or bool(self.categories or self.labels or self.edges)

    @property
    def is_number(self) -> bool:
        return super().is_number or self.per is not None

    @property
    def is_undecided(self) -> bool:
        return super().is_undecided and self.reference is None and self.per is None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.is_number and self.reference is not None:
            raise ValueError(
                f"{self.column!r} is a number, which has no reference. Remove one key."
            )
        return self


def _as_number(given: Any) -> Any:
    stated = {"column": given} if isinstance(given, str) else given
    return stated | {"kind": "number"} if isinstance(stated, dict) else stated


def _column_or_conditions(given: Any) -> Any:
    """Checked here, so that an error is of the form that was meant."""
    if isinstance(given, list | tuple):
        return TypeAdapter(Conditions).validate_python(given)
    return given if given is None else Variable.model_validate(given)


Measurement = Annotated[Variable | None, BeforeValidator(_as_number)]


class Forest(ModelSpec):
    takes = ("value_title", "unit", "limits")
    csv_columns = ("low", "high", "p")

    outcome: Annotated[Variable | Conditions | None, BeforeValidator(_column_or_conditions)] = None
    time: Measurement = None
    event: Conditions = ()
    exposure: Measurement = None
    family: Family | None = None
    terms: tuple[Term, ...] = Field(min_length=1, max_length=40)

    @property
    def measured(self) -> Variable | None:
        """Its outcome, if that is a column."""
        return self.outcome if isinstance(self.outcome, Variable) else None

    @property
    def clock(self) -> Variable | None:
        return self.time or self.exposure

    @property
    def event_test(self) -> tuple[Condition, ...]:
        return self.outcome if isinstance(self.outcome, tuple) else self.event

    @property
    def kind_of_fit(self) -> Family:
        if self.measured:
            return "poisson" if self.family == "poisson" or self.exposure else "linear"
        return "cox" if self.time else "logistic"

    @property
    def effect(self) -> str:
        return _EFFECTS[self.kind_of_fit]

    @property
    def summed(self) -> list[Variable]:
        if self.kind_of_fit == "linear":
            return super().summed
        return [self.measured] if self.measured and self.measured.is_number else []

    @property
    def tabulated(self) -> list[Variable]:
        """With few labels and no numbers, whole counts can be found that give the same figures."""
        if self.time or len(self.terms) > 2 or any(term.is_number for term in self.terms):
            return []
        return [each for each in self.variables if not each.is_number]

    def _expects_number(self, variable: Variable) -> bool:
        return variable is self.outcome

    def plan(self, outset: "Outset") -> "Plan":
        from tasks.regression.procedure import plan_regression

        return plan_regression(outset, self)

    def run(self, evidence: "Evidence") -> "Program[Chart]":
        from tasks.regression.procedure import conclude

        none, axis = np.zeros(0), Labels("term", "Term", ())
        nothing = evidence.result(
            {"x": axis},
            none.astype(np.int64),
            none,
            self.effect,
            low=none,
            high=none,
            extras={"p": none},
        )
        return conclude(evidence, self, nothing)

    def draw(self, chart: "Chart") -> Figure:
        from tasks.charts.coefficients import draw_forest

        return draw_forest(chart, self)

    def subject(self, chart: "Chart") -> str:
        of = " and ".join(test.in_signs() for test in self.event_test)
        if self.measured:
            of = self.measured.title or self.measured.column
        if self.exposure:
            of += f" per {self.exposure.title or self.exposure.column}"
        adjusted = "each adjusted for the other terms" if len(self.terms) > 1 else "unadjusted"
        return f"{self.effect}s for {of}, {adjusted}"

    def pooled_in_words(self) -> Sequence[str]:
        counts, products = super().pooled_in_words()
        if self.kind_of_fit == "linear":
            return counts, products
        return counts, "the log-likelihood, its gradient and its Hessian at each Newton step"

    def shown_in_words(self) -> str:
        return f"each term's {self.effect.lower()}, interval and p-value, and its rows and events"

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        is_timed = bool(self.time and self.event and not self.outcome)
        if not is_timed and (self.time or self.event or not self.outcome):
            raise ValueError(
                'give it an outcome = "COLUMN" (linear), an outcome = [CONDITIONS] (logistic), or '
                "else `time` and `event` (Cox)."
            )
        family = self.kind_of_fit
        if self.family not in (None, family) or (self.exposure and family != "poisson"):
            raise ValueError(
                f"its outcome makes it {family}. Remove `family` and `exposure`, or give it a "
                "column (linear, poisson), conditions (logistic), or `time` and `event` (cox)."
            )
        if self.limits and family != "linear" and self.limits[0] <= 0:
            raise ValueError("ratios are on a log axis, so limits must be above zero.")
        return self
