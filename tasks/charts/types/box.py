"""The median, quartiles and whiskers of y, for each value of x."""

from functools import partial

from tasks.charts.boxes import CHANNELS, draw_boxes
from tasks.charts.panels import chart_type
from tasks.charts.quantiles import percentiles

chart_type(
    "box",
    CHANNELS,
    partial(draw_boxes, violins=False),
    summarise=partial(percentiles, wanted=(5, 25, 50, 75, 95)),
)
