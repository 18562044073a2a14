"""No privacy: pool the files with DuckDB."""

import duckdb
import numpy as np

from scripts.peers.job import BINS, EAST, FILES, NORTH, SOUTH, WEST, draw

files = ", ".join("'" + file.replace("'", "''") + "'" for file in FILES)
per_lon, per_lat = BINS[0] / (EAST - WEST), BINS[1] / (NORTH - SOUTH)
cells = duckdb.execute(f"""
    SELECT least(floor((lon - ({WEST})) * {per_lon}), {BINS[0] - 1})::INTEGER AS x,
           least(floor((lat - ({SOUTH})) * {per_lat}), {BINS[1] - 1})::INTEGER AS y,
           count(*) AS n
    FROM read_csv([{files}])
    WHERE lon BETWEEN {WEST} AND {EAST} AND lat BETWEEN {SOUTH} AND {NORTH}
    GROUP BY ALL
""").fetchnumpy()
counts = np.zeros(BINS)
counts[cells["x"], cells["y"]] = cells["n"]
draw(counts)
