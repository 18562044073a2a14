"""What remembering costs: twelve monthly reports at three sites that keep their folders.

    python -m scripts.monthly_benchmark [ROWS_A_MONTH]

The rides are synthetic. The whole protocol runs in this process, with real encryption and the
sites' files, and its CPU time is counted. The rows are those of a year from the start, or grow by a
month. Last comes the twelfth report at sites that remember nothing, which is the cost of its rows.
"""

import io
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fedvis_app.client_app import LiveRuns
from fedvis_app.engines.loopback import Loopback
from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.flower.grids import LocalGrid
from fedvis_app.results.output import load_run
from fedvis_app.server_app import coordinate
from fedvis_app.site.deployed_site import DeployedSite
from fedvis_app.site.settings import SiteSettings
from fedvis_app.synthetic import city_rides
from scripts.deploy_rig import COLUMNS, heatmap
from tasks.spec import load_spec

WAYS = ("the month's rows", "rows added", "a filter on the month", "a filter up to the month")


def report(where: list[Any]) -> dict[str, Any]:
    fares = {"type": "bar", "x": "district", "value": {"mean": "fare"}}
    charts = {"map": heatmap(120), "fares": fares, "by-payment": fares | {"color": "payment"}}
    return {"charts": {name: chart | {"where": where} for name, chart in charts.items()}}


def rows_and_filter(way: str, rides: pd.DataFrame, month: int) -> tuple[pd.DataFrame, list[Any]]:
    start, end = date(2026, month, 1), date(2026 + month // 12, month % 12 + 1, 1)
    return {
        "the month's rows": (rides[rides.day.dt.month == month], []),
        "rows added": (rides[rides.day.dt.month <= month], []),
        "a filter on the month": (rides, [["day", ">=", start], ["day", "<", end]]),
        "a filter up to the month": (rides, [["day", "<", end]]),
    }[way]


def reports(way: str, rides: pd.DataFrame, months: Sequence[int]) -> list[str]:
    """A line for each of these months' reports, at new sites."""
    with tempfile.TemporaryDirectory() as root, redirect_stderr(io.StringIO()):  # the sites' logs
        return list(_reports(way, rides, months, Path(root)))


def _reports(way: str, rides: pd.DataFrame, months: Sequence[int], root: Path) -> Iterator[str]:
    files = {name: root / f"{name}.parquet" for name in ("east", "north", "south")}
    allow = {"person": False} | dict.fromkeys(("axes", "values", "filters"), (*COLUMNS, "day"))
    settings = {
        name: SiteSettings.parse({"datasets": {"rides": {"path": str(file), "allow": allow}}}, "")
        for name, file in files.items()
    }
    sites = list(Loopback(root, settings).sites.values())
    runs = LiveRuns(
        lambda node: DeployedSite(sites[node.node_id - 1], secrets.randbits(63), BUNDLE_HASH)
    )
    for month in months:
        rows, where = rows_and_filter(way, rides, month)
        for at, file in enumerate(files.values()):
            rows[rows.index % 3 == at].to_parquet(file)
        started = time.process_time()
        coordinate(LocalGrid(runs.app, 3), load_spec(report(where)).to_text())
        seconds = time.process_time() - started
        outcome, traffic = load_run(sites[0].path / "charts" / "latest")
        drawn = outcome.charts["map"]
        dated = 0 if drawn.dates is None else np.isfinite(drawn.dates).sum()
        yield (
            f"{way}, month {month}: {seconds:.2f} CPU-s, {traffic.exchanges} exchanges, "
            f"{traffic.bytes_sent / 1e6:.1f} MB; {len(drawn.cells)} map cells, {dated} dated"
        )


def main(rows_a_month: int) -> None:
    rides = pd.DataFrame(city_rides(12 * rows_a_month))[COLUMNS]
    days = np.random.default_rng(0).integers(365, size=len(rides))
    rides["day"] = np.datetime64("2026-01-01") + days
    reports(WAYS[0], rides, [1])  # so that no first month pays for the imports
    for way in WAYS:
        first, *_, last = reports(way, rides, range(1, 13))
        print(first, last, f"{reports(way, rides, [12])[0]}, alone", sep="\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
