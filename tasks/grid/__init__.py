"""The agreed axes of a chart, and the cells that they span."""
