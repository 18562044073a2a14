"""`fedvis coordinator ...`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder

app = typer.Typer(
    help="Set up and run the coordinator, which adds ciphertexts and sees no data.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The coordinator's folder.")]
_ADDRESS = typer.Option(metavar="HOST:PORT", help="Where the sites reach the coordinator.")
Listen = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Where it listens, if not at --address.")
]


@app.command()
def init(folder: Folder, address: Annotated[str, _ADDRESS], listen: Listen = None) -> None:
    """Make the folder, with a TLS key and an empty roster."""
    from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder

    CoordinatorFolder.create(folder, address, listen)
    print(f"Made {folder}. Next, add the sites' cards: fedvis coordinator add {folder} CARD...")


@app.command()
def add(
    folder: Folder,
    cards: Annotated[list[Path], typer.Argument(metavar="CARD...", help="From `site init`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Take a member's new keys in place of its old ones.")
    ] = False,
) -> None:
    """Put sites on the roster."""
    from fedvis_app.federation.cards import Card

    coordinator = _open(folder)
    coordinator.add([Card.read(card) for card in cards], replace=replace)
    _announce(coordinator)


@app.command()
def remove(folder: Folder, name: Annotated[str, typer.Argument(help="The site's name.")]) -> None:
    """Take a site off the roster, which also disconnects it."""
    coordinator = _open(folder)
    coordinator.remove(name)
    _announce(coordinator)


@app.command()
def rekey(
    folder: Folder, address: Annotated[str | None, _ADDRESS] = None, listen: Listen = None
) -> None:
    """Make a new TLS key, for the same address or a new one. Stop the coordinator first."""
    from fedvis_app.federation.files import sole_process

    coordinator = _open(folder)
    with sole_process(folder):
        coordinator.rekey(address, listen)
    _announce(coordinator)


@app.command()
def start(folder: Folder) -> None:
    """Serve the sites until stopped."""
    coordinator = _open(folder)
    from fedvis_app.coordinator.coordinator_process import serve

    serve(coordinator)


@app.command()
def status(folder: Folder) -> None:
    """Show who is online. Exits with 1 unless every site is."""
    from fedvis_app.coordinator import control

    print(_open(folder).roster().summary)
    online = control.online(folder)
    for name, is_online in online.items():
        print(f"{'online ' if is_online else 'offline'}      {name}")
    raise typer.Exit(0 if all(online.values()) else 1)


def _open(folder: Path) -> "CoordinatorFolder":
    from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder

    return CoordinatorFolder.open(folder)


def _announce(coordinator: "CoordinatorFolder") -> None:
    print(coordinator.roster().summary)
    print(f"Send {coordinator.roster_file} to every site, to be pinned with `fedvis site pin`.")
