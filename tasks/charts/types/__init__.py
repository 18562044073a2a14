"""One module for each built-in chart type, found by its name."""
