"""Chart types by name. Each is a `Task`: the axes it takes, and how it is published and drawn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, get_args

from tasks.errors import SpecError, suggest

if TYPE_CHECKING:
    from tasks.publish.chart import Chart
    from tasks.spec import ChartSpec

AxisKind = Literal["bins", "labels", "periods", "part", "regions", "coded", "hexagons"]
AREAS: tuple[AxisKind, ...] = ("regions", "coded", "hexagons")
# Each divides an hour, so that its steps start at the same times in every hour.
Minutes = Literal[
    "minute",
    "2 minutes",
    "3 minutes",
    "4 minutes",
    "5 minutes",
    "6 minutes",
    "10 minutes",
    "12 minutes",
    "15 minutes",
    "20 minutes",
    "30 minutes",
]
MINUTES = {name: int(name.removesuffix("minute").split(" ")[0] or 1) for name in get_args(Minutes)}
Unit = Literal[Minutes, "hour", "day", "week", "month", "quarter", "year"]
Figure = dict[str, Any]  # plotly's own form: data, layout and perhaps frames

ENTRY_POINTS = "fedvis.charts"
_INSTEAD = {"map": 'A map is type = "heatmap", with x = "LONGITUDE" and y = "LATITUDE".'}


@dataclass(frozen=True)
class Channel:
    """What a chart type accepts on one channel."""

    required: bool = True
    kinds: tuple[AxisKind, ...] = ("labels", "bins", "periods", "part")  # a bare name: the first
    bins: int = 30  # about this many, when the spec gives neither bins nor a width
    unit: Unit = "day"  # when the first kind is "periods"
    open: bool = False  # open end bins, and widening ones on the way there if the range is found
    codes: bool = False  # a bare column's numbers name places, so they never get bins

    def __post_init__(self) -> None:
        if "labels" in self.kinds:  # to a chart, an area is a label
            object.__setattr__(self, "kinds", tuple(dict.fromkeys((*self.kinds, *AREAS))))


OPTIONAL = Channel(required=False)


@dataclass(frozen=True)
class Task:
    """A chart type. The levels of `path` all follow the channel named "path"."""

    name: str
    channels: Mapping[str, Channel]
    draw: Callable[["Chart"], Figure]
    sizes: bool = False  # it draws values as sizes, so they must add up
    # For a chart of statistics, such as a box: takes the counts with nothing hidden yet, and
    # returns what may be published under `method.min_count`.
    summarise: Callable[["Chart"], "Chart"] | None = None
    parts_of_whole: bool = False  # it draws each value as its part of the panel's total
    check: Callable[["ChartSpec"], None] | None = None  # of its own rules; raises ValueError


_tasks: dict[str, Task] = {}


def register(task: Task) -> Task:
    """Make a chart type available to specs in this process."""
    _tasks[task.name] = task
    return task


def find_task(name: str) -> Task:
    """The chart type of that name: registered, built in, or from an installed package."""
    module = f"tasks.charts.types.{name.replace('-', '_')}"
    if name not in _tasks and name.replace("-", "").isalnum() and find_spec(module):
        import_module(module)
    if name not in _tasks and name not in (names := task_names()):
        remedy = _INSTEAD.get(name.lower()) or suggest(name, names)
        raise SpecError(f"there is no chart type {name!r}. {remedy}")
    if name not in _tasks:
        from importlib.metadata import entry_points

        register(entry_points(group=ENTRY_POINTS)[name].load())
    return _tasks[name]


def task_names() -> list[str]:
    from importlib.metadata import entry_points
    from pkgutil import iter_modules

    built_in = iter_modules(import_module("tasks.charts.types").__path__)
    names = {module.name.replace("_", "-") for module in built_in}
    return sorted(names | set(_tasks) | entry_points(group=ENTRY_POINTS).names)
