"""A site's record of the epsilon that each data set has spent. Nothing is ever refunded."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

from tasks.errors import FedvisError, Refusal

VERSION = 1
WAIT_SECONDS = 60

_TABLE = "CREATE TABLE charges (dataset TEXT, epsilon TEXT, run TEXT, time TEXT)"


@dataclass(frozen=True)
class Ledger:
    """An SQLite file, which supplies the locking and the recovery from a kill."""

    path: Path

    def spent(self, dataset: str) -> float:
        if not self.path.exists():
            return 0.0
        with self._transaction() as database:
            return float(_spent(database, dataset))

    def left(self, dataset: str, limit: float) -> float:
        return float(max(_exact(limit) - _exact(self.spent(dataset)), Fraction(0)))

    def charge(self, dataset: str, epsilon: float, limit: float | None, run: str) -> None:
        """Record a run's epsilon on disk, or refuse it.

        Every call is charged: the coordinator chooses a run's name, and could repeat one.
        """
        if not epsilon > 0:
            raise ValueError("a charge must be above zero")
        with self._transaction() as database:
            if limit is not None and _spent(database, dataset) + _exact(epsilon) > _exact(limit):
                raise Refusal(
                    f"epsilon {epsilon:g} is more than is left of this site's privacy budget. "
                    "Ask for less, or ask the site what is left."
                )
            charge = (dataset, str(epsilon), run, datetime.now(UTC).isoformat(timespec="seconds"))
            database.execute("INSERT INTO charges VALUES (?, ?, ?, ?)", charge)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """The ledger, locked against other writers. Leaving without an error commits."""
        try:
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with closing(
                sqlite3.connect(self.path, WAIT_SECONDS, isolation_level=None)
            ) as database:
                database.execute("PRAGMA synchronous = EXTRA")  # also syncs the folder
                database.execute("PRAGMA fullfsync = ON")  # macOS
                database.execute("BEGIN IMMEDIATE")
                self._prepare(database)
                yield database
                database.execute("COMMIT")
        except (OSError, sqlite3.Error) as error:
            raise FedvisError(
                f"cannot use the privacy ledger {self.path}: {error}. "
                "Check its permissions, or restore it from a backup."
            ) from None

    def _prepare(self, database: sqlite3.Connection) -> None:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise FedvisError(
                f"the privacy ledger {self.path} has version {version}, "
                f"and this fedvis reads version {VERSION}. Upgrade fedvis."
            )
        if version == 0:
            database.execute(_TABLE)
            database.execute(f"PRAGMA user_version = {VERSION}")


def _exact(epsilon: float) -> Fraction:
    """The decimal that was written, so that three charges of 0.1 fit a budget of 0.3."""
    return Fraction(str(epsilon))


def _spent(database: sqlite3.Connection, dataset: str) -> Fraction:
    charges = database.execute("SELECT epsilon FROM charges WHERE dataset = ?", (dataset,))
    return sum((Fraction(epsilon) for (epsilon,) in charges), Fraction(0))
