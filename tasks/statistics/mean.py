"""`value = { mean = "COLUMN" }`: the pooled total over the pooled count."""

from collections.abc import Callable

import numpy as np

from tasks.arrays import Floats
from tasks.spec.value_spec import USUAL_DECIMALS, ValueSpec
from tasks.statistics.features import STANDARD_ERROR, TOTAL, Tally
from tasks.statistics.intervals import fieller, student, upper_side
from tasks.statistics.of_column import OfColumn
from tasks.statistics.statistic import Interval, Values, figure

_ROUNDING = 1e-13  # a spread under this part of the mean is that of floats, and not of the data
_BITS = 2**32  # of an error that are kept, since the last ones depend on the order of the rows


class Mean(OfColumn):
    is_average = has_sampling_error = True

    def finish(self, tally: Tally) -> Values:
        means = _means(tally, self.stated)
        if (errors := tally.features.get(STANDARD_ERROR)) is None:
            return Values(means)
        margins = np.where(errors > 0, errors, np.nan) * student(tally.people - 1)
        return Values(means, (means - margins, means + margins))

    def title(self, column_title: Callable[[str], str]) -> str:
        return f"mean {column_title(self.column)}"

    def sampling_error(self, values: Floats, rows: Floats, high: Floats | None) -> Interval:
        assert high is not None
        return (high - values) / student(rows - 1), rows - 1

    def from_sides(self, sums: Floats) -> dict[str, Floats]:
        low, high = map(float, self.integer_bounds)
        return {TOTAL: low * sums.sum(axis=0) + (high - low) * upper_side(sums)}

    def noise_interval(self, sums: Floats, reach: float) -> Interval:
        (low, high), (least, most) = self.bounds, fieller(sums, reach)
        return low + least * (high - low), low + most * (high - low)

    def expected_noise(self, reach: float) -> str:
        low, high = self.bounds
        return f"a mean is within {figure(reach * (high - low) / 100)} on a cell of 100 rows"


def standard_errors(tally: Tally, squares: Floats, value: ValueSpec) -> Floats:
    """From the sums of people's squared deviations; 0 where all are the same."""
    people = tally.people
    errors = np.sqrt(squares * people / np.maximum(people - 1, 1)) / tally.count
    rounding = _ROUNDING * np.abs(_means(tally, value))
    rounding += 10.0 ** -max(value.precision, USUAL_DECIMALS)
    digits, exponents = np.frexp(errors * (people > 1) * (errors * np.sqrt(people) > rounding))
    return np.asarray(np.ldexp(np.rint(digits * _BITS) / _BITS, exponents))


def _means(tally: Tally, value: ValueSpec) -> Floats:
    """Python's integers are divided as they are, so that each mean is rounded once."""
    totals, unit = tally.features[TOTAL], 10**value.precision
    if totals.dtype != object:
        return np.asarray(totals / (tally.count * float(unit)))
    pairs = zip(totals, tally.count.tolist(), strict=True)
    return np.fromiter((total / (rows * unit) for total, rows in pairs), float, len(totals))
