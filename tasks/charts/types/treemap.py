"""The levels of `path` as nested rectangles."""

from functools import partial

from tasks.charts.arrange import Size
from tasks.charts.hierarchy import draw_tree, path_type

STYLE = {
    "type": "treemap",
    "tiling": {"pad": 2},
    "marker": {"pad": {"t": 24, "l": 3, "r": 3, "b": 3}},
    "root": {"color": "#ffffff"},
}
SIZE = Size(460, narrowest=380, side=0, foot=16)

path_type("treemap", partial(draw_tree, style=STYLE, size=SIZE))
