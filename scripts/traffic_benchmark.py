"""What runs send, and how long they take over slow lines and when asked again.

    python -m scripts.traffic_benchmark sizes|top|far|narrow|again|notebook [--rows N]

All rows are synthetic, except the hospitals', which `sizes` reads from FEDVIS_DATA if it is set.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fedvis_app
from fedvis_app.coordinator import control
from fedvis_app.engines.loopback import Loopback
from fedvis_app.synthetic import LAT, LON, city_rides
from scripts.deploy_benchmark import TEN_CHARTS
from scripts.deploy_rig import heatmap, loopback
from scripts.slow_link import started_behind_lines
from tasks.spec import load_spec

Charts = dict[str, Any]

DECLARED = {"it": {"type": "histogram", "x": {"column": "fare", "range": [0, 50], "bins": 25}}}
FOUND = {"it": {"type": "bar", "x": "district"}}
PAID = {"column": "payment", "categories": ["cash", "card"]}
OTHERS = [  # declared too, and each of columns that have not been read together
    {"type": "histogram", "x": {"column": "lon", "range": list(LON), "bins": 25}},
    {"type": "histogram", "x": {"column": "lat", "range": list(LAT), "bins": 25}},
    {"type": "bar", "x": PAID},
    {"type": "bar", "x": PAID, "value": {"mean": "fare"}},
    heatmap(16),
]


def dealt(frame: pd.DataFrame) -> list[pd.DataFrame]:
    return [frame[site::3].copy() for site in range(3)]


def rehearse(title: str, spec: Any, **sites: Any) -> Any:
    start = time.process_time()
    result = fedvis_app.run(spec, **sites)
    sent, exchanges = result.report["bytes_sent_per_site"] / 1e6, result.report["exchanges"]
    cpu = time.process_time() - start
    print(f"{title:40} {sent:7.2f} MB {exchanges:3} exchanges {cpu:6.1f} CPU s", flush=True)
    return result


def sizes(rows: int) -> None:
    bars = {"charts": {"it": {"type": "bar", "x": "v"}}}
    for labels in (2, 1000, 10_000):
        frame = pd.DataFrame({"v": [f"label {at}" for at in range(labels)] * 10})
        rehearse(f"{labels:,} found labels", bars, sites=dealt(frame))
    days = pd.DataFrame({"v": pd.date_range("2024-01-01", periods=3650, freq="144min")})
    line = {"charts": {"it": {"type": "line", "x": "v"}}}
    rehearse("a found year of days", line, sites=dealt(days))
    if data := os.environ.get("FEDVIS_DATA"):
        spec = Path(__file__).parents[1] / "examples" / "heart-disease.toml"
        file = Path(data, "heart_disease_4_hospitals.parquet")
        rehearse("the hospitals' seven charts", spec, data=file, split_by="hospital")
    rehearse("ten charts", {"charts": TEN_CHARTS}, sites=dealt(pd.DataFrame(city_rides(rows))))


def top(labels: int) -> None:
    spec = {"charts": {"it": {"type": "bar", "x": {"column": "v", "top": 20}}}}
    names = pd.Series([f"label {at}" for at in range(labels)])
    skewed = np.maximum(1, labels // 10 // np.arange(1, labels + 1))
    flat = np.append(np.arange(23, 3, -1), np.ones(labels - 20, int))
    for title, counts in (("Zipf's law", skewed), ("nearly all single", flat)):
        frame = pd.DataFrame({"v": names.repeat(counts)})
        result = rehearse(f"top 20 of {labels:,}, {title}", spec, sites=dealt(frame))
        drawn = [line.split(",") for line in result["it"].csv.splitlines()[1:21]]
        if drawn != [[names[at], str(counts[at])] for at in range(20)]:
            raise SystemExit(f"these are not the largest:\n{drawn}")


@contextmanager
def three_sites(rows: int) -> Iterator[Loopback]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        loopback(Path(scratch), ("east", "north", "south"), rows) as deployment,
    ):
        yield deployment


def cpu_seconds(deployment: Loopback) -> float:
    """Of the coordinator and all the sites."""
    stats = (Path(f"/proc/{each.pid}/stat").read_text() for each in deployment.processes.values())
    ticks = sum(int(n) for stat in stats for n in stat.rpartition(")")[2].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def submit(deployment: Loopback, charts: Charts) -> tuple[float, float, int]:
    """Seconds, CPU seconds and exchanges."""
    events: list[control.Event] = []
    text = load_spec({"charts": charts}).to_text()
    start, cpu = time.monotonic(), cpu_seconds(deployment)
    control.submit(deployment.coordinator.path, text, 3600, events.append)
    exchanges = sum("exchange" in event for event in events)
    return time.monotonic() - start, cpu_seconds(deployment) - cpu, exchanges


def over_lines(charts: Charts, rows: int, delay: float, rate: float, runs: int) -> None:
    with three_sites(rows) as deployment, started_behind_lines(deployment, delay, rate) as lines:
        for _ in range(runs):
            lines[0].up.carried = lines[0].down.carried = 0
            seconds, cpu, exchanges = submit(deployment, charts)
            up, down = lines[0].up.carried / 1e6, lines[0].down.carried / 1e6
            carried = f"{up:.1f} MB up and {down:.1f} down"
            print(f"{seconds:.1f} s, {cpu:.1f} CPU s, {exchanges} exchanges, {carried}", flush=True)


def far(rows: int) -> None:
    """The second run also checks its figures against the first's."""
    over_lines(TEN_CHARTS, rows, 0.05, 20e6, runs=2)


def narrow(rows: int) -> None:
    over_lines({"map": heatmap(1024)}, rows, 0.05, 1e6, runs=1)


def repeat(ask: Callable[[Charts], tuple[float, float, int]]) -> None:
    for title, charts in (("declared", DECLARED), ("with discovery", FOUND)):
        first, *further = (ask(charts) for _ in range(8))
        seconds, cpu, exchanges = map(statistics.median, zip(*further, strict=True))
        print(f"{title:15} first {first[0]:.2f} s, {first[1]:.2f} CPU s; further", end=" ")
        print(f"{seconds:.2f} s, {cpu:.2f} CPU s, {exchanges} exchanges", flush=True)
    seconds, cpu, _ = map(statistics.median, zip(*(ask({"it": c}) for c in OTHERS), strict=True))
    print(f"{'other columns':15} {seconds:.2f} s, {cpu:.2f} CPU s")


def again(rows: int) -> None:
    with three_sites(rows) as deployment:
        deployment.start_all()
        federation = fedvis_app.connect(deployment.sites["east"].path)

        def ask(charts: Charts) -> tuple[float, float, int]:
            start, cpu = time.monotonic(), cpu_seconds(deployment) + time.process_time()
            exchanges = federation.run({"charts": charts}).report["exchanges"]
            spent = cpu_seconds(deployment) + time.process_time() - cpu
            return time.monotonic() - start, spent, exchanges

        repeat(ask)


def notebook(rows: int) -> None:
    frames = dealt(pd.DataFrame(city_rides(rows)))

    def ask(charts: Charts) -> tuple[float, float, int]:
        start, cpu = time.monotonic(), time.process_time()
        exchanges = fedvis_app.run({"charts": charts}, frames).report["exchanges"]
        return time.monotonic() - start, time.process_time() - cpu, exchanges

    repeat(ask)


def main() -> None:
    cases = {case.__name__: case for case in (sizes, top, far, narrow, again, notebook)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--rows", type=int, default=1_000_000, help="for `top`, labels")
    options = parser.parse_args()
    cases[options.case](options.rows)


if __name__ == "__main__":
    main()
