"""The table inside a sheet that was laid out for people: below titles, above totals and notes."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from tasks.errors import DataError
from tasks.reading.cell_text import any_of, is_missing
from tasks.reading.formats.footer import adds_up, is_credit, is_prose, is_remark, is_total
from tasks.reading.formats.header import HEADER_ROWS, filled, find_header, is_value
from tasks.reading.inference import holds_only
from tasks.reading.numbers import is_number
from tasks.reading.part import Part, ReadRequest, Record, Records, name_key
from tasks.reading.source import setting

HEAD_ROWS = HEADER_ROWS + 200

_is_unit = re.compile(r"\s*(\[.*\]|\(\D.*\)|:?-+:?)\s*").fullmatch


class Sheet:
    """Rows of text, from a delimited file or a workbook."""

    def __init__(self, name: str, records: Records, request: ReadRequest) -> None:
        self.name, self._records, self._request = name, records, request
        self._options = request.options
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
            raise DataError(f"{error}{self._other_header(head)}") from None
        if self._has_units(head[self.start :]):
            self.start += 1
        self.first_rows = [cells for _, cells in head[self.start :] if "".join(cells).strip()]

    def part(self, english_marks: str) -> Part:
        return Part(self.name, None, self._wanted_cells, self.sample, self.positions, english_marks)

    @cached_property
    def sample(self) -> list[list[str]]:
        def is_typical(cells: list[str]) -> bool:
            alone = len(self.header) > 1 and not "".join(cells[1:]).strip()
            return not (alone or cells == self.header or is_total(cells[0]) or is_credit(cells[0]))

        return _columns(list(filter(is_typical, self.first_rows)), len(self.header))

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
        declared = [value for column in self._request.columns for value in column.missing]
        is_declared = re.compile(any_of([*declared, *self._options.missing])).fullmatch
        words = {c for c in above_values if not is_missing(c) and not is_declared(c)}
        if len(words) > 1 and not any(map(is_missing, above_values)):
            raise DataError(
                f"{self.name}, row {number}: {min(words)!r} stands above a column of values, like "
                f"a unit. Leave the row out with {setting('skip', number)} or, if it is data, "
                "list such words under the setting `missing`."
            )
        return False

    def _body(self) -> Iterator[tuple[int, list[str], bool]]:
        """Rows that are neither empty nor a header, and whether an empty one came before."""
        names = {cell.strip().lower() for cell in self.header}
        after_gap = False
        for number, cells in islice(self._unskipped(), self.start, None):
            if not "".join(cells).strip():
                after_gap = True
            elif cells[0].strip('\ufeff" ').lower() not in names or not self._repeats(
                number, cells
            ):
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
        """The body without totals, and without the notes at its end."""
        held: list[Record] = []  # these are data only if more data follows
        total = None
        for number, cells, after_gap in self._body():
            if cells[0][:1].isdigit() and not total and not held:
                yield number, cells  # most rows of most large files, so spared the patterns
                continue
            first = cells[0] if cells[0].strip() else filled(cells)[0]
            if self._options.totals != "keep" and is_total(first) and any(map(is_number, cells)):
                if total and not self._options.totals:
                    raise self._unsure(total)
                total = number, cells
            elif self._is_note(cells, apart=after_gap or bool(total or held)):
                if not cells[0].startswith("# "):
                    held.append((number, cells))
            else:
                if total and not self._options.totals:
                    raise self._unsure(total)
                if held:
                    yield from held
                    held.clear()
                total = None
                yield number, cells
        if total and not self._options.totals and not self._is_evident(total):
            raise self._unsure(total)

    def _is_note(self, cells: list[str], apart: bool) -> bool:
        if is_credit(cells[0]):
            return True
        if "".join(cells[1:]).strip():
            return False
        if is_remark(cells[0]):
            return len(self.header) > 1 or cells[0] == "```"
        if len(self.header) == 1 or not is_prose(cells[0]) or is_value(cells[0]):
            return False
        unlike_data = len(cells) == 1 and all(len(row) > 1 for row in self.first_rows[:-5])
        return apart or unlike_data or _are_values(self.sample[0][:10])

    def _is_evident(self, total: Record) -> bool:
        """Whether a last row called Total is one: Total is also a company."""
        cells = total[1] + [""] * len(self.header)
        for cell, column in zip(cells, self.sample, strict=False):
            if not cell.strip() and len(column) > 2 and all(map(str.strip, column)):
                return True
            if is_total(cell) and _are_values(column[:10]):
                return True
        return any(adds_up(total[1], self._above(total), tolerance=1e-3))

    def _is_unnamed_total(self, last: Record) -> bool:
        cells = last[1]
        if cells[0].strip() or self._options.totals == "keep" or not self.always_starts_filled:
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


def _columns(rows: Sequence[list[str]], width: int) -> list[list[str]]:
    return [[cells[i] if i < len(cells) else "" for cells in rows] for i in range(width)]


def _are_values(column: Sequence[str]) -> bool:
    return holds_only(column, is_value)
