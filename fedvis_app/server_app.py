"""The ServerApp of every engine."""

import time
from collections.abc import Callable

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from strategies.fedavg import EncryptedFedAvg, Stopped
from strategies.messages import Hello
from tasks.errors import RunFailed

SPEC_TEXT = "spec-text"  # a key of the run config
JOIN_SECONDS = 20.0

app = ServerApp()


@app.main()
def main(grid: Grid, context: Context) -> None:
    coordinate(grid, str(context.run_config[SPEC_TEXT]))


def coordinate(
    grid: Grid,
    spec_text: str,
    *,
    sites: int | None = None,
    timeout: float = 3600.0,
    on_exchange: Callable[[int], None] | None = None,
) -> None:
    """Run the protocol with the nodes that are online, after a short wait for `sites` of them."""
    strategy = EncryptedFedAvg(Hello(spec_text), wait_for_nodes(grid, sites or 1))
    try:
        strategy.run(grid, timeout, on_exchange or (lambda exchange: None))
    except Stopped as stopped:
        raise RunFailed(str(stopped)) from None


def wait_for_nodes(grid: Grid, wanted: int) -> list[int]:
    deadline = time.monotonic() + JOIN_SECONDS
    while len(nodes := sorted(grid.get_node_ids())) < wanted and time.monotonic() < deadline:
        time.sleep(0.05)
    if not nodes:
        raise RunFailed("no site is online. Start the sites, then run again.")
    return nodes
