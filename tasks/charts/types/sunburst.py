"""The levels of `path` as rings, from the inside out."""

from functools import partial

from tasks.charts.arrange import Size
from tasks.charts.hierarchy import draw_tree, path_type

STYLE = {"type": "sunburst", "leaf": {"opacity": 1}, "insidetextorientation": "auto"}
SIZE = Size(520, aspect=1, narrowest=380, rigid=True, side=0, foot=16)

path_type("sunburst", partial(draw_tree, style=STYLE, size=SIZE))
