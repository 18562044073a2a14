"""One chart in one call. There is a function for each chart type:

    import fedvis_app.express as fx

    fx.bar([north, south, east], x="sex", value={"mean": "age"})
    fx.histogram(patients, split_by="hospital", x="age", privacy={"epsilon": 1})
    fx.line(fedvis_app.connect("site"), x="admitted", color="sex")

The keywords are a chart's keys in a spec, the spec's own, and those of `run`.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from fedvis_app.package_names import load_packages

if TYPE_CHECKING:
    from fedvis_app.results.result import ChartResult

load_packages(own_process=False)

_OF_THE_SPEC = ("dataset", "sites", "timezone", "person", "columns", "privacy")
_OF_THE_RUN = ("split_by", "out", "engine", "read", "outline", "tiles", "wait", "timeout")


def __getattr__(kind: str) -> "Callable[..., ChartResult]":
    from tasks.errors import suggest

    if kind not in __dir__():
        raise AttributeError(f"there is no chart type {kind!r}. {suggest(kind, __dir__())}")
    return partial(_draw, kind)


def __dir__() -> list[str]:
    from tasks.registry import task_names

    return task_names()


def _draw(kind: str, rows: Any, /, **keys: Any) -> "ChartResult":
    """`rows` is what `run` takes as `sites`, one table with `split_by`, or a federation."""
    from fedvis_app.api import run
    from fedvis_app.requester.connection import Federation

    options = {key: keys.pop(key) for key in _OF_THE_RUN if key in keys}
    # A list of `columns` is a chart's, and a table of them the spec's.
    own = {"columns"} if isinstance(keys.get("columns"), list) else set()
    spec = {key: keys.pop(key) for key in _OF_THE_SPEC if key in keys.keys() - own}
    spec |= {"title": keys["title"]} if "title" in keys else {}
    spec["charts"] = {kind: {"type": kind, **keys}}
    if isinstance(rows, Federation):
        return rows.run(spec, **options)[kind]
    return run(spec, **{"data" if "split_by" in options else "sites": rows}, **options)[kind]
