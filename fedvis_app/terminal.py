"""What the command line shows while a run goes on, and after it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    from tasks.program import Progress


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
                    progress.TextColumn("round {task.completed} of {task.total}"),
                    progress.TextColumn("error about {task.fields[error]:.2%}"),
                    console=console.Console(stderr=True),
                )
            )

        @cache
        def bar(chart: str) -> "TaskID":
            return bars().add_task(chart, error=1.0)

        def show(step: "Progress") -> None:
            bars().update(
                bar(step.chart), completed=step.round, total=step.rounds, error=step.error
            )

        yield show


def summary(report: dict[str, Any], folder: Path) -> str:
    lines, width = [], max(map(len, report["charts"]))
    for name, chart in report["charts"].items():
        how = "exact"
        if chart["epsilon"] is not None:
            how = f"noised at epsilon {chart['epsilon']:.3g}"
        elif chart["error"] is not None:
            how = f"{chart['model']}, {chart['rounds']} rounds, error about {chart['error']:.2%}"
        lines.append(f"{name:{width}}  {chart['type']}, {chart['shown_cells']:,} shown, {how}")
        lines += [f"{'':{width}}  {note}" for note in chart["notes"]]
    sent = f"{report['bytes_sent_per_site'] / 1e6:.1f} MB sent by each"
    lines.append(f"{report['sites']} sites, {report['exchanges']} exchanges, {sent}.")
    return "\n".join([*lines, f"Open {folder / 'index.html'}"])
