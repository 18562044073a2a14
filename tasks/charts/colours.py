"""What colour means: a series, or a value. Both are fixed for all panels and frames."""

from dataclasses import dataclass

import numpy as np

from tasks.arrays import Floats
from tasks.axes import Labels
from tasks.chart import Chart
from tasks.charts.cells import folded, is_ranked, split, used
from tasks.charts.rulers import log_ticks
from tasks.charts.text import amount, distinct, is_fraction, names, value_title, wrapped
from tasks.charts.theme import DISTINCT, DIVERGING, MUTED, OTHERS, Layout, Trace, ramp
from tasks.spec.look import PALETTES

MAX_ORDERED_COLOURS = 31


def with_few_colours(chart: Chart, channel: str = "color") -> Chart:
    """No more series than a reader can tell apart."""
    axis = chart.grid.axes.get(channel)
    if axis is None:
        return chart
    return folded(chart, channel, len(DISTINCT) if is_ranked(axis) else MAX_ORDERED_COLOURS)


class Series:
    """A name and a colour for each position in use on an axis; one series if there is none."""

    def __init__(self, chart: Chart, channel: str = "color") -> None:
        self.channel = channel
        self.axis = axis = chart.grid.axes.get(channel)
        self.positions: list[int] = used(chart, channel).tolist()
        called = [names(axis)[at] for at in self.positions] if axis else [value_title(chart)]
        self.names = distinct([wrapped(name, 36) for name in called])
        # A short axis keeps each label's colour whichever of them a chart happens to show.
        slots = self.positions if axis and len(axis) <= len(DISTINCT) else range(len(called))
        count, palette = slots[-1] + 1, chart.spec.palette
        stepped = axis and not is_ranked(axis) and (count > 10 or not isinstance(axis, Labels))
        if isinstance(palette, str) or (stepped and not palette):
            palette = tuple(
                ramp(PALETTES[palette or "ocean"], np.linspace(0.85, 0.15, count)[::-1])
            )
        palette = palette or DISTINCT
        self.colours = [palette[slot % len(palette)] for slot in slots]
        if isinstance(axis, Labels) and axis.has_other and self.positions[-1] == len(axis) - 1:
            self.colours[-1] = OTHERS

    def __len__(self) -> int:
        return len(self.positions)

    def of(self, panel: Chart) -> list[tuple[Chart, str, Trace]]:
        """Each series' cells, its colour, and the keys that tie its traces to the legend."""
        parts = split(panel, self.channel, self.positions)
        return [
            (
                part,
                self.colours[index],
                {
                    "name": self.names[index],
                    "legendgroup": str(index),
                    "legendrank": index + 1,
                    "showlegend": bool(self.axis and len(part.cells)),
                },
            )
            for index, part in enumerate(parts)
        ]

    @property
    def layout(self) -> Layout:
        if not self.axis:
            return {"showlegend": False}
        return {"showlegend": True, "legend": {"title": {"text": wrapped(self.axis.title, 40)}}}


@dataclass(frozen=True)
class Shading:
    """Values as colours. Plotly's colour axes are linear, so a log scale is applied here."""

    chart: Chart
    low: float
    high: float
    log: bool
    knee: float  # if a log scale has to pass through zero, it turns linear below about this

    @classmethod
    def of(cls, chart: Chart, log: bool = False) -> "Shading":
        low, high = chart.spec.limits or (float(chart.values.min()), float(chart.values.max()))
        if low < 0 < high and not chart.spec.limits:
            low, high = min(low, -high), max(high, -low)
        log = chart.spec.scale == "log" if chart.spec.scale else log
        sizes = np.abs(chart.values[chart.values != 0])
        knee = 0.0
        if log and min(low, chart.values.min()) <= 0:
            knee = float(max(sizes.min(), sizes.max() / 1e4)) if len(sizes) else 1.0
        if low == high:
            low, high = (low / 2, high) if low > 0 else (low, high + 1)
        return cls(chart, low, high, log, knee)

    def __call__(self, values: Floats) -> Floats:
        if self.knee:
            return np.arcsinh(values / self.knee)
        return np.log10(values) if self.log else values

    @property
    def stops(self) -> tuple[str, ...]:
        palette = self.chart.spec.palette or (DIVERGING if self.low == -self.high else "ember")
        stops = PALETTES[palette] if isinstance(palette, str) else palette
        return stops if len(stops) > 1 else ("#e6e6e6", *stops)

    @property
    def layout(self) -> Layout:
        stops = self.stops
        low, high = self(np.array([self.low, self.high])).tolist()
        bar = {
            "title": {"text": wrapped(value_title(self.chart), 44), "side": "top"},
            "orientation": "h",
            "x": 0,
            "xanchor": "left",
            "xref": "container",
            "y": 1.0,
            "yanchor": "bottom",
            "len": 300,
            "lenmode": "pixels",
            "thickness": 10,
            "outlinewidth": 0,
            "tickangle": 0,
            "tickfont": {"size": 11, "color": MUTED},
        }
        scale = [[at / (len(stops) - 1), colour] for at, colour in enumerate(stops)]
        axis = {"cmin": low, "cmax": high, "colorscale": scale, "colorbar": bar | self._ticks()}
        return {"coloraxis": axis}

    def _ticks(self) -> Layout:
        if not self.log:
            return {"nticks": 6, "tickformat": ".3~%" if is_fraction(self.chart) else ""}
        if self.knee:
            sizes = log_ticks(self.knee * 2, max(self.high, -self.low, self.knee * 3), 3)
            ticks = [-size for size in reversed(sizes)] + [0] + sizes
        else:
            ticks = log_ticks(self.low, self.high, 7)
        return {
            "tickvals": self(np.array(ticks, float)).tolist(),
            "ticktext": [amount(self.chart, tick) for tick in ticks],
        }
