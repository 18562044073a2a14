"""A site for NVIDIA FLARE's statistics. They have no 2-D histogram, so a row becomes its cell."""

from typing import Any

import numpy as np
import pandas as pd
from nvflare.app_opt.statistics.df.df_core_statistics import DFStatisticsCore


class Cells(DFStatisticsCore):  # type: ignore[misc]
    def __init__(self, files: dict[str, str], extent: list[float], bins: list[int]) -> None:
        super().__init__()
        self.files, self.extent, self.bins = files, extent, bins

    def initialize(self, fl_ctx: Any) -> None:
        rows = pd.read_csv(self.files[fl_ctx.get_identity_name()], usecols=["lon", "lat"])
        west, east, south, north = self.extent
        x = np.floor((rows["lon"] - west) / (east - west) * self.bins[0])
        y = np.floor((rows["lat"] - south) / (north - south) * self.bins[1])
        inside = x.between(0, self.bins[0] - 1) & y.between(0, self.bins[1] - 1)
        self.data = {"rows": pd.DataFrame({"cell": (x * self.bins[1] + y)[inside]})}
