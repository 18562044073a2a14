"""From a regression's or a correlation's counts to its chart: head count, fit, and words."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtr, stdtrit

from tasks.analyses.evidence import Evidence, Outset
from tasks.arrays import Floats, sums_by
from tasks.errors import DataError, LimitError, suggest
from tasks.grid.axes.labels import Labels
from tasks.grid.axis import Axis
from tasks.page.words import listed
from tasks.privacy.dominance import dominated
from tasks.privacy.members import is_small
from tasks.publish.chart import Chart
from tasks.regression.algebra import Singular
from tasks.regression.captions import correlation_notes, fit_notes
from tasks.regression.design import CompleteRows
from tasks.regression.estimation import (
    Dominated,
    Estimates,
    Separated,
    check_leverage,
    estimate,
    moments_of,
)
from tasks.regression.headcount import Headcount, Shape, take_headcount
from tasks.regression.likelihoods import Sample
from tasks.regression.model_spec import ROWS, ModelSpec
from tasks.regression.neighbours import GivesWay, Neighbourhood, Unchanged
from tasks.regression.real_sums import pool_reals
from tasks.spec.spelling import label_key, label_text, natural_order, renamed
from tasks.sums.program import Program, together

if TYPE_CHECKING:
    from tasks.analyses.methods.forest import Forest, Term

_CONTROL = re.compile(r"(\d+\W?_?)?(placebo|control|none|never|no|false)", re.IGNORECASE)
_LARGEST_LOG = 700  # whose exponential is a float


@dataclass(frozen=True)
class _Line:
    """Of a forest plot."""

    column: str
    name: str
    values: Floats | None  # its column of the design; none for a reference


_Finish = Callable[[Evidence], Chart]


@dataclass(frozen=True)
class Plan:
    """A site's rows for a fit, and the sums that it takes once the people are counted."""

    own: CompleteRows
    shape: Shape
    fit: Callable[[Headcount], Program[_Finish]]
    is_of_counts: bool = False  # with a row for each person, its sums follow from the head count


@dataclass(frozen=True)
class _Ahead:
    plan: Plan
    compared: list[bytes]  # see `Neighbourhood.cells_on_page`
    counted: Headcount
    finish: _Finish | None = None  # if it is fitted already


def fit_ahead(outset: Outset, model: ModelSpec) -> Program[_Ahead | None]:
    """Counts beside the page's own sums, and fits too once it is sure to be published.

    Whatever stops it is left for `conclude` to meet again. A failure here would end the run between
    the page's sums and its records of them.
    """
    rows = outset.tables[ROWS]
    rows.pinned = not model.tabulated and not _has_near_filter(outset)
    try:
        plan = model.plan(outset)
        ahead = yield from _count(outset, model, plan)
        if not (plan.is_of_counts and not ahead.counted.pooling.is_clustered):
            if not rows.pinned:
                return ahead
            # Otherwise no other chart is ever set against its number of rows.
            if ahead.compared or rows.where or outset.by_people or _has_past(outset):
                yield from outset.until_sums_are_chosen()
            # Hiding may leave a repeated count at its last figure, and then the fit must stand too.
            if not rows.known.all() or any(each.previous for each in outset.tables.values()):
                return ahead
            ahead = yield from _count(outset, model, plan, ahead)
        return replace(ahead, finish=(yield from plan.fit(ahead.counted)))
    except (GivesWay, Dominated, LimitError):
        return None


def _has_past(outset: Outset) -> bool:
    return bool(outset.past and outset.past.charts)


def _has_near_filter(outset: Outset) -> bool:
    """Whether a chart under another filter has nearly its rows, so that hiding must choose."""
    own = outset.tables[ROWS]
    gaps = (
        np.array([sum(astuple(each.rows)) for each in outset.page.values()])
        - own.pooled.count.sum()
    )
    return bool(is_small(np.abs(gaps), own.min_count).any())


def _count(
    outset: Outset, model: ModelSpec, plan: Plan, before: _Ahead | None = None
) -> Program[_Ahead]:
    """Again only if a chart that it was compared with has lost a cell since."""
    compared = Neighbourhood(outset, model, plan.own).cells_on_page
    if before and before.compared == compared:
        return before
    counted = yield from take_headcount(outset, model, plan.own, plan.shape)
    return _Ahead(plan, compared, counted, before.finish if before else None)


def conclude(evidence: Evidence, model: ModelSpec, nothing: Chart) -> Program[Chart]:
    before = evidence.ahead if isinstance(evidence.ahead, _Ahead) else None
    plan = before.plan if before else model.plan(evidence)
    try:
        ahead = yield from _count(evidence, model, plan, before)
        # The parts come second, since the head count can say better what is wrong.
        needed = list(evidence.parts) if model.tabulated else [ROWS]
        if not all(evidence.parts[key].is_whole for key in needed):
            raise GivesWay(
                "Withheld: beside another figure, its counts would give away a hidden cell or a "
                "small group. Give both the same `where`, or coarsen the chart that has small "
                "cells."
            )
        return (ahead.finish or (yield from plan.fit(ahead.counted)))(evidence)
    except GivesWay as way:
        if isinstance(way, Unchanged) and evidence.earlier:
            return evidence.earlier
        return nothing.noted(str(way))
    except Dominated:
        raise evidence.failure(
            "one person accounts for over 90% of a total, or of a column's variation. Leave "
            "extreme values out with `where`, or take the column's log in a formula."
        ) from None


