"""pandas, Polars and Arrow frames. The wanted columns become one Arrow table.

DuckDB reads that table directly, or as a Parquet file if the site is in another process. So it
holds only types that both can take; any other column becomes text, cell by cell.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from tasks.errors import DataError
from tasks.reading.cell_text import cell_text, for_kind
from tasks.reading.database import Connection, new_name
from tasks.reading.formats.logical_types import TEXT_AS, logical_column
from tasks.reading.formats.structs import with_struct_fields
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn
from tasks.reading.source import Kind

FRAME = "the data frame"


def open_frame(connection: Connection, frame: Any, request: ReadRequest, name: str = FRAME) -> Part:
    import pyarrow

    table, view = wanted_table(frame, request, name), new_name()
    arrays = {f"f{i}": _as_parquet_stores_it(array) for i, array in enumerate(table.columns)}
    connection.register(view, pyarrow.table(arrays))
    stored = [
        StoredColumn(sql, sql_type) for sql, sql_type, *_ in connection.run(f"DESCRIBE {view}")
    ]
    fields = (
        logical_column(stored[i], column, name, table.field(i))
        for i, column in zip(
            request.positions(table.column_names, name), request.columns, strict=True
        )
    )
    return Part(name, FileScan(view, tuple(fields)))


def wanted_table(frame: Any, request: ReadRequest, name: str = FRAME) -> Any:
    """The wanted columns under the frame's own names. No other column is looked at."""
    import pyarrow

    libraries = {base.__module__.partition(".")[0] for base in type(frame).__mro__}
    if "pandas" in libraries and hasattr(frame, "columns"):
        fields, length = _from_pandas(frame, request), len(frame)
    elif "polars" in libraries and hasattr(frame, "lazy"):
        fields, length = _from_polars(frame.lazy(), request)
    elif isinstance(frame, pyarrow.Table | pyarrow.RecordBatch):
        frame = with_struct_fields(pyarrow.table(frame), request)
        wanted = _kinds_by_position(frame.column_names, request, name).items()
        fields = [(frame.field(i), _from_arrow(frame.column(i), kinds)) for i, kinds in wanted]
        length = frame.num_rows
    else:
        raise DataError(
            f"cannot read a {type(frame).__name__}. Give a path or a pandas, Polars or Arrow frame."
        )
    if not fields:
        return pyarrow.table({"present": pyarrow.nulls(length)})
    # An Arrow field is kept for its metadata, which may name an extension type.
    schema = pyarrow.schema(
        field.with_type(array.type) if isinstance(field, pyarrow.Field) else (field, array.type)
        for field, array in fields
    )
    return pyarrow.table([array for _, array in fields], schema=schema)


def _kinds_by_position(
    header: list[str], request: ReadRequest, name: str = FRAME
) -> dict[int, set[Kind]]:
    kinds: dict[int, set[Kind]] = {}
    for position, column in zip(request.positions(header, name), request.columns, strict=True):
        kinds.setdefault(position, set()).add(column.kind)
    return kinds


def _from_polars(frame: Any, request: ReadRequest) -> tuple[list[tuple[Any, Any]], int]:
    import polars

    try:
        header = frame.collect_schema().names()
        wanted = {header[i]: kinds for i, kinds in _kinds_by_position(header, request).items()}
        collected = frame.select(
            polars.nth(header.index(name)) for name in wanted or header[:1]
        ).collect()
    except (polars.exceptions.PolarsError, OSError) as error:
        raise DataError(f"cannot compute {FRAME}: {error}") from None

    def converted(name: str) -> tuple[Any, Any]:
        if str(collected[name].dtype) in ("Object", "Int128", "UInt128"):  # Arrow has none of these
            return name, _as_text(collected[name].to_list(), wanted[name])
        table = collected[name].to_frame().to_arrow()
        return table.field(0), _from_arrow(table.column(0), wanted[name])

    return list(map(converted, wanted)), collected.height


def _from_pandas(frame: Any, request: ReadRequest) -> list[tuple[Any, Any]]:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    header = [str(name) for name in (*frame.columns, *levels)]
    width = len(frame.columns)

    def series(i: int) -> Any:
        return frame.iloc[:, i] if i < width else frame.index.get_level_values(levels[i - width])

    wanted = _kinds_by_position(header, request)
    return [(header[i], _from_series(series(i), kinds)) for i, kinds in wanted.items()]


def _from_series(series: Any, kinds: Collection[Kind]) -> Any:
    import pyarrow
    from pandas.api.types import infer_dtype

    if series.dtype.name == "category" and infer_dtype(series.dtype.categories) != "string":
        codes = series.array.codes
        return _from_series(series.dtype.categories, kinds).take(
            pyarrow.array(codes, mask=codes < 0)
        )
    if series.dtype.name.startswith("Sparse"):
        return _from_arrow(pyarrow.array(series.to_numpy(), from_pandas=True), kinds)
    # Other objects may mix types or offsets from cell to cell, which Arrow would even out.
    if series.dtype.name != "object" or infer_dtype(series) == "string":
        with suppress(pyarrow.ArrowException, TypeError):
            return _from_arrow(pyarrow.array(series, from_pandas=True), kinds)
    cells = zip(series, series.isna(), strict=True)
    return _as_text((None if absent else value for value, absent in cells), kinds)


def _from_arrow(array: Any, kinds: Collection[Kind]) -> Any:
    import pyarrow
    from pyarrow import types

    stored = array.type
    if types.is_run_end_encoded(stored):
        import pyarrow.compute

        return _from_arrow(pyarrow.compute.run_end_decode(array), kinds)
    if types.is_dictionary(stored) and "string" not in str(stored.value_type):
        chunks = getattr(array, "chunks", [array])
        decoded = [chunk.dictionary_decode() for chunk in chunks]
        return _from_arrow(pyarrow.chunked_array(decoded, stored.value_type), kinds)
    if types.is_float16(stored):
        return array.cast(pyarrow.float32())
    if types.is_interval(stored):
        return _as_text(map(_as_duration, array.to_pylist()), kinds)
    if types.is_union(stored) or types.is_decimal256(stored) or getattr(stored, "scale", 0) < 0:
        return _as_text(array.to_pylist(), kinds)
    return array


def _as_duration(interval: Any) -> object:
    if interval is None or interval.months:
        return interval and f"{interval.months} months {interval.days} days"
    return timedelta(days=interval.days, microseconds=interval.nanoseconds / 1000)


def _as_text(values: Iterable[object], kinds: Collection[Kind]) -> Any:
    import pyarrow

    texts = [cell_text(value) for value in values]
    members = {
        TEXT_AS + kind: pyarrow.array([for_kind(text, kind) for text in texts], pyarrow.string())
        for kind in sorted(kinds)
    }
    return pyarrow.StructArray.from_arrays(list(members.values()), list(members))


def _as_parquet_stores_it(array: Any) -> Any:
    """Durations as counts, since DuckDB would round them to microseconds."""
    import pyarrow

    def counted(stored: Any) -> Any:
        return pyarrow.int64() if pyarrow.types.is_duration(stored) else stored

    if getattr(array.type, "extension_name", "") == "pandas.interval":
        return array.cast(array.type.storage_type).cast(
            pyarrow.struct((end.name, counted(end.type)) for end in array.type.storage_type)
        )
    return array.cast(pyarrow.int64()) if pyarrow.types.is_duration(array.type) else array
