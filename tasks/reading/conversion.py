"""The SQL that turns a part's fields into numbers, labels and times.

For a number in the text field f2, the streaming query is in essence

    SELECT coalesce(TRY_CAST(f2 AS DOUBLE), CASE WHEN NOT <f2 is missing> THEN error(...) END)

so "1.5" gives 1.5, "NA" gives NULL, and "$3" raises `IrregularInput`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tasks.reading import numbers, times
from tasks.reading.cell_text import any_of, missing_pattern
from tasks.reading.database import quote_text, raise_irregular
from tasks.reading.inference import decimal_mark, holds_only
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn

SQL_TYPES = {"number": "DOUBLE", "label": "VARCHAR", "time": "TIMESTAMP"}


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {quote_text(pattern)})"


class Conversion:
    """The SQL for one wanted column of one part."""

    def __init__(self, request: ReadRequest, part: Part, index: int, field: StoredColumn) -> None:
        self.request, self.part, self.index, self.field = request, part, index, field
        self.kind = request.columns[index].kind
        self.declared = (*request.columns[index].missing, *request.options.missing)
        self.text = self._as_text()
        self.typed = self._typed()

    def _as_text(self) -> str:
        sql, stored = self.field.sql, self.field.type
        if stored == "VARCHAR":
            return sql
        if stored == "BLOB":
            return f"decode({sql})"
        if stored.startswith("TIMESTAMP"):
            return f"regexp_replace({self._clock()}::VARCHAR, ' 00:00:00$', '')"
        if stored.startswith("DECIMAL"):
            return rf"regexp_replace({sql}::VARCHAR, '\.0*$|(\.\d*[1-9])0+$', '\1')"
        if stored in ("FLOAT", "DOUBLE"):
            return rf"regexp_replace(({sql} + 0)::VARCHAR, '\.0$', '')"
        return f"{sql}::VARCHAR"

    def _clock(self) -> str:
        moment = self.field.sql
        if self.field.type.endswith("_NS"):  # a cast would round a day's last instant up
            nanoseconds = f"epoch_ns({moment})"
            moment = f"make_timestamp({nanoseconds} // 1000 - ({nanoseconds} % 1000 < 0)::INT)"
        if self.field.is_zoned:
            zone = self.request.timezone or self.field.zone
            return times.on_clock_sql(f"{moment}::TIMESTAMPTZ", zone)
        return f"{moment}::TIMESTAMP"

    def _typed(self) -> str | None:
        """The value, or None if it is text that must be parsed first."""
        sql, stored = self.field.sql, self.field.type
        if self.kind == "label":
            return f"CASE WHEN NOT {self.missing} THEN {self._label()} END"
        if self.kind == "time":
            return self._clock() if stored.startswith(("TIMESTAMP", "DATE")) else None
        if re.fullmatch(r"DOUBLE|BOOLEAN|U?[A-Z]*INT(EGER)?|DECIMAL\((\d|1[0-5]),\d+\)", stored):
            return f"{sql}::DOUBLE"
        if re.fullmatch(r"FLOAT|DECIMAL\(\d+,\d+\)", stored):
            return f"{sql}::VARCHAR::DOUBLE"  # widened directly, 0.7 would become 0.69999999
        return None

    def _label(self) -> str:
        """As written, but for a decimal comma in a column of numbers."""
        part, text = self.part, self.text
        if not part.sample or not holds_only(
            part.sample[part.positions[self.index]], numbers.is_number
        ):
            return text
        mark = self.request.options.decimal or decimal_mark(part, self.index, ",")
        if mark == ".":
            return text
        fraction = r"\d+" if mark else r"(\d\d?|\d{4,})"
        has_comma = _matches(text, rf"\s*-?\d+,{fraction}\s*")
        return f"CASE WHEN {has_comma} THEN replace({text}, ',', '.') ELSE {text} END"

    @property
    def missing(self) -> str:
        """True if the field's text means missing."""
        pattern = missing_pattern(self.kind)
        if self.declared:
            pattern += "|" + any_of(self.declared)
        return f"({self.field.sql} IS NULL OR {_matches(self.text, pattern)})"

    @property
    def decimal_mark(self) -> str | None:
        if self.kind != "number":
            return None
        return self.request.options.decimal or decimal_mark(self.part, self.index, ".")

    def plain(self, mark: str | None) -> str:
        """The value of a text that SQL can cast, or else NULL."""
        if self.kind == "number":
            value = numbers.plain_number_sql(self.text, mark, self.field.casts_safely)
        else:
            dates, zone = self.request.options.dates, self.request.timezone
            value = times.plain_time_sql(self.text, dates, zone)
        return self.unless_declared(value)

    def unless_declared(self, value: str) -> str:
        return f"CASE WHEN NOT {self.missing} THEN {value} END" if self.declared else value

    def strict(self) -> str:
        """The value, or `IrregularInput` for a text that only Python can parse."""
        return self.typed or (
            f"coalesce({self.plain(self.decimal_mark)}, "
            f"CASE WHEN NOT {self.missing} THEN {raise_irregular()} END)"
        )

    def unless_missing(self, value: str) -> str:
        """NULL for NaN, for an infinite time, and for a declared value however it was written."""
        texts = [str(given) for given in self.declared]
        absent: list[object] = []
        if self.kind == "number":
            absent = ["nan", *(numbers.read_number(text, ".") for text in texts if "," not in text)]
        elif self.kind == "time":
            dates = (times.read_time(text, "year-first") for text in texts if "-" in text)
            absent = ["infinity", "-infinity", *dates]
        cast = SQL_TYPES[self.kind]
        tests = [f"{value} != '{each}'::{cast}" for each in absent if each is not None]
        return f"CASE WHEN {' AND '.join(tests)} THEN {value} END" if tests else value


