"""A linked page's accuracy and speed on public tables, beside MST and AIM on the pooled rows.

    python -m scripts.linked_benchmark DATA_FOLDER [--tables flights new-york] [--runs 3]
    python -m scripts.linked_benchmark DATA_FOLDER --peers FOLDER

With --peers it writes each table's binned rows to FOLDER/TABLE.npy, and scores any TABLE-MST.npz
and TABLE-AIM.npz that scripts/peers/graphical_models.py has made from them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import SupportsFloat

import numpy as np
import tomli_w

import fedvis_app
from scripts.linked_page_errors import read_views, summary
from scripts.linked_tables import (
    BRUSH_SHARES,
    FILES,
    REGIONS,
    SMALLEST_VIEW,
    PooledTable,
    own_regions,
    placements,
    pooled_table,
)
from scripts.page_browser import chromium, visit
from tasks.arrays import Bools, Floats, Ints
from tasks.linked.joint_model import JointModel, Placement

VIEWS, PAGE_BRUSHES = 200, 240

View = tuple[int, dict[int, Bools]]  # the axis to chart; by brushed axis, the positions let through


@dataclass(frozen=True)
class Binned:
    names: list[str]
    rows: Ints  # (axes, rows), with a map as its regions
    sizes: list[int]


def binned(table: PooledTable) -> Binned:
    placed = {name: table.positions(axis) for name, axis in table.axes.items()}
    if "map" in placed:
        placed["map"] = table.regions()[placed["map"][0]], REGIONS
    rows, sizes = zip(*placed.values(), strict=True)
    return Binned(list(placed), np.array(rows, np.int16), list(sizes))


def chart_of(rows: Ints, sizes: list[int], view: View) -> Floats:
    charted, brushes = view
    kept = np.logical_and.reduce([mask[rows[at]] for at, mask in brushes.items()])
    return np.bincount(rows[charted][kept], minlength=sizes[charted])[: sizes[charted]].astype(
        float
    )


def random_views(table: PooledTable, data: Binned, brushes: int) -> list[tuple[View, Floats]]:
    """With their true counts. Labels are brushed in any set, and other axes in a run."""
    random, count = np.random.default_rng(brushes), data.rows.shape[1]
    shares = [
        np.bincount(r, minlength=n + 1) / count for r, n in zip(data.rows, data.sizes, strict=True)
    ]

    def brush(at: int) -> Bools | None:
        order = np.arange(data.sizes[at])
        for _ in range(200):
            if "categories" in table.axes[data.names[at]]:
                random.shuffle(order)
            first, last = np.sort(random.integers(len(order), size=2))
            mask = np.isin(np.arange(len(order) + 1), order[first : last + 1])
            if BRUSH_SHARES[0] <= shares[at][mask].sum() <= BRUSH_SHARES[1]:
                return mask
        return None

    views: list[tuple[View, Floats]] = []
    while len(views) < VIEWS:
        charted, *brushed = picked = random.permutation(len(data.names))[: brushes + 1].tolist()
        masks = {at: mask for at in brushed if (mask := brush(at)) is not None}
        # The model knows each day's weekday, so such views would flatter it.
        if len(masks) == brushes and not {"day", "weekday"} <= {data.names[at] for at in picked}:
            true = chart_of(data.rows, data.sizes, (charted, masks))
            if true.sum() >= SMALLEST_VIEW * count:
                views.append(((charted, masks), true))
    return views


def mean_error(estimate: Callable[[View], Floats], views: list[tuple[View, Floats]]) -> float:
    return float(
        np.mean([np.abs(estimate(view) - true).sum() / true.sum() for view, true in views])
    )


def posed(axes: list[Placement], view: View) -> tuple[list[Placement], list[Placement]]:
    return [axes[view[0]]], [axes[at].only(np.flatnonzero(mask)) for at, mask in view[1].items()]


def from_model(model: JointModel, axes: list[Placement], view: View) -> Floats:
    return model.counts(*posed(axes, view))


def block_error(model: JointModel, table: PooledTable, data: Binned) -> float:
    """Of the map under a brush of hours, on blocks of 4 x 4 cells."""
    blocks = np.append((np.arange(360)[:, None] // 4 * 45 + np.arange(180) // 4).ravel(), 4050)
    hour = data.names.index("hour")
    rows = np.array([blocks[table.positions(table.axes["map"])[0]], data.rows[hour]])
    pair = PooledTable(table.rows, {name: table.axes[name] for name in ("map", "hour")})
    views = random_views(pair, Binned(list(pair.axes), rows, [4050, 24]), 1)
    estimate = partial(from_model, model, placements(model, pair, blocks))
    return mean_error(estimate, [each for each in views if each[0][0] == 0])


def by_own_regions(model: JointModel, table: PooledTable, data: Binned) -> list[float]:
    """Under one brush and two, with the map in the model's regions, as a page draws it."""
    regions, mapped = own_regions(model, table), data.names.index("map")
    own = Binned(data.names, data.rows.copy(), list(data.sizes))
    own.rows[mapped] = regions[table.positions(table.axes["map"])[0]]
    own.sizes[mapped] = int(regions[-1])
    estimate = partial(from_model, model, placements(model, table, regions))
    return [mean_error(estimate, random_views(table, own, brushes)) for brushes in (1, 2)]


