"""The owner-only folder through which a simulation's processes play the sites.

It lasts for one run, and only this user's processes write it, so it can hold pickles.
"""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from fedvis_app.engines import portable
from fedvis_app.engines.rehearsal import gather, throwaway_keys
from fedvis_app.site.interface import Traffic
from strategies.roster import Identity, Roster
from tasks.publish.chart import Outcome
from tasks.reading import Source
from tasks.spec import Spec

STAGE_VARIABLE = "FEDVIS_STAGE"  # set by the engine, which sets and clears its own stage


@dataclass(frozen=True)
class Plan:
    agenda: str
    roster: Roster
    seats: list[tuple[Identity, Source]]


class Log:
    """A file of records that one process appends to and others follow."""

    def __init__(self, path: Path) -> None:
        self._path, self._read = path, 0

    def append(self, record: object) -> None:
        with self._path.open("ab") as file:
            file.write(pickle.dumps(record))
            self._read = file.tell()

    def unread(self) -> Iterator[Any]:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._read)
            while True:
                try:
                    record = pickle.load(file)
                except (EOFError, pickle.UnpicklingError):  # the end, or a record still arriving
                    return
                self._read = file.tell()
                yield record


@dataclass
class Stage:
    folder: Path

    def set(self, spec: Spec, sources: dict[str, Source]) -> None:
        identities, roster = throwaway_keys(sources)
        seats = list(zip(identities, portable(sources, self.folder).values(), strict=True))
        self.log("plan").append(Plan(spec.to_text(), roster, seats))

    @cached_property
    def plan(self) -> Plan:
        return cast(Plan, next(self.log("plan").unread()))

    @property
    def finished(self) -> Path:
        """Appears once the coordinator has ended the run."""
        return self.folder / "finished"

    def log(self, name: str) -> Log:
        return Log(self.folder / name)

    def gather(self) -> tuple[Outcome, Traffic]:
        logs = (self.log(f"result-{seat}") for seat in range(len(self.plan.seats)))
        return gather(next(log.unread(), None) for log in logs)
