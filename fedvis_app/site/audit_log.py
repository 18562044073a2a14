"""A site's audit log: a line of JSON for each event, each with the hash of the line before."""

import hashlib
import json
import mmap
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from fedvis_app.federation.files import VERSION, DeploymentError, check_version

Entry = dict[str, Any]

ENDINGS = ("refused", "postponed", "failed", "delivered", "released")


@dataclass(frozen=True)
class AuditLog:
    path: Path

    def append(self, event: str, **facts: Any) -> None:
        """On disk when this returns, so that nothing is sent without its record."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        facts = json.loads(json.dumps(facts), parse_constant=str)  # JSON has no infinity
        try:
            with FileLock(self.path.with_suffix(".lock")), self.path.open("a+b") as log:
                last, torn = _last_line(log)
                entry = {"version": VERSION, "time": now, "event": event, **facts}
                line = json.dumps(entry | {"previous": _hash(last)})
                log.write(b"\n" * torn + line.encode() + b"\n")
                log.flush()
                os.fsync(log.fileno())
        except OSError as error:
            raise DeploymentError(
                f"cannot write the audit log {self.path}: {error.strerror}. "
                "The site answers nothing until it can."
            ) from None

    def entries(self, after: int = 0) -> Iterator[Entry]:
        """Every event, with `intact` false where the line before is not the one it followed."""
        if not self.path.exists():
            return
        last = b""
        with self.path.open("rb") as log:
            for number, line in enumerate(log, 1):
                previous, last = last, line.rstrip(b"\n")
                if number <= after:
                    continue
                if entry := self._parse(number, line):
                    intact = entry.pop("previous", None) == _hash(previous)
                    yield entry | {"line": number, "intact": intact}

    def events(self, *events: str) -> Iterator[Entry]:
        """Only these events, without the cost of parsing the others."""
        if not self.path.exists():
            return
        named = re.compile("|".join(f'"event": "{event}"' for event in events).encode())
        with self.path.open("rb") as log:
            for number, line in enumerate(log, 1):
                entry = self._parse(number, line) if named.search(line) else None
                if entry and entry["event"] in events:
                    yield entry

    def mentions(self, text: str) -> bool:
        """Without parsing a line."""
        if not self.path.exists() or not self.path.stat().st_size:
            return False
        with self.path.open("rb") as log, mmap.mmap(log.fileno(), 0, prot=mmap.PROT_READ) as lines:
            return lines.find(text.encode()) >= 0

    def has_its_start(self) -> bool:
        """Whether it goes back to the making of the site's first keys."""
        first = next(self.entries(), None)
        return first is not None and first["event"] == "keys" and first["intact"]

    def is_whole(self) -> bool:
        """As far as the log can tell: lines that were removed from its end leave no trace."""
        return self.has_its_start() and all(entry["intact"] for entry in self.entries())

    def close_open_runs(self, cause: str) -> None:
        """Give an ending to the runs that a kill or a lost connection left without one."""
        latest = {entry["run"]: entry["event"] for entry in self.entries() if "run" in entry}
        for run, event in latest.items():
            if event not in ENDINGS:
                self.append("failed", run=run, cause=cause)

    def _parse(self, number: int, line: bytes) -> Entry | None:
        try:
            entry: Entry = json.loads(line)
        except ValueError:
            return None  # cut short by a crash; if it was edited, the next line tells
        try:
            check_version(entry.pop("version", None))
        except ValueError as error:
            raise DeploymentError(f"{self.path}, line {number}: {error}") from None
        return entry


def _hash(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()


def _last_line(log: BinaryIO) -> tuple[bytes, bool]:
    """The last line, and whether it lacks its end."""
    if not log.tell():
        return b"", False
    with mmap.mmap(log.fileno(), 0, access=mmap.ACCESS_READ) as text:
        line = text[text.rfind(b"\n", 0, len(text) - 1) + 1 :]
    return line.rstrip(b"\n"), not line.endswith(b"\n")
