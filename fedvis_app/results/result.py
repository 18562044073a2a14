"""What `run` returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fedvis_app.results.output import load_run, report_of, write_output
from fedvis_app.results.site_result import SiteResult
from fedvis_app.site.interface import Traffic
from tasks.arrays import Floats
from tasks.errors import LimitError, SpecError, suggest
from tasks.page import (
    Basemap,
    chart_csv,
    export_image,
    full_csv,
    full_table,
    notebook_html,
    plotly_figure,
)
from tasks.page.csv_table import further_columns
from tasks.page.rest import compare
from tasks.page.words import origin_line
from tasks.publish.chart import Chart, Outcome

if TYPE_CHECKING:
    from tasks.linked.joint_model import JointModel
    from tasks.regressors.saved import Model

_MAX_DENSE_CELLS = 2**27


@dataclass(frozen=True, repr=False)
class ChartResult:
    """One chart. Only `errors` and `model` hold anything that its page does not."""

    chart: Chart
    errors: list[float]  # a trained model's estimated relative error, by round
    _model: bytes | None
    _basemap: Basemap | None
    _origin: str = ""

    @property
    def figure(self) -> Any:
        """A plotly figure, with its title and its caption."""
        return plotly_figure(self.chart, self._basemap, self._origin)

    @property
    def table(self) -> dict[str, NDArray[Any]]:
        """The shown cells by channel, then "value". `pandas.DataFrame` takes it as it is."""
        axes, places = self.chart.grid.axes, self.chart.grid.positions(self.chart.cells)
        columns = {channel: axis.starts()[places[channel]] for channel, axis in axes.items()}
        return columns | further_columns(self.chart) | {"value": self.chart.values}

    @property
    def html(self) -> str:
        """A summary's table, with its notes and its own styles, to paste into a document."""
        if not (table := self.chart.analysis and self.chart.analysis.html(self.chart)):
            raise SpecError(f"a {self.chart.spec.type} is a drawing. Use `figure` or `export`.")
        return table

    @property
    def full_table(self) -> dict[str, NDArray[Any]]:
        """The page's table: its titles, the bins' names and edges, intervals, rows and dates."""
        return full_table(self.chart)

    @property
    def full_csv(self) -> str:
        """What the page's "Save CSV" gives."""
        return full_csv(self.chart)

    @property
    def array(self) -> Floats:
        """The whole grid in channel order, with nan where a cell is empty or hidden."""
        grid = self.chart.grid
        if grid.size > _MAX_DENSE_CELLS:
            raise LimitError(f"{grid.size:,} cells are too many for an array. Use `table`.")
        values = np.full(grid.size, np.nan)
        values[self.chart.cells] = self.chart.values
        return values.reshape(grid.shape)

    @property
    def csv(self) -> str:
        return chart_csv(self.chart)

    @property
    def model(self) -> "Model":
        if self.chart.method.model == "mixture":
            raise SpecError("a linked page has one model of all its charts. Use `result.model`.")
        if self._model is None:
            raise SpecError(f'{self.chart.name} is an exact table. For a model, use "field".')
        from tasks.regressors.saved import load_chart_model

        return load_chart_model(self._model)

    def export(self, path: str | PathLike[str]) -> None:
        """Write a PNG or an SVG."""
        export_image(self.chart, Path(path), self._basemap, self._origin)

    def __repr__(self) -> str:
        chart = self.chart
        return f"<{chart.spec.type} {chart.name!r}: {len(chart.cells):,} cells shown>"

    def _repr_html_(self) -> str:
        return notebook_html(
            self.chart.spec.title or self.chart.name, [self.chart], self._basemap, self._origin
        )


@dataclass(frozen=True, repr=False, eq=False)
class Result(Mapping[str, ChartResult]):
    """A run's charts by name."""

    outcome: Outcome
    traffic: Traffic
    basemap: Basemap | None = None

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Result":
        return cls(*load_run(Path(folder)))

    @property
    def report(self) -> dict[str, Any]:
        """What report.json holds."""
        return report_of(self.outcome, self.traffic)

    @property
    def model(self) -> "JointModel":
        """A linked page's model, for `run(spec, model=...)` and for synthetic rows."""
        if self.outcome.linked is None:
            raise SpecError("this run has no model of all its charts. Give it linked = true.")
        from tasks.linked.joint_file import load_joint_model

        return load_joint_model(self.outcome.linked)

    def compare(self, name: str, site: str | None = None) -> SiteResult:
        """A site's own figures in a chart against the rest. A rehearsal has to name the site."""
        if self[name].chart.analysis:
            raise SpecError(f"{name} is made of pooled figures only. Compare a chart of a mean.")
        views = {
            view.site: view for view in self.outcome.views if self[name].chart.name in view.charts
        }
        if not views:
            raise SpecError(
                f"this run has no site's own figures for {name!r}. Run it on the sites' rows."
            )
        if site is None and len(views) > 1:
            raise SpecError(f"say which site to compare, as in site={next(iter(views))!r}.")
        if site is not None and site not in views:
            raise SpecError(f"this run has no figures of a site {site!r}. {suggest(site, views)}")
        view = next(iter(views.values())) if site is None else views[site]
        return SiteResult(compare(self.outcome, name, view), self.basemap)

    def save(self, folder: str | PathLike[str]) -> None:
        write_output(Path(folder), self.outcome, self.traffic, self.basemap)

    def __getitem__(self, name: str) -> ChartResult:
        outcome = self.outcome
        if name not in outcome.charts:
            raise KeyError(f"no chart {name!r}. {suggest(str(name), outcome.charts)}")
        errors, model = outcome.errors.get(name, []), outcome.models.get(name)
        return ChartResult(outcome.charts[name], errors, model, self.basemap, origin_line(outcome))

    def __iter__(self) -> Iterator[str]:
        return iter(self.outcome.charts)

    def __len__(self) -> int:
        return len(self.outcome.charts)

    def __repr__(self) -> str:
        return f"<fedvis result: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        if self.outcome.linked:
            from tasks.page.dashboard import dashboard_in_notebook

            return dashboard_in_notebook(self.outcome, self.basemap, origin_line(self.outcome))
        return notebook_html(
            self.outcome.title,
            list(self.outcome.charts.values()),
            self.basemap,
            origin_line(self.outcome),
        )
