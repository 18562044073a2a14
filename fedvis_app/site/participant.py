"""One site in one run: joins the site's program to the encrypted sum.

The program is a generator that yields a vector and is sent the sum over all sites. For a bar chart
of two stated labels, at a site with 3 and 4 rows of them:

    message   the participant                                             reply
    Hello     asks the site whether it admits the spec                    Welcome
    Start     starts the program, which yields [3, 4]                     Contribution
    Total     decrypts [10, 12] and sends it to the program, which        Done
              returns the charts; delivers those to the site
"""

import dataclasses
from contextlib import suppress
from dataclasses import asdict

from flwr.app import RecordDict
from msgspec.structs import replace

from fedvis_app.federation.files import DeploymentError, is_disk_full
from fedvis_app.federation.rules import FEWEST_WITHOUT_NOISE
from fedvis_app.site.interface import Site, Terms, Traffic, check_site_count
from strategies import wire
from strategies.inquiry import Inquiry
from strategies.messages import (
    Abort,
    Done,
    Failure,
    FailureKind,
    Hello,
    Proposal,
    ProtocolError,
    Reply,
    Start,
    Total,
    Welcome,
)
from strategies.session import MAX_LENGTH, Session
from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.errors import DataError, LimitError, OutputError, Refusal, RunFailed, SpecError
from tasks.pipeline import analyse
from tasks.publish.chart import Outcome
from tasks.spec import Spec
from tasks.spec_checks import check_spec
from tasks.sums.program import Program, Progress

_KINDS: dict[type[Exception], FailureKind] = {
    Refusal: "refusal",
    wire.VersionError: "version",
    SpecError: "spec",
    DataError: "data",
    LimitError: "limit",
    OutputError: "output",
    DeploymentError: "folder",
    MemoryError: "memory",
    ProtocolError: "check",
    Exception: "fault",
}


class Participant:
    """Implements `Peers`, which is all that the program sees of the other sites."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.ended = False
        self.traffic = Traffic(0, 0)
        self._session: Session | None = None
        self._program: Program[Outcome] | None = None
        self._rows: SiteRows | None = None

    def answer(self, content: RecordDict) -> RecordDict:
        """Never raises, because Flower would send the exception's text to the coordinator."""
        try:
            self.traffic = Traffic(self.traffic.exchanges + 1, self.traffic.bytes_sent)
            reply = wire.pack(self._follow(content))
            self.traffic = Traffic(
                self.traffic.exchanges, self.traffic.bytes_sent + len(wire.body(reply))
            )
            if self._program:
                self.site.sending(self.session.state.step + 1, wire.body(reply))
        except Exception as error:
            self.abandon(error)
            told, roster = failure(error, self.site.identity.name), self.site.roster
            if told.kind == "refusal":
                told = replace(told, roster=roster.names, roster_digest=roster.digest)
            return wire.pack(told)
        return reply

    def abandon(self, error: Exception) -> None:
        with suppress(Exception):
            self._end()
        with suppress(Exception):
            self.site.fail(error)

    @property
    def session(self) -> Session:
        if self._session is None:
            raise ProtocolError("a message came for a run that this site is not in. Run again.")
        return self._session

    @property
    def sites(self) -> int:
        return len(self.site.roster.members)

    @property
    def secret(self) -> bytes:
        return self.session.shared_secret

    def share_of_zero(self, length: int, modulus: int) -> Ints:
        return self.session.share_of_zero(length, modulus)

    def report(self, progress: Progress) -> None:
        self.site.report(progress)

    def _follow(self, content: RecordDict) -> Reply:
        match wire.unpack(content):
            case Hello() as hello if self._session is None and not self.ended:
                return self._greet(hello)
            case Inquiry() as inquiry if self._session is None:
                self.ended = True
                return self.site.answer(inquiry)
            case Proposal(hello) if self._session is None:
                self.ended = True
                self.site.receive(hello)
                self.site.consider(Spec.from_text(hello.spec_text))
                return Done()
            case Start() as start:
                self.session.start(start)
                terms = {greeting.name: Terms(**greeting.terms) for greeting in start.greetings}
                self.site.agree(terms)
                self._begin(list(terms.values()))
                return self._advance(None)
            case Total() as total:
                return self._advance(self.session.open(total))
            case Abort(reason):
                self.abandon(RunFailed(reason))
                return Done()
        raise ProtocolError("a message came out of order.")

    def _greet(self, hello: Hello) -> Welcome:
        site, spec = self.site, Spec.from_text(hello.spec_text)
        site.receive(hello)
        terms = site.admit(spec)
        check_site_count(spec, self.sites)
        check_spec(spec)
        self._spec = spec
        self._session, welcome = Session.greet(
            site.identity, site.roster, hello.subject, asdict(terms)
        )
        return welcome

    def _begin(self, terms: list[Terms]) -> None:
        coalition = max(term.coalition for term in terms)
        if self._spec.privacy and coalition >= self.sites:
            raise Refusal(f"a site guards against {coalition} colluding sites. Add more sites.")
        self._rows = self.site.open_rows(self._spec)
        self._program = analyse(
            self._rows,
            self.site.identity.name,
            self,
            min_count=max(term.min_count for term in terms),
            coalition=coalition,
            resume=self.site.resume,
            min_sites=max(FEWEST_WITHOUT_NOISE, *(term.min_sites for term in terms)),
            by_people=any(term.by_people for term in terms),
            memory=self.site.memory,
            confirm=self.site.confirm,
        )

    def _advance(self, pooled: Ints | None) -> Reply:
        assert self._program
        try:
            ask = next(self._program) if pooled is None else self._program.send(pooled)
        except StopIteration as finished:
            self._end()
            members = tuple(self.site.roster.names)
            outcome = dataclasses.replace(finished.value.of_spec(self._spec), members=members)
            self.site.deliver(outcome, self.traffic)
            return Done(self.site.release(outcome, self.traffic))
        if ask.length > MAX_LENGTH:
            raise LimitError(
                f"the charts need {ask.length:,} values in one exchange, and the limit is "
                f"{MAX_LENGTH:,}. Use fewer bins, or split the spec in two."
            )
        return self.session.contribute(
            ask.compute(), conceal_length=ask.follows_data, fixed_part=ask.fixed_part
        )

    def _end(self) -> None:
        """Drops the key: a site that went on after a failed check would be a decryption oracle."""
        self.ended, self._session, self._program = True, None, None
        if self._rows:
            self._rows.close()


def failure(error: Exception, site: str) -> Failure:
    """What the coordinator is told: a kind, and text only where no row can have shaped it."""
    kind = next(kind for cause, kind in _KINDS.items() if isinstance(error, cause))
    if is_disk_full(error):
        return Failure("disk", site)
    return Failure(kind, site, str(error) if kind in ("refusal", "version") else "")
