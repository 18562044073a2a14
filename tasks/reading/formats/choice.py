"""Which of a file's sheets or tables to read."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from tasks.errors import DataError, suggest
from tasks.reading.part import ReadRequest, name_key
from tasks.reading.source import setting


def choose(
    path: Path | str,
    noun: Literal["sheet", "table"],
    request: ReadRequest,
    names: Sequence[str],
    holds_columns: Callable[[str], bool],
) -> str:
    """The one that the setting names, or else the only one with the wanted columns."""
    if not names:
        raise DataError(f"{path} holds no {noun}. Check the path.")
    if given := getattr(request.options, noun):
        similar = [name for name in names if name_key(name) == name_key(given)]
        if given not in names and len(similar) != 1:
            raise DataError(f"{path} has no {noun} {given!r}. {suggest(given, names)}")
        return str(given) if given in names else similar[0]
    fitting = names if len(names) == 1 else [name for name in names if holds_columns(name)]
    if len(fitting) == 1:
        return fitting[0]
    problem = f"several {noun}s" if fitting else f"no {noun}"
    raise DataError(
        f"{path} has {problem} with the columns {', '.join(map(repr, request.names))}. Choose "
        f"from {', '.join(map(repr, fitting or names))} with {setting(noun, 'NAME')}."
    )
