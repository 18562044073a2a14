"""The job that every peer does: a 360 x 180 heatmap of CSV files.

python -m scripts.peers.PEER OUT WEST EAST SOUTH NORTH FILE...
"""

import sys
from pathlib import Path
from typing import Any

BINS = 360, 180
OUT, FILES = Path(sys.argv[1]), sys.argv[6:]
WEST, EAST, SOUTH, NORTH = map(float, sys.argv[2:6])


def bin_files(files: list[str]) -> Any:
    import numpy as np
    import pandas as pd

    rows = pd.concat(pd.read_csv(file, usecols=["lon", "lat"]) for file in files)
    return np.histogram2d(rows["lon"], rows["lat"], BINS, [(WEST, EAST), (SOUTH, NORTH)])[0]


def draw(counts: Any) -> None:
    import numpy as np
    from plotly.graph_objects import Figure, Heatmap

    figure = Figure(Heatmap(z=np.log1p(np.maximum(counts, 0)).T))
    figure.write_html(OUT / "index.html", config={"showSendToCloud": False})
    print(f"{counts.sum():.0f} rows binned")
