"""A finished run: as Python objects, as an output folder and as one file."""
