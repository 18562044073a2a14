"""In which rows a spec needs a column, so that a value in any other row need not be readable.

    test      value     with where = [["test", "==", "height"]]
    height    175       needed
    smoking   never     left out by `where`

Whether a run stops then tells of the rows that the filter picks. So a deployed site counts only
conditions on the columns in its `mixed-by`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tasks.binning.columns import condition_column, sources_by_role
from tasks.binning.filters import condition_sql
from tasks.reading import Column, Source
from tasks.reading.site_formulas import stored_columns
from tasks.reading.source import Filters, RowTest
from tasks.spec import Condition, Spec


@dataclass(frozen=True)
class _Meets:
    column: Column
    condition: Condition

    def sql(self, value: str, labels: Callable[[], Iterable[str]]) -> str:
        return condition_sql(self.condition, value, labels)


def needed_rows(specs: Iterable[Spec], source: Source) -> dict[str, Filters]:
    """By stored column, the filter of each chart that reads it."""
    filters: dict[str, dict[tuple[RowTest, ...], None]] = defaultdict(dict)
    for spec in specs:
        for chart in spec.charts.values():
            tests = [_Meets(condition_column(spec, each), each) for each in chart.where]
            tests = [test for test in tests if _tells_rows_apart(test.column, source)]
            read = (each for columns in sources_by_role(spec, chart).values() for each in columns)
            for column in stored_columns(read, source.options):
                others = tuple(test for test in tests if test.column.name != column.name)
                filters[column.name][others] = None
    return {name: tuple(each) for name, each in filters.items() if all(each)}


def _tells_rows_apart(column: Column, source: Source) -> bool:
    is_stored = not column.formula and column.name not in source.options.formulas
    return is_stored and (source.mixed_by is None or column.name in source.mixed_by)
