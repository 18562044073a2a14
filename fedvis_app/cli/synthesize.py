"""`fedvis synthesize`: synthetic rows from a linked run's model, to rehearse a spec on."""

from pathlib import Path
from typing import Annotated

import typer

from tasks.errors import OutputError


def register(app: typer.Typer) -> None:
    app.command()(synthesize)


def synthesize(
    model: Annotated[Path, typer.Argument(help="The model.safetensors of a linked run.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .parquet or .csv file.")] = Path(
        "synthetic.parquet"
    ),
    rows: Annotated[
        int | None, typer.Option(metavar="N", help="By default, as many as the model holds.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For other rows.")] = 0,
) -> None:
    """Write synthetic rows from a linked run's model, on which a spec can be rehearsed."""
    import pyarrow
    from pyarrow import csv, parquet

    from tasks.linked.joint_file import load_joint_model
    from tasks.linked.synthetic_rows import SITE_COLUMN

    writers = {".parquet": parquet.write_table, ".csv": csv.write_csv}
    if out.suffix not in writers:
        raise OutputError(f"cannot write {out}. End its name with .parquet or .csv.")
    if out.exists():
        raise OutputError(f"{out} exists, and might hold real rows. Give --out a new name.")
    table, content = (
        load_joint_model(model).synthetic_rows(rows, seed),
        pyarrow.BufferOutputStream(),
    )
    writers[out.suffix](table, content)
    try:
        out.write_bytes(content.getvalue())
    except OSError as error:
        out.unlink(missing_ok=True)
        raise OutputError(f"cannot write {out}: {error.strerror}. Choose another place.") from None
    print(f"Wrote {len(table):,} synthetic rows. They follow the model, and are no one's data.")
    print(f"Rehearse with: fedvis run SPEC --data {out} --split-by {SITE_COLUMN}")
