"""The commands of a deployment. Each imports what it needs, so that help comes at once."""

from pathlib import Path
from typing import Annotated

import typer

from fedvis_app.cli import coordinator_commands, site_commands

SpecFile = Annotated[Path, typer.Argument(help="A TOML file of charts.")]


def register(app: typer.Typer) -> None:
    app.command()(check)
    app.command()(submit)
    app.add_typer(coordinator_commands.app, name="coordinator")
    app.add_typer(site_commands.app, name="site")


def check(
    spec: SpecFile,
    site: Annotated[str, typer.Option(metavar="PATH", help="A site's folder, or a data file.")],
) -> None:
    """Say, offline, whether a site can and may answer a spec, and who would learn what."""
    from tasks.spec import load_spec

    checked = load_spec(spec)
    from fedvis_app.site.verdict import check_site

    verdict = check_site(checked, Path(site))
    print(verdict.text)
    raise typer.Exit(0 if verdict.answers else 1)


def submit(
    spec: SpecFile,
    coordinator: Annotated[Path, typer.Option(metavar="DIR", help="The coordinator's folder.")],
    wait: Annotated[
        bool, typer.Option("--wait", help="Keep asking while the spec waits for approval.")
    ] = False,
    timeout: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=7000, help="For a site's every answer.")
    ] = 3600,
) -> None:
    """Run a spec across the deployed sites. The charts are written at each site."""
    from tasks.spec import load_spec

    checked = load_spec(spec)
    from fedvis_app.cli.submission import submit_and_watch
    from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder

    submit_and_watch(CoordinatorFolder.open(coordinator), checked, timeout, wait=wait)
