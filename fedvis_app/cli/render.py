"""`fedvis render`: redraw a finished run without the other sites."""

import tomllib
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tasks.errors import OutputError, SpecError, suggest

if TYPE_CHECKING:
    from tasks.publish.chart import Chart, Outcome


def register(app: typer.Typer) -> None:
    app.command()(render)


def _repeated(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=f"{help} May be repeated.")


def render(
    run: Annotated[Path, typer.Argument(help="A run's output folder, or a model file in it.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write; by default in place.")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's title.")] = None,
    chart: Annotated[list[str] | None, _repeated(metavar="NAME", help="Only this chart.")] = None,
    look: Annotated[
        list[str] | None,
        _repeated("--set", metavar="[NAME.]KEY=VALUE", help="As in pickups.palette=ocean."),
    ] = None,
    slices: Annotated[
        list[str] | None,
        _repeated("--slice", metavar="[NAME.]CHANNEL=VALUE", help="As in frame=8 or x=10..20."),
    ] = None,
    outline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="GeoJSON to draw on maps.")
    ] = None,
    tiles: Annotated[
        str | None,
        typer.Option(metavar="URL[#CREDIT]", help="A tile server, which the page then asks."),
    ] = None,
    image: Annotated[
        list[str] | None, _repeated(metavar="png|svg", help="Also write each chart as an image.")
    ] = None,
) -> None:
    """Redraw a finished run with other titles, colours or a slice, without the other sites."""
    from fedvis_app.results.output import load_run, write_output
    from fedvis_app.results.output_folder import MODEL_SUFFIX, PAGE
    from tasks.charts.redraw import restyled, sliced
    from tasks.page import Basemap
    from tasks.page.basemap import NOT_FROM_DISK
    from tasks.page.images import draw_images, write_images
    from tasks.page.words import origin_line

    if run.suffix == MODEL_SUFFIX:
        # A model predicts hidden cells too, and only its run knows which they are.
        run, chart = run.resolve().parent.parent, [run.stem]
    outcome, traffic = load_run(run)
    out = out or run
    if (chart or slices) and out.resolve() == run.resolve():
        raise OutputError("a part of a run would replace the whole. Give --out another folder.")
    basemap = Basemap.load(outline, tiles)

    outcome = _only(replace(outcome, title=title or outcome.title), chart or list(outcome.charts))
    for option in look or ():
        names, key, value = _parsed("--set", option, outcome)
        names = _having(key.removesuffix("-title"), names, outcome) or names
        outcome = _changed(outcome, names, partial(restyled, keys={key: _typed(key, value)}))
    for option in slices or ():
        names, channel, wanted = _parsed("--slice", option, outcome)
        if not (having := _having(channel, names, outcome)):
            known = dict.fromkeys(c for name in names for c in outcome.charts[name].grid.axes)
            raise SpecError(f"--slice {option}: no channel {channel!r}. {suggest(channel, known)}")
        outcome = _changed(outcome, having, partial(sliced, channel=channel, wanted=wanted))

    pictured = {
        out / f"{name}.{kind}": drawn
        for name, drawn in outcome.charts.items()
        for kind in image or ()
    }
    images = draw_images(pictured, basemap, origin_line(outcome)) if pictured else {}
    write_output(out, outcome, traffic, basemap)
    write_images(images)
    if basemap.needs_server:
        print(NOT_FROM_DISK)
    print(f"Open {out / PAGE}")


def _parsed(flag: str, option: str, outcome: "Outcome") -> tuple[list[str], str, str]:
    """The charts that `[NAME.]KEY=VALUE` is for, its key and its value."""
    dotted, equals, value = option.partition("=")
    name, _, key = dotted.rpartition(".")
    if not equals:
        raise SpecError(f"{flag} {option}: write KEY=VALUE, or NAME.KEY=VALUE for one chart.")
    names = list(_only(outcome, [name]).charts if name else outcome.charts)
    return names, key.replace("_", "-"), value


def _typed(key: str, value: str) -> Any:
    if key not in ("palette", "limits") or not value.startswith("["):
        return value
    try:
        return tomllib.loads(f"list = {value}")["list"]
    except tomllib.TOMLDecodeError:
        raise SpecError(f'{key}: write a list as in a spec: [0, 50] or ["#0072b2"].') from None


def _having(channel: str, names: list[str], outcome: "Outcome") -> list[str]:
    return [name for name in names if channel in outcome.charts[name].grid.axes]


def _only(outcome: "Outcome", names: list[str]) -> "Outcome":
    for name in names:
        if name not in outcome.charts:
            raise SpecError(f"the run has no chart {name!r}. {suggest(name, outcome.charts)}")

    def pick(by_chart: dict[str, Any]) -> dict[str, Any]:
        return {name: by_chart[name] for name in names if name in by_chart}

    views = [
        replace(
            view, charts=pick(view.charts), rows=pick(view.rows), thin_rest=pick(view.thin_rest)
        )
        for view in outcome.views
    ]
    charts, errors, models = pick(outcome.charts), pick(outcome.errors), pick(outcome.models)
    return replace(outcome, charts=charts, views=views, errors=errors, models=models)


def _changed(
    outcome: "Outcome", names: Collection[str], change: Callable[["Chart"], "Chart"]
) -> "Outcome":
    """Those charts changed, and each site's own with them, so that they still compare."""
    import numpy as np

    def each(charts: dict[str, "Chart"]) -> dict[str, "Chart"]:
        return {name: change(chart) if name in names else chart for name, chart in charts.items()}

    def renumbered(thin_rest: dict[str, list[int]]) -> dict[str, list[int]]:
        """A slice has a grid of its own."""
        pooled = outcome.charts
        thin = {n: pooled[n].select(np.isin(pooled[n].cells, at)) for n, at in thin_rest.items()}
        return {name: chart.cells.tolist() for name, chart in each(thin).items()}

    views = [
        replace(view, charts=each(view.charts), thin_rest=renumbered(view.thin_rest))
        for view in outcome.views
    ]
    return replace(outcome, charts=each(outcome.charts), views=views)
