"""How a deployment's files are written: whole or not at all, for their owner, with a version."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import model_validator

from tasks.errors import FedvisError
from tasks.spec.toml_table import TomlTable

VERSION = 1


class DeploymentError(FedvisError):
    """A coordinator or a site is not set up to do what was asked."""


def check_version(version: object) -> None:
    if version != VERSION:
        raise ValueError(
            f"it has version {version}, and this fedvis reads version {VERSION}. Upgrade fedvis."
        )


class VersionedFile(TomlTable):
    """A TOML file that outlives the fedvis that wrote it."""

    version: int = VERSION

    @model_validator(mode="before")
    @classmethod
    def _readable(cls, given: Any) -> Any:
        if isinstance(given, dict):
            check_version(given.get("version", VERSION))
        return given

    def write(self, path: Path, *, public: bool = False) -> None:
        write_file(path, tomli_w.dumps(self.model_dump(exclude_none=True)), public=public)


def write_file(path: Path, content: str | bytes, *, public: bool = False) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            draft.chmod(0o644 if public else 0o600)
            draft.replace(path)
    except OSError as error:
        remedy = "Free some room" if is_disk_full(error) else "Check the folder and its permissions"
        raise DeploymentError(f"cannot write {path}: {error.strerror}. {remedy}.") from None


def is_disk_full(error: BaseException | None) -> bool:
    """Whether that is behind an error, in whatever words it has been put since."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
        or os.strerror(errno.ENOSPC) in str(error)  # DuckDB gives only the words
        or is_disk_full(error.__context__)
    )


def make_folder(path: Path) -> None:
    """An empty folder that only its owner can enter."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        if any(path.iterdir()):
            raise DeploymentError(f"{path} is not empty. Name a new folder.")
        path.chmod(0o700)
    except OSError as error:
        raise DeploymentError(f"cannot make {path}: {error.strerror}. Name another.") from None


def require_own_folder(marker: Path, role: str) -> None:
    """Files that another user wrote there, root included, would lock the server out."""
    folder = marker.parent
    try:
        is_own = marker.stat().st_uid == os.geteuid()
    except PermissionError:
        is_own = False
    except OSError:
        raise DeploymentError(
            f"{folder} is not a {role}'s folder. Make one with `fedvis {role} init`."
        ) from None
    if not is_own:
        raise DeploymentError(f"{folder} is another user's. Run this as that user, with sudo -u.")


@contextmanager
def sole_process(folder: Path) -> Iterator[None]:
    """Hold a folder for as long as its server runs. A kill releases it."""
    from filelock import FileLock, Timeout  # here, so that a rehearsal starts sooner

    try:
        held = FileLock(folder / "running.lock").acquire(blocking=False)
    except Timeout:
        raise DeploymentError(f"{folder} is running already. Stop that process first.") from None
    with held:
        yield
