"""A run's output folder. It is written aside first, so that a failure leaves the last one whole."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tasks.errors import OutputError

PAGE, REPORT, PRIVATE = "index.html", "report.json", "private"
RUN_FILE = "run.msgpack"
MODEL_SUFFIX = ".safetensors"
LINKED_MODEL = f"model{MODEL_SUFFIX}"


def check_writable(folder: Path, charts: Iterable[str] = (), linked: bool = False) -> None:
    """Find out before a run whether its output could be kept. Leaves nothing behind."""
    with _reported(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        ours = _earlier_output(folder)
        for name in _file_names(charts, linked):
            if name not in ours and os.path.lexists(folder / name):
                raise OutputError(
                    f"{folder / name} was not written by fedvis, and would be overwritten. "
                    "Choose another output folder."
                )


def replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    with _reported(folder):
        folder.mkdir(parents=True, exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=".fedvis-", dir=folder))
        try:
            (aside / PRIVATE).mkdir(mode=0o700)
            for name, content in files.items():
                path = aside / name
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                if path.parent != aside:
                    path.chmod(0o600)
            _swap_in(aside, folder, list(files))
        finally:
            shutil.rmtree(aside)


def _file_names(charts: Iterable[str], linked: bool) -> list[str]:
    charts = list(charts)
    public = [PAGE, REPORT, *(f"{name}.csv" for name in charts), *[LINKED_MODEL] * linked]
    private = [PAGE, RUN_FILE, *(f"{name}{MODEL_SUFFIX}" for name in charts)]
    return public + [f"{PRIVATE}/{name}" for name in private]


def _earlier_output(folder: Path) -> list[str]:
    """The files of the last run in this folder, which the next one replaces."""
    try:
        report = json.loads((folder / REPORT).read_bytes())
        charts = [name for name in report["charts"] if Path(name).name == name]
        return _file_names(charts, "linked" in report) if "bytes_sent_per_site" in report else []
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return []


def _swap_in(aside: Path, folder: Path, names: list[str]) -> None:
    """Move the last run's files out and the new ones in, or else move everything back."""
    (folder / PRIVATE).mkdir(mode=0o700, exist_ok=True)
    (folder / PRIVATE).chmod(0o700)
    earlier = [folder / name for name in _earlier_output(folder) if (folder / name).exists()]
    moves = [(path, aside / f"earlier-{index}") for index, path in enumerate(earlier)]
    moves += [(aside / name, folder / name) for name in names]
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


@contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"cannot write to {folder}: {error.strerror}. Make it writable, or choose another."
        ) from None
