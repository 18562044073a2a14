"""pandas, Polars and Arrow frames. Only the wanted columns are handed to DuckDB, as Arrow."""

from contextlib import suppress
from typing import Any

from tasks.errors import DataError
from tasks.reading.cell_text import cell_text, for_kind
from tasks.reading.database import Connection
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn
from tasks.reading.source import Kind

FRAME = "the data frame"


def open_frame(connection: Connection, frame: Any, request: ReadRequest) -> Part:
    import pyarrow

    libraries = {base.__module__.partition(".")[0] for base in type(frame).__mro__}
    if "pandas" in libraries and hasattr(frame, "columns"):
        arrays, length = _from_pandas(frame, request), len(frame)
    elif "polars" in libraries and hasattr(frame, "lazy"):
        arrays, length = _from_polars(frame.lazy(), request)
    elif isinstance(frame, pyarrow.Table | pyarrow.RecordBatch):
        arrays = [frame.column(i) for i in request.positions(frame.column_names, FRAME)]
        length = frame.num_rows
    else:
        raise DataError(
            f"cannot read a {type(frame).__name__}. Give a path or a pandas, Polars or Arrow frame."
        )
    named = {f"f{i}": array for i, array in enumerate(arrays or [pyarrow.nulls(length)])}
    connection.register("frame", pyarrow.table(named))
    fields = (
        StoredColumn(name, stored, getattr(array.type, "tz", None))
        for (name, stored, *_), array in zip(connection.run("DESCRIBE frame"), arrays, strict=False)
    )
    return Part(FRAME, FileScan("frame", tuple(fields)))


def _from_polars(frame: Any, request: ReadRequest) -> tuple[list[Any], int]:
    header = frame.collect_schema().names()
    names = [header[i] for i in request.positions(header, FRAME)]
    collected = frame.select(list(dict.fromkeys(names or header[:1]))).collect()
    return [collected[name].to_arrow() for name in names], collected.height


def _from_pandas(frame: Any, request: ReadRequest) -> list[Any]:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    header = [str(name) for name in (*frame.columns, *levels)]
    width = len(frame.columns)
    return [
        _from_series(
            frame.iloc[:, i] if i < width else frame.index.get_level_values(levels[i - width]),
            column.kind,
        )
        for i, column in zip(request.positions(header, FRAME), request.columns, strict=True)
    ]


def _from_series(series: Any, kind: Kind) -> Any:
    import pyarrow
    from pandas.api.types import infer_dtype

    stored = series.dtype.name
    is_text = infer_dtype(getattr(series.dtype, "categories", series)) == "string"
    if is_text or not stored.startswith(("object", "category", "period", "interval", "float16")):
        with suppress(pyarrow.ArrowException, TypeError):
            return pyarrow.array(series, from_pandas=True)
    # These may mix types or offsets from cell to cell, or have no Arrow type that DuckDB knows.
    cells = zip(series, series.isna(), strict=True)
    texts = [None if absent else for_kind(cell_text(value), kind) for value, absent in cells]
    return pyarrow.array(texts, pyarrow.string())
