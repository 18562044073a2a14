"""A site's files or data frames, as typed rows that SQL can be run over."""

from tasks.tables.rows import Rows, check_source, open_rows, split
from tasks.tables.source import Column, ReadOptions, Source

__all__ = ["Column", "ReadOptions", "Rows", "Source", "check_source", "open_rows", "split"]
