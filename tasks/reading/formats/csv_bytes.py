"""One pass over a CSV file's bytes, for what DuckDB's scan of it would miss."""

from dataclasses import dataclass
from pathlib import Path

from tasks.reading.formats.compression import CHUNK_BYTES, is_compressed, open_bytes
from tasks.reading.numbers import may_be_miscast

_TAIL_BYTES = 1 << 15


@dataclass(frozen=True)
class ByteSurvey:
    tail: bytes  # where a footer would be
    is_whole: bool  # whether the tail is all of the file
    casts_safely: bool  # whether the file is known to hold no text such as 1_2


def survey_bytes(path: Path, has_numbers: bool) -> ByteSurvey:
    """A compressed file is read to its end, which verifies its checksum."""
    tail, size, casts_safely = b"", 0, has_numbers
    with open_bytes(path) as file:
        if not has_numbers and not is_compressed(path):
            size = file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        while chunk := file.read(CHUNK_BYTES):
            seam = tail[-2:] + chunk[:2]
            casts_safely = casts_safely and not may_be_miscast(seam) and not may_be_miscast(chunk)
            tail = (tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            size += len(chunk)
    return ByteSurvey(tail, size == len(tail), casts_safely)
