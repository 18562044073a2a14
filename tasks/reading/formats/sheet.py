"""The table inside a sheet that was laid out for people: below titles, above totals and notes.

    1  Fares of May        a title, above the header
    2  name   fare         the header, found by the wanted names
    3         [EUR]        units
    4  Ann    1.5          yields (4, ["1.5"]) if `fare` is wanted
    5  Bo     3            yields (5, ["3"])
    6  Total  4.5          left out, since it adds up

A row that looks like a note is held back until the next row of data, or the end, shows what it was.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import dropwhile, islice, takewhile

from tasks.errors import DataError
from tasks.reading.cell_text import UnsavedFormula, any_of, is_missing
from tasks.reading.formats.footer import (
    MOST_CELLS_IN_A_NOTE,
    ROWS_FOR_SHAPE,
    RowRole,
    TableShape,
    adds_up,
    is_comment,
    is_credit,
    is_credit_or_sign,
    is_total,
)
from tasks.reading.formats.header import HEADER_ROWS, filled, find_header, is_value
from tasks.reading.inference import holds_only
from tasks.reading.numbers import is_number
from tasks.reading.part import Part, ReadRequest, Record, Records, name_key
from tasks.reading.source import setting

HEAD_ROWS = HEADER_ROWS + 200
TAIL_ROWS = 100

_is_number_or_date = re.compile(r"[-\d.,:/T ]+").fullmatch
_is_unit = re.compile(r"\s*(\[.*\]|\(\D.*\)|:?-+:?|[$€£¥%‰]|°[CF]?)\s*").fullmatch


class Sheet:
    """Rows of text, from a delimited file or a workbook."""

    def __init__(self, name: str, records: Records, request: ReadRequest) -> None:
        self.name, self._records, self._request = name, records, request
        self._options = request.options
        self.may_have_totals = self._options.totals != "keep"
        declared = [value for column in request.columns for value in column.missing]
        self._is_declared = re.compile(any_of([*declared, *self._options.missing])).fullmatch
        head = list(islice(self._unskipped(), HEAD_ROWS))
        if self._options.header:
            self.start, self.header = 0, list(self._options.header)
        elif any(filled(cells) for _, cells in head):
            self.start = find_header(head, request) + 1
            self.header = head[self.start - 1][1]
        else:
            raise DataError(
                f"{name} is empty. Export it again; a file with no rows needs a header."
            )
        try:
            self.positions = request.positions(self.header, name)
        except DataError as error:
            raise type(error)(f"{error}{self._other_header(head)}") from None
        if self._has_units(head[self.start :]):
            self.start += 1
        self._head = [cells for _, cells in head[self.start :]]
        self.first_rows = list(filter(_is_written, self._head))
        above_gap = takewhile(_is_written, dropwhile(lambda row: not _is_written(row), self._head))
        self._shape = TableShape(self.header, list(above_gap), self._is_absent)

    def part(self, english_marks: str) -> Part:
        return Part(self.name, None, self._wanted_cells, self.sample, self.positions, english_marks)

    @cached_property
    def sample(self) -> list[list[str]]:
        """The columns of the first rows that are plainly data."""

        def is_typical(cells: list[str]) -> bool:
            alone = len(self.header) > 1 and not _is_written(cells[1:])
            return not (alone or cells == self.header or is_total(cells[0]))

        data = (cells for cells, role in self._head_roles if role is RowRole.DATA)
        return _columns(list(filter(is_typical, data)), len(self.header))

    def are_plain_rows(self, last_rows: Sequence[list[str]] = ()) -> bool:
        """Whether the first rows, and some from the end, are all data of the header's width."""
        # The last rows may begin inside a long footer, which they have left once data follows.
        start = last_rows[0] if last_rows else []
        last = list(self._roles(last_rows, apart=len(filled(start)) <= MOST_CELLS_IN_A_NOTE))
        from_data = list(dropwhile(lambda judged: judged[1] is not RowRole.DATA, last))
        judged = [*self._head_roles, *(from_data or last)]
        return all(
            role is RowRole.DATA and len(cells) == len(self.header) for cells, role in judged
        )

    def may_mark_a_row(self, first: str) -> bool:
        """Whether a full row among data may be something else, by its first cell."""
        return bool(is_total(first) or is_credit_or_sign(first) or _bare(first) in self._names)

    def is_data(self, cells: list[str]) -> bool:
        """Whether a row is plainly data, if the row above it is."""
        written = filled(cells)
        return (
            bool(written)
            and not is_total(written[0])
            and _bare(written[0]) not in self._names
            and self._shape.role(cells, apart=False) is RowRole.DATA
        )

    @cached_property
    def _names(self) -> set[str]:
        return {cell.strip().lower() for cell in self.header}

    def goes_on(self, above: Iterable[list[str]], below: Iterator[list[str]]) -> bool:
        """Whether the rows below a gap can be taken for the table's, unjudged."""
        rows = islice(below, ROWS_FOR_SHAPE + 1)
        for cells, role in self._roles(rows, apart=True):
            if self._shape.is_other_header(cells, above, takewhile(_is_written, rows)):
                return False
            if role not in (RowRole.NOTE, RowRole.ODD):  # above more data, those are data too
                return role is RowRole.DATA
        return True

    @cached_property
    def _head_roles(self) -> list[tuple[list[str], RowRole]]:
        return list(self._roles(self._head, apart=False))

    def _roles(self, rows: Iterable[list[str]], apart: bool) -> Iterator[tuple[list[str], RowRole]]:
        in_legend = False
        for cells in rows:
            if _is_written(cells):
                role = self._shape.role(cells, apart, in_legend)
                yield cells, role
                apart = role is not RowRole.DATA
                in_legend = apart and (in_legend or role is RowRole.HEADING)
            else:
                apart = True

    def _is_absent(self, cell: str) -> bool:
        return bool(is_missing(cell) or self._is_declared(cell))

    @cached_property
    def always_starts_filled(self) -> bool:
        return all(cells[0].strip() for cells in self.first_rows[:-1])

    def _other_header(self, head: Sequence[Record]) -> str:
        for number, cells in head[self.start :]:
            if self._request.is_met_by(cells):
                return f" If row {number} is the header, leave out the rows above with `skip`."
        return ""

    def _unskipped(self) -> Iterator[Record]:
        skip = set(self._options.skip)
        return (r for r in self._records() if r[0] not in skip) if skip else self._records()

    def _has_units(self, rows: Sequence[Record]) -> bool:
        """Whether the row below the header holds units, or a ruled line."""
        if not rows or not (written := filled(rows[0][1])):
            return False
        number, first = rows[0]
        if any(map(is_value, written)) or first == self.header:
            return False
        columns = _columns([cells for _, cells in rows[1:11]], len(first))
        above_values = [c for c, below in zip(first, columns, strict=True) if _are_values(below)]
        if all(map(_is_unit, written)) and (filled(above_values) or "---" in written[0]):
            return True
        words = {cell for cell in above_values if not self._is_absent(cell)}
        has_gaps = any(is_missing(cell) and cell.strip() != "-" for cell in above_values)
        if len(words) > 1 and not has_gaps:  # a dash may stand for no unit
            raise DataError(
                f"{self.name}, row {number}: {min(words)!r} stands above a column of values, like "
                f"a unit. Leave the row out with {setting('skip', number)} or, if it is data, "
                "list such words under the setting `missing`."
            )
        return False

    def _body(self) -> Iterator[tuple[int, list[str], bool]]:
        """Rows that are neither empty nor a header, and whether an empty one came before."""
        after_gap = False
        for number, cells in islice(self._unskipped(), self.start, None):
            if not "".join(cells).strip():
                after_gap = True
            elif _bare(cells[0]) not in self._names or not self._repeats(number, cells):
                yield number, cells, after_gap
                after_gap = False

    def _repeats(self, number: int, cells: list[str]) -> bool:
        """Whether a row is the header again, as where files were joined end to end."""
        if len(self.header) == 1:
            return cells[0].lstrip("\ufeff") == self.header[0]
        own, header = (
            [name_key(cell).strip('"') for cell in filled(row)] for row in (cells, self.header)
        )
        if own != header and sorted(own) == sorted(header):
            raise DataError(
                f"{self.name}, row {number}: a second header, with the columns in another order. "
                "Put each table in a file of its own."
            )
        return own == header

    def _data(self) -> Iterator[Record]:
        """The body without totals, notes and legends."""
        held: list[tuple[Record, RowRole]] = []
        total, in_legend = None, False
        body, above = _Lookahead(self._body()), [""]

        def role_of(cells: list[str], apart: bool) -> RowRole:
            role = self._shape.role(cells, apart, in_legend)
            may_head = apart and role in (RowRole.DATA, RowRole.ODD)
            if may_head and self._shape.is_other_header(cells, [above], body.until_gap()):
                return RowRole.FOREIGN
            return role

        for number, cells, after_gap in body:
            apart = after_gap or bool(total or held)
            if not apart and cells[0][:1].isdigit() and _is_number_or_date(cells[0]):
                above = cells
                yield number, cells  # most rows of most large files, so spared the patterns
                continue
            first = cells[0] if cells[0].strip() else filled(cells)[0]
            if self.may_have_totals and is_total(first) and any(map(is_number, cells)):
                if total and not self._options.totals:
                    raise self._unsure(total)
                total = number, cells
            elif (role := role_of(cells, apart)) is not RowRole.DATA:
                held.append(((number, cells), role))
                in_legend = in_legend or role is RowRole.HEADING
            else:
                if total and not self._options.totals:
                    raise self._unsure(total)
                if held:
                    yield from self._data_among(held, is_end=False)
                    held, in_legend = [], False
                total, above = None, cells
                yield number, cells
        if total and not self._options.totals and not self._is_evident(total):
            raise self._unsure(total)
        yield from self._data_among(held, is_end=True)

    def _data_among(self, held: list[tuple[Record, RowRole]], is_end: bool) -> Iterator[Record]:
        """Of rows that were held back, at the sheet's end or above more data."""
        for (number, cells), role in held:
            if role is RowRole.NOTE:
                is_remark = is_comment(cells[0]) or (is_credit(cells[0]) and not filled(cells[1:]))
                is_data = not is_end and not is_remark
            elif self._options.notes:
                is_data = self._options.notes == "keep" or (role is RowRole.ODD and not is_end)
            elif is_end and role in (RowRole.HEADING, RowRole.ENTRY):
                is_data = False
            elif not is_end and role is RowRole.ODD:
                is_data = True
            else:
                raise DataError(
                    f"{self.name}, row {number}: {filled(cells)[0][:60]!r} is unlike the rows "
                    "above, and may be a note, a legend or the start of another table. Put each "
                    "table in a file or sheet of its own, or say whether to leave out such rows "
                    f"with {setting('notes', 'skip', 'keep')}."
                )
            if is_data:
                yield number, cells

    def _is_evident(self, total: Record) -> bool:
        """Whether a last row called Total is one: Total is also a company."""
        cells = total[1] + [""] * len(self.header)
        if any(isinstance(cell, UnsavedFormula) for cell in cells):
            return True
        for cell, column in zip(cells, self.sample, strict=False):
            if not cell.strip() and len(column) > 2 and all(map(str.strip, column)):
                return True
            if is_total(cell) and _are_values(column[:10]):
                return True
        return any(adds_up(total[1], self._above(total), tolerance=1e-3))

    def _is_unnamed_total(self, last: Record) -> bool:
        cells = last[1]
        if cells[0].strip() or not self.may_have_totals or not self.always_starts_filled:
            return False
        if len(self.first_rows) < 4 or not all(map(is_number, filled(cells))):
            return False
        verdicts = adds_up(cells, self._above(last), tolerance=1e-9)
        return bool(verdicts) and all(verdicts)

    def _above(self, record: Record) -> Iterator[list[str]]:
        return (cells for number, cells, _ in self._body() if number < record[0])

    def _unsure(self, total: Record) -> DataError:
        number, cells = total
        return DataError(
            f"{self.name}, row {number}: {filled(cells)[0]!r} may be a total of other rows, which "
            f"would count them twice. Say whether it is with {setting('totals', 'skip', 'keep')}."
        )

    def _wanted_cells(self) -> Iterator[Record]:
        width, positions = len(self.header), self.positions
        last = None
        for record in self._data():
            number, cells = record
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif len(cells) > width and filled(cells[width:]):
                raise DataError(
                    f"{self.name}, row {number}: {len(cells)} cells under a header of {width}. Put "
                    "quotes around a value that holds the separator, or leave the row out with "
                    f"{setting('skip', number)}."
                )
            if last:
                yield last[0], [last[1][i] for i in positions]
            last = record
        if last and not self._is_unnamed_total(last):
            yield last[0], [last[1][i] for i in positions]


class _Lookahead:
    """A sheet's body, in which the rows to come can be looked at."""

    def __init__(self, body: Iterator[tuple[int, list[str], bool]]) -> None:
        self._body = body
        self._ahead: deque[tuple[int, list[str], bool]] = deque()

    def __iter__(self) -> Iterator[tuple[int, list[str], bool]]:
        for row in self._body:
            yield row
            while self._ahead:
                yield self._ahead.popleft()

    def until_gap(self) -> Iterator[list[str]]:
        self._ahead.extend(islice(self._body, ROWS_FOR_SHAPE - len(self._ahead)))
        yield from (cells for _, cells, _ in takewhile(lambda row: not row[2], self._ahead))


def _bare(cell: str) -> str:
    return cell.strip('\ufeff" ').lower()


def _is_written(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def _columns(rows: Sequence[list[str]], width: int) -> list[list[str]]:
    return [[cells[i] if i < len(cells) else "" for cells in rows] for i in range(width)]


def _are_values(column: Sequence[str]) -> bool:
    return holds_only(column, is_value)
