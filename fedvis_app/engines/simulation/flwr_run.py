"""What `fedvis run` does before and after a run, done for `flwr run` from its run config."""

import shutil
import tempfile
import traceback
from collections.abc import Mapping
from pathlib import Path

from fedvis_app.demo import DEMO_SPEC, demo_sites
from fedvis_app.engines.simulation.stage import Stage
from fedvis_app.engines.sources import name_sources, read_settings
from fedvis_app.results.output import PAGE, check_writable
from fedvis_app.results.result import Result
from fedvis_app.site.interface import check_site_count
from tasks.errors import DataError, FedvisError, OutputError, Refusal, RunFailed, SpecError
from tasks.pipeline import check_spec
from tasks.spec import load_spec


def set_stage(stage: Stage, config: Mapping[str, object]) -> None:
    spec_file, sites, data = (_paths(config, key) for key in ("spec", "sites", "data"))
    if not spec_file and (sites or data):
        raise SpecError('add spec="FILE" to the run config.')
    spec = load_spec(spec_file[0] if spec_file else DEMO_SPEC)
    check_spec(spec)
    check_writable(_out(config), spec.charts)
    sources = name_sources(
        (sites or None) if spec_file else demo_sites(),
        data[0] if data else None,
        str(config["split-by"]) or None,
        read_settings(str(config["read"]).split()),
    )
    check_site_count(spec, len(sources))
    stage.folder.mkdir(mode=0o700)
    stage.set(spec, sources)


def clear_stage(stage: Stage, config: Mapping[str, object]) -> str:
    """Write the output, and say where it is."""
    try:
        result = Result(*stage.gather())
    finally:
        shutil.rmtree(stage.folder)
    result.save(_out(config))
    return f"Open {_out(config) / PAGE}"


def fit_for_the_log(error: Exception) -> str:
    """All that a node says goes into the SuperLink's log, so what rows may shape goes to a file."""
    if isinstance(error, SpecError | Refusal | OutputError | RunFailed):
        return str(error)
    with tempfile.NamedTemporaryFile("w", prefix="fedvis-", suffix=".txt", delete=False) as file:
        foreseen = isinstance(error, FedvisError)
        print(error if foreseen else "".join(traceback.format_exception(error)), file=file)
    what = "could not read its data" if isinstance(error, DataError) else "failed"
    return f"a site {what}. The reason is in {file.name}"


def _out(config: Mapping[str, object]) -> Path:
    default = Path("fedvis-out" if config["spec"] else "fedvis-demo").absolute()
    return next(iter(_paths(config, "out")), default)


def _paths(config: Mapping[str, object], key: str) -> list[Path]:
    texts = str(config[key]).split(",") if key == "sites" else [str(config[key])]
    paths = [Path(text.strip()) for text in texts if text.strip()]
    for path in paths:
        if not path.is_absolute():
            raise SpecError(
                f"{key}: Flower runs apps from its own working directory, so write the whole "
                f"path, as in $PWD/{path}."
            )
    return paths
