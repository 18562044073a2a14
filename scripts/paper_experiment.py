"""The paper's experiment: three non-IID sites train `paper` and `field` on one heatmap.

`paper` is saved as it goes. Stop it at any time; the same command takes it up again. Its learning
rate falls over the last half of --rounds, so another number of rounds is another training.
"""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

import fedvis_app
from scripts.points import (
    BINS,
    CHART,
    Points,
    Row,
    Sites,
    counts,
    load_points,
    points_parser,
    relative_error,
    write_plot,
    write_table,
)
from tasks.arrays import Floats
from tasks.regressors.saved import load_chart_model

PUBLISHED_ERROR = 0.049  # after 20,000 rounds


def main(arguments: Sequence[str] | None = None) -> None:
    parser = points_parser(__doc__)
    parser.add_argument("--bins", nargs=2, type=int, default=BINS, metavar=("X", "Y"))
    parser.add_argument("--skew", type=float, default=0.5, help="share of rows dealt by district")
    parser.add_argument("--rounds", type=int, default=1000, help="the schedule of `paper`")
    parser.add_argument("--no-drift-correction", action="store_true")
    parser.add_argument("--every", type=int, default=25, help="rounds between saves")
    options = parser.parse_args(arguments)

    points, bins = load_points(options), options.bins
    sites, pooled = points.deal(3, options.skew), points.pooled(bins)
    # Other data must not take up this training, whatever its file is called.
    data = hashlib.sha256(pooled.tobytes() + repr(points.extent).encode()).hexdigest()[:6]
    keys = {"schedule": options.rounds, "drift-correction": not options.no_drift_correction}
    settings = f"{options.skew}-{options.rounds}{'-uncorrected' * options.no_drift_correction}"
    folder = options.out / "paper" / f"{points.name}-{bins[0]}x{bins[1]}-{settings}-{data}"
    folder.mkdir(parents=True, exist_ok=True)

    field_rows, field_map = train_field(points, bins, sites, pooled)
    spec = points.spec(bins, model="paper", rounds=options.every, **keys)
    training = PaperTraining(folder, spec, sites, pooled)
    while True:
        if len(training.rows) < options.rounds:
            training.go_on()
        rows = [*field_rows, *training.rows]
        write_table(folder / "errors.csv", rows)
        print(f"paper: {rows[-1]['true']:.1%} after {rows[-1]['round']:,} rounds", flush=True)
        if len(training.rows) >= options.rounds:
            break
    trained = {"paper": load_chart_model(training.file).predict(), "field": field_map}
    np.savez_compressed(folder / "maps.npz", pooled=pooled, paper=trained["paper"], field=field_map)
    write_plot(folder / "errors.html", errors_figure(rows))
    write_plot(folder / "maps.html", maps_figure(pooled, trained))
    print(f"field: {field_rows[-1]['true']:.1%} after {len(field_rows)} rounds\nSee {folder}")


def train_field(
    points: Points, bins: Sequence[int], sites: Sites, pooled: Floats
) -> tuple[list[Row], Floats]:
    """A shorter run is the start of a longer one, so each round's true error can be had."""
    final = fedvis_app.run(points.spec(bins, model="field"), sites)
    rows: list[Row] = []
    for number, estimate in enumerate(final[CHART].errors, 1):
        chart = counts(fedvis_app.run(points.spec(bins, model="field", rounds=number), sites))
        true = relative_error(chart, pooled)
        rows.append({"model": "field", "round": number, "estimate": estimate, "true": true})
    return rows, counts(final)


class PaperTraining:
    """The rounds so far. Their log names the model that it ends in, so the two change as one."""

    def __init__(self, folder: Path, spec: dict[str, Any], sites: Sites, pooled: Floats) -> None:
        self._log = folder / "paper.json"
        self._spec, self._sites, self._pooled = spec, sites, pooled
        self.rows: list[dict[str, Any]] = []
        if self._log.exists():
            self.rows = json.loads(self._log.read_text())

    @property
    def file(self) -> Path:
        return self._log.with_name(f"paper-{len(self.rows)}.safetensors")

    def go_on(self) -> None:
        earlier, started = self.file, time.process_time()
        resume = {CHART: earlier} if self.rows else None
        result = fedvis_app.run(self._spec, self._sites, resume=resume)
        for number, estimate in enumerate(result[CHART].errors, len(self.rows) + 1):
            self.rows.append({"model": "paper", "round": number, "estimate": estimate})
        self.rows[-1]["true"] = relative_error(counts(result), self._pooled)
        self.rows[-1]["cpu_seconds"] = time.process_time() - started
        result[CHART].model.save(self.file)
        draft = self._log.with_suffix(".draft")
        draft.write_text(json.dumps(self.rows))
        draft.replace(self._log)
        earlier.unlink(missing_ok=True)


def errors_figure(rows: Sequence[Row]) -> Figure:
    figure = Figure()
    for model, colour in (("paper", "#d55e00"), ("field", "#0072b2")):
        for measure, mode in (("estimate", "lines"), ("true", "markers")):
            own = [row for row in rows if row["model"] == model and measure in row]
            x, y = [row["round"] for row in own], [row[measure] for row in own]
            figure.add_scatter(x=x, y=y, mode=mode, name=f"{model}, {measure}", marker_color=colour)
    figure.add_hline(PUBLISHED_ERROR, line_dash="dot", annotation_text="published, round 20,000")
    figure.update_xaxes(title="Round", type="log")
    return figure.update_yaxes(title="Relative error", tickformat=".0%", rangemode="tozero")


def maps_figure(pooled: Floats, trained: Mapping[str, Floats]) -> Figure:
    """A row for each model: pooled, trained and their difference, on log scales."""
    titles = [
        title
        for model, chart in trained.items()
        for title in ("pooled", model, f"difference: {relative_error(chart, pooled):.1%}")
    ]
    spacing = {"horizontal_spacing": 0.01, "vertical_spacing": 0.1}
    figure = make_subplots(len(trained), 3, subplot_titles=titles, **spacing)
    for row, chart in enumerate(trained.values(), 1):
        for column, values in enumerate((pooled, chart, chart - pooled), 1):
            logs = (np.sign(values) * np.log10(1 + np.abs(values))).T.astype(np.float32)
            scale = "coloraxis2" if column == 3 else "coloraxis"
            figure.add_heatmap(z=logs, coloraxis=scale, hoverinfo="skip", row=row, col=column)
    top = float(np.log10(1 + pooled.max()))
    rows = [10**power for power in range(1, int(top) + 1)]

    def colours(name: str, ticks: list[int], lowest: float, y: float) -> dict[str, Any]:
        places = np.sign(ticks) * np.log10(1 + np.abs(ticks))
        bar = {"tickvals": places, "ticktext": ticks, "len": 0.5, "y": y, "thickness": 12}
        return {"colorscale": name, "cmin": lowest, "cmax": top, "colorbar": bar}

    figure.update_xaxes(visible=False).update_yaxes(visible=False)
    return figure.update_layout(
        coloraxis=colours("Viridis", [0, *rows], 0, 0.77),
        coloraxis2=colours("RdBu_r", [*(-count for count in rows), 0, *rows], -top, 0.23),
        width=1200,
        height=460,
        margin={"l": 10, "r": 10, "t": 40, "b": 10},
    )


if __name__ == "__main__":
    main()
