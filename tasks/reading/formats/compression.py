"""A file's bytes, decompressed. Reading them to the end verifies every checksum."""

import bz2
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tasks.errors import DataError

CHUNK_BYTES = 1 << 20


class _Streams(io.RawIOBase):
    """The streams of a bzip2 or xz file, end to end.

    `bz2.open` and `lzma.open` take a later stream whose start is damaged for the end of the file.
    """

    def __init__(self, file: BinaryIO, decompressor: Callable[[], Any]) -> None:
        self._file, self._start_stream, self._stream = file, decompressor, decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data
                while not (packed := packed.lstrip(b"\0")):  # zeros may pad a stream
                    if not (packed := self._file.read(io.DEFAULT_BUFFER_SIZE)):
                        return 0
                self._stream = self._start_stream()
            elif self._stream.needs_input and not (packed := self._file.read(CHUNK_BYTES)):
                raise EOFError("it ends in the middle of a compressed stream")
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)


_STREAM_DECOMPRESSORS = {".bz2": bz2.BZ2Decompressor, ".xz": lzma.LZMADecompressor}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (".gz", *_STREAM_DECOMPRESSORS)


def damaged(path: Path, cause: object) -> DataError:
    return DataError(f"cannot read {path}, which is damaged: {cause}. Copy or export it again.")


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb") as file:
        if not is_compressed(path):
            yield file
            return
        with decompressed(file, path.suffix.lower(), path) as data:
            yield data


@contextmanager
def decompressed(file: BinaryIO, suffix: str, path: Path) -> Iterator[io.BufferedReader]:
    """`file` is all of `path`, or a part of it."""
    # Three times as fast as `gzip`, which matters since DuckDB unpacks the same bytes again.
    from isal import igzip, isal_zlib

    bad_deflate: Any = isal_zlib.error
    streams = _STREAM_DECOMPRESSORS.get(suffix)
    try:
        yield io.BufferedReader(_Streams(file, streams) if streams else igzip.open(file))
    except (OSError, EOFError, lzma.LZMAError, bad_deflate) as error:
        raise damaged(path, error) from None


def verify_compressed(path: Path) -> None:
    with open_bytes(path) as file:
        while file.read(CHUNK_BYTES):
            pass
