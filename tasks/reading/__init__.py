"""A site's files or data frames, as typed rows that SQL can be run over.

`formats` verifies each file and finds the wanted columns in it. `conversion` writes the SQL that
casts plain values in one streaming query, and `value_parser` parses all others in Python, or says
what is wrong with them. `rows` chooses between the two.
"""

from tasks.reading.rows import Rows, open_rows, save_frame, split
from tasks.reading.source import Column, ReadOptions, Source
from tasks.reading.threads import in_background

__all__ = [
    "Column",
    "ReadOptions",
    "Rows",
    "Source",
    "in_background",
    "open_rows",
    "save_frame",
    "split",
]
