"""What the ClientApp needs from the place where it runs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from fedvis_app.federation.rules import FEWEST_WITHOUT_NOISE
from strategies.inquiry import Inquiry, Statement
from strategies.messages import Hello, ProtocolError
from strategies.roster import MAX_SITES, Identity, Roster
from tasks.binning import SiteRows
from tasks.errors import Refusal
from tasks.publish.chart import Outcome
from tasks.spec import Spec
from tasks.sums.program import Progress

if TYPE_CHECKING:
    from tasks.privacy.memory.records import Memory


class Consent(IntEnum):
    """What a site lets charts with and without it give away. Each includes those before it."""

    NOTHING = 0
    ROW_COUNT = 1
    ANY_FIGURE = 2

    @classmethod
    def of(cls, with_and_without: bool | str) -> "Consent":
        if with_and_without == "row-count":
            return cls.ROW_COUNT
        return cls.ANY_FIGURE if with_and_without else cls.NOTHING


@dataclass(frozen=True)
class Terms:
    """A site's conditions, which all sites see. The strictest of each applies to the run."""

    min_count: int = 0
    coalition: int = 1
    min_sites: int = 0
    by_people: int = 0  # 1 if its data set names a `person`
    consents: int = 0  # a `Consent`


@dataclass(frozen=True)
class Traffic:
    """What one site has sent in a run so far."""

    exchanges: int
    bytes_sent: int


def check_site_count(spec: Spec, sites: int) -> None:
    if sites < (2 if spec.privacy else FEWEST_WITHOUT_NOISE):
        raise Refusal(
            f"a run needs at least three sites, and this one has {sites}: each of two could "
            "subtract its own rows from the chart. Add a site, or with two, add [privacy]."
        )
    if sites > MAX_SITES:
        raise Refusal(f"a run has at most {MAX_SITES} sites, and this one has {sites}. Merge some.")


class Site(ABC):
    """One organisation's part in one run: its keys, its rules, its rows and its output."""

    identity: Identity
    roster: Roster
    resume: Mapping[str, bytes] = {}  # by chart, a saved model to go on training
    memory: "Memory | None" = None  # what it has published before; a rehearsal has none

    @abstractmethod
    def admit(self, spec: Spec) -> Terms:
        """Decide at the hello, before any row is read. Raises `Refusal`."""

    @abstractmethod
    def open_rows(self, spec: Spec) -> SiteRows: ...

    @abstractmethod
    def deliver(self, outcome: Outcome, traffic: Traffic) -> None:
        """Keep the finished charts."""

    @abstractmethod
    def fail(self, error: Exception) -> None:
        """Say here, and only here, why the run ended."""

    def answer(self, inquiry: Inquiry) -> Statement:
        raise ProtocolError("only a deployed site answers an inquiry.")

    def consider(self, spec: Spec) -> None:
        """Judge a spec that cannot run yet, and hold nothing for it. Raises `Refusal`."""
        raise ProtocolError("only a deployed site takes a proposal.")

    def receive(self, hello: Hello) -> None:  # noqa: B027
        """Called before `admit` and `consider`, with who asks."""

    def agree(self, terms: Mapping[str, Terms]) -> None:  # noqa: B027
        """Called with every site's terms, before any row is read. Raises `Refusal`."""

    def confirm(self, spec: Spec) -> None:  # noqa: B027
        """Called once the columns' kinds have settled the analyses' parts. Raises `Refusal`."""

    def release(self, outcome: Outcome, traffic: Traffic) -> bytes:
        """The published output, sealed for a requester who took no part; usually nothing."""
        return b""

    def sending(self, step: int, payload: bytes) -> None:  # noqa: B027
        """Called before each encrypted contribution leaves, from step 1. Raising stops it."""

    def report(self, progress: Progress) -> None:  # noqa: B027
        """Called after each round of training."""
