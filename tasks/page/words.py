"""The sentences around a chart: what it shows, and how it was made."""

from tasks.chart import Chart
from tasks.charts.text import number, value_title
from tasks.labels import label_text
from tasks.spec import Condition

_SIGNS = {"==": "is", "!=": "is not", "<=": "≤", ">=": "≥", "in": "is", "not in": "is not"}


def title_of(chart: Chart) -> str:
    words = chart.name.replace("_", " ").replace("-", " ")
    return chart.spec.title or words[0].upper() + words[1:]


def subject(chart: Chart) -> str:
    """What is measured, by what, and of which rows."""
    axes, spec = chart.grid.axes, chart.spec
    by = [axis.title for axis in axes.values() if axis.column != "percentile"]
    text = value_title(chart) + (f", by {listed(by)}" if by else "")
    if groups := [axes[channel].title for channel in spec.groups or () if channel in axes]:
        text += f", within each {listed(groups)}"
    if spec.where:
        text += f", where {' and '.join(map(_condition, spec.where))}"
    return text


def made(chart: Chart) -> str:
    """The sites, and whether the values are exact."""
    method = chart.method
    source = f"Pooled from {method.sites} sites"
    if method.model != "table":
        error = "" if method.error is None else f", error about {number(100 * method.error, 2)}%"
        rounds = f"{method.rounds:,} round{'s' * (method.rounds != 1)}"
        return f"{source}; estimated by a “{method.model}” model in {rounds}{error}."
    if method.epsilon is not None:
        return f"{source}; noised for privacy."
    if chart.spec.task.summarise:
        return f"{source}; summarised from exact counts."
    return f"{source}; exact" + ("." if chart.low is None else ", with 95% intervals.")


def listed(words: list[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _condition(condition: Condition) -> str:
    operands = listed(list(map(label_text, condition.operands)), "or")
    return f"{condition.column} {_SIGNS.get(condition.operator, condition.operator)} {operands}"