def timed_run(table: PooledTable, folder: Path) -> tuple[float, float]:
    """Seconds and CPU seconds of the whole command, on three Parquet files."""
    (folder / "spec.toml").write_text(tomli_w.dumps(table.spec))
    command = [sys.executable, "-m", "fedvis_app", "run", str(folder / "spec.toml")]
    for site in range(3):
        table.rows.iloc[site::3].to_parquet(folder / f"{site}.parquet")
        command += ["--site", str(folder / f"{site}.parquet")]
    start, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([*command, "--out", str(folder / "out")], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(os.times()[2:4]) - used


def percentages(errors: Iterable[SupportsFloat]) -> str:
    return " / ".join(f"{float(error):.2%}" for error in errors)


def score(name: str, table: PooledTable, runs: int, peers: Path | None) -> None:
    data = binned(table)
    views = [random_views(table, data, brushes) for brushes in (1, 2)]
    print(f"{name}: {data.rows.shape[1]:,} rows; error under one brush / two", flush=True)

    def of_rows(rows: Ints) -> str:
        scale = data.rows.shape[1] / rows.shape[1]
        return percentages(
            [mean_error(lambda v: scale * chart_of(rows, data.sizes, v), each) for each in views]
        )

    if peers:
        np.save(peers / f"{name}.npy", data.rows)
        shuffled = np.random.default_rng(0).permuted(data.rows, axis=1)
        print(f"  axes taken as independent: {of_rows(shuffled)}")
        for file in sorted(peers.glob(f"{name}-*.npz")):
            peer = np.load(file)
            print(
                f"  {file.stem[-3:]}: {of_rows(peer['rows'])}, {peer['seconds']:.0f} CPU s to fit"
            )
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
            seconds, cpu = timed_run(table, Path(scratch))
            result = fedvis_app.Result.load(Path(scratch, "out"))
            size = (file := Path(scratch, "out", "index.html")).stat().st_size
            on_page = read_views(visit(browser, file).page, table, result, PAGE_BRUSHES)
        model, has_map = result.model, "map" in table.axes
        axes = placements(model, table, table.regions() if has_map else None)
        errors = [mean_error(partial(from_model, model, axes), each) for each in views]
        found = f"{percentages(errors)}, stated {percentages(model.accuracy.typical[1:])}"
        if has_map:
            # The page states its error for its own regions, and an answer for the boxes it has.
            stated = [np.mean([model.error(*posed(axes, v)) for v, _ in each]) for each in views]
            found = (
                f"{percentages(errors)}, stated with those answers {percentages(stated)}; "
                f"by the model's regions {percentages(by_own_regions(model, table, data))}, stated "
                f"{percentages(model.accuracy.typical[1:])}"
            )
            found += (
                f"; map blocks {block_error(model, table, data):.1%}"
                if "hour" in data.names
                else ""
            )
        print(
            f"  fedvis: {found}; {seconds:.1f} s, {cpu:.1f} CPU s, "
            f"{result.traffic.exchanges} exchanges, "
            f"page {size / 1e6:.1f} MB\n  in Chromium: {summary(on_page)}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--tables", nargs="+", choices=FILES, default=list(FILES))
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--peers", type=Path)
    options = parser.parse_args()
    for name in options.tables:
        score(name, pooled_table(options.data, name), options.runs, options.peers)


if __name__ == "__main__":
    main()
