"""One chart's features at one site, from a single grouping query."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.binning import sql
from tasks.binning.columns import axis_column, columns_by_role, person_column, value_column
from tasks.binning.site_rows import SiteRows
from tasks.errors import DataError
from tasks.grid.axes import Bins, Periods
from tasks.grid.layout import MISSING, OUTSIDE, RARE, Layout, Lookup
from tasks.spec import ChartSpec
from tasks.statistics.features import COUNT, HITS, TOTAL, RowCounts, Tally
from tasks.sums.wide import WIDE_LIMIT

_FILTERED, _USABLE = -4, 0


def tally_query(scan: SiteRows, chart: ChartSpec, layout: Layout) -> str:
    """Groups rows by their place on each axis. Labels stay text, to be matched afterwards."""
    keys = [f"{_place(scan, chart, layout, name)} AS {name}_" for name in layout.grid.axes]
    needed = columns_by_role(scan.spec, chart)["value"]
    incomplete = " OR ".join(f"{scan.name(column)} IS NULL" for column in needed) or "false"
    kept = scan.meets(chart.where)
    state = f"CASE WHEN ({kept}) IS NOT TRUE THEN {_FILTERED} WHEN {incomplete} THEN {MISSING}"
    selected = [*keys, f"{state} ELSE {_USABLE} END AS state", *_features(scan, chart)]
    return f"SELECT {', '.join(selected)} FROM {_bounded_rows(scan, kept)} GROUP BY ALL"


def tally_rows(scan: SiteRows, chart: ChartSpec, layout: Layout) -> tuple[Tally, RowCounts]:
    groups, grid = scan.query(tally_query(scan, chart, layout)), layout.grid
    places = np.array(
        [_indices(groups[f"{name}_"], layout.lookups.get(name)) for name in grid.axes]
    )
    # A row that is left out for several reasons counts under the first of these.
    left_out, fate = (_FILTERED, MISSING, OUTSIDE, RARE), np.array(groups["state"])
    for reason in left_out[1:]:
        fate[(fate == _USABLE) & (places == reason).any(axis=0)] = reason
    rows = RowCounts(*(int(groups[COUNT][fate == reason].sum()) for reason in (*left_out, _USABLE)))

    usable = fate == _USABLE
    if (person := person_column(scan.spec)) and groups["nameless"][usable].any():
        raise DataError(
            f"some rows have no {person.name!r}, so there is no bound on what one person adds. "
            f'Fill it in, or leave them out with where = [["{person.name}", "!=", ""]].'
        )
    cells, cell_of_group = np.unique(grid.cells_at(places[:, usable]), return_inverse=True)
    features = {}
    for name in groups.keys() & {COUNT, HITS, TOTAL}:
        values = np.asarray(groups[name])[usable]
        if name == TOTAL:
            values = _totals(values, groups["largest"][usable], chart)
        features[name] = np.zeros(len(cells), values.dtype)
        np.add.at(features[name], cell_of_group, values)
    return Tally(grid, cells, features), rows


def _place(scan: SiteRows, chart: ChartSpec, layout: Layout, channel: str) -> str:
    axis, stated = layout.grid.axes[channel], chart.axes[channel]
    column = scan.name(axis_column(scan.spec, chart, channel))
    if isinstance(axis, Bins):
        return sql.bin_index(column, axis.edges)
    if channel in layout.lookups:
        return f"coalesce({column}, '')"
    inside = [f"{column} NOTNULL"]
    if dates := stated.dates or (chart.per and layout.days):
        inside += [sql.moment(column, ">=", dates[0]), sql.moment(column, "<=", dates[1])]
    if isinstance(axis, Periods):
        index = f"{sql.period_number(column, axis.unit)} - ({axis.first})"
        inside.append(f"{index} BETWEEN 0 AND {axis.count - 1}")
    else:
        index = sql.PARTS[str(stated.part)].format(column)
    return sql.placed(column, {" AND ".join(inside): index})


def _features(scan: SiteRows, chart: ChartSpec) -> list[str]:
    value, features = chart.value, [f'count(*) AS "{COUNT}"']
    if value.share:
        features.append(f"count(*) FILTER ({scan.meets(value.share, value.missing)}) AS {HITS}")
    if column := value_column(scan.spec, chart):
        number = f"coalesce({scan.name(column)}, 0)"
        if value.bounds:
            low, high = map(sql.number, value.bounds)
            number = f"least(greatest({number}, {low}), {high})"
        # Clipped to what SQL's integers hold; `_totals` refuses far less than that.
        limit = 10.0 ** (28 - value.decimals)
        number = f"least(greatest({number}, {sql.number(-limit)}), {sql.number(limit)})"
        features.append(f"sum({sql.in_decimals(number, value.decimals)})::VARCHAR AS {TOTAL}")
        features.append(f"max(abs({number})) AS largest")
    if person := person_column(scan.spec):
        features.append(f"bool_or({scan.name(person)} IS NULL) AS nameless")
    return features


def _bounded_rows(scan: SiteRows, kept: str) -> str:
    """Under a person's privacy, only so many of that person's rows, picked at random."""
    person, privacy = person_column(scan.spec), scan.spec.privacy
    if not person or not privacy:
        return "rows"
    who = rf"regexp_replace(lower(nfc_normalize(trim({scan.name(person)}))), '\.0+$', '')"
    rank = f"row_number() OVER (PARTITION BY {who}, ({kept}) IS TRUE ORDER BY lot)"
    return f"(FROM (SELECT *, random() AS lot FROM rows) QUALIFY {rank} <= {privacy.max_rows})"


def _indices(keys: NDArray[Any], lookup: Lookup | None) -> Ints:
    if lookup is None:
        return np.asarray(keys, np.int64)
    labels = keys.tolist()
    index = {label: lookup.index(label) for label in set(labels)}
    return np.fromiter(map(index.__getitem__, labels), np.int64, len(labels))


def _totals(digits: NDArray[Any], largest: NDArray[Any], chart: ChartSpec) -> NDArray[Any]:
    totals = np.array([int(total) for total in digits], object)
    if max(np.abs(totals).sum(), largest.max(initial=0) * 10**chart.value.decimals) >= WIDE_LIMIT:
        raise DataError(
            f"{chart.value.column!r} holds an infinite value, or values that add up to over "
            f"{WIDE_LIMIT / 10**chart.value.decimals:.0e}. List placeholders under `missing`, "
            "as in missing = [inf], or lower `decimals`."
        )
    return totals
