"""What a spec leaves out under differential privacy."""

from tasks.binning import SiteRows
from tasks.discovery import Findings
from tasks.sums.program import Peers, Program, together


def discover_noisily(rows: SiteRows, peers: Peers, coalition: int) -> Program[Findings]:
    """Nothing is left to find, since `check_private` demands every axis."""
    yield from together([])
    return {name: {} for name in rows.spec.charts}
