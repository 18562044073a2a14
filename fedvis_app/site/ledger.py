"""A site's record of the epsilon that each data set has spent. Nothing is ever refunded.

A charge is written to the ledger, then to the audit log, and only then is anything sent. So a whole
ledger holds every charge that the log does. SQLite reads a file that was cut short as one with
fewer charges, or none, which is why every use of the ledger makes that comparison.
"""

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from fedvis_app.site.audit_log import AuditLog
from tasks.errors import FedvisError, Refusal

VERSION = 1
WAIT_SECONDS = 60

_TABLE = "CREATE TABLE charges (dataset TEXT, epsilon TEXT, run TEXT, time TEXT)"


class LedgerError(FedvisError):
    """What has been spent is not known, so nothing more may be."""


class DamagedLedger(LedgerError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"the privacy ledger {path} is damaged: {cause}. The site answers no spec with "
            f"[privacy] until `fedvis site repair {path.parent}` rebuilds it from the audit log. "
            "That keeps every charge, where a backup may lack the latest."
        )


class Charge(NamedTuple):
    dataset: str
    epsilon: str  # the decimal that was written, so that three charges of 0.1 fit a budget of 0.3
    run: str


@dataclass(frozen=True)
class Ledger:
    """An SQLite file, which supplies the locking and the recovery from a kill."""

    path: Path
    audit: AuditLog

    def spent(self, dataset: str) -> float:
        return float(_total(self._charges(), dataset))

    def left(self, dataset: str, limit: float, reserved: Iterable[float] = ()) -> float:
        taken = _total(self._charges(), dataset) + sum(map(_exact, reserved))
        return float(max(_exact(limit) - taken, Fraction(0)))

    def charge(self, dataset: str, epsilon: float, limit: float | None, run: str) -> None:
        """Record a run's epsilon on disk, or refuse it.

        Every call is charged: the coordinator chooses a run's name, and could repeat one.
        """
        if not epsilon > 0:
            raise ValueError("a charge must be above zero")
        logged = self._logged()
        with _transaction(self.path) as database:
            spent = _total(self._checked(database, logged), dataset)
            if limit is not None and spent + _exact(epsilon) > _exact(limit):
                raise Refusal(
                    f"epsilon {epsilon:g} is more than is left of this site's privacy budget. "
                    "Ask for less, or ask the site what is left."
                )
            _insert(database, [Charge(dataset, str(float(epsilon)), run)])
        self.audit.append("charged", run=run, dataset=dataset, epsilon=epsilon)

    def rebuild(self) -> Path | None:
        """Write a ledger of every charge that either record has. Gives the old file's new name."""
        charges, kept = self._logged(), None
        try:
            with tempfile.TemporaryDirectory(dir=self.path.parent) as scratch:
                if self.path.exists():
                    kept = self.path.with_name(f"ledger-{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}.old")
                    shutil.copy(self.path, kept)
                    with suppress(DamagedLedger), _transaction(self.path) as database:
                        charges |= _readable(database)
                with _transaction(draft := Path(scratch, self.path.name)) as database:
                    _insert(database, charges.elements())
                self.audit.append("repaired", charges=charges.total())
                draft.replace(self.path)
        except OSError as error:
            raise _unusable(self.path, error) from None
        return kept

    def _charges(self) -> Counter[Charge]:
        logged = self._logged()  # first, so that a charge made meanwhile is not taken for lost
        if not self.path.exists():
            self._compare(None, logged)
            return Counter()
        with _transaction(self.path) as database:
            return self._checked(database, logged)

    def _checked(self, database: sqlite3.Connection, logged: Counter[Charge]) -> Counter[Charge]:
        (page,) = database.execute("PRAGMA page_size").fetchone()
        if (size := self.path.stat().st_size) % page:
            raise DamagedLedger(self.path, f"it was cut short at {size:,} bytes")
        charges = _readable(database)
        if charges.total() != database.execute("SELECT count(*) FROM charges").fetchone()[0]:
            raise DamagedLedger(self.path, "a charge in it cannot be read")
        self._compare(charges if size else None, logged)
        return charges

    def _compare(self, charges: Counter[Charge] | None, logged: Counter[Charge]) -> None:
        """`charges` is none if the file is missing or empty, as it also is at a new site."""
        if lost := (logged - (charges or Counter())).total():
            cause = f"it lacks {lost} of the {logged.total()} charges in the audit log"
            raise DamagedLedger(self.path, cause)
        if charges is None and not self.audit.has_its_start():
            raise DamagedLedger(
                self.path, "it is missing or empty, and so is the audit log's start"
            )

    def _logged(self) -> Counter[Charge]:
        entries = self.audit.events("charged")
        return Counter(Charge(e["dataset"], str(float(e["epsilon"])), e["run"]) for e in entries)


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """The ledger, locked against other writers. Leaving without an error commits."""
    try:
        if not path.exists():
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, WAIT_SECONDS, isolation_level=None)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA synchronous = EXTRA")  # also syncs the folder
            database.execute("PRAGMA fullfsync = ON")  # macOS
            database.execute("BEGIN IMMEDIATE")
            _prepare(database, path)
            yield database
            database.execute("COMMIT")
    except OSError as error:
        raise _unusable(path, error) from None
    except sqlite3.Error as error:
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"):
            raise DamagedLedger(path, str(error)) from None
        raise _unusable(path, error) from None


def _unusable(path: Path, error: Exception) -> LedgerError:
    return LedgerError(
        f"cannot use the privacy ledger {path}: {error}. Check its permissions, and its disk."
    )


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise LedgerError(
            f"the privacy ledger {path} has version {version}, "
            f"and this fedvis reads version {VERSION}. Upgrade fedvis."
        )
    if version == 0:
        database.execute(_TABLE)
        database.execute(f"PRAGMA user_version = {VERSION}")


def _insert(database: sqlite3.Connection, charges: Iterable[Charge]) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    database.executemany("INSERT INTO charges VALUES (?, ?, ?, ?)", [(*c, now) for c in charges])


def _readable(database: sqlite3.Connection) -> Counter[Charge]:
    """The rows that are whole. A cut one reads as nulls or zeros, and its time comes last."""
    rows = database.execute(
        "SELECT dataset, epsilon, run FROM charges "
        "WHERE CAST(epsilon AS REAL) > 0 AND time LIKE '%+00:00'"
    )
    return Counter(Charge(*row) for row in rows)


def _exact(epsilon: float) -> Fraction:
    return Fraction(str(epsilon))


def _total(charges: Counter[Charge], dataset: str) -> Fraction:
    own = (Fraction(charge.epsilon) for charge in charges.elements() if charge.dataset == dataset)
    return sum(own, Fraction(0))
