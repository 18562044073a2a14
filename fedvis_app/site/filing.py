"""Where a member keeps its charts, and for how long.

charts/STUDY/TIME-RUN/    a run. The study is the spec's title
charts/STUDY/latest       a link to the study's newest run
charts/latest             a link to the newest run of any study
"""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import BinaryIO

from fedvis_app.results.output import write_output
from fedvis_app.results.output_folder import check_writable
from fedvis_app.site.interface import Traffic
from fedvis_app.site.light_pages import with_packed_library, with_shared_library
from tasks.errors import OutputError
from tasks.grid.layout import is_declared, lay_out
from tasks.page import Basemap
from tasks.publish.chart import Outcome
from tasks.spec import Spec

LATEST = "latest"

_TIME = "%Y%m%dT%H%M%SZ"
_RUN = re.compile(r"(\d{8}T\d{6}Z)-[0-9a-f]{8}")
_ROOM_FOR_PAGES, _ROOM_FOR_A_CELL, _MOST_CELLS = 12 * 2**20, 100, 2**20


def dated(run: str) -> str:
    return f"{datetime.now(UTC):{_TIME}}-{run}"


def study_name(spec: Spec) -> str:
    """A folder's name, from the title or else from the charts' names."""
    words = spec.title if "title" in spec.model_fields_set else " ".join(spec.asked)
    name = "-".join(re.findall(r"[^\W_]+", words.lower()))[:60].strip("-")
    return name if name not in ("", LATEST) else f"study-{name}".strip("-")


def hold_room(output: Path, spec: Spec) -> BinaryIO:
    """A nameless file that takes up the room for a run's output, until it is closed."""
    folder = output / study_name(spec) / "run"
    check_writable(folder)
    check_writable(output / ".run")  # or its `latest` would stay at an earlier run
    declared = (name for name, chart in spec.charts.items() if is_declared(chart))
    cells = sum(min(lay_out(spec, name).size, _MOST_CELLS) for name in declared)
    size = _ROOM_FOR_PAGES + _ROOM_FOR_A_CELL * cells
    nearest = next(path for path in folder.parents if path.exists())
    room = tempfile.TemporaryFile(dir=nearest)  # noqa: SIM115
    try:
        os.posix_fallocate(room.fileno(), 0, size)
    except OSError as error:
        room.close()
        raise OutputError(
            f"{nearest} has no room for {size / 1e6:.0f} MB: {error.strerror}. Free some, or set "
            "`output` or `keep-days` in site.toml."
        ) from None
    return room


def file_run(folder: Path, outcome: Outcome, traffic: Traffic, basemap: Basemap | None) -> None:
    aside = folder.with_name(f".{folder.name}")  # a run's folder is whole, or absent
    try:
        shared = partial(with_shared_library, run=folder, output=folder.parents[1])
        write_output(aside, outcome, traffic, basemap, with_packed_library, shared)
        aside.rename(folder)
    except OSError as error:
        raise OutputError(f"cannot write {folder}: {error.strerror}. Make it writable.") from None
    finally:
        shutil.rmtree(aside, ignore_errors=True)
    for parent in folder.parents[:2]:
        with suppress(OSError):  # a convenience, which a network share may not offer
            link = parent / f".{LATEST}-{folder.name}"
            link.symlink_to(folder.relative_to(parent))
            link.replace(parent / LATEST)


def remove_old_runs(output: Path, keep_days: float) -> list[Path]:
    """Gives those that it removed. Anything that is not a run's folder stays."""
    cutoff = f"{datetime.now(UTC) - timedelta(days=keep_days):{_TIME}}"
    studies = [path for path in output.glob("*/") if not path.is_symlink()]
    old = [
        run
        for folder in (output, *studies)  # the first release filed runs directly in `output`
        for run in folder.glob("*/")
        if (named := _RUN.fullmatch(run.name))
        if named[1] < cutoff and not run.is_symlink() and (run / "report.json").is_file()
    ]
    for run in old:
        shutil.rmtree(run)
    for folder in {output, *(run.parent for run in old)}:
        if (link := folder / LATEST).is_symlink() and not link.exists():
            link.unlink()
    return old
