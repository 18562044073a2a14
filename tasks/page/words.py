"""The sentences around a chart: what it shows, and how it was made."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from tasks.charts.absent import hides_cells
from tasks.charts.dated import earlier_days, is_mixed
from tasks.charts.maps import cell_size, is_map
from tasks.charts.text import day_text, interval_source, number, value_title
from tasks.privacy.suppression.notes import COARSER
from tasks.publish.chart import Chart, Outcome, Rule
from tasks.registry import Figure
from tasks.spec import Condition
from tasks.spec.spelling import label_text

SMALLEST_ERROR = 1e-4  # that an estimate is worth stating
MOST_MEMBERS_NAMED = 20

_SIGNS = {"==": "is", "!=": "is not", "<=": "≤", ">=": "≥", "in": "is", "not in": "is not"}
_NO_INTERVAL = "A mean has no interval where that could give away a person’s value."
_RULES: dict[Rule, str] = {
    "dominance": "one person accounts for over 90% of its total",
    "members": "a member could subtract its own rows and be left with a small group",
    "differencing": "it would give away a hidden cell or a small group beside another figure",
    "earlier runs": "it would give away a hidden cell or a small group beside an earlier report",
}


@dataclass(frozen=True)
class Wording:
    """The text around one drawing, on a page or in a picture."""

    file: str
    title: str
    subject: str = ""
    marks: tuple[tuple[str, str], ...] = ()  # each with what it means
    caption: str = ""  # the author's
    method: str = ""
    origin: str = ""
    unlisted: str = ""  # what it means that the table lacks a cell

    @classmethod
    def of(cls, chart: Chart, figure: Figure, origin: str = "") -> Self:
        meta = figure["layout"]["meta"]
        may_have_rows = hides_cells(chart) or chart.spec.is_derived
        unlisted = "is not shown, which does not mean zero" if may_have_rows else "has no rows"
        return cls(
            chart.name,
            title_of(chart),
            subject(chart),
            tuple(meta.get("keys", ())),
            chart.spec.caption or "",
            method_line(chart, meta["notes"]),
            origin,
            f"A cell that is not listed {unlisted}.",
        )

    @property
    def keys(self) -> list[str]:
        return [f"{mark} {text}".strip() for mark, text in self.marks]

    @property
    def paragraphs(self) -> list[str]:
        return list(filter(None, [self.caption, self.method, self.origin]))

    @property
    def packed(self) -> dict[str, Any]:
        """As `Words` in page.d.ts."""
        same = {key: getattr(self, key) for key in ("file", "title", "subject", "keys", "unlisted")}
        return same | {"caption": self.paragraphs}


def origin_line(outcome: Outcome) -> str:
    """Who made a run, when, and from which spec, as far as it says."""
    names = list(outcome.members[:MOST_MEMBERS_NAMED])
    if more := len(outcome.members) - len(names):
        names.append(f"{more} more that report.json names")
    sites = max(chart.method.sites for chart in outcome.charts.values())
    when = outcome.date and day_text((date.fromisoformat(outcome.date) - date(1970, 1, 1)).days)
    return "".join(
        [
            f"Computed jointly by {listed(names) if names else f'{sites} sites'}",
            f" on {when}" if when else "",
            f", from the spec with fingerprint {outcome.fingerprint}."
            if outcome.fingerprint
            else ".",
        ]
    )


def title_of(chart: Chart) -> str:
    words = chart.name.replace("_", " ").replace("-", " ")
    return chart.spec.title or words[0].upper() + words[1:]


def subject(chart: Chart) -> str:
    """What is measured, by what, and of which rows."""
    axes, spec = chart.grid.axes, chart.spec
    text, told = value_title(chart), {spec.summarised}
    if is_map(chart):
        text += f" {'between' if 'x2' in axes else 'in'} cells of {cell_size(chart)}"
        told = {"x", "y", "x2", "y2"}
    if chart.analysis:
        text, told = chart.analysis.subject(chart), set(axes)
    if by := [axis.noun for channel, axis in axes.items() if channel not in told]:
        text += f", by {listed(by)}"
    if groups := [axes[channel].title for channel in spec.groups or () if channel in axes]:
        text += f", within each {listed(groups)}"
    if spec.where:
        text += f", where {' and '.join(map(_condition, spec.where))}"
    return text


def _made(chart: Chart) -> str:
    """The sites, and whether the values are exact."""
    method = chart.method
    source = f"Pooled from {method.sites} sites"
    if method.model != "table":
        error = "" if method.error is None else f", error {error_text(method.error)}"
        rounds = f"{method.rounds:,} round{'s' * (method.rounds != 1)}"
        return f"{source}; estimated by a “{method.model}” model in {rounds}{error}."
    intervals = f", with 95% intervals for {interval_source(chart)}" if method.interval else ""
    if method.epsilon is not None:
        return f"{source}; noised for privacy{intervals}."
    if chart.spec.task.summarise:
        return f"{source}; summarised from exact counts."
    return f"{source}; exact{intervals}."


def method_line(chart: Chart, notes: list[str]) -> str:
    """How it was made, the notes that it gathered for a reader, and what may be hidden."""
    method, told = chart.method, [note for note in notes if note != COARSER]
    if chart.analysis:  # whose notes say what is exact, and what may be withheld
        return " ".join([f"Pooled from {method.sites} sites.", *dating(chart), *told])
    hidden = _hiding(chart)
    if chart.spec.totals and not chart.wholes:  # saved before totals were kept
        hidden.append("Percentages are of the shown cells only.")
    elif chart.spec.totals and hidden and method.epsilon is None and not method.error:
        hidden.append("Totals may leave hidden cells out, but percentages are true within a point.")
    return " ".join([_made(chart), *dating(chart), *hidden, *told])


def counted(chart: Chart) -> str:
    """Such as "3 people": what min-count asks for."""
    return f"{chart.method.min_count:,} {'people' if chart.method.by_people else 'rows'}"


def _hiding(chart: Chart) -> list[str]:
    """Every rule that the chart was held to, whether or not it hid anything."""
    method, statistic, reasons = chart.method, chart.spec.statistic, []
    if method.min_count > 1:
        is_unnoised = method.epsilon is None
        estimated = "" if method.is_exact else "an estimate of "
        verb = "rests on" if chart.spec.task.summarise else "has"
        reasons.append(f"it {verb} {estimated}fewer than {counted(chart)}")
        if statistic.conditions and is_unnoised:
            reasons.append(
                f"fewer than {counted(chart)} are on either side of its share, as at 0% or 100%"
            )
        if 2 in statistic.power_sums.values() and is_unnoised:
            reasons.append("its values are only two, or all the same")
    if not (reasons := reasons + [_RULES[rule] for rule in method.rules]):
        return []
    thing = "percentile" if chart.spec.task.summarise else "cell"
    *others, last = (f"if {reason}" for reason in reasons)
    rules = f"{'; '.join(others)}; or {last}" if others else last
    unlisted = ", and a label with no shown cell is not listed" * _has_found_labels(chart)
    return [
        f"To protect privacy, a {thing} is not shown {rules}.",
        f"Empty cells look the same{unlisted}.",
        *[_NO_INTERVAL] * (chart.spec.has_interval and method.epsilon is None),
    ]


def _has_found_labels(chart: Chart) -> bool:
    return any(
        not (chart.grid.axes[channel].scale or stated.categories or stated.part)
        and not (stated.is_of_areas and chart.spec.type == "choropleth")
        for channel, stated in chart.spec.axes.items()
        if channel in chart.grid.axes and channel != chart.spec.summarised
    )


def dating(chart: Chart) -> list[str]:
    if not (days := earlier_days(chart)):
        return []
    when = " to ".join(dict.fromkeys(map(day_text, (days[0], days[-1]))))
    why = f"fewer than {counted(chart)} have changed there since, and a new one would expose them"
    if not is_mixed(chart):
        return [f"Every cell keeps its figure of {when}: {why}."]
    return [f"A dated cell keeps its figure of an earlier run ({when}): {why}."]


def error_text(error: float) -> str:
    tiny = error < SMALLEST_ERROR
    return f"under {SMALLEST_ERROR:.2%}" if tiny else f"about {number(100 * error, 2)}%"


def listed(words: list[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _condition(condition: Condition) -> str:
    operands = listed(list(map(label_text, condition.operands)), "or")
    return f"{condition.column} {_SIGNS.get(condition.operator, condition.operator)} {operands}"
