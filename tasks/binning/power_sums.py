"""Exact sums of a column and of its squares. Each row counts as an integer of its last decimal.

With 9 decimals, 1.5 is 1,500,000,000. With more than 12, SQL's integers would overflow, so rows are
grouped by their size too: each keeps 15 digits, and Python shifts every group's sum into place.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.errors import DataError
from tasks.grid import sql
from tasks.spec import ValueSpec
from tasks.spec.value_spec import USUAL_DECIMALS
from tasks.statistics.features import COUNT, TOTAL
from tasks.sums.wide import WIDTH, site_limit

TOLERANCE = 1e-6  # the part of a value that rounding may take
FIXED_DECIMALS = 12
_LIMB = 2**47  # a row's integer is cut in two here, so that products of the parts fit 128 bits


def widths(value: ValueSpec) -> dict[str, int]:
    """By feature, how many values carry one cell's sum."""
    return {name: _width(value) * power for name, power in value.statistic.power_sums.items()}


def squares_width(value: ValueSpec) -> int:
    return 2 * _width(value)


def _width(value: ValueSpec) -> int:
    further = value.precision - USUAL_DECIMALS if value.precision > FIXED_DECIMALS else 0
    return WIDTH + math.ceil(further / 9)  # a value holds nine digits


def power_sums_sql(number: str, value: ValueSpec) -> list[str]:
    """What `read_power_sums` and `finest_magnitude` need of a query, beside `entries_sql`."""
    aggregates = []
    if value.precision <= FIXED_DECIMALS:
        integer = _in_decimals(number, value.precision)
    else:
        finite = clamped(number, (-1e40, 1e40))
        kept = f"least(14 - floor(log10(nullif(abs({finite}), 0))), {value.precision})"
        integer = f"round({finite} * pow(10, {kept}))::HUGEINT"
        aggregates.append(f"{kept}::INTEGER AS decimals")
    if value.decimals is None:
        aggregates += _rounding_sql(number, value)
    for name, power in value.statistic.power_sums.items():
        parts = [integer] if power == 1 else [f"({integer}) {cut} {_LIMB}" for cut in ("//", "%")]
        for lows in range(1 if power == 1 else power + 1):
            product = " * ".join(
                f"({part})" for part in [parts[0]] * (power - lows) + parts[1:] * lows
            )
            total = f"sum({product})::HUGEINT"  # which leaves SQL as two words
            aggregates.append(f"({total} >> 64)::BIGINT AS {name}{lows}_high")
            aggregates.append(f"({total} & {2**64 - 1})::UBIGINT AS {name}{lows}_low")
    return aggregates


def read_power_sums(
    groups: Mapping[str, NDArray[Any]], usable: Ints, value: ValueSpec
) -> dict[str, NDArray[Any]]:
    """For the usable groups, by feature: Python integers, unless 64 bits are sure to do."""
    if _fits_64_bits(groups, usable, value):
        return {TOTAL: np.asarray(groups[f"{TOTAL}0_low"][usable]).view(np.int64)}

    def integers(name: str) -> NDArray[Any]:
        high, low = (np.asarray(groups[f"{name}_{word}"][usable]) for word in ("high", "low"))
        return np.asarray((high.astype(object) << 64) + low.astype(object))

    sums = {}
    for name, power in value.statistic.power_sums.items():
        terms = (
            integers(f"{name}{lows}") * math.comb(power, lows) * _LIMB ** (power - lows)
            for lows in range(power + 1)
        )
        sums[name] = integers(f"{name}0") if power == 1 else np.asarray(sum(terms), object)
        if "decimals" in groups:
            sums[name] *= 10 ** (
                power * (value.precision - groups["decimals"][usable].astype(object))
            )
        limit = site_limit(_width(value)) / 10**value.precision
        too_much = np.abs(sums[name]).sum() >= site_limit(widths(value)[name])
        if too_much or groups["largest"][usable].max(initial=0) >= limit:
            raise DataError(
                f"{value.statistic.column!r} holds an infinite value, or values that add up to "
                f"over {limit:.0e}. List placeholders under `missing`, as in missing = [inf], "
                "or lower `decimals`."
            )
    return sums


def _fits_64_bits(groups: Mapping[str, NDArray[Any]], usable: Ints, value: ValueSpec) -> bool:
    """Whether it needs only totals, and those are small enough however they are grouped."""
    if list(value.statistic.power_sums) != [TOTAL] or value.precision > USUAL_DECIMALS:
        return False
    return bool(groups["absolute"][usable].sum() < 2**62 / 10**value.precision)


def finest_magnitude(groups: Mapping[str, NDArray[Any]], usable: Ints) -> float:
    """The least typical value in any group that rounding changes noticeably; else infinity."""
    if "lost" not in groups:
        return math.inf
    rows = groups[COUNT][usable]
    lost, magnitude = groups["lost"][usable] / rows, groups["absolute"][usable] / rows
    if "span" in groups:
        magnitude = np.where(groups["span"][usable] > 0, groups["span"][usable], magnitude)
    return float(magnitude[lost > TOLERANCE * magnitude].min(initial=math.inf))


def _rounding_sql(number: str, value: ValueSpec) -> list[str]:
    """What rounding takes from a group's rows. For a spread, it is set against their span."""
    unit = sql.number(10.0**value.precision)
    lost = f"abs({number} * {unit} - round({number} * {unit}))"
    if 2 in value.statistic.power_sums.values():
        return [f"sum({lost}) / {unit} AS lost", f"max({number}) - min({number}) AS span"]
    # A larger value cannot lose enough to matter, which saves rounding it twice.
    small = f"abs({number}) < {sql.number(10.0**-value.precision / TOLERANCE)}"
    return [f"sum(CASE WHEN {small} THEN {lost} ELSE 0 END) / {unit} AS lost"]


def clamped(number: str, bounds: tuple[float, float] | None) -> str:
    if not bounds:
        return number
    return f"least(greatest({number}, {sql.number(bounds[0])}), {sql.number(bounds[1])})"


def _in_decimals(value: str, decimals: int) -> str:
    """A number as an integer count of its last decimal."""
    limit = 10.0 ** (28 - decimals)  # what SQL's integers hold; far less is refused afterwards
    held = clamped(value, (-limit, limit))
    # Past 15 digits a float's product is inexact, so go by the digits it was written with.
    digits = f"replace(({held})::VARCHAR::DECIMAL(38, {decimals})::VARCHAR, '.', '')"
    return (
        f"CASE WHEN abs({value}) < {sql.number(10.0 ** (15 - decimals))} "
        f"THEN round({value} * {sql.number(10.0**decimals)})::BIGINT ELSE {digits}::HUGEINT END"
    )
