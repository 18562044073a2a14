"""What the command line shows while a run goes on, and after it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    from tasks.sums.program import Progress


@contextmanager
def training_bars() -> Iterator[Callable[["Progress"], None]]:
    """A bar for each chart that trains. Costs nothing until one does."""
    with ExitStack() as live:

        @cache
        def bars() -> "Bars":
            from rich import console, progress

            return live.enter_context(
                progress.Progress(
                    progress.TextColumn("{task.description}", markup=False),
                    progress.BarColumn(),
                    progress.TextColumn("round {task.completed} of at most {task.fields[most]},"),
                    progress.TextColumn("error {task.fields[error]}"),
                    console=console.Console(stderr=True),
                )
            )

        @cache
        def bar(chart: str, most: int) -> "TaskID":
            return bars().add_task(chart, total=most, most=most, error="unknown")

        def show(step: "Progress") -> None:
            from tasks.page.words import error_text

            shown[step.chart] = step
            task = bar(step.chart, step.rounds)
            bars().update(task, completed=step.round, error=error_text(step.error))

        shown: dict[str, Progress] = {}
        yield show
        for step in shown.values():  # fills the bar of a chart that needed fewer rounds
            bars().update(bar(step.chart, step.rounds), total=step.round)


def summary(report: dict[str, Any], folder: Path) -> str:
    from tasks.page.words import error_text

    lines, width = [], max(map(len, report["charts"]))
    for name, chart in report["charts"].items():
        how = "exact"
        if chart["epsilon"] is not None:
            how = f"noised at epsilon {chart['epsilon']:.3g}"
        elif chart["error"] is not None:
            how = f"{chart['model']}, {chart['rounds']} rounds, error {error_text(chart['error'])}"
        lines.append(f"{name:{width}}  {chart['type']}, {chart['shown_cells']:,} shown, {how}")
        lines += [f"{'':{width}}  {note}" for note in chart["notes"]]
        if days := ", ".join(chart["as_of"]):
            lines.append(f"{'':{width}}  Cells with too few changes keep their figures of {days}.")
    sent = f"{report['bytes_sent_per_site'] / 1e6:.1f} MB sent by each"
    lines.append(f"{report['sites']} sites, {report['exchanges']} exchanges, {sent}.")
    return "\n".join([*lines, f"Open {folder / 'index.html'}"])
