"""Exact sums of a column and of its squares. Each row counts as an integer of its last decimal."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Bools
from tasks.errors import DataError
from tasks.grid import sql
from tasks.spec import ValueSpec
from tasks.sums.wide import WIDTH, site_limit

_LIMB = 2**47  # a row's integer is cut in two here, so that products of the parts fit 128 bits


def power_sums_sql(column: str, value: ValueSpec) -> list[str]:
    """The aggregates that `read_power_sums` needs."""
    number = f"coalesce({column}, 0)"
    # The second pair is what SQL's integers hold; far less than that is refused afterwards.
    limit = 10.0 ** (28 - value.decimals)
    for low, high in filter(None, (value.bounds, (-limit, limit))):
        number = f"least(greatest({number}, {sql.number(low)}), {sql.number(high)})"
    integer, aggregates = _in_decimals(number, value.decimals), [f"max(abs({number})) AS largest"]
    for name, power in value.statistic.power_sums.items():
        parts = [integer] if power == 1 else [f"({integer}) {cut} {_LIMB}" for cut in ("//", "%")]
        for lows in range(1 if power == 1 else power + 1):
            product = " * ".join(
                f"({part})" for part in [parts[0]] * (power - lows) + parts[1:] * lows
            )
            aggregates.append(f"sum({product})::VARCHAR AS {name}{lows}")
    return aggregates


def read_power_sums(
    groups: Mapping[str, NDArray[Any]], usable: Bools, value: ValueSpec
) -> dict[str, NDArray[Any]]:
    """Python integers for the usable groups, by feature."""

    def integers(name: str) -> NDArray[Any]:
        return np.array([int(digits) for digits in groups[name][usable]], object)

    sums = {}
    for name, power in value.statistic.power_sums.items():
        terms = (
            integers(f"{name}{lows}") * math.comb(power, lows) * _LIMB ** (power - lows)
            for lows in range(power + 1)
        )
        sums[name] = integers(f"{name}0") if power == 1 else np.asarray(sum(terms), object)
        largest = groups["largest"][usable].max(initial=0) * 10**value.decimals
        if largest >= site_limit(WIDTH) or np.abs(sums[name]).sum() >= site_limit(WIDTH * power):
            raise DataError(
                f"{value.statistic.column!r} holds an infinite value, or values that add up to "
                f"over {site_limit(WIDTH) / 10**value.decimals:.0e}. List placeholders under "
                "`missing`, as in missing = [inf], or lower `decimals`."
            )
    return sums


def _in_decimals(value: str, decimals: int) -> str:
    """A number as an integer count of its last decimal."""
    # Past 15 digits a float's product is inexact, so go by the digits it was written with.
    digits = f"replace(({value})::VARCHAR::DECIMAL(38, {decimals})::VARCHAR, '.', '')"
    return (
        f"CASE WHEN abs({value}) < {sql.number(10.0 ** (15 - decimals))} "
        f"THEN round({value} * {sql.number(10.0**decimals)})::BIGINT ELSE {digits}::HUGEINT END"
    )
