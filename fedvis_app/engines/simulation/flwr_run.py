"""What `fedvis run` does before and after a run, done for `flwr run` from its run config."""

import shutil
import tempfile
import threading
import traceback
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fedvis_app.demo import DEMO_SPEC, demo_sites
from fedvis_app.engines.rehearsal import RehearsalSite, gather, open_sites, reading_ahead
from fedvis_app.engines.simulation.relay import listen
from fedvis_app.engines.sources import name_sources, read_settings
from fedvis_app.results.output_folder import PAGE, check_writable
from fedvis_app.results.result import Result
from fedvis_app.site.interface import check_site_count
from tasks.errors import DataError, FedvisError, OutputError, Refusal, RunFailed, SpecError
from tasks.reading import Source
from tasks.spec import Spec, load_spec
from tasks.spec_checks import check_spec


def start_worker(folder: Path, config: Mapping[str, object]) -> None:
    """In a thread of this actor, which Ray keeps until the run is over."""
    spec, sources = _job(config)
    with ExitStack() as on_error:
        folder.mkdir(mode=0o700)
        on_error.callback(shutil.rmtree, folder)
        listener = on_error.enter_context(listen(folder))
        sites = on_error.enter_context(open_sites(spec, sources, lambda progress: None))
        with reading_ahead(sites):
            from fedvis_app.engines.simulation.worker import serve_sites
        on_finish = on_error.pop_all()

    def finish() -> dict[str, str | int]:
        try:
            with on_finish:
                return {"summary": _write_output(sites, _out(config))}
        except Exception as error:
            return {"error": redacted(error)}

    serve = partial(serve_sites, listener, spec, sites, finish=finish)
    threading.Thread(target=serve, daemon=True).start()


def _job(config: Mapping[str, object]) -> tuple[Spec, dict[str, Source]]:
    spec_file, sites, data = (_paths(config, key) for key in ("spec", "sites", "data"))
    if not spec_file and (sites or data):
        raise SpecError('add spec="FILE" to the run config.')
    spec = load_spec(spec_file[0] if spec_file else DEMO_SPEC)
    check_spec(spec)
    check_writable(_out(config), spec.asked, linked=spec.linked)
    sources = name_sources(
        (sites or None) if spec_file else demo_sites(),
        data[0] if data else None,
        str(config["split-by"]) or None,
        read_settings(str(config["read"]).split()),
    )
    check_site_count(spec, len(sources))
    return spec, sources


def _write_output(sites: list[RehearsalSite], out: Path) -> str:
    Result(*gather(site.result for site in sites)).save(out)
    return f"Open {out / PAGE}"


def redacted(error: Exception) -> str:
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
