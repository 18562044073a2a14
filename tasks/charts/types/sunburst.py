"""The levels of `path` as rings, from the inside out."""

from functools import partial

from tasks.charts.arrange import Size
from tasks.charts.hierarchy import draw_tree
from tasks.charts.panels import chart_type
from tasks.registry import Channel

STYLE = {"type": "sunburst", "leaf": {"opacity": 1}, "insidetextorientation": "auto"}
SIZE = Size(520, aspect=1, narrowest=380, rigid=True, side=0, foot=16)

chart_type(
    "sunburst", {"path": Channel(bins=6)}, partial(draw_tree, style=STYLE, size=SIZE), sizes=True
)
