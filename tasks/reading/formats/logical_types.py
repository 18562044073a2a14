"""What a stored column means, where DuckDB's own type for it does not say.

    Arrow's type          DuckDB sees         read as
    duration[ms]          1500                1.5, in seconds
    pandas.period, M      648                 2024-01, or as a time 2024-01-01
    pandas.interval       {left: 0, right: 5} (0, 5]
    timestamp, Tokyo      an instant          that zone's clock time

Frames and Parquet files both come here, so a frame means the same after it has been saved.
"""

import json
from typing import Any

from tasks.errors import DataError
from tasks.reading.formats.pandas_periods import period_sql
from tasks.reading.part import StoredColumn
from tasks.reading.source import Column

# A frame's column of mixed types is a struct, with the text for each kind that it is wanted as.
TEXT_AS = "fedvis text as "

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}


def needs_arrow_type(stored: StoredColumn, column: Column) -> bool:
    """Whether a Parquet column may mean something else than DuckDB's type for it says."""
    may_be_boolean = stored.type == "TINYINT" and column.kind == "label"
    return stored.type.startswith(("BIGINT", "STRUCT", "BLOB")) or stored.is_zoned or may_be_boolean


def logical_column(
    stored: StoredColumn, column: Column, where: str, field: Any = None
) -> StoredColumn:
    """`field` is the column's Arrow field, if it has one."""
    sql, place = stored.sql, f"{where}, column {column.name!r}"
    arrow_type, extension, details = _unwrapped(field)
    is_duration = str(arrow_type).startswith("duration") and stored.type == "BIGINT"
    if is_duration and column.kind == "time":
        return StoredColumn(clock_sql(_seconds(sql, arrow_type)))
    if is_duration:
        return StoredColumn(_seconds(sql, arrow_type), "DOUBLE")
    if stored.type == "INTERVAL":
        return StoredColumn(_interval_text(sql, column))
    if extension == "pandas.period":
        start_and_label = period_sql(sql, details["freq"])
        if not start_and_label:
            raise DataError(f"{place} has periods of {details['freq']!r}. Convert them to dates.")
        start, label = start_and_label
        return (
            StoredColumn(start, "TIMESTAMP")
            if column.kind == "time"
            else StoredColumn(f"({label})")
        )
    if extension == "pandas.interval":
        opening, closing = _BRACKETS[details["closed"]]
        left, right = (_seconds(f'{sql}."{end.name}"', end.type) for end in arrow_type)
        return StoredColumn(f"('{opening}' || {left} || ', ' || {right} || '{closing}')")
    if extension == "arrow.bool8":
        return StoredColumn(f"{sql}::BOOLEAN", "BOOLEAN")
    if stored.type.startswith(f'STRUCT("{TEXT_AS}'):
        return StoredColumn(f'{sql}."{TEXT_AS}{column.kind}"')
    return StoredColumn(sql, stored.type, getattr(arrow_type, "tz", None))


def clock_sql(seconds: str) -> str:
    """Seconds since midnight as text, such as 08:05:00 or 24:10:00."""
    return f"to_microseconds(floor({seconds} * 1e6)::BIGINT)::VARCHAR"


def _unwrapped(field: Any) -> tuple[Any, str, dict[str, str]]:
    """The type of a field's values, and the name and details of its extension type."""
    if field is None:
        return None, "", {}
    import pyarrow

    arrow_type, metadata = field.type, field.metadata or {}
    if pyarrow.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    # Until pandas has registered its types with Arrow, they are only in the field's metadata.
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    details = metadata.get(b"ARROW:extension:metadata", b"{}")
    if isinstance(arrow_type, pyarrow.BaseExtensionType):
        name = arrow_type.extension_name
        details = name.startswith("pandas.") and arrow_type.__arrow_ext_serialize__()
        arrow_type = arrow_type.storage_type
    return arrow_type, name, json.loads(details) if name.startswith("pandas.") else {}


def _seconds(sql: str, arrow_type: Any) -> str:
    """A count of a duration's units as seconds. Any other value stays as it is."""
    is_duration = str(arrow_type).startswith("duration")
    return f"({sql} / {_PER_SECOND[arrow_type.unit]})" if is_duration else sql


def _interval_text(sql: str, column: Column) -> str:
    """An SQL interval's seconds. A month has no fixed length, so "1 month" stays text."""
    seconds = (
        f"epoch_us({sql}) || 'e-6'"  # the same under either decimal mark
        if column.kind == "number"
        else rf"regexp_replace((epoch_us({sql}) / 1e6)::VARCHAR, '\.0$', '')"
    )
    if column.kind == "time":
        seconds = clock_sql(f"epoch({sql})")
    return f"CASE WHEN year({sql}) = 0 AND month({sql}) = 0 THEN {seconds} ELSE {sql}::VARCHAR END"
