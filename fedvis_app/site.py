"""What the ClientApp needs from the place where it runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from strategies.roster import Identity, Roster
from tasks.chart import Outcome
from tasks.program import Progress
from tasks.spec import Spec
from tasks.tables import Source


@dataclass(frozen=True)
class Terms:
    """A site's conditions, which all sites see. The strictest of each applies to the run."""

    min_count: int = 0
    coalition: int = 1


@dataclass(frozen=True)
class Traffic:
    """What one site has sent in a run so far."""

    exchanges: int
    bytes_sent: int


class Site(ABC):
    """One organisation's part in one run: its keys, its rules, its rows and its output."""

    identity: Identity
    roster: Roster

    @abstractmethod
    def admit(self, spec: Spec) -> Terms:
        """Decide at the hello, before any row is read. Raises `Refusal`."""

    @abstractmethod
    def source(self, spec: Spec) -> Source: ...

    @abstractmethod
    def deliver(self, outcome: Outcome, traffic: Traffic) -> None:
        """Keep the finished charts."""

    @abstractmethod
    def fail(self, error: Exception) -> None:
        """Say here, and only here, why the run ended."""

    def sending(self, step: int, payload: bytes) -> None:  # noqa: B027
        """Called before each encrypted contribution leaves, from step 1. Raising stops it."""

    def report(self, progress: Progress) -> None:  # noqa: B027
        """Called after each round of training."""
