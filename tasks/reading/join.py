"""A site's table, with columns from a second one that has a row for each key.

    visits             patients          joined on patient, taking sex
    patient  days      patient  sex      days  sex
    p1       3         p1       f        3     f
    p1       5         p2       m        5     f
    p9       2                           2     missing

Every row of the first table stays, once. So a join changes no count.
"""

import glob
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.database import Connection
from tasks.reading.part import ReadRequest, name_key
from tasks.reading.source import Column, Join, ReadOptions, Source, TableOptions, setting

# Loads a source's wanted columns as the table `loaded`, and returns the source's name.
Load = Callable[[Source, ReadRequest], str]

# How a site writes its values, as opposed to where one table lies.
_SHARED = {"encoding", "decimal", "dates", "missing", "value_labels", "columns"}


def taken_places(request: ReadRequest) -> list[int]:
    """Which of the wanted columns come from the second table."""
    join = request.options.join
    taken = set(map(name_key, join.take)) - set(map(name_key, join.on)) if join else set()
    return [i for i, column in enumerate(request.columns) if name_key(column.name) in taken]


def second_source(source: Source) -> Source:
    join = source.options.join
    assert join
    if not (isinstance(source.data, str | os.PathLike) or source.options.postgres):
        raise DataError("`join` is for files and databases. Merge data frames beforehand.")
    shared = source.options.model_dump(include=_SHARED | ({"postgres"} if not join.path else set()))
    own = join.model_dump(include=set(TableOptions.model_fields), exclude_defaults=True)
    options = ReadOptions(**shared | own | {"columns": source.options.columns | join.columns})
    if not join.path:
        return Source(source.data, options)
    parents = Path(source.data or ".").expanduser().absolute().parents
    folder = next(each for each in parents if each.is_dir() or not glob.has_magic(str(each)))
    return Source(folder / Path(join.path).expanduser(), options)


def load_joined(connection: Connection, source: Source, request: ReadRequest, load: Load) -> None:
    """Leaves the table `loaded`, as if one table had all the wanted columns."""
    join, taken, second = request.options.join, taken_places(request), second_source(source)
    assert join
    own = [i for i in range(len(request.columns)) if i not in taken]
    keys = [Column(name, "label") for name in join.on]
    # As in labels, outer spaces do not count and 7.0 is 7.
    key = ", ".join(rf"regexp_replace(trim(c{i}), '^(-?\d+)\.0+$', '\1')" for i in range(len(keys)))
    present = " AND ".join(f"c{i} IS NOT NULL" for i in range(len(keys)))

    names = {}
    for table, each, places in (("lookup", second, taken), ("own", source, own)):
        columns = (*keys, *(request.columns[i] for i in places))
        names[table] = load(each, replace(request, columns=columns, options=each.options))
        values = "".join(f", c{len(keys) + at} AS c{place}" for at, place in enumerate(places))
        connection.run(
            f"CREATE TEMP TABLE {table} AS SELECT CASE WHEN {present} THEN "
            f"concat_ws(chr(31), {key}) END AS key{values} FROM loaded"
        )
    _check_keys(connection, join, names["own"], names["lookup"])
    wanted = ", ".join(f"c{i}" for i in range(len(request.columns)))
    connection.run(
        f"CREATE OR REPLACE TEMP TABLE loaded AS SELECT {wanted} "
        "FROM own LEFT JOIN lookup USING (key) ORDER BY own.rowid"
    )
    connection.run(
        "CREATE OR REPLACE TEMP VIEW rows AS FROM loaded; DROP TABLE own; DROP TABLE lookup"
    )


def _check_keys(connection: Connection, join: Join, first: str, second: str) -> None:
    def example(sql: str) -> list[str]:
        rows = connection.run(f"{sql} ORDER BY ALL LIMIT 1")
        return [repr(key.replace("\x1f", ", ")) for row in rows for key in row]

    on = " and ".join(map(repr, join.on))
    if twice := example(
        "SELECT key FROM lookup WHERE key NOTNULL GROUP BY key HAVING count(*) > 1"
    ):
        raise DataError(
            f"{second} has several rows whose {on} is {twice[0]}, so a join would count rows "
            f"twice. Keep one of them, or join on more columns with {setting('join.on', 'A,B')}."
        )
    unmatched = "(SELECT DISTINCT key FROM own ANTI JOIN lookup USING (key) WHERE key NOTNULL)"
    loosely = r"regexp_replace(lower({}.key), '(^|\x1f)0+', '\1', 'g')".format
    if alike := example(
        f"SELECT a.key, b.key FROM {unmatched} a JOIN lookup b ON {loosely('a')} = {loosely('b')}"
    ):
        raise DataError(
            f"{on} is {alike[0]} in {first}, but {alike[1]} in {second}. Write the keys of both "
            "in one way."
        )
    if not example("SELECT key FROM own SEMI JOIN lookup USING (key)") and (
        lone := example(f"FROM {unmatched}")
    ):
        raise DataError(
            f"no {on} of {first}, such as {lone[0]}, is found in {second}. Check "
            f"{setting('join.on', 'COLUMN')}."
        )
