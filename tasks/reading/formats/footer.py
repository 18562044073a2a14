"""What stands below a table without being part of it: totals, notes and legends.

    Year  Rate
    2020  5.5            data
    2021  :              data
    Total 5.5            a total
                         a gap, which sets the rows below apart
    Key to signs         a heading, which starts a legend
    :     no figure      an entry of that legend
    Source: the city     a note

Rows are judged only here. DuckDB's scan just searches first cells for `marked_row` and
`MARKED_LONE_CELL`, to learn whether a file has rows that need judging.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from tasks.reading.cell_text import StoredNumber
from tasks.reading.formats.header import filled, is_value
from tasks.reading.numbers import is_number, read_number

_TOTAL = (
    r"\s*(?i:(?:grand |sub-? ?)?totals?|total g[eé]n[eé]ral|totaal|totale|sum|summe|gesamt"
    r"|insgesamt|gesamtergebnis|итого|всего|合计|总计|小计|合計|總計|総計|小計|합계)\s*[:：]?\s*"
)
_CREDIT_WORD = r"(?i:sources?|notes?|quelle|fuente|(?:数据|资料|資料)?[来來]源|注|备注)"
_CREDIT = rf"\s*{_CREDIT_WORD}\s*[:：].*"
_HEADING = (
    rf"\s*(?:{_CREDIT_WORD}|(?i:(?:key|l[eé]gende?|leyenda|explanations?)(?: (?:to|of) [\w ]+)?"
    r"|(?:foot|explanatory )notes?|(?:available |observation )?flags|special values?|symbols"
    r"|abbreviations|codes|definitions|zeichenerklärung|anmerkungen|fußnoten|notas|说明|凡例))"
    r"\s*[:：]?\s*"
)
_COMMENT = r"# .*"
_REMARK = r"\s*(?:[*#]+ .*|©.*|```|\x1a|\(\d+ rows?(?: affected)?\)|[-_=*]{4,})\s*"
_SIGN = r"[-–—.…:/*†‡#~^?<>!+×¹²³⁴⁵⁶⁷⁸⁹]{1,3}|[\[(]?(?:\d\d?|[a-z])[\])]|\[(?i:note) ?\d+\]"
_FOOTNOTE = rf"\s*(?:(?:{_SIGN}) +[^\d\s]|[*†‡¹²³⁴⁵⁶⁷⁸⁹]+[^\d\s]|\S{{1,4}} ?= ?[^\d\s]).+"
_PROSE = r"\s*(?:[^\d\s].*(?:[:：]| .* )|\d\d?\.? \S+ ).*"

# The only cell of a row that may be no data, wherever the row stands.
MARKED_LONE_CELL = f"{_HEADING}|{_REMARK}|{_FOOTNOTE}"

is_total, is_credit, is_comment, _is_heading, _is_remark, _is_sign, _is_footnote, _is_prose = (
    re.compile(pattern, re.DOTALL).fullmatch
    for pattern in (_TOTAL, _CREDIT, _COMMENT, _HEADING, _REMARK, _SIGN, _FOOTNOTE, _PROSE)
)
is_credit_or_sign = re.compile(rf"{_CREDIT}|\s*(?:{_SIGN})?\s*", re.DOTALL).fullmatch

YEAR = r"(?:19|20)\d\d"
_is_year = re.compile(YEAR).fullmatch

MOST_CELLS_IN_A_NOTE = 3
ROWS_FOR_SHAPE = 30


def marked_row(totals: bool) -> str:
    """A pattern for the first cell of a row that may be no data, whatever its other cells."""
    return f"{_TOTAL}|{_CREDIT}" if totals else _CREDIT


class RowRole(Enum):
    """What a row is if no data follows it."""

    DATA = auto()
    NOTE = auto()  # or a subheading, or a row with only a name, if data does follow
    HEADING = auto()
    ENTRY = auto()  # of a legend, or a footnote
    ODD = auto()  # unlike the table's rows, yet no evident note
    FOREIGN = auto()  # the same, with words and no value where the table has values


class TableShape:
    """What a table's first rows have in common, by which later rows are judged."""

    def __init__(
        self, header: list[str], rows: Sequence[list[str]], is_absent: Callable[[str], object]
    ) -> None:
        width = len(header)
        self._rows = [row for row in rows[:ROWS_FOR_SHAPE] if width == 1 or filled(row[1:])]
        self._header, self._width, self._is_absent = header, width, is_absent
        self._seen = {cell for row in rows for cell in enumerate(row) if cell[1].strip()}
        self._has_short_rows = any(len(row) < width for row in self._rows)
        # Such as "1) Agree", which is then no footnote.
        self._has_numbered_labels = any(_is_footnote(row[0]) for row in self._rows)

    @cached_property
    def _always_filled(self) -> list[int]:
        places = range(self._width if self._rows else 0)
        return [i for i in places if all(_cell(row, i).strip() for row in self._rows)]

    @cached_property
    def _value_tests(self) -> dict[int, Callable[[str], bool]]:
        """For each column that mostly holds numbers or dates, the test that those pass."""
        tests: dict[int, Callable[[str], bool]] = {}
        for place in range(self._width):
            present = [cell for row in self._rows if not self._is_absent(cell := _cell(row, place))]
            for test in (is_number, is_value):
                if 2 * sum(map(test, present)) > len(present):
                    tests[place] = test
                    break
        return tests

    def role(self, cells: list[str], apart: bool, in_legend: bool = False) -> RowRole:
        """`apart` is true below a gap, a total or a note, and `in_legend` below a heading."""
        if not apart and len(cells) > 1 and cells[1].strip() and not is_credit_or_sign(cells[0]):
            return RowRole.DATA  # nearly every row
        written = filled(cells)
        is_lone = len(written) == 1 and (apart or bool(cells[0].strip()))
        if is_credit(cells[0]) and not (is_lone and _is_heading(cells[0])):
            return RowRole.NOTE
        if is_lone and (role := self._role_of_lone_cell(cells, written[0], apart, in_legend)):
            return role
        sign = written[0].strip()
        is_pair = len(written) == 2 or (len(written) == 3 and written[1].strip() in ("=", "-", ":"))
        if not apart and not (is_pair and _is_sign(sign)):
            return RowRole.DATA

        has_value, has_words = self._values_and_words(cells)
        if has_value and not has_words:
            return RowRole.DATA
        if not apart:
            return RowRole.ENTRY if has_words and not has_value else RowRole.DATA
        is_unlike = has_words or any(not _cell(cells, i).strip() for i in self._always_filled)
        if is_pair and is_unlike and _is_heading(sign):
            return RowRole.HEADING
        if is_pair and not is_value(written[-1]) and not self._is_absent(written[-1]):
            is_flag = len(sign) == 1 and sign.islower()
            if in_legend or _is_sign(sign) or (is_unlike and (is_flag or sign.endswith(":"))):
                return RowRole.ENTRY
        if has_words and not has_value and not is_lone:
            return RowRole.FOREIGN
        return RowRole.ODD if is_unlike and (self._value_tests or is_lone) else RowRole.DATA

    def is_other_header(
        self, cells: list[str], above: Iterable[list[str]], below: Iterable[list[str]]
    ) -> bool:
        """Whether a row below a gap heads another table, though `role` may find it like this one.

        `above` is the row before the gap, and `below` are the first rows up to the next one.
        """
        if self._width == 1 or len(cells) < 2 or not all(map(str.strip, cells[1:])):
            return False
        if self._value_tests:
            names = [_cell(cells, i) for i in self._value_tests]
            if not cells[0].strip() and self._values_and_words(cells) == (False, True):
                return True  # its corner is empty
            is_own = cells[1:] == self._header[1:] and self._seen.isdisjoint(enumerate(cells))
            return is_own or self._are_years_as_names(names)
        # Among words, a header's are found in no other row, and the rows below it are new too.
        own = set(enumerate(cells))
        if not self._seen.isdisjoint(own) or any(map(is_value, cells)):
            return False
        earlier = self._seen.union(*map(enumerate, above))
        rows = list(below)
        later = {cell for row in rows for cell in enumerate(row) if cell[1].strip()}
        is_new = own.isdisjoint(earlier | later) and later.isdisjoint(earlier)
        return is_new and len(rows) > 1 and (_has_repeats(self._rows) or _has_repeats(rows))

    def _are_years_as_names(self, cells: list[str]) -> bool:
        """Whether cells are evenly spaced years, or years and words, where the table has none."""
        years = [int(cell) for cell in cells if _is_year(cell)]
        words = [c for c in cells if years and not is_value(c) and not self._is_absent(c)]
        steps = {later - year for year, later in pairwise(years)}
        return (
            len(years) + len(words) == len(cells) > 1
            and len(steps) < 2
            and all(0 < abs(step) <= 10 for step in steps)
            and not any(_is_year(_cell(row, i)) for row in self._rows for i in self._value_tests)
        )

    def _role_of_lone_cell(
        self, cells: list[str], text: str, apart: bool, in_legend: bool
    ) -> RowRole | None:
        if is_value(text) or (self._is_absent(text) and not _is_remark(text)):
            return None
        is_short = len(cells) < self._width and not self._has_short_rows
        is_unlike = apart or is_short or 0 in self._value_tests
        if _is_heading(text) and (is_unlike or text.rstrip().endswith((":", "："))):
            return RowRole.HEADING
        if self._width == 1 and not (apart and (in_legend or 0 in self._value_tests)):
            return RowRole.NOTE if text == "```" else RowRole.DATA  # any text may be a label
        if _is_footnote(text) and not is_comment(text) and (apart or not self._has_numbered_labels):
            return RowRole.ENTRY
        if _is_remark(text) or (is_unlike and _is_prose(text)) or (in_legend and self._width > 1):
            return RowRole.NOTE
        return None

    def _values_and_words(self, cells: list[str]) -> tuple[bool, bool]:
        """Whether the columns of numbers and dates hold any of those, and anything else."""
        fits = [
            test(cell)
            for place, test in self._value_tests.items()
            if not self._is_absent(cell := _cell(cells, place))
        ]
        return any(fits), not all(fits)


def _cell(cells: Sequence[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _has_repeats(rows: Sequence[list[str]]) -> bool:
    """Whether a column holds each of its labels twice or more, on average."""
    return any(2 * len(set(column)) <= len(rows) for column in zip(*rows, strict=False))


def adds_up(cells: Sequence[str], above: Iterable[Sequence[str]], tolerance: float) -> list[bool]:
    """For each number in a row but 0, whether it is the sum of several rows above it."""
    stated = {(i, mark): _number(cell, mark) for i, cell in enumerate(cells) for mark in ".,"}
    sums = {place: 0.0 for place, number in stated.items() if number}
    count = 0
    for row in above:
        count += 1
        for i, mark in sums:
            sums[i, mark] += _number(_cell(row, i), mark)
    agreeing = {p[0] for p in sums if math.isclose(sums[p], stated[p], rel_tol=tolerance)}
    return [count > 1 and i in agreeing for i in {i for i, _ in sums}]


def _number(cell: str, mark: str) -> float:
    return read_number(cell, "." if isinstance(cell, StoredNumber) else mark) or 0.0
