"""Counts the people behind every sum that a fit would pool, before it pools one.

A column of the design that is zero for all but a few people makes its sums theirs. So does the
product of two columns, which a Hessian holds: for women (A) on the drug (B),

    H[A, B] = the sum of p (1 - p) over women on the drug

If a member has all of those women but one, it can subtract its own and has her p, and so her age.
So the pooled counts must be large enough for readers, and each site then votes on what is left
without its own people.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from tasks.analyses.evidence import Outset
from tasks.arrays import Ints
from tasks.privacy.members import is_small
from tasks.regression.design import CompleteRows
from tasks.regression.estimation import Pooling
from tasks.regression.model_spec import ModelSpec
from tasks.regression.neighbours import Neighbourhood
from tasks.sums.program import Program, summed, together
from tasks.sums.wide import any_site

LEAST_FREEDOM, PEOPLE_PER_PARAMETER, MAX_PARAMETERS = 10, 3, 100
_MERGE = "Merge levels with `labels`, keep the others with `categories`, or drop the term."
_WIDEN = "Widen `where`, or add a site."


@dataclass(frozen=True)
class _Groups:
    """Disjoint groups, each of which must have no one or `min-count` people."""

    group: Ints  # by row; negative for none
    size: int
    called: str  # any one of them, in a message
    remedy: str
    for_readers: bool = True
    for_members: bool = True
    is_outcome: bool = False
    is_crossing: bool = False  # of two terms, which members must not get a value of
    of_outcomes_by: str | None = None  # a column; its groups are then (levels, outcomes)


@dataclass(frozen=True)
class Headcount:
    pooling: Pooling
    events: int  # rows
    levels: dict[str, Ints]  # by column, the people in each level


@dataclass(frozen=True)
class Shape:
    """What a kind of fit sums over."""

    terms: Sequence[str]
    intercepts: int = 1
    outcomes: Ints | None = None  # by row, which of the outcomes; negative for any other
    outcome_count: int = 0
    weighs_crossings: bool = False  # its Hessian's weights depend on numbers
    has_sandwich: bool = False  # where people have several rows


def take_headcount(
    outset: Outset, model: ModelSpec, own: CompleteRows, shape: Shape
) -> Program[Headcount]:
    """Two exchanges. Raises a failure if the fit is refused, or else perhaps `GivesWay`."""
    min_count, by_people = outset.min_count, outset.by_people
    if sum(len(each.axis) - 1 for each in own.factors.values()) >= MAX_PARAMETERS:
        raise outset.failure(f"its terms have over {MAX_PARAMETERS} levels. {_MERGE}")
    groupings, neighbours = (
        list(_groupings(model, own, shape)),
        list(Neighbourhood(outset, model, own)),
    )
    mine = [own.entries.people(np.maximum(each.group, -1), each.size) for each in groupings]
    rare = [(each.levels < 0).sum() for each in own.factors.values()]
    first: list[Program[Any]] = [
        summed(np.array([len(own), own.events.sum(), *rare], np.int64)),
        together([summed(each.own) for each in neighbours]),
        *map(summed, mine),
    ]
    (rows, events, *rare), between, *pooled = yield from together(first)

    few = f"fewer than {min_count} {'people' if by_people else 'rows'}"
    people, levels = int(pooled[0][0]), dict(zip(own.factors, pooled[1:], strict=False))
    if not people:
        raise outset.failure("no row has a value in all its columns. Check `where`, and those.")
    for (column, counts), rare_rows in zip(levels.items(), rare, strict=True):
        if rare_rows:
            raise outset.failure(f"a level of {column!r} has {few}. {_MERGE}")
        if np.count_nonzero(counts) < 2:
            raise outset.failure(f"{column!r} has only one value in its rows. Leave it out.")
    parameters = shape.intercepts + sum(
        int(np.count_nonzero(levels[term])) - 1 if term in levels else 1 for term in shape.terms
    )
    _check_size(outset, people, parameters)
    _check_outcomes(outset, groupings, pooled, levels, few)
    for each, counts in zip(groupings, pooled, strict=True):
        if each.for_readers and is_small(counts, min_count).any():
            raise outset.failure(f"{each.called} has {few}. {each.remedy}")
    for neighbour, counts in zip(neighbours, between, strict=True):
        if neighbour.exposes(counts):
            raise neighbour.verdict

    if min_count > 1:
        objections: list[tuple[object, Exception]] = [
            (each.for_members and each.exposes(counts - each.own), each.verdict)
            for each, counts in zip(neighbours, between, strict=True)
        ]
        causes = [
            (
                0 < people - mine[0][0] < max(2 * parameters, parameters + min_count),
                f"the other sites have too few people for {parameters} parameters. Use fewer "
                "terms, or add a site.",
            )
        ]
        is_weighed = shape.weighs_crossings or (shape.has_sandwich and people < rows)
        causes += [
            (
                is_small(counts - its, min_count).any(),
                f"{each.called} has {few} at the other sites. {each.remedy}",
            )
            for each, counts, its in zip(groupings, pooled, mine, strict=True)
            if each.for_members or (each.is_crossing and is_weighed)
        ]
        objections += [
            (objects, outset.failure(f"a member could subtract its own rows, and {cause}"))
            for objects, cause in causes
        ]
        votes = np.array([bool(objects) for objects, _ in objections])
        for at in np.flatnonzero((yield from any_site(votes, outset.peers))):
            raise objections[at][1]
    return Headcount(Pooling(outset.peers, int(rows), people, min_count), int(events), levels)


def _check_outcomes(
    outset: Outset,
    groupings: list[_Groups],
    pooled: list[Ints],
    levels: dict[str, Ints],
    few: str,
) -> None:
    """Here an empty group will not do either."""
    for each, counts in zip(groupings, pooled, strict=True):
        if each.is_outcome and counts.min() < max(outset.min_count, 1):
            raise outset.failure(f"{each.called} has {few}, or none. {each.remedy}")
        column = each.of_outcomes_by
        if column and not counts.reshape(len(levels[column]), -1)[levels[column] > 0].all():
            raise outset.failure(
                f"separation: an outcome never occurs in a level of {column!r}. {_MERGE}"
            )


def _check_size(outset: Outset, people: int, parameters: int) -> None:
    remedy, guarded = "Use fewer terms or levels, or more rows.", outset.min_count > 0
    if people - parameters < (least := LEAST_FREEDOM if guarded else 1):
        raise outset.failure(f"it would have under {least} degrees of freedom. {remedy}")
    if guarded and parameters * PEOPLE_PER_PARAMETER > people:
        unit = "people" if outset.by_people else "rows"
        raise outset.failure(
            f"its {parameters} parameters are more than a third of its {unit}. {remedy}"
        )


def _groupings(model: ModelSpec, own: CompleteRows, shape: Shape) -> Iterator[_Groups]:
    """Everyone, then each factor's levels, then the others."""
    yield _Groups(np.zeros(len(own), np.int64), 1, "it", _WIDEN, for_members=False)
    for column, factor in own.factors.items():
        yield _Groups(factor.levels, len(factor.axis), f"a level of {column!r}", _MERGE)
    outcomes, sides = shape.outcomes, shape.outcome_count
    if outcomes is not None:
        remedy = "Check how the outcome is stated, or widen `where`."
        yield _Groups(outcomes, sides, "an outcome", remedy, is_outcome=True)
    terms = {column: each for column, each in own.factors.items() if column in shape.terms}
    for column, factor in terms.items() if outcomes is not None else ():
        yield _Groups(
            *(_crossed(factor.levels, outcomes, sides), len(factor.axis) * sides),
            *(f"an outcome within a level of {column!r}", _MERGE),
            for_members=False,
            of_outcomes_by=column,
        )
    tabulated = {each.column for each in model.tabulated}
    for (one, its), (other, theirs) in combinations(terms.items(), 2):
        yield _Groups(
            *(
                _crossed(its.levels, theirs.levels, len(theirs.axis)),
                len(its.axis) * len(theirs.axis),
            ),
            *(f"a crossing of the levels of {one!r} and {other!r}", _MERGE),
            for_readers={one, other} <= tabulated,
            for_members=False,
            is_crossing=True,
        )
    for column, values in own.numbers.items():
        # A number that is the same for nearly everyone singles out the others, as a level does.
        distinct, counts = np.unique_counts(values)
        usual = distinct[counts.argmax()] if len(values) else 0
        for value, called in ((0, "zero"), (usual, "its usual value")):
            yield _Groups(
                *(np.where(values == value, -1, 0), 1),
                *(f"the group in which {column!r} is not {called}", "Leave that column out."),
            )


def _crossed(first: Ints, second: Any, size: int) -> Ints:
    return np.where((first < 0) | (second < 0), -1, first * size + second)
