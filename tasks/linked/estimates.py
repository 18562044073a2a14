"""Charts from the joint model. Each says that it is an estimate, and gives its typical error."""

import math
from dataclasses import replace

import numpy as np

from tasks.errors import SpecError
from tasks.grid.layout import undeclared
from tasks.linked.accuracy import TOO_SMALL_NOTE, UNSURE
from tasks.linked.attributes import follows_filters
from tasks.linked.joint_file import encode_model
from tasks.linked.joint_model import JointModel
from tasks.linked.measuring import SUMS
from tasks.linked.posing import PosedChart, defined_alike, pose
from tasks.privacy import Shown
from tasks.privacy.differential.caveats import with_low_ends
from tasks.publish.chart import Chart, Method, Outcome
from tasks.publish.derived import derived
from tasks.publish.publication import finished, rounded
from tasks.publish.values import make_chart
from tasks.spec import Spec
from tasks.statistics.features import COUNT, Tally
from tasks.statistics.statistic import figure

_UNSURE_NOTE = (
    "Too few rows are selected to stand above the error. Ask the sites for exact figures."
)


def answer(spec: Spec, model: JointModel) -> Outcome:
    """A spec's charts with no site. A linked spec gets a linked page again."""
    spec = defined_alike(model, spec)
    for name, chart in spec.asked.items():
        if chart.statistic.instead_under_noise:
            raise SpecError(f"{name}: a model has no {chart.statistic.name!r}. Ask the sites.")
        if chart.model != "table":
            raise SpecError(
                f"{name}: the saved model answers it, so nothing trains. Remove `model`."
            )
    charts = {name: estimated_chart(model, spec, name) for name in spec.charts}
    linked = spec.linked and any(map(follows_filters, spec.charts.values()))
    # The page poses its charts again, so its model must know the names of this spec's formulas.
    named = model.spec.model_copy(update={"columns": spec.columns | model.spec.columns})
    content = encode_model(replace(model, spec=named)) if linked else None
    return Outcome(spec.title, charts, [], linked=content, date=model.date)


def estimated_chart(model: JointModel, spec: Spec, name: str) -> Chart:
    question = pose(model, spec, name)
    stated, axes = question.chart, list(question.axes.values())
    features = {COUNT: model.counts(axes, question.filters).ravel()}
    if question.upper:
        upper = model.counts(axes, question.filters + question.upper).ravel()
        features |= stated.statistic.from_sides(np.array([upper, features[COUNT] - upper]))
    error = model.error(axes, question.filters)
    # From a cell's mean absolute error to its standard deviation, as for a normal one.
    deviation = error * float(features[COUNT].mean()) * math.sqrt(math.pi / 2)
    grid, low_ends = with_low_ends(stated, question.grid, features[COUNT], deviation)
    left_out = (spec.charts[name].axes[channel] for channel in undeclared(spec.charts[name]))
    found = dict.fromkeys(note for axis in left_out for note in model.found.get(axis.column, ()))
    fewest = max(stated.min_count, model.min_count)
    method = Method(
        model.sites,
        model.kind,
        SUMS,
        model.parameters,
        fewest,
        error=float(f"{error:.2g}"),
        epsilon=model.epsilon,
        notes=(*low_ends, *question.notes, *error_notes(model, question), *found),
    )
    tally = Tally.from_dense(grid, features)
    chart = chart_of_tally(spec.with_charts({name: stated}), name, tally, method)
    # A share's interval is for sampling alone, and would pass the estimate off as exact.
    chart = replace(chart, low=None, high=None, method=replace(chart.method, interval=None))
    return derived(chart)


def chart_of_tally(spec: Spec, name: str, tally: Tally, method: Method) -> Chart:
    """Cells under min-count are left out and count in every total, since none is a secret."""
    stated = spec.charts[name]
    shown = Shown.by_size(stated, tally, 0 if stated.task.summarise else method.min_count)
    drawn = rounded(stated, tally.select(shown.keep))
    return finished(make_chart(spec, name, drawn, method), tally, shown)


def error_notes(model: JointModel, question: PosedChart) -> tuple[str, ...]:
    """They hold for the chart as its spec states it, and not under a page's filters."""
    notes, axes, filters = [], list(question.axes.values()), question.filters
    error = model.error_by_regions(axes, filters)
    filtered = len({each.attribute for each in (*axes, *filters)}) > 1
    for attribute in model.cut_through(axes, filters):
        regions, noise = model.mixture.states[attribute], model.groupings[attribute].noise
        is_charted = any(axis.attribute == attribute for axis in axes)
        notes.append(
            f"The model knows this selection by {regions:,} regions, which "
            f"{'these cells cut' if is_charted else 'the filter cuts'} through. Within each, rows "
            "are spread as all rows are, and the error allows for that."
            if filtered
            else f"A single cell of the model has noise with a standard deviation of "
            f"{figure(noise)} rows."
        )
        if is_charted:
            notes.append(
                f"By the model's own {regions:,} regions the error is {figure(100 * error)}%."
            )
    if question.upper:
        notes.append("The error is that of the counts behind the values.")
    if model.accuracy.too_small:
        notes.append(TOO_SMALL_NOTE)
    elif error > UNSURE or model.counts([], [*axes, *filters]) < model.accuracy.fewest_rows:
        notes.append(_UNSURE_NOTE)
    return tuple(notes)
