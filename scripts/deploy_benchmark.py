"""Times a deployment of three sites on loopback, beside stock Flower on the same one.

    python -m scripts.deploy_benchmark [--rows 1000000] [--stock-rounds 4]

The rides are synthetic. Stock Flower gets the same port, certificate and node keys, and a
ClientApp that imports torch and sends its message back.
"""

import argparse
import re
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from fedvis_app.coordinator import control
from fedvis_app.engines.loopback import Loopback
from scripts.deploy_rig import Submission, heatmap, loopback, write_spec
from scripts.deploy_stock import run_stock_app, start_stock_superlink, start_stock_supernodes
from tasks.spec import load_spec

STOCK_APP = """
import time

import torch
from flwr.app import Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp

client = ClientApp()
server = ServerApp()


@client.train()
def train(message, context):
    return Message(message.content, reply_to=message)


@server.main()
def main(grid, context):
    while len(nodes := list(grid.get_node_ids())) < 3:
        time.sleep(0.2)
    for _ in range({rounds} + 1):
        start = time.monotonic()
        replies = list(grid.send_and_receive([Message(RecordDict(), n, "train") for n in nodes]))
        assert sum(reply.has_content() for reply in replies) == 3
        print("round took", time.monotonic() - start, flush=True)
"""

TEN_CHARTS: dict[str, Any] = {
    "map": heatmap(360),
    "payment": {"type": "pie", "x": "payment"},
    "districts": {"type": "bar", "x": "district"},
    "fares": {"type": "histogram", "x": "fare"},
    "mean-fare": {"type": "bar", "x": "district", "value": {"mean": "fare"}},
    "takings": {"type": "bar", "x": "payment", "value": {"sum": "fare"}},
    "split": {"type": "bar", "x": "district", "color": "payment"},
    "expensive": {"type": "bar", "x": "district", "value": {"share": [["fare", ">", 20]]}},
    "long": {"type": "histogram", "x": "lon", "where": [["fare", ">", 20]]},
    "fare-map": heatmap(72, value={"mean": "fare"}),
}


def exchange_seconds(deployment: Loopback, charts: dict[str, Any]) -> list[float]:
    marks = []

    def mark(event: control.Event) -> None:
        if "exchange" in event:
            marks.append(time.monotonic())

    spec = load_spec({"charts": charts})
    control.submit(deployment.coordinator.path, spec.to_text(), 600, mark)
    return [end - start for start, end in pairwise([*marks, time.monotonic()])]


def time_submit(deployment: Loopback, title: str, charts: dict[str, Any]) -> None:
    endings = []
    for repeat in range(3):  # under a new title, or the sites would remember which cells to hide
        spec = write_spec(deployment.root / "spec.toml", {"title": str(repeat), "charts": charts})
        endings.append(Submission(spec, deployment.coordinator.path).ending())
    if failed := [ending.text for ending in endings if ending.status]:
        raise SystemExit(failed[0])
    seconds = ", ".join(f"{ending.seconds:.1f}" for ending in endings)
    print(f"{title:44} {endings[0].text.count('exchange ')} exchanges; {seconds} s", flush=True)


def time_stock(deployment: Loopback, rounds: int) -> float:
    start_stock_superlink(deployment)
    start_stock_supernodes(deployment)
    output = run_stock_app(deployment, STOCK_APP.format(rounds=rounds))
    seconds = [float(found) for found in re.findall(r"round took ([\d.]+)", output)]
    if len(seconds) <= rounds:
        raise SystemExit(output)
    return statistics.median(seconds[1:])  # the first also installs the bundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--stock-rounds", type=int, default=4)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        loopback(Path(scratch), ("east", "north", "south"), options.rows) as deployment,
    ):
        deployment.start_all()
        print("From `fedvis submit` to charts on disk, three times each:")
        time_submit(deployment, "ten table charts, with discovery", TEN_CHARTS)
        time_submit(deployment, "one of them, with discovery", {"fares": TEN_CHARTS["fares"]})
        maps = {f"map{bins}": heatmap(bins) for bins in range(36, 361, 36)}
        time_submit(deployment, "ten heatmaps up to 360 x 180, all declared", maps)
        time_submit(deployment, "one heatmap of 360 x 180", {"map": heatmap(360)})

        small = statistics.median(exchange_seconds(deployment, {"fares": TEN_CHARTS["fares"]}))
        print(f"A small exchange, median: {small:.2f} s")
        field = {"map": heatmap(360, model="field", parameters=20_000)}
        # The first two exchanges greet and read the rows, and the last one draws.
        rounds = exchange_seconds(deployment, field)[2:-1]
        ours = statistics.median(rounds)
        print(f"A field round, median of {len(rounds)}: {ours:.2f} s; slowest {max(rounds):.2f} s")

        if options.stock_rounds:
            deployment.stop_all()
            stock = time_stock(deployment, options.stock_rounds)
            print(f"An empty stock round, median of {options.stock_rounds}: {stock:.2f} s")
            print(f"field round / stock round: {ours / stock:.2f}")


if __name__ == "__main__":
    main()
