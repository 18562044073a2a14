"""The commands of a deployment. Each imports what it needs, so that help comes at once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fedvis_app.cli import coordinator_commands, site_commands
from tasks.errors import SpecError

if TYPE_CHECKING:
    from fedvis_app.requester.requesters import Requester

SpecFile = Annotated[Path, typer.Argument(help="A TOML file of charts.")]
OwnSite = Annotated[Path | None, typer.Option(metavar="DIR", help="Your own site's folder.")]
Coordinator = Annotated[Path | None, typer.Option(metavar="DIR", help="Or the coordinator's.")]


def register(app: typer.Typer) -> None:
    app.command()(check)
    app.command()(submit)
    app.command()(specs)
    app.command()(columns)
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
    site: OwnSite = None,
    coordinator: Coordinator = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for approvals, and for sites that are offline.")
    ] = False,
    timeout: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=7000, help="For a site's every answer.")
    ] = 3600,
) -> None:
    """Run a spec across the deployed sites. The charts are written at each site."""
    from tasks.spec import load_spec

    checked = load_spec(spec)
    from fedvis_app.cli.submission import submit_and_watch

    submit_and_watch(_requester(site, coordinator), checked, timeout, wait=wait)


def specs(site: OwnSite = None, coordinator: Coordinator = None) -> None:
    """Show where each spec that you have submitted stands, at each site."""
    from fedvis_app.federation.server_log import printable
    from fedvis_app.requester.standings import standings

    found = standings(_requester(site, coordinator))
    print(printable("\n".join(map(str, found)) or "No spec has been submitted from here."))


def columns(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Files, folders or globs.")
    ] = None,
    site: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Your own site's folder, or data.")
    ] = None,
    coordinator: Coordinator = None,
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="What a file cannot tell, as in encoding=cp1252."),
    ] = None,
) -> None:
    """List what can be asked: the columns of files, or those that a federation's sites allow."""
    from fedvis_app.cli.column_lists import describe_federation, describe_files
    from fedvis_app.federation.server_log import printable
    from fedvis_app.site.site_folder import SiteFolder

    paths = [*(paths or []), *(site or [])]
    if paths and not coordinator and not SiteFolder(paths[0]).is_one():
        print(printable(describe_files(paths, read or [])))
    else:
        print(printable(describe_federation(_requester(paths[0] if paths else None, coordinator))))


def _requester(site: Path | None, coordinator: Path | None) -> "Requester":
    from fedvis_app.requester.requesters import AtCoordinator, AtMember

    if site and not coordinator:
        return AtMember(site)
    if coordinator and not site:
        return AtCoordinator(coordinator)
    raise SpecError("name your own folder, with either --site DIR or --coordinator DIR.")
