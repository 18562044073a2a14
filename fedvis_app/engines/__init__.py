"""Ways to rehearse a federation on one machine. Each has a `run` with the same signature."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from tasks.errors import DataError
from tasks.reading import Column, Source, save_frame

ENGINES = ("local", "simulation", "deployment")


def portable(
    sources: dict[str, Source], columns: Sequence[Column], scratch: Path
) -> dict[str, Source]:
    """Sources that another process can open: absolute paths, and frames' columns as Parquet."""
    saved: dict[str, Path] = {}

    def path_of(name: str, source: Source) -> Path:
        if isinstance(source.data, str | PathLike):
            return Path(source.data).expanduser().absolute()
        # The sites of a split share one file.
        key = repr((id(source.data), source.options, source.only and source.only[0]))
        if key not in saved:
            saved[key] = scratch / f"frame-{len(saved)}.parquet"
            try:
                save_frame(source, columns, saved[key])
            except DataError as error:
                raise DataError(f"site {name}: {error}") from None
        return saved[key]

    return {
        name: replace(source, data=path_of(name, source), shared=None)
        for name, source in sources.items()
    }
