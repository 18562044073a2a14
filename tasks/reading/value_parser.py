"""Loading a part whose values SQL cannot cast, by parsing each distinct one in Python.

For a column of "7", "1.234" and "0,5", the text is copied to a table, and SQL casts "7". The
others are parsed in each candidate format:

    format   "1.234"   "0,5"
    point    1.234     fails
    comma    1234      0.5

One format fits them all, so its values are joined back to the rows. If none fits, or several fit
and disagree, the error names the row and the setting that decides.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from tasks.errors import DataError
from tasks.reading import numbers, times
from tasks.reading.cell_text import for_kind
from tasks.reading.conversion import Conversion, checked_rows, conversions, final_columns
from tasks.reading.database import Connection, IrregularInput, quote_text
from tasks.reading.inference import Parsers, decimal_mark, inferred_format
from tasks.reading.left_out import empty_left_out
from tasks.reading.part import Part, ReadRequest, StoredColumn
from tasks.reading.source import DATE_NUMBERS, setting
from tasks.reading.time_layouts import format_like, formatted_time_sql

_BATCH = 50_000
_CORRECT_IT = (
    "Correct it or, if it means missing, list it under `missing` in the spec or in "
    f"{setting('missing', 'VALUE')}."
)


def load_parsed(connection: Connection, request: ReadRequest, part: Part, table: str) -> None:
    """Add a part's rows to a table, or say which value is wrong."""
    columns = conversions(request, part, _copy(connection, request, part))
    empty_left_out(connection, columns, "copied")
    values, joins = [], []
    for index, column in enumerate(columns):
        value, join = (
            (column.typed, "") if column.typed else _ColumnParser(connection, column).parse()
        )
        values.append(f"{value} AS v{index}")
        joins.append(join)
    order = "ORDER BY copied.rowid" if any(joins) else ""
    connection.run(
        f"INSERT INTO {table} SELECT {final_columns(columns)} "
        f"FROM (SELECT {', '.join(values) or 1} FROM copied {' '.join(joins)} {order})"
    )
    for scratch in ("copied", "unparsed", "candidates", *(f"read{i}" for i in range(len(columns)))):
        connection.run(f"DROP TABLE IF EXISTS {scratch}")


def _copy(connection: Connection, request: ReadRequest, part: Part) -> list[StoredColumn]:
    """Put the wanted fields, unconverted, in the table `copied`."""
    if scan := part.scan:
        names = ", ".join(f"r.v{i} AS t{i}" for i in range(len(scan.fields))) or "1"
        rows = checked_rows(scan, [field.sql for field in scan.fields])
        try:
            connection.run(f"CREATE OR REPLACE TEMP TABLE copied AS SELECT {names} FROM {rows}")
            return [replace(field, sql=f"t{i}") for i, field in enumerate(scan.fields)]
        except IrregularInput:
            if not part.records:
                raise

    assert part.records
    kinds = [column.kind for column in request.columns]
    names = ", ".join(f"t{i} VARCHAR" for i in range(len(kinds) or 1))
    connection.run(f"CREATE OR REPLACE TEMP TABLE copied ({names})")
    records = part.records()
    while batch := [cells for _, cells in islice(records, _BATCH)]:
        texts = [[for_kind(cells[i], kind) for cells in batch] for i, kind in enumerate(kinds)]
        connection.append("copied", texts or [[""] * len(batch)])
    return [StoredColumn(f"t{i}") for i in range(len(kinds))]


