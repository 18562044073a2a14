"""What every analysis states and supplies. `tasks.analyses` says how one is run."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from pydantic import Field, model_validator

from tasks.errors import suggest
from tasks.registry import OPTIONAL, Figure, Task, task_names
from tasks.spec.chart_spec import ChartSpec
from tasks.spec.conditions import Condition
from tasks.spec.variable import Variable

if TYPE_CHECKING:
    from tasks.analyses.evidence import Evidence, Outset
    from tasks.binning.fingerprints import Fingerprints
    from tasks.privacy.tabulation import Tabulation
    from tasks.publish.chart import Chart
    from tasks.statistics.features import Tally
    from tasks.sums.program import Program

_TYPES = "tasks.analyses.methods"
_ALWAYS_TAKEN = ("type", "title", "caption", "where", "min_count")


class AnalysisSpec(ChartSpec):
    """A subclass adds its keys as fields. It is named as its module in `tasks.analyses.methods`."""

    takes: ClassVar[tuple[str, ...]] = ()  # further keys of an ordinary chart, such as "color"
    most_codes: ClassVar[int] = 0  # a bare variable of so few whole numbers is taken as labels
    reads_rows: ClassVar[bool] = True  # false if its result follows from its parts alone
    csv_columns: ClassVar[tuple[str, ...]] = ()  # before the value: "low", "high" or its extras
    csv_value: ClassVar[str] = "value"

    def parts(self) -> dict[str, ChartSpec]:
        """At least one `part`, each under a few words that messages may quote."""
        raise NotImplementedError

    def held_as(self) -> dict[str, ChartSpec]:
        """The charts that site policy takes it for. They have every column that it reads."""
        return self.parts()

    def fingerprints(self, evidence: "Evidence") -> "Fingerprints | None":
        """To keep with its result, if `run` itself tells whether its rows have changed."""
        return None

    def drawn_on(self, result: "Chart", charts: Mapping[str, "Chart"]) -> "Chart | None":
        """One of the page's charts with the result added, if it is to have no place of its own."""
        return None

    def head_start(self, outset: "Outset") -> "Program[object]":
        """Work that shares the page's own exchanges. `run` gets what it gives, as `ahead`."""
        yield from ()
        return None

    def guard(self, outset: "Outset") -> "Program[None]":
        """Marks the cells of its parts that the page must hide, beyond the usual ones."""
        yield from ()

    def to_record(
        self, evidence: "Evidence", figures: "Mapping[Tabulation, Tally]"
    ) -> "dict[Tabulation, Tally]":
        """In place of some of the page's new `figures`, if it shows more of those parts."""
        return {}

    def run(self, evidence: "Evidence") -> "Program[Chart]":
        """Its result, once its parts are settled. It checks that those which guard it are shown."""
        raise NotImplementedError

    def draw(self, chart: "Chart") -> Figure:
        raise NotImplementedError

    def html(self, chart: "Chart") -> str | None:
        """What the page shows in place of the drawing, if anything."""
        return None

    def subject(self, chart: "Chart") -> str:
        """The line under its title, without its filter."""
        raise NotImplementedError

    def pooled_in_words(self) -> Sequence[str]:
        """For `fedvis check`: what the members learn beyond its parts."""
        return ()

    def shown_in_words(self) -> str:
        """For `fedvis check`: what readers see."""
        raise NotImplementedError

    def part(self, where: Sequence[Condition] = (), **keys: Any) -> ChartSpec:
        """An ordinary chart of its rows: by default their count, by any `x` and `color`."""
        keys = {key: given for key, given in keys.items() if given is not None}
        usual = {"type": "bar" if "x" in keys else "number", "min_count": self.min_count}
        conditions = tuple(dict.fromkeys((*self.where, *where)))
        return ChartSpec.model_validate(usual | {"where": conditions} | keys)

    @property
    def task(self) -> Task:
        return Task(self.type, dict.fromkeys(self.takes, OPTIONAL), self.draw)

    @property
    def variables(self) -> list[Variable]:
        """Those that its fields hold, alone or in a list."""
        held = (each if isinstance(each, tuple) else (each,) for _, each in self)
        return [one for each in held for one in each if isinstance(one, Variable)]

    def with_kinds(self, numbers: Collection[Variable]) -> Self:
        """With each undecided variable as a number if it is among these, and else as labels."""

        def decided(held: Any) -> Any:
            if type(held) is tuple:
                return tuple(map(decided, held))
            if isinstance(held, Variable) and held.is_undecided:
                return held.model_copy(update={"kind": "number" if held in numbers else "labels"})
            return held

        stated = (key for key, _ in self if key in self.model_fields_set)
        return self.model_copy(update={key: decided(getattr(self, key)) for key in stated})

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        own = [name for name in cls.model_fields if name not in ChartSpec.model_fields]
        known = [name.replace("_", "-") for name in (*own, *cls.takes, *_ALWAYS_TAKEN)]
        for key in map(str, given if isinstance(given, Mapping) else ()):
            if key.replace("_", "-") not in known:
                raise ValueError(f"unknown key {key!r}. {suggest(key, known)}")
        return given


class PartSpec(ChartSpec):
    """An ordinary chart behind an analysis or a ratio. It is protected as any, and not drawn."""

    whole: ChartSpec = Field(exclude=True, repr=False)
    whole_name: str = Field(exclude=True)
    key: str = Field(exclude=True)  # in `AnalysisSpec.parts`

    @classmethod
    def of(cls, whole: ChartSpec, name: str, key: str, part: ChartSpec) -> "PartSpec":
        fields: dict[str, Any] = dict(part) | {"whole": whole, "whole_name": name, "key": key}
        return cls.model_construct(part.model_fields_set, **fields)


def is_of_analysis(chart: ChartSpec) -> bool:
    return isinstance(chart, PartSpec) and not chart.whole.value.ratio


def expanded(charts: Mapping[str, ChartSpec], *, held: bool = False) -> dict[str, ChartSpec]:
    """With each analysis replaced by its parts, under names such as "table1 (age by arm)"."""
    found: dict[str, ChartSpec] = {}
    for name, chart in charts.items():
        parts = chart.held_as() if held and isinstance(chart, AnalysisSpec) else chart.parts()
        if not parts:
            found[name] = chart
        for key, part in parts.items():
            found[f"{name} ({key})"] = PartSpec.of(chart, name, key, part)
    return found


def analysis_names() -> list[str]:
    return [module.name for module in iter_modules(import_module(_TYPES).__path__)]


def spec_class(given: Any) -> type[ChartSpec]:
    """The class that checks a chart's table: its analysis's, if its type names one."""
    name = given.get("type") if isinstance(given, Mapping) else None
    if name not in (names := analysis_names()):
        if get_close_matches(str(name), names, cutoff=0.8) and name not in task_names():
            raise ValueError(f"there is no chart type {name!r}. {suggest(str(name), names)}")
        return ChartSpec
    return cast(type[ChartSpec], getattr(import_module(f"{_TYPES}.{name}"), str(name).capitalize()))
