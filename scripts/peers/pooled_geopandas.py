"""No privacy: pool the files with pandas, and join their points to regions with GeoPandas.

python -m scripts.peers.pooled_geopandas OUT REGIONS FILE...
"""

import sys
from pathlib import Path

import geopandas
import pandas as pd

out, regions, *files = sys.argv[1:]
rows = pd.concat(
    pd.read_csv(file, usecols=["lon", "lat"])
    if file.endswith(".csv")
    else pd.read_parquet(file, columns=["lon", "lat"])
    for file in files
)
points = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(rows.lon, rows.lat), crs=4326)
counts = geopandas.sjoin(points, geopandas.read_file(regions), predicate="within").value_counts(
    "name"
)
counts.to_csv(Path(out, "regions.csv"))
