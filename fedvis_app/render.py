"""`fedvis render`: redraw a finished run without the other sites."""

import typer


def register(app: typer.Typer) -> None:
    """Add the command to the CLI."""
