"""The cells that keep an earlier run's figure, and what this run leaves for later ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tasks.arrays import Bools, Ints, index_in, looked_up
from tasks.pooling.counts import Counted
from tasks.privacy import Shown
from tasks.privacy.tabulation import Tabulation
from tasks.publish.chart import Chart
from tasks.statistics.features import Tally

_SUMMARY = "summary "  # and a position on y: the feature that keeps one of a box's percentiles


def held_cells(table: Tabulation, keep: Bools) -> Bools:
    """A cell that is withheld for another's sake keeps its figure too, unless totals rest on it."""
    if not table.previous or table.chart.totals:
        return table.fixed & keep
    return table.fixed | (table.previous.exists & table.large & ~keep)


def with_held_totals(counted: Counted, shown: Shown) -> Shown:
    """A group whose total keeps its figure is drawn as it was then, whatever has come since."""
    if not counted.totals:
        return shown
    table = counted.cells
    stands = np.array(
        [looked_up(each.fixed, each.index_of(table.pooled.cells), False) for each in counted.totals]
    )
    keep = np.where(stands[0], table.fixed, shown.keep)
    as_then = np.logical_or.accumulate(stands[::-1])[::-1] | keep
    return replace(shown, keep=keep, counted=np.where(stands[0], as_then, shown.counted))


def with_dates(chart: Chart, table: Tabulation, held: Bools) -> Chart:
    if not table.previous or not held.any():
        return chart
    at = _groups(chart, table)
    return replace(chart, dates=np.where(held, table.previous.days, np.nan)[at])


def with_held_summaries(chart: Chart, table: Tabulation, held: Bools) -> Chart:
    """A box with the earlier percentiles in the groups that are held."""
    if not table.previous or not held.any():
        return chart
    if not _is_by_group(chart, table):
        return chart.select(np.zeros(0, np.int64))
    groups = _groups(chart, table)
    chart, features = chart.select(~held[groups]), table.previous.figures.features
    statistics = str(chart.spec.summarised)
    for level in range(len(chart.grid.axes[statistics])):
        values = features[f"{_SUMMARY}{level}"]
        at = held & ~np.isnan(values)
        places = table.pooled.grid.positions(table.pooled.cells[at]) | {
            statistics: np.full(at.sum(), level)
        }
        cells = chart.grid.cells_at(np.array([places[channel] for channel in chart.grid.axes]))
        chart = chart.joined(replace(chart, cells=cells, values=values[at], low=None, high=None))
    return chart


def published(counted: Counted, shown: Shown, chart: Chart) -> Iterator[tuple[Tabulation, Tally]]:
    """The figures that are new. A tabulation with none is still listed the first time."""
    table = counted.cells
    if table.chart.task.summarise:
        found = {table: _summaries(chart, table)}
    else:
        found = {table: table.pooled.select(shown.keep & table.fresh)}
    for total, counted_in in zip(counted.totals, shown.counted, strict=False):
        left_out = total.index_of(table.pooled.cells[~counted_in])
        is_stated = ~np.isin(np.arange(len(total.known)), left_out)
        found[total] = total.pooled.select(is_stated & total.fresh)
    return (each for each in found.items() if len(each[1].cells) or not each[0].previous)


def _summaries(chart: Chart, table: Tabulation) -> Tally:
    """A box publishes no counts, so none are kept."""
    features = {name: 0 * counts for name, counts in table.pooled.features.items()}
    is_drawn = table.known.copy()
    if _is_by_group(chart, table):
        groups = _groups(chart, table)
        statistics = str(chart.spec.summarised)
        values = np.full((len(chart.grid.axes[statistics]), len(is_drawn)), np.nan)
        values[chart.grid.along(chart.cells, statistics), groups] = chart.values
        features |= {f"{_SUMMARY}{level}": each for level, each in enumerate(values)}
        is_drawn = np.isin(np.arange(len(is_drawn)), groups)
    return table.pooled.with_features(features).select(is_drawn & table.fresh)


def _is_by_group(chart: Chart, table: Tabulation) -> bool:
    """Whether a summary has kept the groups' axes, and put its statistics in place of its bins."""
    statistics, axes = chart.spec.summarised, chart.grid.axes
    others = {channel: axis for channel, axis in axes.items() if channel != statistics}
    return statistics in axes and others == table.pooled.grid.axes


def _groups(chart: Chart, table: Tabulation) -> Ints:
    """For each drawn cell, its index in the tabulation."""
    return index_in(table.pooled.cells, chart.grid.project(chart.cells, table.channels)[1])
