"""A source's columns, and how each can be read, judged by its first rows."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, NoReturn

import pyarrow

from tasks.errors import DataError
from tasks.reading.database import Connection
from tasks.reading.formats import open_parts
from tasks.reading.formats.listing import Listing
from tasks.reading.part import ReadRequest
from tasks.reading.rows import open_rows
from tasks.reading.source import DATE_ORDERS, Column, Kind, ReadOptions, Source

_ROWS = 10_000


class _HeaderFound(Exception):
    """Ends the opening of a source once its format has found the columns' names."""


class _HeaderRequest(ReadRequest):
    lists_all = True

    def positions(self, header: Sequence[str], where: str) -> NoReturn:
        raise _HeaderFound(*header)


def column_kinds(source: Source) -> dict[str, str]:
    """The stored ones, and then those of the site's own formulas."""
    formulas = source.options.formulas
    return _stored_kinds(source) | {name: f"the formula {text}" for name, text in formulas.items()}


def _stored_kinds(source: Source) -> dict[str, str]:
    """Each is "numbers", "times", "labels" or "empty", or else says why it cannot be read."""
    names = _names(source)
    try:
        samples = _samples(source, names)
    except DataError:  # one column, such as a list, must not hide the others
        return {name: _kind_alone(source, name) for name in names}
    # A struct is listed by its fields.
    structs = {name for name in names if all(value.startswith("{") for value in samples[name])}
    structs &= {name.rpartition(".")[0] for name in names}
    return {name: _kind(samples[name], source.options) for name in names if name not in structs}


def _names(source: Source) -> list[str]:
    listing = Listing(None if source.options.postgres else source.data)
    agreed = {own: name for name, own in source.options.columns.items()}
    try:
        with closing(Connection()) as connection:
            open_parts(connection, source.data, listing, _HeaderRequest((), source.options))
    except _HeaderFound as header:
        names = [name.strip() for name in header.args]
        return list(dict.fromkeys(agreed.get(name, name) for name in names if name))
    raise DataError(f"{source.data} does not list its columns. Look at its first record.")


def _samples(source: Source, names: list[str]) -> dict[str, list[str]]:
    with open_rows(source, [Column(name, "label") for name in names]) as rows:
        first = rows.query(f"SELECT coalesce(COLUMNS(*), '') FROM rows LIMIT {_ROWS}")
    return {
        name: sorted(set(filter(None, values)))
        for name, values in zip(names, first.values(), strict=True)
    }


def _kind_alone(source: Source, name: str) -> str:
    try:
        return _kind(_samples(source, [name])[name], source.options)
    except DataError as error:
        return str(error)


def _kind(values: list[str], options: ReadOptions) -> str:
    if not values:
        return "empty"
    if not any(char.isdigit() for value in values for char in value):
        return "labels"
    stated = options.model_dump(include={"decimal", "dates", "missing"}, exclude_unset=True)
    attempts: list[tuple[Kind, str, Sequence[str]]] = [
        ("number", "decimal", (".", ",")),
        ("time", "dates", DATE_ORDERS),
    ]
    for kind, key, choices in attempts:
        if _parses(values, kind, stated):
            return f"{kind}s"
        if fitting := [each for each in choices if _parses(values, kind, {key: each} | stated)]:
            return f"{kind}s, given " + " or ".join(f"--read {key}={each}" for each in fitting)
    return "labels"


def _parses(values: list[str], kind: Kind, settings: dict[str, Any]) -> bool:
    sample = Source(pyarrow.table({"it": values}), ReadOptions(**settings))
    try:
        with open_rows(sample, [Column("it", kind)]) as rows:
            return bool(rows.query("SELECT count(c0) AS n FROM rows")["n"][0])
    except DataError:
        return False
