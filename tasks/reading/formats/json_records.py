"""JSON records: an object on each line, or an array of them, bare or under keys.

    {"ttl": 5, "data": {"trips": [{"pickup": {"lat": 40.7}}]}}

holds the table `data.trips`, whose one record has the column `pickup.lat`.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

from tasks.errors import DataError
from tasks.reading.cell_text import cell_text
from tasks.reading.formats.choice import choose
from tasks.reading.formats.text_file import open_text
from tasks.reading.part import Part, ReadRequest, Record, name_key
from tasks.reading.source import setting

Objects = Iterable[tuple[int, dict[str, Any]]]  # each with its row's number


def open_json(path: Path, request: ReadRequest) -> Part:
    encoding = request.options.encoding
    if _has_lines(path, encoding):
        return _part(str(path), partial(_lines, path, encoding), request)
    name, array = _chosen_array(path, request)
    if not array:
        return Part(name, records=lambda: iter(()))
    records = _part(name, partial(_elements, name, array), request).records
    assert records
    return Part(name, records=list(records()).__iter__)  # so that the other members are freed


def _part(name: str, objects: Callable[[], Objects], request: ReadRequest) -> Part:
    @lru_cache(maxsize=1024)
    def wanted_keys(keys: tuple[str, ...]) -> list[str]:
        """A record's own spelling of each name; records may leave out what is missing."""
        present = set(map(name_key, keys))
        absent = {name_key(each): each for each in request.names if name_key(each) not in present}
        header = [*keys, *absent.values()]
        return [header[i] for i in request.positions(header, name)]

    def records() -> Iterator[Record]:
        for number, members in _flattened(objects(), request):
            yield number, [cell_text(members.get(key)) for key in wanted_keys(tuple(members))]

    request.positions(_header(objects(), request), name)
    return Part(name, records=records)


def _header(objects: Objects, request: ReadRequest) -> list[str]:
    """The keys of as many records as it takes to find the wanted ones."""
    seen: dict[str, str] = {}
    for _, members in _flattened(objects, request):
        seen = {name_key(key): key for key in members} | seen
        if request.keys <= seen.keys() and not request.lists_all:
            break
    return list(seen.values())


def _has_lines(path: Path, encoding: str | None) -> bool:
    """Whether it is JSON Lines, by its name or by a whole object on a line above more."""
    if {".jsonl", ".ndjson"}.intersection(map(str.lower, path.suffixes[-2:])):
        return True
    with open_text(path, encoding) as text:
        lines = list(islice(filterfalse(str.isspace, text), 2))
    return len(lines) == 2 and _object(lines[0]) is not None


def _object(line: str) -> dict[str, Any] | None:
    try:
        members = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return members if isinstance(members, dict) else None


def _lines(path: Path, encoding: str | None) -> Objects:
    with open_text(path, encoding) as text:
        for number, line in enumerate(text, 1):
            if line.isspace():
                continue
            if (members := _object(line)) is None:
                raise DataError(
                    f"{path}, row {number}: {line.strip()[:60]!r} is not a JSON object. Write one "
                    "whole object on each line (JSON Lines)."
                )
            yield number, members


def _chosen_array(path: Path, request: ReadRequest) -> tuple[str, list[Any]]:
    try:
        with open_text(path, request.options.encoding) as text:
            document = json.load(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}. Export it again.") from None
    if isinstance(document, list):
        return str(path), document
    members = _flatten(document) if isinstance(document, dict) else {}
    arrays = {
        key: value
        for key, value in members.items()
        if isinstance(value, list)
        and (key == request.options.table or any(isinstance(each, dict) for each in value))
    }

    def holds_columns(key: str) -> bool:
        objects = enumerate(each for each in arrays[key] if isinstance(each, dict))
        return request.is_met_by(_header(objects, request))

    plain = [key for key, value in members.items() if not isinstance(value, list)]
    if plain and request.is_met_by(plain) and not any(map(holds_columns, arrays)):
        return str(path), [document]
    if not arrays:
        raise DataError(
            f"{path} holds no array of records with {', '.join(map(repr, request.names))}. Save "
            'each row as an object, as pandas does with orient="records". If the array is empty, '
            f"name its key with {setting('table', 'KEY')}."
        )
    key = choose(path, "table", request, list(arrays), holds_columns)
    return f"{path}, table {key!r}", arrays[key]


def _elements(name: str, array: list[Any]) -> Objects:
    for number, members in enumerate(array, 1):
        if not isinstance(members, dict):
            raise DataError(
                f"{name}, row {number}: {json.dumps(members)[:60]} is not a JSON object. Save each "
                "row as an object, with the columns' names as its keys."
            )
        yield number, members


def _flattened(objects: Objects, request: ReadRequest) -> Objects:
    if not request.lists_all and not any("." in name for name in request.names):
        return objects
    return ((number, _flatten(members)) for number, members in objects)


def _flatten(members: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in members.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