def conversions(
    request: ReadRequest, part: Part, fields: Sequence[StoredColumn]
) -> list[Conversion]:
    return [Conversion(request, part, index, field) for index, field in enumerate(fields)]


def final_columns(columns: Sequence[Conversion], prefix: str = "") -> str:
    """The select list c0, c1, ...: the values v0, v1, ..., with NULL for those that are missing."""
    values = (f"{c.unless_missing(f'{prefix}v{i}')} AS c{i}" for i, c in enumerate(columns))
    return ", ".join(values) or "true AS present"


def checked_rows(scan: FileScan, values: Sequence[str]) -> str:
    """Rows of one struct `r`, of v0, v1, ...

    DuckDB skips columns and rows that a query does not use, and would miss a bad value there. One
    struct that may raise an error is computed whole for every row.
    """
    members = ", ".join(f"v{i}: {value}" for i, value in enumerate(values)) or "present: true"
    blank = f"WHEN {scan.blank} THEN NULL" if scan.blank else ""
    irregular = scan.irregular or "random() < 0"  # false, but the optimiser cannot tell
    row = f"CASE {blank} WHEN {irregular} THEN {raise_irregular()} ELSE {{{members}}} END"
    return f"(SELECT {row} AS r FROM {scan.sql}) WHERE r IS NOT NULL"


def streaming_selects(request: ReadRequest, scans: Iterable[tuple[Part, FileScan]]) -> list[str]:
    """Queries that read parts in one pass, or fail. Files of one layout share a query."""
    layouts: dict[tuple[FileScan, tuple[str, ...]], tuple[list[Conversion], list[str]]] = {}
    for part, scan in scans:
        columns = conversions(request, part, scan.fields)
        layout = replace(scan, target="") if scan.function else scan
        key = layout, tuple(column.strict() for column in columns)
        layouts.setdefault(key, (columns, []))[1].append(scan.target)
    return [
        _select(replace(layout, target=", ".join(targets)), columns, values)
        for (layout, values), (columns, targets) in layouts.items()
    ]


def _select(scan: FileScan, columns: Sequence[Conversion], values: Sequence[str]) -> str:
    named = ", ".join(f"{value} AS v{i}" for i, value in enumerate(values)) or "1"
    rows = f"SELECT {named} FROM {scan.sql}"
    if scan.irregular and {field.type for field in scan.fields} == {"DOUBLE"}:
        # The scan itself checks each field that is mentioned, which is faster than `checked_rows`.
        raising = raise_irregular(*(field.sql for field in scan.fields))
        rows += f" WHERE CASE WHEN {scan.irregular} THEN {raising} ELSE true END"
    elif scan.irregular or not all(column.typed for column in columns):
        return f"SELECT {final_columns(columns, 'r.')} FROM {checked_rows(scan, values)}"
    return f"SELECT {final_columns(columns)} FROM ({rows})"
