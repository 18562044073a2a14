"""A run's output folder. It is written aside first, so that a failure leaves the last one whole."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fedvis_app.results.run_file import decode_run, encode_run
from fedvis_app.site.interface import Traffic
from tasks.charts.dated import earlier_days
from tasks.errors import OutputError
from tasks.page import Basemap, chart_csv, private_page, public_page
from tasks.page.words import origin_line
from tasks.publish.chart import Chart, Outcome

PAGE, REPORT, PRIVATE = "index.html", "report.json", "private"
RUN_FILE = "run.msgpack"
MODEL_SUFFIX = ".safetensors"
LINKED_MODEL = f"model{MODEL_SUFFIX}"


def report_of(outcome: Outcome, traffic: Traffic) -> dict[str, Any]:
    charts = {
        name: {
            "type": chart.spec.type,
            "shown_cells": len(chart.cells),
            **{key: value for key, value in vars(chart.method).items() if key != "sites"},
            "as_of": _earlier_figures(chart),
            **chart.figures,
        }
        for name, chart in outcome.charts.items()
    }
    return {
        "version": 1,
        "title": outcome.title,
        "date": outcome.date,
        "members": list(outcome.members),
        "fingerprint": outcome.fingerprint,
        "sites": next(iter(outcome.charts.values())).method.sites,
        "exchanges": traffic.exchanges,
        "bytes_sent_per_site": traffic.bytes_sent,
        "charts": charts,
    } | (_of_model(outcome.linked) if outcome.linked else {})


def _of_model(content: bytes) -> dict[str, Any]:
    from tasks.linked import linked_report  # here, so that other runs start sooner

    return {"linked": linked_report(content)}


def _earlier_figures(chart: Chart) -> dict[str, str]:
    """By an earlier run's date, the rows of NAME.csv that keep its figures, as in "1-3,7"."""

    def rows(day: float) -> str:
        ends = np.flatnonzero(np.diff(chart.dates == day, prepend=False, append=False))
        spans = ends.reshape(-1, 2).tolist()
        return ",".join(
            f"{start + 1}-{end}" if end > start + 1 else str(end) for start, end in spans
        )

    return {str(np.datetime64(int(day), "D")): rows(day) for day in earlier_days(chart)}


def check_writable(folder: Path, charts: Iterable[str] = (), linked: bool = False) -> None:
    """Find out before a run whether its output could be kept. Leaves nothing behind."""
    with _reported(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        ours = _earlier_output(folder)
        for name in _file_names(charts, linked):
            if name not in ours and os.path.lexists(folder / name):
                raise OutputError(
                    f"{folder / name} was not written by fedvis, and would be overwritten. "
                    "Choose another output folder."
                )


def write_output(
    folder: Path,
    outcome: Outcome,
    traffic: Traffic,
    basemap: Basemap | None = None,
    finish_public: Callable[[bytes], bytes] = bytes,
    finish_private: Callable[[bytes], bytes] = bytes,
) -> None:
    """Each of the two pages passes through its `finish` first."""
    check_writable(folder, outcome.charts, linked=bool(outcome.linked))
    files: dict[str, str | bytes] = {
        PAGE: finish_public(page_of(outcome, basemap)),
        **({LINKED_MODEL: outcome.linked} if outcome.linked else {}),
        REPORT: json.dumps(report_of(outcome, traffic), indent=2, ensure_ascii=False) + "\n",
        **{f"{name}.csv": chart_csv(chart) for name, chart in outcome.charts.items()},
        f"{PRIVATE}/{PAGE}": finish_private(private_page(outcome, basemap, origin_line(outcome))),
        f"{PRIVATE}/{RUN_FILE}": encode_run(outcome, traffic),
        **{f"{PRIVATE}/{name}{MODEL_SUFFIX}": model for name, model in outcome.models.items()},
    }
    with _reported(folder):
        folder.mkdir(parents=True, exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=".fedvis-", dir=folder))
        try:
            (aside / PRIVATE).mkdir(mode=0o700)
            for name, content in files.items():
                path = aside / name
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                if path.parent != aside:
                    path.chmod(0o600)
            _swap_in(aside, folder, list(files))
        finally:
            shutil.rmtree(aside)


def page_of(outcome: Outcome, basemap: Basemap | None) -> bytes:
    if outcome.linked:
        from tasks.page.dashboard import dashboard_page

        return dashboard_page(outcome, basemap, origin_line(outcome))
    return public_page(outcome.title, list(outcome.charts.values()), basemap, origin_line(outcome))


def load_run(folder: Path) -> tuple[Outcome, Traffic]:
    path = folder / PRIVATE / RUN_FILE
    try:
        return decode_run(path.read_bytes())
    except OSError as error:
        raise OutputError(
            f"cannot read {path}: {error.strerror}. Name the output folder of a finished run."
        ) from None


def _file_names(charts: Iterable[str], linked: bool) -> list[str]:
    charts = list(charts)
    public = [PAGE, REPORT, *(f"{name}.csv" for name in charts), *[LINKED_MODEL] * linked]
    private = [PAGE, RUN_FILE, *(f"{name}{MODEL_SUFFIX}" for name in charts)]
    return public + [f"{PRIVATE}/{name}" for name in private]


def _earlier_output(folder: Path) -> list[str]:
    """The files of the last run in this folder, which the next one replaces."""
    try:
        report = json.loads((folder / REPORT).read_bytes())
        charts = [name for name in report["charts"] if Path(name).name == name]
        return _file_names(charts, "linked" in report) if "bytes_sent_per_site" in report else []
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return []


def _swap_in(aside: Path, folder: Path, names: list[str]) -> None:
    """Move the last run's files out and the new ones in, or else move everything back."""
    (folder / PRIVATE).mkdir(mode=0o700, exist_ok=True)
    (folder / PRIVATE).chmod(0o700)
    earlier = [folder / name for name in _earlier_output(folder) if (folder / name).exists()]
    moves = [(path, aside / f"earlier-{index}") for index, path in enumerate(earlier)]
    moves += [(aside / name, folder / name) for name in names]
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


@contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"cannot write to {folder}: {error.strerror}. Make it writable, or choose another."
        ) from None
