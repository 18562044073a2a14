"""Regressors from cell to feature. Each is imported when a spec names it: torch is slow to load."""

from dataclasses import replace
from importlib import import_module
from typing import Protocol, cast

import numpy as np

from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec
from tasks.statistics.features import COUNT, Fit, Tally
from tasks.sums.program import Peers, Program, alone


class Regressor(Protocol):
    def check(self, grid: Grid, chart: ChartSpec) -> None:
        """Refuse a grid that is past this regressor's limit."""

    def fit(self, name: str, own: Tally, chart: ChartSpec, peers: Peers) -> Program[Fit]: ...


def regressor_of(chart: ChartSpec, grid: Grid) -> Regressor:
    model = chart.model if grid.size else "table"  # no label was found, so there is nothing to fit
    return cast(Regressor, import_module(f"tasks.regressors.{model}"))


def fit(
    name: str, own: Tally, chart: ChartSpec, peers: Peers, start: bytes | None = None
) -> Program[Fit]:
    """`start` is a saved `paper` model to go on from: no other takes long enough to need it."""
    if start:
        from tasks.regressors import paper

        return paper.fit(name, own, chart, peers, start)
    return regressor_of(chart, own.grid).fit(name, own, chart, peers)


def fit_alone(
    name: str, pooled: Tally, chart: ChartSpec, peers: Peers, *, quietly: bool = False
) -> Fit:
    """To counts that this site has already, with no exchange."""
    counts = replace(pooled, features={COUNT: np.rint(pooled.count).astype(np.int64)})
    report = (lambda _: None) if quietly else peers.report
    return alone(lambda lone: fit(name, counts, chart, lone), peers.secret, report)
