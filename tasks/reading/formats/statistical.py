"""SPSS, Stata and SAS files. These store numbers, and say elsewhere what they mean:

stored   value label or format    as a label    as a number   as a time
2        2 = "female"             female        2
9        9 is declared missing    missing       missing       missing
21915    %td, days since 1960     2020-01-01                  2020-01-01
29100    TIME8, seconds           08:05:00      29100         08:05:00
"""

import re
from functools import partial
from pathlib import Path
from typing import Any

from tasks.errors import DataError
from tasks.reading.cell_text import any_of, cell_text
from tasks.reading.database import Connection, new_name
from tasks.reading.formats.compression import damaged
from tasks.reading.formats.logical_types import clock_sql
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn
from tasks.reading.source import Column, setting

# Each suffix's program, and its function in pyreadstat.
READERS = {
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}

_DAYS = "DATE '1960-01-01' + floor({0})::INT"
_MONTHS = "DATE '1960-01-01' + to_months(floor({0})::INT * %d)"
_MICROSECONDS = "TIMESTAMP '%s' + to_microseconds(round({0} * %d)::BIGINT)"
# Stata's years have 52 weeks each, and the first starts on 1 January.
_WEEKS = "make_date(1960 + fdiv({0}, 52)::INT, 1, 1) + 7 * fmod({0}, 52)::INT"
# The SQL of a number's time, by its display format. pyreadstat knows fewer of these, and drops
# the whole days of a time such as 24:10.
_TIME_FORMATS = {
    "SPSS": {
        r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": _MICROSECONDS % ("1582-10-14", 1e6),
    },
    "Stata": {
        r"%-?(td|d).*": _DAYS,
        r"%-?t[cC].*": _MICROSECONDS % ("1960-01-01", 1e3),
        r"%-?tw.*": _WEEKS,
        r"%-?tm.*": _MONTHS % 1,
        r"%-?tq.*": _MONTHS % 3,
        r"%-?th.*": _MONTHS % 6,
    },
    "SAS": {
        r"(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|([EB]|IS)8601D[NTXZ])[\d.]*": (
            _MICROSECONDS % ("1960-01-01", 1e6)
        ),
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|YEAR"
        r"|(WEEK|WORD)DAT[EX]|NLDATE[A-Z]*|([EB]|IS)8601DA)[\d.]*": _DAYS,
    },
}
_is_clock = re.compile(r"([DM]?TIME|TIMEAMPM|HHMM|MMSS|([EB]|IS)8601TM)[\d.]*").fullmatch

_XPORT_LINE = 80
_XPORT_MEMBER = b"HEADER RECORD*******MEMB"


def open_statistical(connection: Connection, path: Path, request: ReadRequest) -> Part:
    import pyarrow

    program, function = READERS[path.suffix.lower()]
    if function == "read_xport":
        _check_xport(path)
    read = partial(_read, path, function, request, disable_datetime_conversion=True)
    header = read(metadataonly=True)[1].column_names
    names = [header[i] for i in request.positions(header, str(path))]
    values, details = read(usecols=list(dict.fromkeys(names)) or header[:1])

    arrays, fields = {}, []
    for index, (name, column) in enumerate(zip(names, request.columns, strict=True)):
        cells, field = values[name], StoredColumn(f"f{index}")
        stored = details.readstat_variable_types[name]
        wants_labels = column.kind == "label" and request.options.value_labels != "ignore"
        if labels := wants_labels and _value_labels(path, name, details, request):
            cells, stored = _labelled(cells, labels, column, request), "string"
        if stored != "string":
            shown_as = details.original_variable_types.get(name) or ""
            field = _formatted(field.sql, stored, program, shown_as, column)
        arrays[f"f{index}"] = pyarrow.array(cells, "string" if stored == "string" else "float64")
        fields.append(field)
    view = new_name()
    connection.register(
        view, pyarrow.table(arrays or {"present": pyarrow.nulls(len(values[header[0]]))})
    )
    return Part(str(path), FileScan(view, tuple(fields)))


def _read(path: Path, function: str, request: ReadRequest, **options: Any) -> tuple[Any, Any]:
    """Values that the file declares missing, or that are missing codes such as `.a`, are None."""
    import pyreadstat

    if request.options.encoding and function != "read_por":
        options["encoding"] = request.options.encoding
    try:
        with path.open("rb") as file:
            values, details = getattr(pyreadstat, function)(file, output_format="dict", **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        if re.search("encoding|character set", str(error)):
            raise DataError(
                f"{path} has text in another encoding than it states or is given. Name it with "
                f"{setting('encoding', 'NAME')}, such as cp1252."
            ) from None
        raise damaged(path, error) from None
    return values, details


def _check_xport(path: Path) -> None:
    """It states no number of rows, so pyreadstat would read a second table as more of them."""
    if path.stat().st_size % _XPORT_LINE:
        raise damaged(path, "it is no whole SAS transport file")
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _XPORT_LINE << 13), b"")
        if sum(block.count(_XPORT_MEMBER) for block in blocks) > 1:
            raise DataError(f"{path} holds several tables. Export each to a file of its own.")


def _value_labels(path: Path, name: str, details: Any, request: ReadRequest) -> dict[Any, str]:
    """SAS keeps them in a catalog: here the one with the file's name, or else formats.sas7bcat."""
    if own := details.variable_value_labels.get(name):
        return dict(own)
    if READERS[path.suffix.lower()][0] != "SAS" or name not in details.variable_to_label:
        return {}
    beside = {each.name.lower(): each for each in path.parent.iterdir()}
    catalog = beside.get(f"{path.stem.lower()}.sas7bcat") or beside.get("formats.sas7bcat")
    if not catalog:
        return {}
    formats = _read(catalog, "read_sas7bcat", request)[1].value_labels
    without_width = re.sub(r"[\d.]+$", "", details.variable_to_label[name])
    return dict(formats.get(without_width.upper(), {}))


def _labelled(
    codes: list[Any], labels: dict[Any, str], column: Column, request: ReadRequest
) -> list[str]:
    """A code with no label stays as it is, and so does one that is listed as missing."""
    is_listed = re.compile(any_of([*column.missing, *request.options.missing])).fullmatch
    texts = {code: cell_text(code) for code in set(codes)}
    texts |= {
        code: label
        for code, label in labels.items()
        if label.strip() and not is_listed(cell_text(code))
    }
    return [texts[code] for code in codes]


def _formatted(sql: str, stored: str, program: str, shown_as: str, column: Column) -> StoredColumn:
    """What a number means, by the format that its program shows it in."""
    for pattern, time in _TIME_FORMATS[program].items():
        if re.fullmatch(pattern, shown_as, 0 if program == "Stata" else re.IGNORECASE):
            return StoredColumn(f"({time.format(sql)})::TIMESTAMP", "TIMESTAMP")
    if _is_clock(shown_as.upper()) and column.kind != "number":
        return StoredColumn(clock_sql(sql))
    return (
        StoredColumn(f"{sql}::FLOAT", "FLOAT") if stored == "float" else StoredColumn(sql, "DOUBLE")
    )
