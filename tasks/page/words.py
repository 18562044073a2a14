"""The sentences around a chart: what it shows, and how it was made."""

from tasks.charts.maps import cell_size, is_map
from tasks.charts.text import interval_source, number, value_title
from tasks.publish.chart import Chart
from tasks.spec import Condition
from tasks.spec.spelling import label_text

SMALLEST_ERROR = 1e-4  # that an estimate is worth stating

_SIGNS = {"==": "is", "!=": "is not", "<=": "≤", ">=": "≥", "in": "is", "not in": "is not"}


def title_of(chart: Chart) -> str:
    words = chart.name.replace("_", " ").replace("-", " ")
    return chart.spec.title or words[0].upper() + words[1:]


def subject(chart: Chart) -> str:
    """What is measured, by what, and of which rows."""
    axes, spec = chart.grid.axes, chart.spec
    text, told = value_title(chart), {"y"} if spec.task.summarise else set()
    if is_map(chart):
        text += f" {'between' if 'x2' in axes else 'in'} cells of {cell_size(chart)}"
        told = {"x", "y", "x2", "y2"}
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
    """How it was made, what is hidden, and the notes that the chart gathered."""
    fewest = chart.method.min_count
    told = chart.spec.task.summarise or any(f"fewer than {fewest:,}" in note for note in notes)
    hidden = [f"Cells with fewer than {fewest:,} rows are not shown."] * (fewest > 1 and not told)
    if chart.spec.totals and not chart.wholes:  # saved before totals were kept
        hidden.append("Percentages are of the shown cells only.")
    elif chart.spec.totals and hidden and chart.method.epsilon is None and not chart.method.error:
        hidden.append("Totals may leave them out, but each percentage is true to within a point.")
    return " ".join([_made(chart), *hidden, *notes])


def error_text(error: float) -> str:
    tiny = error < SMALLEST_ERROR
    return f"under {SMALLEST_ERROR:.2%}" if tiny else f"about {number(100 * error, 2)}%"


def listed(words: list[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _condition(condition: Condition) -> str:
    operands = listed(list(map(label_text, condition.operands)), "or")
    return f"{condition.column} {_SIGNS.get(condition.operator, condition.operator)} {operands}"
