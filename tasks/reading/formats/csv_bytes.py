"""Passes over a CSV file's bytes, for what DuckDB's scan of it would miss.

The scan leaves out empty lines unseen, yet one may set a second table apart:

    kind,n
    a,1           the row above the gap
                  a gap: a line of nothing but spaces, separators and quotes
    region,pop    the rows below it, which `Sheet` judges
    north,9

The first pass only learns whether there is a gap. Few files have one, and need the second.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tasks.reading.formats.compression import open_bytes
from tasks.reading.numbers import may_be_miscast

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BLOCK_BYTES = 1 << 18  # larger arrays would each be fresh memory from the system
_TAIL_BYTES = 1 << 15
_NEWLINE, _QUOTE = b'\n"'


@dataclass(frozen=True)
class ByteSurvey:
    tail: bytes  # where a footer would be
    casts_safely: bool  # whether the file is known to hold no text such as 1_2
    has_gaps: bool  # between two rows
    starts_with_digits: bool  # every line does, or with a sign, so none is a total or a note


@dataclass(frozen=True)
class CsvBytes:
    path: Path
    separator: bytes
    ends_lines_with_cr: bool
    has_quotes: bool
    head_size: int  # of the titles and the header, which are not looked at

    def survey(self, has_numbers: bool) -> ByteSurvey:
        """The file is read to its end, which verifies the checksum of a compressed one."""
        import numpy as np

        tail, size, first_gap = b"", 0, None
        casts_safely, starts_with_digits = has_numbers, True
        for block in self._blocks():
            casts_safely = casts_safely and not may_be_miscast(block)
            codes = np.frombuffer(block, np.uint8)
            if starts_with_digits:
                is_text = codes[1:] - ord("-") > ord("9") - ord("-")
                starts_with_digits = not (
                    block.endswith(b"\n") or (is_text & (codes[:-1] == _NEWLINE)).any()
                )
            if not starts_with_digits and first_gap is None and (gaps := self._gaps(codes)):
                first_gap = size + gaps[0]
            tail = block if len(block) >= _TAIL_BYTES else tail[-_TAIL_BYTES:] + block
            size += len(block)
        last_row_end = size - len(tail) + len(tail.rstrip(self._blanks + b"\n"))
        has_gaps = first_gap is not None and first_gap < last_row_end
        return ByteSurvey(tail, casts_safely, has_gaps, starts_with_digits)

    def around_gaps(self, is_data: re.Pattern[bytes]) -> Iterator[tuple[bytes, Iterator[bytes]]]:
        """The line above each gap and the lines below it, unless the first of those `is_data`."""
        import numpy as np

        before, quotes = b"", _Quotes(self.separator)
        for block, after in pairwise(chain(self._blocks(), [b""])):
            codes = np.frombuffer(block, np.uint8)
            gaps = self._gaps(codes)
            if self.has_quotes and (gaps or b'"' in block):
                gaps = quotes.outside(codes, gaps)
            text = before + block + after if gaps else b""
            for gap in (len(before) + place for place in gaps):
                below = text.find(b"\n", gap + 1) + 1
                if below and not is_data.match(text, below):
                    yield text[text.rfind(b"\n", 0, gap) + 1 : gap], _lines(text, below)
            before = block

    @property
    def _blanks(self) -> bytes:
        return b' \t\r"' + self.separator

    def _blocks(self) -> Iterator[bytes]:
        """Whole lines, each with the line end that comes before it."""
        rest = b"\n"
        with open_bytes(self.path) as file:
            file.read(self.head_size + len(BOM_UTF8) * file.peek(3).startswith(BOM_UTF8))
            while chunk := file.read(_BLOCK_BYTES):
                if self.ends_lines_with_cr:
                    chunk = chunk.replace(b"\r", b"\n")
                if (end := chunk.rfind(b"\n")) < 0:
                    rest += chunk
                else:
                    yield rest + memoryview(chunk)[:end]
                    rest = chunk[end:]
        if rest != b"\n":
            yield rest

    def _gaps(self, codes: "NDArray[Any]") -> list[int]:
        """The line end before each blank line. All lines are followed at once, byte by byte."""
        import numpy as np

        is_end = codes == _NEWLINE
        may_be_blank = (codes <= _QUOTE) | (codes == self.separator[0])
        candidates = is_end[:-2] & may_be_blank[1:-1] & (is_end[1:-1] | may_be_blank[2:])
        if not (candidates.any() or is_end[-1] or is_end[-2:][0]):
            return []
        is_blank = np.zeros(256, bool)
        is_blank[list(self._blanks)] = True
        starts = np.flatnonzero(np.concatenate([candidates, is_end[-2:]]))
        found, step = [], 1
        while len(starts):
            byte = codes.take(starts + step, mode="wrap")  # the block starts with a line end
            found += starts[byte == _NEWLINE].tolist()
            starts, step = starts[is_blank.take(byte)], step + 1
        return sorted(found)


class _Quotes:
    """Follows a file's quotes from block to block: an odd number so far means a quoted cell."""

    def __init__(self, separator: bytes) -> None:
        self._before_opening = list(b'\n"' + separator)
        self._count, self._are_paired = 0, True

    def outside(self, codes: "NDArray[Any]", positions: list[int]) -> list[int]:
        """Those that are in no quoted cell. After a lone quote, as in 5" nail, any may be."""
        import numpy as np

        quotes = np.flatnonzero(codes == _QUOTE)
        before = codes[quotes[self._count % 2 :: 2] - 1]
        self._are_paired &= bool(np.isin(before, self._before_opening).all())
        is_outside = (self._count + quotes.searchsorted(positions)) % 2 == 0
        self._count += len(quotes)
        return list(compress(positions, is_outside)) if self._are_paired else positions


def _lines(text: bytes, start: int) -> Iterator[bytes]:
    while start < len(text):
        end = text.find(b"\n", start) + 1 or len(text)
        yield text[start:end]
        start = end
