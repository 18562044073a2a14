"""Ways to rehearse a federation on one machine. Each has a `run` with the same signature."""

from dataclasses import replace
from pathlib import Path

from tasks.reading import Source

ENGINES = ("local", "simulation", "deployment")


def portable(sources: dict[str, Source], scratch: Path) -> dict[str, Source]:
    """Sources that another process can open: absolute paths, with frames saved as Parquet."""
    saved: dict[int, Path] = {}
    for source in sources.values():
        if isinstance(source.data, str | Path):
            saved[id(source.data)] = Path(source.data).expanduser().absolute()
        elif id(source.data) not in saved:
            import pyarrow
            import pyarrow.parquet

            saved[id(source.data)] = path = scratch / f"frame-{len(saved)}.parquet"
            pyarrow.parquet.write_table(pyarrow.table(source.data), path)
    return {name: replace(source, data=saved[id(source.data)]) for name, source in sources.items()}
