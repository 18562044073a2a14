"""A struct's field is a column, named by its path: `trip.pickup.lat`."""

from collections.abc import Iterable, Iterator
from typing import Any

from tasks.reading.database import Connection, quote_name
from tasks.reading.part import ReadRequest, StoredColumn, name_key


def leads_to_wanted(name: str, request: ReadRequest) -> bool:
    return request.lists_all or any(key.startswith(f"{name_key(name)}.") for key in request.keys)


def struct_fields(
    connection: Connection,
    table: str,
    columns: Iterable[tuple[str, StoredColumn]],
    request: ReadRequest,
) -> Iterator[tuple[str, StoredColumn]]:
    """The fields of a table's structs that lie on the way to a wanted column."""
    for path, stored in columns:
        if (
            stored.type.startswith("STRUCT")
            and stored.type.endswith(")")
            and leads_to_wanted(path, request)
        ):
            described = connection.run(f"DESCRIBE SELECT unnest({stored.sql}) FROM {table}")
            fields = [
                (f"{path}.{name}", StoredColumn(f"({stored.sql}).{quote_name(name)}", sql_type))
                for name, sql_type, *_ in described
            ]
            yield from fields
            yield from struct_fields(connection, table, fields, request)


def with_struct_fields(table: Any, request: ReadRequest) -> Any:
    """The same for an Arrow table, which gets them as further columns."""
    import pyarrow

    place = 0
    while place < table.num_columns:
        field = table.field(place)
        if pyarrow.types.is_struct(field.type) and leads_to_wanted(field.name, request):
            for inner, values in zip(field.flatten(), table.column(place).flatten(), strict=True):
                table = table.append_column(inner, values)
        place += 1
    return table
