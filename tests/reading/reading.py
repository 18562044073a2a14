"""Shared by the tests of the reader."""

import pytest

from tasks.errors import DataError
from tasks.reading import Column, ReadOptions, Source, open_rows

# More rows than the reader looks at before it starts.
MANY = 1000


def number(name="x", *missing):
    return Column(name, "number", missing)


def label(name="x", *missing):
    return Column(name, "label", missing)


def time(name="x", *missing):
    return Column(name, "time", missing)


def hour(name="x"):
    return Column(name, "time", hour_only=True)


def read(data, *columns, timezone=None, reuse=False, **options):
    """A list of values for one column, of tuples for several. Times are given as text."""
    source = data if isinstance(data, Source) else Source(data, ReadOptions(**options))
    select = ", ".join(
        f"c{i}::VARCHAR" if column.kind == "time" else f"c{i}" for i, column in enumerate(columns)
    )
    with open_rows(source, columns, timezone=timezone, reuse=reuse) as rows:
        values = [array.tolist() for array in rows.query(f"SELECT {select} FROM rows").values()]
    return values[0] if len(columns) == 1 else list(zip(*values, strict=True))


def refusal(data, *columns, **options):
    with pytest.raises(DataError) as caught:
        read(data, *columns, **options)
    return str(caught.value)
