"""`fedvis site ...`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fedvis_app.federation.server_log import printable
from tasks.errors import FedvisError

if TYPE_CHECKING:
    from fedvis_app.site.site_folder import SiteFolder

app = typer.Typer(
    help="Set up and run a site, which keeps its rows, its keys and its rules.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The site's folder.")]
SpecName = Annotated[str, typer.Argument(metavar="SPEC", help="As `site pending` names it.")]


@app.command()
def init(
    folder: Folder,
    name: Annotated[str, typer.Option(help="What the other members call it.")],
    no_data: Annotated[
        bool, typer.Option("--no-data", help="A member that only asks, and gets the charts.")
    ] = False,
) -> None:
    """Make the folder, with keys that never leave it and a public card."""
    from fedvis_app.site.site_folder import SiteFolder

    site = SiteFolder.create(folder, name, has_data=not no_data)
    next_step = "pin its roster" if no_data else f"name your data in {site.settings_file}"
    print(f"Send {site.card_file} to the coordinator, and {next_step}.")


@app.command()
def pin(
    folder: Folder,
    roster: Annotated[Path, typer.Argument(help="roster.toml, from the coordinator.")],
    fingerprint: Annotated[
        str | None, typer.Option(help="As the other members read it out. Asked for if absent.")
    ] = None,
) -> None:
    """Trust a roster, once its fingerprint is the one that the other members see."""
    from fedvis_app.federation.cards import RosterFile

    site = _open(folder)
    offered = site.require_own_card(RosterFile.read(roster))
    print(offered.summary)
    if fingerprint is None:
        typer.confirm("Do you know each member, and does each see this fingerprint?", abort=True)
    site.pin(offered, offered.fingerprint if fingerprint is None else fingerprint)
    print("Pinned.")


@app.command()
def start(folder: Folder) -> None:
    """Connect to the coordinator and answer runs until stopped."""
    site = _open(folder)
    site.roster(), site.settings()  # so that a mistake in either is reported at once
    if not site.keys().card.has_data:
        raise FedvisError("a member with no data has nothing to start. Ask with `fedvis submit`.")
    from fedvis_app.site.site_process import serve

    serve(site)


@app.command()
def status(folder: Folder) -> None:
    """Show the pinned roster and its fingerprint."""
    print(_open(folder).roster().summary)


@app.command()
def rekey(folder: Folder) -> None:
    """Make new keys and a new card. Stop the site first."""
    from fedvis_app.federation.files import sole_process

    site = _open(folder)
    with sole_process(site.path):
        site.rekey()
    print(f"Send {site.card_file} to the coordinator, for `fedvis coordinator add --replace`.")


@app.command()
def pending(folder: Folder) -> None:
    """Show the specs that wait for approval, and what each would let whom learn."""
    import tomli_w

    from fedvis_app.site.briefing import brief

    site = _open(folder)
    site.settings()  # under a broken one, every spec is refused before it can wait
    waiting = site.approvals.waiting()
    for request in waiting:
        print(f"# spec {request.name}, among {', '.join(request.members)}")
        print(f"# asked by {request.asked_by}")
        print(printable(tomli_w.dumps(request.stated)))
        for line in brief(site, request):
            print("#", printable(line.replace("\n", " ")))  # so that no label can pose as a line
        print()
    print(f"# {len(waiting)} waiting. Decide with `fedvis site approve` or `fedvis site decline`.")


@app.command()
def approve(folder: Folder, spec: SpecName) -> None:
    """Let a spec run under the same roster: once if it has [privacy], or else any time."""
    request = _open(folder).decide(spec, approved=True)
    print(f"Approved {spec}, for {request.covers}. It runs when it is next submitted.")


@app.command()
def decline(folder: Folder, spec: SpecName) -> None:
    """Refuse a spec, or withdraw its approval."""
    _open(folder).decide(spec, approved=False)
    print(f"Declined {spec}.")


@app.command()
def budget(folder: Folder) -> None:
    """Show each data set's privacy budget: what is spent and what is left."""
    site = _open(folder)
    for name, dataset in site.settings().datasets.items():
        print(f"{name}: {site.budget(name, dataset.privacy.epsilon_total)}")


@app.command()
def repair(folder: Folder) -> None:
    """Rebuild a damaged privacy ledger from the audit log. Stop the site first."""
    from fedvis_app.federation.files import sole_process

    site = _open(folder)
    with sole_process(site.path):
        if not site.audit.is_whole():
            print(f"{site.audit.path} is not whole, so it may lack charges. Restore it if you can.")
            typer.confirm("Rebuild the ledger from what is left?", abort=True)
        kept = site.ledger.rebuild()
    print(f"Rebuilt {site.ledger.path}." + (f" The old file is kept as {kept}." if kept else ""))
    budget(folder)


@app.command()
def audit(folder: Folder) -> None:
    """Show the audit log. Exits with 1 if a line was changed or removed."""
    log, breaks = _open(folder).audit, []
    for entry in log.entries():
        line, time, event = entry.pop("line"), entry.pop("time", ""), entry.pop("event", "")
        if not entry.pop("intact"):
            breaks.append(str(line))
        facts = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in entry.items())
        print(printable(f"{time} {event:9} {' '.join(facts)}"))
    if breaks:
        raise FedvisError(
            f"{log.path} was altered before line {', '.join(breaks)}. Compare it with a backup."
        )


def _open(folder: Path) -> "SiteFolder":
    from fedvis_app.site.site_folder import SiteFolder

    return SiteFolder.open(folder)
