"""JSON Lines: an object on each line. A nested value is named by its path, as in `pickup.lat`."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from tasks.errors import DataError
from tasks.reading.cell_text import cell_text
from tasks.reading.formats.text_file import open_text
from tasks.reading.part import Part, ReadRequest, Record, name_key


def open_json_lines(path: Path, request: ReadRequest) -> Part:
    nested = any("." in name for name in request.names)

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, members in _objects(path, request.options.encoding):
            yield number, _flatten(members) if nested else members

    @lru_cache(maxsize=1024)
    def wanted_keys(keys: tuple[str, ...]) -> list[str]:
        """A line's own spelling of each name; lines may leave out what is missing."""
        present = set(map(name_key, keys))
        absent = {name_key(name): name for name in request.names if name_key(name) not in present}
        header = [*keys, *absent.values()]
        return [header[i] for i in request.positions(header, str(path))]

    def records() -> Iterator[Record]:
        for number, members in objects():
            yield number, [cell_text(members.get(key)) for key in wanted_keys(tuple(members))]

    seen: dict[str, str] = {}
    for _, members in objects():
        seen = {name_key(key): key for key in members} | seen
        if request.keys <= seen.keys():
            break
    request.positions(list(seen.values()), str(path))
    return Part(str(path), records=records)


def _objects(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_text(path, encoding) as text:
        for number, line in enumerate(text, 1):
            if line.isspace():
                continue
            try:
                members = json.loads(line)
            except (ValueError, RecursionError):
                members = None
            if not isinstance(members, dict):
                raise DataError(
                    f"{path}, row {number}: {line.strip()[:60]!r} is not a JSON object. Write one "
                    "whole object on each line (JSON Lines)."
                )
            yield number, members


def _flatten(members: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in members.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
