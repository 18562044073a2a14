"""The shape of y around its box, for each value of x, smoothed from its percentiles."""

from functools import partial

from tasks.charts.boxes import CHANNELS, draw_boxes
from tasks.charts.panels import chart_type
from tasks.charts.quantiles import percentiles

chart_type(
    "violin",
    CHANNELS,
    partial(draw_boxes, violins=True),
    summarise=partial(percentiles, wanted=range(1, 100)),
)
