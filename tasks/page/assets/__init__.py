"""The page's JavaScript and CSS. `npm run check` lints and type-checks them."""

import filecmp
import re
import sys
from functools import cache
from importlib import resources
from pathlib import Path

from tasks.errors import OutputError

_IMPORT = re.compile(r'^import \{[^}]*\} from "[^"]*?([\w-]+\.js)";\n', re.MULTILINE)


def bundled(script: str) -> str:
    """A module after those of this folder that it imports, as one script for a page to hold.

    They then share one scope, so their top-level names must differ.
    """
    parts: dict[str, str] = {}

    def add(name: str, text: str) -> None:
        for imported in _IMPORT.findall(text):
            if imported not in parts:
                add(imported, asset(imported))
        parts[name] = re.sub(r"^export ", "", _IMPORT.sub("", text), flags=re.MULTILINE)

    add("", script)
    return "{\n" + "\n".join(parts.values()) + "}\n"


@cache
def asset(name: str) -> str:
    """Read as text: a browser drops carriage returns before it checks a script's hash."""
    own = resources.files(__name__) / name
    return (own if own.is_file() else _installed(name)).read_text(encoding="utf-8")


def _installed(name: str) -> Path:
    """`flwr run` runs a copy of the app, and Flower's bundle admits no .js or .css file.

    The installed fedvis has them, and they fit if it writes its pages with the same Python.
    """
    page = Path(__file__).parents[1]
    modules = [module.name for module in page.glob("*.py")]
    for entry in sys.path:
        other = Path(entry, "tasks", "page")
        file = other / "assets" / name
        if file.is_file() and filecmp.cmpfiles(page, other, modules)[0] == modules:
            return file
    raise OutputError(
        f"the page's {name} is not in Flower's copy of the app, and no fedvis with the same code "
        "is installed. Run `pip install -e .` in the app's folder, then run again."
    )
