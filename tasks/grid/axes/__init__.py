"""One module for each kind of axis. `tasks.spec.axis_spec.KINDS` has the keys that choose each."""

from tasks.grid.axes.bins import Bins
from tasks.grid.axes.cycle import Cycle
from tasks.grid.axes.hexagons import Hexagons
from tasks.grid.axes.labels import Labels
from tasks.grid.axes.periods import Periods
from tasks.grid.axes.regions import CodedRegions, Regions
from tasks.grid.axis import Axis
from tasks.registry import AxisKind

AXES: dict[AxisKind, type[Axis]] = {
    "bins": Bins,
    "labels": Labels,
    "periods": Periods,
    "part": Cycle,
    "regions": Regions,
    "coded": CodedRegions,
    "hexagons": Hexagons,
}

__all__ = ["AXES", "Bins", "Cycle", "Labels", "Periods"]
