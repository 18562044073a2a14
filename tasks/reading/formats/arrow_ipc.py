"""Arrow's own files and streams, and Feather. Only a file's wanted columns are read."""

from pathlib import Path
from typing import Any, BinaryIO

from tasks.reading.database import Connection
from tasks.reading.formats.compression import damaged
from tasks.reading.formats.frames import open_frame
from tasks.reading.formats.structs import leads_to_wanted
from tasks.reading.part import Part, ReadRequest, name_key

SUFFIXES = (".arrow", ".arrows", ".feather", ".ipc")
MAGIC = b"ARROW1\0\0"


def open_arrow(connection: Connection, path: Path, request: ReadRequest) -> Part:
    import pyarrow

    try:
        with path.open("rb") as file:  # not mapped: a file cut meanwhile would crash the process
            table = _read(file, request)
        table.validate(full=True)  # DuckDB trusts its offsets
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise damaged(path, error) from None
    return open_frame(connection, table, request, str(path))


def _read(file: BinaryIO, request: ReadRequest) -> Any:
    from pyarrow import feather, ipc

    start = file.read(len(MAGIC))
    file.seek(0)
    if start.startswith(b"FEA1"):
        return feather.read_table(file)
    open_reader = ipc.open_file if start == MAGIC else ipc.open_stream
    schema = open_reader(file).schema
    places = [
        place
        for place, name in enumerate(schema.names)
        if name_key(name) in request.keys or leads_to_wanted(name, request)
    ]
    found = [name for name in schema.names if name_key(name) in request.keys]
    if len(places) == len(found) and not request.is_met_by(found):
        return schema.empty_table()  # for the error to choose among all its names
    file.seek(0)
    return open_reader(file, options=ipc.IpcReadOptions(included_fields=places or [0])).read_all()
