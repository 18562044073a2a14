"""One private model of all of a page's columns."""

from collections.abc import Mapping

from tasks.binning import SiteRows
from tasks.errors import SpecError
from tasks.grid.cell_grid import Grid
from tasks.publish.chart import Outcome
from tasks.spec import Spec
from tasks.sums.program import Peers, Program


def check_linked(spec: Spec) -> None:
    raise SpecError("this release cannot link a page. Remove `linked`.")


def analyse_linked(
    rows: SiteRows,
    site: str,
    peers: Peers,
    grids: Mapping[str, Grid],
    min_counts: Mapping[str, int],
    coalition: int,
) -> Program[Outcome]:
    raise NotImplementedError
