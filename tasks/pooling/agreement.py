"""Makes sure that all sites show the same cells. Two different choices would give hidden ones away.

The search for cells to hide is exact and seeded, but it takes flows and integer programs from SciPy
and the pieces of a map from Shapely. Another version or processor may give another answer that is
as good. The first sum compares both, so the check takes an exchange only where they differ.
"""

import platform
from collections.abc import Iterable
from functools import cache

import numpy as np

from tasks.errors import Refusal
from tasks.publish.publication import Published
from tasks.sums.program import Peers, Program, all_have

_LIBRARIES = ("numpy", "scipy", "shapely")


@cache
def library_versions() -> bytes:
    from importlib.metadata import version

    return " ".join([*map(version, _LIBRARIES), platform.machine()]).encode()


def confirm_same_cells(page: Iterable[Published], peers: Peers) -> Program[None]:
    charts = [chart for each in page for chart in (each.chart, *each.chart.wholes)]
    shown = [chart.cells[~np.isnan(chart.values)].tolist() for chart in charts]
    if not (yield from all_have(repr(shown).encode(), peers)):
        raise Refusal(
            "the sites would hide different cells, since their libraries or processors differ. "
            f"Install the same versions of {', '.join(_LIBRARIES)} at every site. If those agree "
            "already, run every site on one kind of processor."
        )
