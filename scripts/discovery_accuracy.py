"""How well axes that are left out are found under differential privacy.

    python -m scripts.discovery_accuracy TABLE.parquet dest carrier lon,lat

Each column is a bar chart of one spec, and each pair of columns a map. Rows are dealt in turn to
three sites, unless `--split-by` names them.
"""

import argparse
from collections import defaultdict

import numpy as np
import pandas as pd

import fedvis_app
from fedvis_app.results.result import ChartResult
from tasks.errors import LimitError


def figures(result: ChartResult, rows: pd.DataFrame) -> dict[str, float]:
    axes = list(result.chart.grid.axes.values())
    values = rows[[axis.column for axis in axes]].dropna()
    drawn = np.nan_to_num(result.array)
    if not (edges := [axis.scale.edges for axis in axes if axis.scale]):
        counts = values.iloc[:, 0].astype(str).str.removesuffix(".0").value_counts()
        named = [label for label in axes[0].names if label in counts]
        return {"labels": len(named), "% of rows": 100 * counts[named].sum() / len(values)}
    pooled = np.histogramdd(values.to_numpy(float), edges)[0]
    closed = pooled[tuple(np.s_[np.isinf(e[0]) * 1 : len(e) - 1 - np.isinf(e[-1])] for e in edges)]
    return {
        "bins": closed.size,
        "% of rows": 100 * closed.sum() / len(values),
        "% error": 100 * np.abs(drawn - pooled).sum() / pooled.sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", help="a Parquet file")
    parser.add_argument("charts", nargs="+")
    parser.add_argument("--split-by")
    parser.add_argument("--epsilon", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    rows = pd.read_parquet(options.table)
    sites = [part for _, part in rows.groupby(options.split_by or np.arange(len(rows)) % 3)]
    charts = {
        name.replace(",", "-"): {"type": "heatmap" if "," in name else "bar"}
        | dict(zip("xy", name.split(","), strict=False))
        for name in options.charts
    }
    spec, runs = {"privacy": {"epsilon": options.epsilon}, "charts": charts}, defaultdict(list)
    for _ in range(options.repeats):
        try:
            result = fedvis_app.run(spec, sites)
        except LimitError:
            continue
        for name in charts:
            runs[name].append(figures(result[name], rows))
    for name in charts:
        means = ", ".join(
            f"{mean:.1f} {key}" for key, mean in pd.DataFrame(runs[name]).mean().items()
        )
        print(f"{name}: found in {len(runs[name])} of {options.repeats} runs; {means}")


if __name__ == "__main__":
    main()
