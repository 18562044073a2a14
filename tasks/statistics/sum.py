"""`value = { sum = "COLUMN" }`."""

import math
from collections.abc import Callable
from decimal import Decimal

from tasks.arrays import Floats
from tasks.statistics.features import TOTAL, Tally
from tasks.statistics.of_column import OfColumn
from tasks.statistics.statistic import Interval, Values, figure


class Sum(OfColumn):
    adds_up = True

    def finish(self, tally: Tally) -> Values:
        totals, decimals = tally.features[TOTAL], self.stated.precision
        exact = totals.dtype.kind != "f"
        digits = tuple(_decimal(total, decimals) for total in totals.tolist()) if exact else None
        return Values((totals / 10**decimals).astype(float), digits=digits)

    def title(self, column_title: Callable[[str], str]) -> str:
        return f"total {column_title(self.column)}"

    def noise_interval(self, sums: Floats, reach: float) -> Interval:
        low, high = self.bounds
        total, margin = high * sums[0] + low * sums[1], reach * math.hypot(low, high)
        return total - margin, total + margin

    def expected_noise(self, reach: float) -> str:
        return f"a sum is within {figure(reach * math.hypot(*self.bounds))}"


def _decimal(total: int, decimals: int) -> str:
    text = f"{Decimal(f'{total}e-{decimals}'):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
