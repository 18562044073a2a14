"""`tasks` and `strategies` are packages of fedvis, and names that users give their own files too.

Python keeps one module of a name. A process that is fedvis's own, such as the command, loads ours
whatever else is on the path. In a user's process that would hide their module from their own code,
so there a clash is an error that says what to do.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path

OWN_PROCESS = {"FEDVIS_OWN_PROCESS": "1"}  # in the environment of a process that fedvis starts

_ROOT = Path(__file__).parents[1]


def load_packages(*, own_process: bool) -> None:
    for name in ("tasks", "strategies"):
        ours = PathFinder.find_spec(name, [str(_ROOT)])
        assert ours and ours.origin and ours.loader
        if own_process and name not in sys.modules:
            sys.modules[name] = package = module_from_spec(ours)
            ours.loader.exec_module(package)
        if name in sys.modules:
            file = getattr(sys.modules[name], "__file__", None)
        else:
            file = found.origin if (found := find_spec(name)) else None
        if not file or Path(file).resolve() != Path(ours.origin).resolve():
            raise ImportError(_clash(name, file))
        import_module(name)  # so that a later change to the path cannot bring a clash


def _clash(name: str, file: str | None) -> str:
    theirs = Path(file).parent if file and Path(file).stem == "__init__" else file
    return (
        f"{theirs or 'another module'} has the name {name!r}, and so has a package of fedvis. "
        f"Python can import only one of them. Rename yours, say to my_{name}, and start Python "
        "again. Or use the `fedvis` command, which works beside it."
    )
