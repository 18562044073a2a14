"""What can be said of a linked spec before any row is read."""

import math
from fractions import Fraction
from itertools import permutations

from tasks.binning.columns import axis_column
from tasks.errors import LimitError, SpecError
from tasks.grid.axis import Axis
from tasks.grid.layout import lay_out_axis, undeclared
from tasks.linked.accuracy import TOO_SMALL
from tasks.linked.attributes import FOLLOWING_TYPES, Attribute, attributes_of, linked_charts
from tasks.linked.marginals import (
    ModelBudget,
    first_plan,
    is_wide,
    second_plan,
    wanted_states,
)
from tasks.privacy.differential.budget import allowance, charts_epsilon
from tasks.spec import Spec
from tasks.statistics.statistic import figure

MAX_ATTRIBUTES = 24
MAX_VALUES = 2**22  # of one attribute

_MOST_ROWS_PER_EPSILON = 10**5  # keeps the noise on the smallest marginal within what a sum carries
_USUAL_STATES, _USUAL_ROWS = 20, 10**5  # assumed where an axis, or the number of rows, is not known
_USUAL_BRUSH = 0.3  # its part of the rows, and of an axis
_LEFT_BY_THE_FIT = 0.5  # of a marginal's noise


def check_linked(spec: Spec) -> None:
    if not spec.privacy:
        raise SpecError(
            "linked = true needs [privacy], since only noise makes unlimited filters safe. "
            "Add [privacy] with an epsilon, or remove `linked`."
        )
    for name, chart in linked_charts(spec).items():
        if chart.model != "table":
            raise SpecError(f"{name}: one model answers all charts that follow. Remove `model`.")
    if not linked_charts(spec):
        raise SpecError(
            f"no chart here can follow filters. Add a {', '.join(FOLLOWING_TYPES[:-1])} or "
            f"{FOLLOWING_TYPES[-1]} of a count, share, mean or sum, or remove `linked`."
        )
    if spec.privacy.max_rows / spec.privacy.epsilon > _MOST_ROWS_PER_EPSILON:
        raise SpecError("the model would hold nothing but noise. Raise epsilon, or lower max-rows.")
    attributes, unknown = _stated_attributes(spec)
    if len(attributes) + unknown > MAX_ATTRIBUTES:
        raise SpecError(
            f"the charts have {len(attributes) + unknown} distinct axes, filters and values, and "
            f"a model takes {MAX_ATTRIBUTES}. Split the page in two."
        )
    if any(attribute.size > MAX_VALUES for attribute in attributes):
        raise SpecError(f"the maps together have over {MAX_VALUES:,} cells. Use fewer bins.")


def model_budget(spec: Spec, sites: int, coalition: int) -> ModelBudget:
    """The model has the even parts of its charts, and each other chart its own."""
    assert spec.privacy
    epsilon = charts_epsilon(spec) * Fraction(len(linked_charts(spec)), len(spec.charts))
    return ModelBudget(epsilon, spec.privacy.max_rows, sites, coalition)


def describe_linked(spec: Spec, sites: int, coalition: int, own_rows: int | None) -> list[str]:
    """For `fedvis check`. `own_rows` is this site's number of rows, if it is known."""
    linked = linked_charts(spec)
    apart = {
        name: allowance(spec, name, sites, coalition) for name in spec.charts if name not in linked
    }
    budget = model_budget(spec, sites, coalition)
    rows = _USUAL_ROWS if own_rows is None else own_rows * sites
    noise, wrong_rows = _expected_noise(spec, budget, rows)
    columns = dict.fromkeys(
        column
        for chart in linked.values()
        for column in (
            *(column for axis in chart.axes.values() for column in axis.columns),
            *(test.column for test in (*chart.where, *chart.statistic.conditions)),
            chart.statistic.column,
        )
        if column
    )
    lines = [
        f"One model of {', '.join(columns)} takes epsilon {float(budget.epsilon):.3g}. Members get "
        "noisy counts by every two of those axes, and by some threes.",
        "Readers of the page get the model, and can filter any of its charts by any other.",
        f"The noise on such a count has a standard deviation of about {figure(noise)}.",
        *(
            f"{name} does not follow filters: epsilon {float(part.epsilon):.3g}; "
            f"{part.expected_noise()}."
            for name, part in apart.items()
        ),
    ]
    needed = figure(float(f"{wrong_rows / TOO_SMALL:.1g}"))
    if own_rows is None:
        return [*lines, f"It takes about {needed} rows in all. With fewer, ask for exact figures."]
    assumed = f"If each site has about this one's {own_rows:,} rows"
    if wrong_rows > TOO_SMALL * rows:
        return [
            *lines,
            f"{assumed}, the data is too small for a linked page, which takes about {needed} in "
            "all. Ask for exact figures, with a spec that has neither `linked` nor [privacy].",
        ]
    error = figure(max(100 * wrong_rows / rows, 1))
    return [*lines, f"{assumed}, noise moves a chart under one filter by roughly {error}%."]


def _stated_attributes(spec: Spec) -> tuple[list[Attribute], int]:
    """Those that the spec states, and how many more its other axes will make."""
    axes: dict[str, dict[str, Axis]] = {}
    unknown = set()
    for name, chart in linked_charts(spec).items():
        left_out = undeclared(chart)
        try:
            axes[name] = {c: lay_out_axis(spec, name, c) for c in chart.axes if c not in left_out}
        except LimitError as error:
            raise SpecError(str(error)) from None
        unknown |= {axis_column(spec, chart, c) for c in left_out if c != "y" or not chart.is_map}
    return attributes_of(spec, axes), len(unknown)


def _expected_noise(spec: Spec, budget: ModelBudget, rows: int) -> tuple[float, float]:
    """The median marginal's, and the relative error under one filter times the rows."""
    attributes, unknown = _stated_attributes(spec)
    signal, count = budget.signal(rows), len(attributes) + unknown
    states = [
        wanted_states(each, count, signal) if is_wide(each) else each.size for each in attributes
    ]
    states += [_USUAL_STATES] * unknown
    plan, _ = second_plan(states, signal, 1 - sum(first_plan(attributes).values(), Fraction(0)))
    deviations = {marginal: budget.noise(part).deviation for marginal, part in plan.items()}
    errors = [
        deviation * math.sqrt(marginal.size * charted * _USUAL_BRUSH) / _USUAL_BRUSH
        for marginal, deviation in deviations.items()
        for charted, *_ in permutations(marginal.shape)
    ]
    median = sorted(deviations.values())[len(deviations) // 2]
    return median, _LEFT_BY_THE_FIT * sum(errors) / len(errors)
