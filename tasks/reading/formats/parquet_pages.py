"""Verifying the checksums of Parquet pages, which DuckDB ignores.

A column chunk is a run of pages. Each is a header, in Thrift's compact encoding, and a body:

    15 00      field 1, the page's type: data
    15 50      field 2, its size decompressed: 40
    15 2c      field 3, the size of the body: 22
    15 ...     field 4, optional: the CRC-32 of the body
    1c ... 00  field 5, a struct that describes the values
    00         the header's end

A body that is compressed with gzip also ends in a CRC of its own. Only the headers are decoded, so
this takes a fraction of the time of pyarrow's check, which decodes every value.
"""

import io
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, BinaryIO

from tasks.errors import DataError
from tasks.reading.database import Connection
from tasks.reading.formats.compression import damaged, decompressed
from tasks.reading.formats.text_file import path_sql

_FIRST_PAGE = 4  # after the bytes PAR1
_GZIP_MAGIC = b"\x1f\x8b\x08"
# Fields of a page's header, and of its struct for a data page of version 2.
_BODY_SIZE, _CRC, _DATA_V2 = 3, 4, 8
_LEVEL_SIZES, _IS_COMPRESSED = (5, 6), 7
# Thrift's types.
_BOOLEANS, _INTEGERS, _BINARY, _STRUCT = (1, 2), (4, 5, 6), 8, 12

Header = dict[int, Any]


def verify_pages(connection: Connection, path: Path, columns: Collection[str]) -> None:
    """Check the pages of some columns, if the first page shows that the writer left checksums."""
    with path.open("rb") as file:
        file.seek(_FIRST_PAGE)
        try:
            header, body = _page(file)
        except (ValueError, LookupError):
            header, body = {_CRC: None}, b""  # no page at all, or damage: the footer tells which
        if _CRC not in header and not _values(header, body).startswith(_GZIP_MAGIC):
            return
        chunks = connection.run(
            "SELECT path_in_schema, coalesce(nullif(dictionary_page_offset, 0), data_page_offset), "
            f"total_compressed_size, compression FROM parquet_metadata({path_sql(path)}) "
            "WHERE num_values > 0"
        )
        for name, start, size, codec in chunks:
            dotted = f"{name}.".replace(", ", ".")
            if any(dotted.startswith(f"{column}.".replace(", ", ".")) for column in columns):
                file.seek(start)
                try:
                    while file.tell() < start + size:
                        _verify(*_page(file), codec, path)
                except (ValueError, LookupError, OSError, DataError):
                    raise damaged(path, f"a page of column {name!r} fails its checksum") from None


def _verify(header: Header, body: bytes, codec: str, path: Path) -> None:
    if _CRC in header:
        if zlib.crc32(body) != header[_CRC] & 0xFFFFFFFF:
            raise ValueError
    elif codec == "GZIP":
        with decompressed(io.BytesIO(_values(header, body)), ".gz", path) as values:
            values.read()


def _values(header: Header, body: bytes) -> bytes:
    """The compressed part of a body. In version 2, uncompressed levels come first."""
    layout = header.get(_DATA_V2, {})
    is_compressed = layout.get(_IS_COMPRESSED, True)
    return body[sum(layout.get(field, 0) for field in _LEVEL_SIZES) :] if is_compressed else b""


def _page(file: BinaryIO) -> tuple[Header, bytes]:
    header = _struct(file)
    size = header[_BODY_SIZE]
    if not isinstance(size, int) or not 0 <= size < 1 << 31:
        raise ValueError(size)
    return header, file.read(size)


def _struct(file: BinaryIO) -> Header:
    fields: Header = {}
    number = 0
    while byte := file.read(1)[0]:
        step, kind = divmod(byte, 16)
        number = number + step if step else _signed(file)
        if kind in _BOOLEANS:
            fields[number] = kind == _BOOLEANS[0]
        elif kind in _INTEGERS:
            fields[number] = _signed(file)
        elif kind == _BINARY:
            file.seek(_unsigned(file), 1)
        elif kind == _STRUCT:
            fields[number] = _struct(file)
        else:
            raise ValueError(kind)
    return fields


def _unsigned(file: BinaryIO) -> int:
    """A varint: seven bits a byte, lowest first, with the high bit set on all but the last."""
    value = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError(value)


def _signed(file: BinaryIO) -> int:
    zigzag = _unsigned(file)
    return (zigzag >> 1) ^ -(zigzag & 1)
