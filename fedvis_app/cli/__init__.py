"""The `fedvis` command. Each subcommand imports what it needs, so that help comes at once."""

# ruff: noqa: E402
import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from fedvis_app.package_names import load_packages

load_packages(own_process=True)  # before anything imports `tasks`

from fedvis_app.cli import deployment_commands, render, synthesize
from fedvis_app.cli.linked_summary import run_summary
from fedvis_app.cli.terminal import training_bars
from tasks.errors import FedvisError

app = typer.Typer(
    help="One chart of several organisations' data, without pooling their rows.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which may hold rows and keys
)

Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the page and the tables go.")]
Engine = Annotated[str, typer.Option(metavar="NAME", help="local, simulation or deployment.")]


@app.command()
def demo(out: Out = Path("fedvis-demo"), engine: Engine = "local") -> None:
    """Chart the rides of three synthetic taxi firms."""
    from fedvis_app.api import run
    from fedvis_app.demo import DEMO_SPEC, LINKED_SPEC, demo_sites
    from fedvis_app.results.output_folder import check_writable

    check_writable(out, LINKED_SPEC["charts"], linked=True)
    firms, trained = demo_sites(), out / "trained"
    print("Three synthetic taxi firms each know part of one city. They train one map, encrypted.")
    with training_bars() as show:
        run(DEMO_SPEC, firms, out=trained, engine=engine, progress=show)
    print(f"The trained map is in {trained / 'index.html'}")
    print(f"Each firm's part of it is in {trained / 'private' / 'index.html'}")
    print("Now they train one private model of all columns, so that any chart filters the others.")
    print(run_summary(run(LINKED_SPEC, firms, out=out, engine=engine).report, out))


@app.command("run")
def run_spec(
    spec: Annotated[Path, typer.Argument(help="A TOML file of charts.")],
    site: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="One site's file, folder or glob. Give three or more."),
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="One table to split into several sites.")
    ] = None,
    split_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of --data that names the site.")
    ] = None,
    out: Out = Path("fedvis-out"),
    engine: Engine = "local",
    read: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SITE.]KEY=VALUE", help="What a file cannot tell, as in encoding=cp1252."
        ),
    ] = None,
    outline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="GeoJSON to draw on maps.")
    ] = None,
    tiles: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A tile server for maps. The page then makes requests."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A linked run's model, to answer in place of any site."),
    ] = None,
) -> None:
    """Run a spec over several sites' files on this machine, or answer it from a model."""
    import numpy  # noqa: F401  (it takes twice as long from deep inside the spec's validators)

    from tasks.spec import load_spec

    checked = load_spec(spec)  # first, so that a mistake in it is reported at once
    from fedvis_app.api import run
    from fedvis_app.engines.sources import read_settings
    from tasks.binning.kept_rows import keeping_nothing

    with training_bars() as show, keeping_nothing():
        result = run(
            checked,
            site or None,
            data=data,
            split_by=split_by,
            out=out,
            engine=engine,
            read=read_settings(read or []),
            outline=outline,
            tiles=tiles,
            progress=show,
            model=model,
        )
    print(run_summary(result.report, out))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fedvis {version('fedvis')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


render.register(app)
synthesize.register(app)
deployment_commands.register(app)


def _trim_start_up() -> None:
    """Imports are most of a short run."""
    gc.set_threshold(200_000)  # or a tenth of it goes on collecting
    bytes(30 << 20)  # after freeing this, glibc keeps freed arrays' pages for the next ones
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and go unused
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it searches every package for one
    # Flower imports httpx, which would load its own optional command line, and pygments with it.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def main() -> None:
    _trim_start_up()
    try:
        app(prog_name="fedvis", windows_expand_args=False)  # a glob is one site
    except FedvisError as error:
        sys.exit(f"error: {error}")
    finally:
        gc.freeze()  # spares a last collection at exit
