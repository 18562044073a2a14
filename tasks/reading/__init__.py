"""A site's files or data frames, as typed rows that SQL can be run over.

`formats` finds the wanted columns in each file. `values` converts them in one streaming query
that gives up on anything unusual; `careful` then reads that file again, or says what is wrong.
"""

from tasks.reading.rows import Rows, check_source, open_rows, split
from tasks.reading.source import Column, ReadOptions, Source

__all__ = ["Column", "ReadOptions", "Rows", "Source", "check_source", "open_rows", "split"]
