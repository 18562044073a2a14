"""Columns that are computed from others, row by row.

A formula's text is never run, as Python or as SQL. `weight / (height / 100) ** 2` goes through

    syntax      Python's parser, which only gives a syntax tree
    checking    a `Formula`, if every node is among `operations` and has operands of its types

`tasks.binning.computed_rows` then writes SQL from that `Formula`, with no character of the text.
"""
