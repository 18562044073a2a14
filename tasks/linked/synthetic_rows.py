"""Synthetic rows from the joint model, on which a spec can be rehearsed with no site's data.

A row gets a value of each attribute from the mixture. Each column is then drawn evenly from what
has the row's classes: for the day "3 April" and the hour "7", a time from 07:00 to 08:00 that day.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.errors import SpecError
from tasks.linked.attributes import Rounding, scope_of
from tasks.linked.joint_model import JointModel
from tasks.linked.location import Location
from tasks.linked.partition import UNLISTED, Cut, Partition, sample_outcomes, sample_values

SITE_COLUMN = "synthetic_site"
MAX_ROWS = 20_000_000


def draw_rows(model: JointModel, count: int, seed: int) -> pyarrow.Table:
    if not 1 <= count <= MAX_ROWS:
        raise SpecError(f"ask for 1 to {MAX_ROWS:,} synthetic rows, not {count:,}.")
    random = np.random.default_rng(seed)
    states = model.mixture.sample(count, random)[:, random.permutation(count)]
    classes: dict[str, list[tuple[Partition, Ints]]] = defaultdict(list)
    columns: dict[str, Any] = {}
    for attribute, grouping, own in zip(model.attributes, model.groupings, states, strict=True):
        values = _pick(grouping.states, grouping.shares, own, random)
        by_part = np.unravel_index(values, attribute.shape)
        for part, drawn in zip(attribute.parts, by_part, strict=True):
            name = model.column_names[part.column.name]
            if isinstance(part, Rounding):
                bounds = np.array([*part.bounds[::-1], np.nan])
                columns[name] = pyarrow.array(bounds[drawn], from_pandas=True)
            elif isinstance(part, Location):  # unless another attribute draws those columns
                names = name, model.column_names[part.latitude.name]
                for each, degrees in zip(names, part.points(drawn, random), strict=True):
                    columns[each] = pyarrow.array(degrees, from_pandas=True)
            else:
                classes[name].append((part, drawn))
    scope = scope_of(model.spec)
    for name in dict.fromkeys([*classes, *(test.column for test in scope)]):
        required = [Cut(test, test.kind) for test in scope if test.column == name]
        columns[name] = _column(classes[name], required, count, random)
    if model.spec.privacy and (person := model.spec.privacy.person):
        columns.setdefault(person, np.arange(count))
    sites = np.array([f"synthetic-{at}" for at in range(1, max(model.sites, 3) + 1)])
    columns[SITE_COLUMN] = sites[np.arange(count) % len(sites)]
    return pyarrow.table(columns, metadata={"fedvis": "Synthetic rows from a model, not data."})


def _column(
    drawn: Sequence[tuple[Partition, Ints]],
    required: Sequence[Cut],
    count: int,
    random: np.random.Generator,
) -> pyarrow.Array:
    kinds = [cut.kind for part, _ in drawn for cut in part.cuts] + [cut.kind for cut in required]
    is_time = kinds[0] == "time"
    drawn = [(part, each) for part, each in drawn if (part.column.kind == "time") == is_time]
    required = [cut for cut in required if (cut.kind == "time") == is_time]
    cuts = [*(cut for part, _ in drawn for cut in part.cuts), *required]
    samples, is_number = sample_values(cuts), set(kinds) == {"number"}
    if isinstance(samples, list) and not is_number:
        samples = _one_of_each(cuts, samples)
    starts, widths = _pieces(samples, is_number)
    middles = starts if widths is None else starts + widths / 2
    outcomes = sample_outcomes(cuts, middles if is_time else list(map(str, middles.tolist())))

    # The last piece is for no value. A row whose classes never meet keeps the earlier ones.
    weights = np.append(np.ones(len(starts)) if widths is None else widths.astype(float), 0)
    weights = weights / weights.max() + 1e-15
    weights *= np.where((outcomes[len(cuts) - len(required) :] == 0).all(axis=0), 1, 1e-20)
    of_piece, of_row = np.zeros(len(weights), np.int64), np.zeros(count, np.int64)
    picked = _pick(of_piece, weights, of_row, random)
    for part, classes in drawn:
        own, outcomes = np.split(outcomes, [len(part.cuts)])
        of_piece, of_row = of_piece * len(part) + part.classes(own), of_row * len(part) + classes
        possible = np.isin(of_row, of_piece)
        picked[possible] = _pick(of_piece, weights, of_row[possible], random)
    missing, picked = picked == len(starts), picked.clip(max=len(starts) - 1)
    values = starts[picked]
    if widths is not None:
        values = values + widths[picked] * random.random(count)
    return pyarrow.array(values, mask=missing)


def _one_of_each(cuts: Sequence[Cut], labels: list[str]) -> list[str]:
    """The first spelling of each class, and no text where a cut would read a number."""
    if any(cut.kind == "number" for cut in cuts):
        labels = [label for label in labels if label != UNLISTED]
    first = np.unique(sample_outcomes(cuts, labels)[:, :-1], axis=1, return_index=True)[1]
    return [labels[at] for at in first]


def _pieces(samples: Any, is_number: bool) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Where each stretch between two samples starts, and its width; labels have none."""
    if isinstance(samples, list) and not is_number:
        return np.array(samples), None
    points = np.array(samples, float) if is_number else samples
    widths = np.diff(points)
    if is_number:  # and each edge by itself, for a condition that only it meets
        return np.append(points[:-1], points), np.append(widths, 0 * points)
    second = np.timedelta64(1, "s")
    ends = [points[0] - second, points[-1]]
    return np.append(points[:-1], ends), np.append(widths, [second, second])


def _pick(groups: Ints, weights: Floats, wanted: Ints, random: np.random.Generator) -> Ints:
    """For each wanted group, one of its members, with a chance that follows its weight."""
    names, group = np.unique_inverse(groups)
    order = np.argsort(group, kind="stable")
    reached = np.cumsum((weights / np.bincount(group, weights)[group])[order])
    at = np.searchsorted(names, wanted)
    first, end = (np.searchsorted(group[order], at, side) for side in ("left", "right"))
    found = np.searchsorted(reached, at + random.random(len(wanted)))
    return np.asarray(order[found.clip(first, end - 1)])
