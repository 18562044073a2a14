"""The Python API, which the command line also goes through."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedvis_app.engines import ENGINES
from fedvis_app.engines.sources import Sites, name_sources, of_study
from fedvis_app.results.output_folder import check_writable
from fedvis_app.site.interface import Traffic, check_site_count
from tasks.errors import SpecError, suggest
from tasks.spec import Spec, load_spec
from tasks.spec_checks import check_spec
from tasks.sums.program import Progress

if TYPE_CHECKING:
    from fedvis_app.results.result import Result
    from tasks.linked.joint_model import JointModel


def run(
    spec: str | PathLike[str] | Mapping[str, Any] | Spec,
    sites: Sites | None = None,
    *,
    data: Any = None,
    split_by: str | None = None,
    out: str | PathLike[str] | None = None,
    engine: str = "local",
    read: Mapping[str, Any] | None = None,
    outline: str | PathLike[str] | None = None,
    tiles: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    resume: Mapping[str, str | PathLike[str]] | None = None,
    model: "str | PathLike[str] | JointModel | None" = None,
) -> "Result":
    """Run a spec over several sites' rows, through the whole encrypted protocol.

    Args:
        spec: a TOML file, or the same as a dict.
        sites: a file, folder, glob or data frame for each site; as a dict, by site name.
        data: instead of `sites`, one table to split into several sites.
        split_by: the column of `data` that names each row's site.
        out: a folder for the page, the tables and the report. Without it nothing is written.
        engine: "local", "simulation" or "deployment".
        read: what files cannot tell, as in `{"encoding": "cp1252"}`. Settings for one site go
            under its name.
        outline: a GeoJSON file to draw on maps.
        tiles: a tile server's URL. The page then makes requests to it.
        progress: called after each round of training.
        resume: by chart, a saved `paper` model to go on training, in the local engine.
        model: instead of any site, the model.safetensors of a linked run, which answers the spec
            with estimates and spends no privacy budget.

    Raises:
        FedvisError: with the cause and the remedy.
    """
    checked = load_spec(spec)
    if engine not in ENGINES:
        raise SpecError(f"there is no engine {engine!r}. {suggest(engine, ENGINES)}")
    if model is None:
        check_spec(checked)
    elif sites is not None or data is not None or split_by or read or resume or engine != "local":
        raise SpecError("a model answers with no site. Give either the model or the sites' data.")
    elif checked.analyses:
        raise SpecError(
            f"{next(iter(checked.analyses))}: a model holds only counts. Ask the sites."
        )
    if out is not None:
        check_writable(Path(out), checked.asked, linked=checked.linked)
    basemap = None
    if outline or tiles:
        from tasks.page import Basemap

        basemap = Basemap.load(Path(outline) if outline else None, tiles)
    if model is None:
        sources = of_study(checked.sites, name_sources(sites, data, split_by, read or {}))
        check_site_count(checked, len(sources))
        rehearse = import_module(f"fedvis_app.engines.{engine}").run
        if resume:
            rehearse = partial(rehearse, resume=_saved_models(checked, engine, resume))
        outcome, traffic = rehearse(checked, sources, progress or (lambda step: None))
    else:
        from tasks.linked.estimates import answer
        from tasks.linked.joint_file import load_joint_model

        outcome, traffic = answer(checked, load_joint_model(model)).of_spec(checked), Traffic(0, 0)
    from fedvis_app.results.result import Result  # only now, so that the reading starts sooner

    result = Result(outcome, traffic, basemap)
    if out is not None:
        result.save(out)
    return result


def _saved_models(
    spec: Spec, engine: str, files: Mapping[str, str | PathLike[str]]
) -> dict[str, bytes]:
    resumable = {name for name, chart in spec.charts.items() if chart.model == "paper"}
    if engine != "local" or spec.privacy or files.keys() - resumable:
        raise SpecError('resume takes charts with model = "paper", run locally with no [privacy].')
    try:
        return {name: Path(file).read_bytes() for name, file in files.items()}
    except OSError as error:
        raise SpecError(f"cannot read {error.filename}: {error.strerror}.") from None
