"""Files that DuckDB cannot read by itself, beside pooled pandas. The rows are synthetic.

python -m scripts.reading_benchmark [--rows 1000000] [--repeats 3] [--only cp1252 times workbook]
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tomli_w

SITES = 3
TOWNS = ["Köln", "Besançon", "Århus", "São Paulo", "Cœuvres", "Leeds", "Málaga"]
POOLED = """
import sys, pandas as pd, plotly.graph_objects as go
rows = pd.concat({read} for file in sys.argv[2:])
values = {summarise}
go.Figure(go.Bar(x=values.index, y=values.values)).write_html(sys.argv[1])
"""


class Job(NamedTuple):
    suffix: str
    write: Callable[[Any, Path], object]
    chart: dict[str, Any]
    settings: list[str]
    read: str  # these two are pandas' code
    summarise: str


def write_us_times(rows: Any, path: Path) -> None:
    rows.assign(time=rows.time.dt.strftime("%-m/%-d/%Y %-I:%M %p")).to_csv(path, index=False)


MEANS = {"type": "bar", "x": "town", "value": {"mean": "fare"}}
JOBS = {
    "cp1252": Job(
        "csv",
        lambda rows, path: rows.to_csv(path, index=False, encoding="cp1252"),
        MEANS,
        ["--read", "encoding=cp1252"],
        "pd.read_csv(file, encoding='cp1252', usecols=['town', 'fare'])",
        "rows.groupby('town').fare.mean()",
    ),
    "times": Job(
        "csv",
        write_us_times,
        {"type": "line", "x": {"column": "time", "unit": "day"}},
        [],
        "pd.read_csv(file, usecols=['time'])",
        "pd.to_datetime(rows.time, format='%m/%d/%Y %I:%M %p').dt.floor('D').value_counts()",
    ),
    "workbook": Job(
        "xlsx",
        lambda rows, path: rows.to_excel(path, index=False),
        MEANS,
        [],
        "pd.read_excel(file, engine='calamine', usecols=['town', 'fare'])",
        "rows.groupby('town').fare.mean()",
    ),
}


def synthetic_rows(count: int) -> Any:
    draw = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "town": draw.choice(TOWNS, count),
            "time": pd.date_range("2020-01-01", periods=count, freq="min"),
            "fare": draw.gamma(2, 9, count).round(2),
            "seats": draw.integers(1, 5, count),
        }
    )


def commands(job: Job, rows: Any, folder: Path) -> dict[str, list[str]]:
    files = [folder / f"site{site}.{job.suffix}" for site in range(SITES)]
    for site, file in enumerate(files):
        job.write(rows[site::SITES], file)
    spec = folder / "spec.toml"
    spec.write_text(tomli_w.dumps({"charts": {"chart": job.chart}}))
    sites = [f"--site={file}" for file in files]
    pooled = POOLED.format(read=job.read, summarise=job.summarise)
    return {
        "fedvis": [
            "-m",
            "fedvis_app",
            "run",
            str(spec),
            *sites,
            f"--out={folder}/out",
            *job.settings,
        ],
        "pandas": ["-c", pooled, str(folder / "pooled.html"), *map(str, files)],
    }


def seconds(arguments: list[str]) -> tuple[float, float]:
    """Of the whole process: on the clock, and of CPU time."""

    def now() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = now()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    after = now()
    return after[0] - before[0], after[1] - before[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="20,000 or more")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    rows = synthetic_rows(options.rows)
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            cases = commands(JOBS[name], rows, Path(folder))
            # The two take turns, so that a change in the machine's speed falls on both.
            rounds = [list(map(seconds, cases.values())) for _ in range(options.repeats)]
        for case, runs in zip(cases, zip(*rounds, strict=True), strict=True):
            clock, cpu = map(statistics.median, zip(*runs, strict=True))
            print(f"{name}, {case}: {clock:.2f} s, {cpu:.2f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
