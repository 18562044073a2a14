"""What a run saves: its pages, tables, report and models."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fedvis_app.results.output_folder import (
    LINKED_MODEL,
    MODEL_SUFFIX,
    PAGE,
    PRIVATE,
    REPORT,
    RUN_FILE,
    check_writable,
    replace_files,
)
from fedvis_app.results.run_file import decode_run, encode_run
from fedvis_app.site.interface import Traffic
from tasks.charts.dated import earlier_days
from tasks.errors import OutputError
from tasks.page import Basemap, chart_csv, private_page, public_page
from tasks.page.words import origin_line
from tasks.publish.chart import Chart, Outcome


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
    replace_files(folder, files)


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
