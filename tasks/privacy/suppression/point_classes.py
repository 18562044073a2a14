"""Value classes for a longitude and a latitude that regions or hexagons tie together.

The two count as one column, whose classes are the pieces into which all borders and edges cut the
map. A point is taken from each piece, and placed as a site would place it:

    districts    a a | b b        class        a, west   a, east   b, east   outside   no value
    lon < 5      0 | OUTSIDE      districts    0         0         1         OUTSIDE   MISSING
                                  filter       0         OUTSIDE   OUTSIDE   ...       MISSING
"""

import json
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from tasks.arrays import Floats, Ints, distinct_columns
from tasks.grid import sql
from tasks.grid.axis import MISSING, OUTSIDE, Axis
from tasks.privacy.suppression.value_classes import (
    ColumnUse,
    as_number,
    outcomes_of,
    sample_keys,
)
from tasks.reading.database import Connection

_MOST_CROSSINGS = 300_000  # of two columns' edges; a finer map counts as columns of its own
_POINTS = """SELECT unnest(from_json($x, '["DOUBLE"]')) x, unnest(from_json($y, '["DOUBLE"]')) y"""


def planes(uses: Sequence[ColumnUse]) -> list[str | None]:
    """By use, a name for the two columns that it is classed under, if it is."""
    names = [repr(sorted((u.column, u.latitude.name))) if u.latitude else None for u in uses]
    for use, plane in zip(uses, list(names), strict=True):
        columns = use.latitude and (use.column, use.latitude.name)
        free = [at for at, each in enumerate(uses) if not names[at] and each.kind != "time"]
        sides = [[at for at in free if uses[at].column == column] for column in columns or ()]
        edges = [len(sample_keys([uses[at] for at in side])) // 2 for side in sides]
        if np.prod(edges) <= _MOST_CROSSINGS:
            for at in (at for side in sides for at in side):
                names[at] = plane
    return names


def classify_points(uses: Sequence[ColumnUse]) -> Ints:
    """As `classify`, for the uses of one plane."""
    first = next(use for use in uses if use.latitude)
    assert first.latitude and isinstance(first.test, Axis)
    if all(_places_alike(use, first) for use in uses):
        outcomes = np.tile([OUTSIDE, MISSING, *range(len(first.test))], (len(uses), 1))
        outcomes[[use.role == "summed over" for use in uses], 2:] = 0
        return distinct_columns(outcomes)

    columns = first.column, first.latitude.name
    sides = [[use for use in uses if not use.latitude and use.column == c] for c in columns]
    keys = [sample_keys(side) for side in sides]
    inner = _in_each_piece(uses, columns, sides)
    # Each column's own classes, with no value too, are crossed with all of the other's.
    own = [_one_of_each_class(*each) for each in zip(keys, sides, strict=True)]
    crossed = np.indices([len(each) + 1 for each in own]).reshape(2, -1)
    points: dict[str, Floats] = {}
    of_use: dict[int, Ints] = {}
    for axis, (column, side) in enumerate(zip(columns, sides, strict=True)):
        distinct, at = np.unique_inverse(inner[:, axis])
        texts = [*map(repr, distinct.tolist()), *own[axis]]
        at = np.append(at, len(distinct) + crossed[axis])
        points[column] = np.array([*map(_coordinate, texts), np.nan])[at]
        of_use |= dict(zip(map(id, side), outcomes_of(texts, side)[:, at], strict=True))
    outcomes = np.array([_placed(u, points) if u.latitude else of_use[id(u)] for u in uses])
    return distinct_columns(outcomes)


def _places_alike(use: ColumnUse, first: ColumnUse) -> bool:
    if (use.column, use.missing, use.latitude) != (first.column, first.missing, first.latitude):
        return False
    assert isinstance(use.test, Axis) and isinstance(first.test, Axis)
    return np.array_equal(np.asarray(use.test.shapes), np.asarray(first.test.shapes))


def _one_of_each_class(keys: list[str], uses: Sequence[ColumnUse]) -> list[str]:
    first = (
        np.unique(outcomes_of(keys, uses)[:, :-1], axis=1, return_index=True)[1] if uses else [0]
    )
    return [keys[at] for at in first]


def _coordinate(key: str) -> float:
    """A text that is no number stands for any value that nothing names."""
    number = as_number(key)
    return number if np.isfinite(number) else 1000.0


def _in_each_piece(
    uses: Sequence[ColumnUse], columns: tuple[str, str], sides: Sequence[Sequence[ColumnUse]]
) -> Floats:
    import shapely

    lines = []
    for use in uses:
        if use.latitude and isinstance(use.test, Axis):
            borders, step = shapely.boundary(use.test.shapes), 1 if use.column == columns[0] else -1
            lines += shapely.transform(borders, lambda at, step=step: at[:, ::step]).tolist()
    lines = list({line.wkb: line for line in lines}.values())
    corners = shapely.total_bounds(lines).reshape(2, 2) + np.array([[-1], [1]])
    lines.append(shapely.box(*corners.ravel()).boundary)
    for axis, side in enumerate(sides):
        tests = [use.test for use in side if use.test is not None]
        named = (v for t in tests for v in (t.landmarks() if isinstance(t, Axis) else t.operands))
        for cut in sorted({as_number(str(value)) for value in named} - {np.nan}):
            if corners[0, axis] < cut < corners[1, axis]:
                lines.append(shapely.LineString(np.where(np.arange(2) == axis, cut, corners)))
    pieces = shapely.get_parts(shapely.polygonize(shapely.get_parts(shapely.union_all(lines))))
    # Where two borders differ only by rounding, no row lies between them.
    pieces = pieces[shapely.area(pieces) > 1e-10 * shapely.length(pieces)]
    return np.asarray(shapely.get_coordinates(shapely.point_on_surface(pieces)))


def _placed(use: ColumnUse, points: dict[str, Floats]) -> Ints:
    assert use.latitude and isinstance(use.test, Axis)
    values = {}
    for letter, column, missing in (
        ("x", use.column, use.missing),
        ("y", use.latitude.name, use.latitude.missing),
    ):
        lacks = np.isnan(points[column]) | np.isin(
            points[column], [as_number(str(m)) for m in missing]
        )
        values[letter] = json.dumps(np.where(lacks, None, points[column]).tolist())  # type: ignore[call-overload]
    with closing(Connection()) as connection:
        query = f"SELECT {use.test.place(sql.point('x', 'y'))} AS place FROM ({_POINTS})"
        outcome = use.test.positions(connection.arrays(query, values)["place"])
    return np.minimum(outcome, 0) if use.role == "summed over" else outcome