def plan_regression(outset: Outset, model: "Forest") -> Plan:
    own, family = CompleteRows.read(outset, model), model.kind_of_fit
    y = _outcomes(outset, model, own)
    time = own.numbers[model.clock.column] if model.clock else np.ones(len(own))
    if family == "poisson" and ((y < 0).any() or (time <= 0).any()):
        raise DataError(
            f"{outset.name}: a Poisson outcome cannot be negative, and its exposure must be "
            "above zero. Leave such rows out with `where`."
        )
    fit = partial(_regress, outset, model, own, y, time)
    return Plan(own, _shape(model, own, y), fit, _is_of_counts(model))


def _is_of_counts(model: "Forest") -> bool:
    return model.kind_of_fit == "logistic" and bool(model.tabulated)


def _regress(
    outset: Outset, model: "Forest", own: CompleteRows, y: Floats, time: Floats, counted: Headcount
) -> Program[_Finish]:
    lines = [line for term in model.terms for line in _lines(outset, term, own, counted)]
    terms = [line for line in lines if line.values is not None]
    design = np.column_stack([np.asarray(each.values) for each in terms])
    sample, family = Sample(design, y, time, own.person), model.kind_of_fit
    others = counted.pooling.rows - counted.events
    start = math.log(counted.events / others) if _is_of_counts(model) else None
    programs: list[Program[Any]] = [
        estimate(family, sample, counted.pooling, start),
        _total(model, own, sample, counted),
    ]
    try:
        found, total = yield from together(programs)
    except Singular as error:
        raise outset.failure(_collinearity(model, terms, error.columns)) from None
    except Separated as error:
        named = listed(list(dict.fromkeys(repr(terms[at].column) for at in error.columns)))
        raise outset.failure(
            f"separation: the outcome follows from {named} in all or some rows, or nearly so, and "
            "no finite estimate exists. Drop or coarsen a term."
        ) from None
    return lambda evidence: _chart(evidence, model, lines, found).noted(
        *fit_notes(evidence, family, counted, total)
    )


def _outcomes(outset: Outset, model: "Forest", own: CompleteRows) -> Floats:
    if not (measured := model.measured):
        return own.events.astype(float)
    factor = own.factors.get(measured.column)
    if factor and len(factor.axis) > 1 and factor.codes is None:
        raise outset.failure(
            f"its outcome {measured.column!r} holds labels. For odds ratios, say which is the "
            f'event: outcome = [["{measured.column}", "==", "LABEL"]].'
        )
    return own.as_numbers(measured.column)


def _shape(model: "Forest", own: CompleteRows, y: Floats) -> Shape:
    family, terms = model.kind_of_fit, [term.column for term in model.terms]
    shape = Shape(
        terms,
        intercepts=family != "cox",
        weighs_crossings=bool(own.numbers) and family in ("logistic", "poisson"),
        has_sandwich=bool(own.numbers) and family != "cox",
    )
    if model.measured and (factor := own.factors.get(model.measured.column)):
        return replace(shape, outcomes=factor.levels, outcome_count=len(factor.axis))
    if family == "logistic":
        return replace(shape, outcomes=y.astype(np.int64), outcome_count=2)
    return shape if family == "linear" else replace(shape, outcomes=(y > 0) - 1, outcome_count=1)


def _lines(outset: Outset, term: "Term", own: CompleteRows, counted: Headcount) -> list[_Line]:
    column, factor = term.column, own.factors.get(term.column)
    if not factor or (factor.codes is not None and not term.names_levels):
        name = f"{column} (per {label_text(term.per)})" if term.per else column
        return [_Line(column, name, own.as_numbers(column) / (term.per or 1))]
    names = {factor.axis.names[at]: at for at in np.flatnonzero(counted.levels[column])}
    order = list(names)
    if not (term.categories or term.edges or getattr(factor.axis, "ordered", False)):
        order = natural_order(order) or sorted(order, key=label_key)
    usual = order if term.categories else [*filter(_CONTROL.fullmatch, order), *order]
    reference = usual[0]
    if term.reference is not None:
        reference = renamed(label_text(term.reference), term.axis().renames)
        by_key = {label_key(name): name for name in order}
        if label_key(reference) not in by_key:
            remedy = suggest(reference, order)
            raise outset.failure(f"{column!r} has no level {reference!r} in its rows. {remedy}")
        reference = by_key[label_key(reference)]
    return [_Line(column, f"{column}: {reference}", None)] + [
        _Line(column, f"{column}: {name}", (factor.levels == names[name]).astype(float))
        for name in order
        if name != reference
    ]


