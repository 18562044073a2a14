"""What a site has published from a data set, as files in its folder.

    published/DATASET/NAME.figures    a record: the shown cells, the same bytes at every site
    published/DATASET/NAME.own        the fingerprints of this site's rows in that run

A record's name is the hash of its bytes, so damage is found. A damaged one counts as absent, and
the other sites send it again.

All sites of a run must hold the records that it is checked against. So a study's record is left out
of a run with a site from outside that study, if the two have no column in common and no filter.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import msgspec
import numpy as np

from fedvis_app.federation.files import DeploymentError, write_file
from tasks.binning import spec_columns
from tasks.binning.fingerprints import Fingerprints
from tasks.privacy.memory.records import VERSION, Record
from tasks.spec import Spec

_ARRAYS = {"keys": "<i8", "rows": "<u4", "checksums": "<u4"}


class _Stored(msgspec.Struct):
    version: int
    basis: str = ""
    by_person: bool = False
    arrays: dict[str, bytes] = {}


@dataclass(frozen=True)
class PublishedFiles:
    """Implements `Memory`."""

    root: Path
    dataset: str
    site: str
    members: list[str]
    spec: Spec  # of this run
    check_turn: Callable[[], None]  # raises if a later run has taken the data set over

    @property
    def _folder(self) -> Path:
        return self.root / quote(self.dataset, safe="").replace(".", "%2E")

    def records(self) -> list[Record]:
        found = {path: Record(_read(path)) for path in self._folder.glob("*.figures")}
        whole = {path: record for path, record in found.items() if record.name == path.stem}
        for path, record in whole.items():
            _decode(path, record.content)
        return list(filter(self._bears_on_this_run, whole.values()))

    def _bears_on_this_run(self, record: Record) -> bool:
        then, now = record.spec, self.spec
        if then.sites is None or set(self.members) <= set(then.sites):
            return True
        columns = [{column.name for column in spec_columns(spec)} for spec in (then, now)]
        is_filtered = any(chart.where for spec in (then, now) for chart in spec.charts.values())
        return is_filtered or bool(columns[0] & columns[1])

    def fingerprints(self, record: Record) -> Fingerprints | None:
        path = self._folder / f"{record.name}.own"
        content = _read(path) if path.exists() else b""
        if hashlib.sha256(content[32:]).digest() != content[:32]:
            return None
        stored = _decode(path, content[32:])
        arrays = (np.frombuffer(stored.arrays[name], kind) for name, kind in _ARRAYS.items())
        return Fingerprints(stored.basis, stored.by_person, *(a.astype(np.int64) for a in arrays))

    def keep(self, record: Record, fingerprints: Fingerprints | None) -> None:
        self.check_turn()
        self._folder.mkdir(parents=True, exist_ok=True)
        if fingerprints:
            arrays = {
                n: getattr(fingerprints, n).astype(kind).tobytes() for n, kind in _ARRAYS.items()
            }
            stored = _Stored(VERSION, fingerprints.basis, fingerprints.by_person, arrays)
            content = msgspec.msgpack.encode(stored)
            write_file(
                self._folder / f"{record.name}.own", hashlib.sha256(content).digest() + content
            )
        write_file(self._folder / f"{record.name}.figures", record.content)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DeploymentError(
            f"cannot read {path}: {error.strerror}. Check its permissions."
        ) from None


def _decode(path: Path, content: bytes) -> _Stored:
    stored = msgspec.msgpack.decode(content, type=_Stored)
    if stored.version > VERSION:
        raise DeploymentError(f"{path} was written by a newer fedvis. Upgrade fedvis.")
    return stored
