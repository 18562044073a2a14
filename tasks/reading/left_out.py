"""Empties the unparsed cells of rows that no chart uses, such as text in a long table."""

from collections.abc import Sequence

from tasks.reading.conversion import Conversion
from tasks.reading.database import Connection
from tasks.reading.source import RowTest


def empty_left_out(connection: Connection, columns: Sequence[Conversion], table: str) -> None:
    """`columns` are those of `table`, as it was copied from the file."""
    by_column = {each.request.columns[each.index]: each for each in columns}

    def fails(test: RowTest) -> str:
        """Not true where the tested value has itself to be parsed first."""
        if not (tested := by_column.get(test.column)):  # it is in the other table of a join
            return "false"
        value = tested.typed or tested.plain(tested.request.options.decimal)
        labels = f"SELECT DISTINCT {value} AS v FROM {table} WHERE v NOTNULL"
        met = test.sql(f"({value})", lambda: [label for (label,) in connection.run(labels)])
        return f"{tested.missing} OR NOT {met}"

    emptied = []
    for column, each in by_column.items():
        if column.needed_in and not each.typed:
            by_all = " AND ".join(f"({' OR '.join(map(fails, its))})" for its in column.needed_in)
            cell, is_unparsed = each.field.sql, f"({each.plain(each.decimal_mark)}) IS NULL"
            emptied.append(f"{cell} = if({is_unparsed} AND {by_all}, NULL, {cell})")
    if emptied:
        connection.run(f"UPDATE {table} SET {', '.join(emptied)}")