def _total(
    model: "Forest", own: CompleteRows, sample: Sample, counted: Headcount
) -> Program[float]:
    """Of the outcome. A total that a reader gets, here or in a level, meets the dominance rule."""
    groups = [own.factors[each.column] for each in model.tabulated if model.summed]
    if not groups and model.kind_of_fit != "poisson":
        return math.nan
    people = int(sample.person.max(initial=0)) + 1
    by_person = sums_by(sample.person, sample.y, people)
    parts = [by_person] + [
        sums_by(sample.person, sample.y * (each.levels == level), people)
        for each in groups
        for level in range(len(each.axis))
    ]
    sizes = np.array([[each.sum(), np.abs(each).max(), np.abs(each).sum()] for each in parts]).T
    pooling = counted.pooling
    totals = yield from pool_reals(sizes[0], pooling.peers)
    if pooling.min_count and (yield from dominated(totals, sizes, pooling.peers)).any():
        raise Dominated
    return float(totals[0])


def _collinearity(model: "Forest", terms: Sequence[_Line], columns: list[int]) -> str:
    names = [each.column for each in terms] + [model.measured.column if model.measured else ""]
    last, *others = dict.fromkeys(repr(names[at]) for at in reversed(columns))
    within = " within each site, by which a Cox model is stratified" * (model.kind_of_fit == "cox")
    if not others:
        return f"collinearity: {last} is constant{within}. Leave it out."
    return f"collinearity: {last} follows from {listed(others[::-1])}{within}. Leave one out."


def _chart(evidence: Evidence, model: "Forest", lines: list[_Line], found: Estimates) -> Chart:
    cells = np.flatnonzero([line.values is not None for line in lines])
    names, reach = [line.name for line in lines], stdtrit(found.freedom, 0.975) * found.errors
    ends = found.coefficients + np.outer([-1, 0, 1], reach)
    if model.kind_of_fit != "linear":
        for at in np.flatnonzero(np.abs(ends).max(axis=0) > _LARGEST_LOG):
            per = 10.0 ** -math.ceil(math.log10(np.abs(ends[:, at]).max()))
            line = lines[cells[at]]
            stated = next(term.per or 1 for term in model.terms if term.column == line.column)
            names[cells[at]], ends[:, at] = (
                f"{line.column} (per {per * stated:g})",
                ends[:, at] * per,
            )
        ends = np.exp(ends)
    p = 2 * stdtr(found.freedom, -np.abs(found.coefficients / found.errors))
    ends, p = _rounded(ends), _rounded(p)
    axis = Labels("term", "Term", tuple(names), ordered=True)
    figures = {"intercept": found.intercept} if model.type == "trend" else {}
    more = {"low": ends[0], "high": ends[2], "extras": {"p": p}, "figures": figures}
    chart = evidence.result({"x": axis}, cells, ends[1], model.effect, **more)
    titled = [
        term.model_copy(
            update={"title": term.title or evidence.rows.spec.column_title(term.column)}
        )
        for term in model.terms
    ]
    return replace(chart, spec=model.model_copy(update={"terms": tuple(titled)}))


def _rounded(values: Floats) -> Floats:
    """The last bits of `exp` depend on the processor, and all sites should keep the same record."""
    return np.reshape([float(f"{each:.12g}") for each in values.flat], values.shape)


def plan_correlation(outset: Outset, model: ModelSpec) -> Plan:
    own, names = CompleteRows.read(outset, model), [each.column for each in model.variables]
    for column, factor in own.factors.items():
        if len(factor.axis) > 1 and factor.codes is None:
            raise outset.failure(
                f"{column!r} holds labels. Leave it out, or make a number of it in a formula."
            )
    return Plan(own, Shape(names, intercepts=0), partial(_correlate, outset, own, names))


def _correlate(
    outset: Outset, own: CompleteRows, names: list[str], counted: Headcount
) -> Program[_Finish]:
    columns, pooling = np.column_stack(list(map(own.as_numbers, names))), counted.pooling
    moments = yield from moments_of(columns, outset.peers)
    squares = np.diag(moments.scatter)
    for at in np.flatnonzero(squares <= 0):
        raise outset.failure(f"{names[at]!r} is constant. Leave it out.")
    # Each column by itself, since one may well follow from the others.
    yield from together(
        [
            check_leverage(
                *(columns[:, [at]], np.ones(len(own)), own.person),
                replace(moments, means=moments.means[[at]], scatter=squares[[at], None]),
                pooling,
            )
            for at in range(len(names))
        ]
    )
    r = np.clip(moments.scatter / np.outer(*[np.sqrt(squares)] * 2), -1, 1)
    np.fill_diagonal(r, 1)
    axes: dict[str, Axis] = {
        channel: Labels(called, "Column", tuple(names), ordered=True)
        for channel, called in (("y", "column"), ("x", "with"))
    }
    return lambda evidence: evidence.result(
        axes, np.arange(r.size), r.ravel(), "Correlation"
    ).noted(*correlation_notes(evidence, counted))
