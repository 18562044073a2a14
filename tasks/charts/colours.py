"""What colour means: a series, or a value. Both are fixed for all panels and frames."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from tasks.arrays import Bools, Floats
from tasks.charts.cells import folded, split, used
from tasks.charts.rulers import log_ticks, tick_format
from tasks.charts.text import amount, axis_title, distinct, value_title, wrapped
from tasks.charts.theme import DISTINCT, DIVERGING, MUTED, OTHERS, WITHHELD, Layout, Trace, ramp
from tasks.publish.chart import Chart
from tasks.spec.look import PALETTES

MAX_ORDERED_COLOURS = 31
_SKEWED = 20  # times the usual change, beyond which the largest would leave all others pale


def with_few_colours(chart: Chart, channel: str = "color") -> Chart:
    """No more series than a reader can tell apart."""
    axis = chart.grid.axes.get(channel)
    if axis is None:
        return chart
    if not axis.is_ranked and len(used(chart, channel)) <= MAX_ORDERED_COLOURS + (
        axis.withheld is not None
    ):
        return chart
    return folded(chart, channel, len(DISTINCT) + (axis.other is not None))


def palette_of(chart: Chart, count: int, stepped: bool = False) -> tuple[str, ...]:
    """Colours for so many series: the spec's, or else distinct ones, or steps for an order."""
    palette = chart.spec.palette or ("ocean" if stepped else DISTINCT)
    if isinstance(palette, str):
        return tuple(ramp(PALETTES[palette], np.linspace(0.85, 0.15, count)[::-1]))
    return palette


class Series:
    """A name and a colour for each position in use on an axis; one series if there is none."""

    def __init__(self, chart: Chart, channel: str = "color") -> None:
        self.channel = channel
        self.axis = axis = chart.grid.axes.get(channel)
        self.positions: list[int] = used(chart, channel).tolist()
        called = [axis.names[at] for at in self.positions] if axis else [value_title(chart)]
        self._called = called
        self.names = distinct([wrapped(name, 36) for name in called])
        special = {axis.other: OTHERS, axis.withheld: WITHHELD} if axis else {}
        # A short axis keeps each label's colour whichever of them a chart happens to show.
        length = len(axis) - (axis.withheld is not None) if axis else 1
        slots = self.positions if length <= len(DISTINCT) else range(len(called))
        pairs = list(zip(self.positions, slots, strict=True))
        count = 1 + max((slot for at, slot in pairs if at < length), default=0)
        stepped = axis and not axis.is_ranked and (count > 10 or axis.scale is not None)
        palette = palette_of(chart, count, bool(stepped))
        self.colours = [special.get(at, palette[slot % len(palette)]) for at, slot in pairs]

    def __len__(self) -> int:
        return len(self.positions)

    def labels(self, which: Bools) -> list[str]:
        """Of these series, as plain text."""
        return list(compress(self._called, which))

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
        legend = {"title": {"text": axis_title(self.axis)}}
        return {"showlegend": True, "legend": legend, "meta": {"legend": self.names}}


@dataclass(frozen=True)
class Shading:
    """Values as colours. Plotly's colour axes are linear, so a log scale is applied here."""

    chart: Chart
    low: float
    high: float
    log: bool
    knee: float  # if a log scale has to pass through zero, it turns linear below about this
    palette: tuple[str, ...] = PALETTES["ember"]  # unless the spec names one

    @classmethod
    def of(cls, chart: Chart, log: bool = False) -> "Shading":
        if chart.spec.compare:
            return cls._of_contrast(chart, chart.spec.compare.is_ratio)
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

    @classmethod
    def _of_contrast(cls, chart: Chart, is_ratio: bool) -> "Shading":
        """Its colours meet where nothing has changed, and reach equally far each way."""
        ends = np.array(chart.spec.limits or chart.values)
        if is_ratio:
            most = float(np.exp(np.abs(np.log(ends[ends > 0])).max(initial=0.01)))
            return cls(chart, 1 / most, most, True, 0, DIVERGING)
        most, usual = float(np.abs(ends).max()) or 1.0, float(np.median(np.abs(chart.values)))
        is_skewed = chart.spec.statistic.adds_up and most > _SKEWED * usual > 0
        log = chart.spec.scale == "log" if chart.spec.scale else is_skewed
        return cls(chart, -most, most, log, log * (4 * usual or most / 100), DIVERGING)

    def __call__(self, values: Floats) -> Floats:
        if self.chart.spec.compare and self.log and not self.knee:  # a ratio may be zero
            values = np.maximum(values, self.low)
        if self.knee:
            return np.arcsinh(values / self.knee)
        return np.log10(values) if self.log else values

    @property
    def stops(self) -> tuple[str, ...]:
        palette = self.chart.spec.palette or (DIVERGING if self.low == -self.high else self.palette)
        stops = PALETTES[palette] if isinstance(palette, str) else palette
        return stops if len(stops) > 1 else ("#e6e6e6", *stops)

    @property
    def layout(self) -> Layout:
        stops = self.stops
        low, high = self(np.array([self.low, self.high])).tolist()
        bar = {
            "title": {
                "text": wrapped(value_title(self.chart), 44, 1),
                "side": "top",
                "font": {"size": 12, "color": MUTED},
            },
            "orientation": "h",
            "x": 0,
            "xanchor": "left",
            "xpad": 0,
            "ypad": 0,
            "y": 1,
            "yanchor": "top",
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
            return {"nticks": 6, "tickformat": tick_format(self.chart, self.low, self.high)}
        if self.knee:
            sizes = log_ticks(self.knee * 2, max(self.high, -self.low, self.knee * 3), 3)
            ticks = [-size for size in reversed(sizes)] + [0] + sizes
        elif self.chart.spec.compare:
            ticks = [float(f"{self.high**power:.3g}") for power in (-0.9, -0.45, 0, 0.45, 0.9)]
        else:
            ticks = log_ticks(self.low, self.high, 7)
        return {
            "tickvals": self(np.array(ticks, float)).tolist(),
            "ticktext": [amount(self.chart, tick) for tick in ticks],
        }
