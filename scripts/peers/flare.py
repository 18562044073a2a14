"""The same counts through NVIDIA FLARE's simulator: unencrypted, and with no chart."""

import json

from nvflare.recipe import SimEnv
from nvflare.recipe.fedstats import FedStatsRecipe

from scripts.peers.flare_sites import Cells
from scripts.peers.job import BINS, EAST, FILES, NORTH, OUT, SOUTH, WEST

if __name__ == "__main__":
    files = {f"site-{number}": file for number, file in enumerate(FILES, 1)}
    cells = BINS[0] * BINS[1]
    FedStatsRecipe(
        name="map",
        stats_output_path="counts.json",
        sites=list(files),
        statistic_configs={"count": {}, "histogram": {"*": {"bins": cells, "range": [0, cells]}}},
        stats_generator=Cells(files, [WEST, EAST, SOUTH, NORTH], list(BINS)),
        max_bins_percent=100,
    ).execute(SimEnv(clients=list(files), num_threads=len(files), workspace_root=str(OUT)))
    found = json.loads(next(OUT.rglob("counts.json")).read_text())
    print(f"{sum(count for *_, count in found['cell']['histogram']['Global']['rows'])} rows binned")