class _ColumnParser:
    """Finds the one format that fits all of a column's text."""

    def __init__(self, connection: Connection, column: Conversion) -> None:
        self._connection, self._column = connection, column
        self._options = column.request.options
        self._units: dict[str, str] = {}
        self._parsers: Parsers = numbers.PARSERS
        if column.kind == "time":
            zone, hour_only = (
                column.request.timezone,
                column.request.columns[column.index].hour_only,
            )
            self._parsers = times.parsers(self._options.dates, zone, hour_only)
        elif mark := self._options.decimal:
            self._parsers = {mark: numbers.PARSERS[mark]}

    def parse(self) -> tuple[str, str]:
        """The SQL of the column's value, and the join that it needs."""
        column, table = self._column, f"read{self._column.index}"
        plain = column.plain(column.decimal_mark)
        is_counted = self._options.dates in DATE_NUMBERS
        if column.kind == "time" and not is_counted and (form := self._common_format()):
            formatted = column.unless_declared(formatted_time_sql(column.text, form))
            plain = f"coalesce({formatted}, {plain})"
        if not self._collect_unparsed(plain):
            return plain, ""
        if column.decimal_mark != self._options.decimal and column.kind == "number":
            plain = column.plain(None)  # the whole column outweighs its first rows
            self._collect_unparsed(plain)
        self._connection.run(
            "CREATE OR REPLACE TEMP TABLE candidates (format VARCHAR, text VARCHAR, value VARCHAR)"
        )
        fitting = list(self._parsers)
        for batch in self._unparsed():
            fitting = self._read(batch, fitting)
        zone = column.request.timezone
        value = times.parsed_time_sql("value", zone) if column.kind == "time" else "value::DOUBLE"
        self._connection.run(
            f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT text, {value} AS value "
            f"FROM candidates WHERE format = {quote_text(self._choose(fitting))}"
        )
        join = f"LEFT JOIN {table} ON {table}.text = {column.text}"
        return f"coalesce({table}.value, {plain})", join

    def _common_format(self) -> str | None:
        """The format of the first time, if the column leaves it only one, and no other order."""
        text = self._column.text
        present = f"FROM copied WHERE NOT {self._column.missing}"
        first = self._connection.run(f"SELECT {text} {present} LIMIT 1")
        forms = {order: format_like(first[0][0], order) for order in self._parsers if first}
        if not forms or None in forms.values():
            return None
        orders = [order for order in forms if self._parsers[order](first[0][0])]
        while len({forms[order] for order in orders}) > 1:
            # The first time that fits only some of the orders, such as 1/13/2020.
            fits = " + ".join(
                f"({formatted_time_sql(text, str(forms[order]))} IS NOT NULL)::INT"
                for order in orders
            )
            telling = self._connection.run(
                f"SELECT {text} {present} AND {fits} BETWEEN 1 AND {len(orders) - 1} LIMIT 1"
            )
            fitting = [order for order in orders if telling and self._parsers[order](telling[0][0])]
            if len(fitting) in (0, len(orders)):
                return None
            orders = fitting
        if not orders:
            return None
        self._parsers = {order: self._parsers[order] for order in orders}
        return forms[orders[0]]

    def _collect_unparsed(self, plain: str) -> int:
        column = self._column
        [(count,)] = self._connection.run(
            f"CREATE OR REPLACE TEMP TABLE unparsed AS SELECT {column.text} AS text FROM copied "
            f"WHERE CASE WHEN ({plain}) IS NULL THEN NOT {column.missing} END "
            "GROUP BY 1 ORDER BY min(rowid)"
        )
        return int(count)

    def _unparsed(self) -> Iterator[list[str]]:
        page = "SELECT text FROM unparsed WHERE rowid >= $a AND rowid < $b ORDER BY rowid"
        start = 0
        while rows := self._connection.run(page, {"a": start, "b": start + _BATCH}):
            yield [text for (text,) in rows]
            start += _BATCH

    def _read(self, texts: Sequence[str], fitting: Sequence[str]) -> list[str]:
        """Store some texts' values in each format; returns the formats that fit them all."""
        values: dict[str, list[str]] = {name: [] for name in fitting}
        is_number = self._column.kind == "number"
        for text in texts:
            for name in list(values):
                value = self._parsers[name](text)
                if value is None:
                    del values[name]
                else:
                    values[name].append(str(value))
            if not values:
                why = self._why_not_a_number if is_number else self._why_not_a_time
                raise self._error(text, why(text))
            if is_number:
                self._check_unit(text)
        for name, read in values.items():
            self._connection.append("candidates", [[name] * len(texts), texts, read])
        return list(values)

    def _check_unit(self, text: str) -> None:
        if unit := numbers.unit_of(text):
            self._units.setdefault(unit, text)
            if len(self._units) > 1:
                first = next(iter(self._units.values()))
                raise self._error(text, f"is in another unit than {first!r}. Convert them to one.")

    def _choose(self, fitting: list[str]) -> str:
        column = self._column
        differing = len(fitting) > 1 and self._connection.run(
            "SELECT text FROM candidates WHERE list_contains($fitting, format) GROUP BY text "
            "HAVING min(value) != max(value) ORDER BY min(rowid) LIMIT 1",
            {"fitting": fitting},
        )
        if not differing:
            return fitting[0]
        [(text,)] = differing
        if column.kind == "number":
            likely = decimal_mark(column.part, column.index, "," if "," in text else ".")
            remedy = setting("decimal", "point", "comma")
        else:
            likely = inferred_format(column.part, column.index, self._parsers)
            remedy = setting("dates", *fitting)
        if likely in fitting:
            return likely
        meanings = dict.fromkeys(
            str(self._parsers[name](text)).removesuffix(" 00:00:00").removesuffix(".0")
            for name in fitting
        )
        raise self._error(text, f"could be {' or '.join(meanings)}. Say which with {remedy}.")

    def _why_not_a_number(self, text: str) -> str:
        if numbers.is_number(text):
            return self._misfit("decimal", self._options.decimal)
        return f"is not a number. {_CORRECT_IT}"

    def _why_not_a_time(self, text: str) -> str:
        if times.read_time_of_day(text, self._column.request.timezone):
            return (
                'is a time of day or a duration, with no date. Chart it by part = "hour" alone or, '
                "if it is stored as a duration, as seconds with `width` or `bins`."
            )
        if times.read_time_of_day(text):
            return "has an offset but no date, so it cannot be converted. Remove `timezone`."
        if times.is_time(text, self._column.request.timezone):
            return self._misfit("dates", self._options.dates)
        if times.is_time(text):
            return "has a zone with no fixed meaning. Write its offset instead, as in -05:00."
        if numbers.is_number(text):
            return (
                "is not a date. For an axis of numbers, give it `width` or `bins`. For times, say "
                f"what the number counts with {setting('dates', *DATE_NUMBERS)}."
            )
        return f"is not a date or time. {_CORRECT_IT} Give an unusual format as dates=%d%m%Y."

    @staticmethod
    def _misfit(key: str, given: str | None) -> str:
        other = f"does not fit {setting(key, given)}" if given else "is unlike the rows above"
        return f"{other}. Write the whole column in one way."

    def _error(self, text: str, problem: str) -> DataError:
        column = self._column
        name = column.request.names[column.index]
        place = f"{column.part.name}, row {self._row_of(text)}, column {name!r}"
        return DataError(f"{place}: {text[:80]!r} {problem}")

    def _row_of(self, text: str) -> int:
        column = self._column
        for number, cells in column.part.records() if column.part.records else ():
            if for_kind(cells[column.index], column.kind).strip() == text.strip():
                return number
        first = f"SELECT min(rowid) + 1 FROM copied WHERE {column.text} = $text"
        return int(self._connection.run(first, {"text": text})[0][0])
