"""What a run's readers get: pages, tables, figures and images."""

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tasks.chart import Chart, Outcome
from tasks.page.table import chart_csv

__all__ = [
    "Basemap",
    "chart_csv",
    "export_image",
    "notebook_html",
    "plotly_figure",
    "private_page",
    "public_page",
]


@dataclass(frozen=True)
class Basemap:
    @classmethod
    def load(cls, outline: Path | None, tiles: str | None) -> "Basemap":
        return cls()


def public_page(title: str, charts: Sequence[Chart], basemap: Basemap | None = None) -> str:
    figures = json.dumps([chart.spec.task.draw(chart) for chart in charts])
    return f"<!doctype html><title>{html.escape(title)}</title><pre>{html.escape(figures)}</pre>"


def private_page(outcome: Outcome, basemap: Basemap | None = None) -> str:
    return public_page(outcome.title, list(outcome.charts.values()))


def notebook_html(title: str, charts: Sequence[Chart]) -> str:
    return public_page(title, charts)


def plotly_figure(chart: Chart, basemap: Basemap | None = None) -> Any:
    from plotly.graph_objects import Figure

    return Figure(chart.spec.task.draw(chart))


def export_image(chart: Chart, path: Path, basemap: Basemap | None = None) -> None:
    raise NotImplementedError
