"""Simulated sites. Any of Ray's actors may get a site's next message, so each can replay a site."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from flwr.app import RecordDict

from fedvis_app.engines.rehearsal import RehearsalSite
from fedvis_app.engines.simulation.stage import Stage
from fedvis_app.site.interface import Terms, Traffic
from fedvis_app.site.participant import Participant
from strategies.messages import Reply
from strategies.session import Session, SessionState
from tasks.arrays import Ints
from tasks.binning.site_rows import Answer, SiteRows
from tasks.spec import Spec
from tasks.sums.program import Progress


@dataclass
class _Step:
    """What one message changed at a site."""

    state: SessionState
    traffic: Traffic
    answers: dict[str, Answer]
    terms: list[Terms] | None
    pooled: Ints | None


class Seat(Participant):
    site: RehearsalSite

    def __init__(self, stage: Stage, seat: int) -> None:
        identity, source = stage.plan.seats[seat]
        self._spec, self._answers = Spec.from_text(stage.plan.agenda), dict[str, Answer]()
        self._steps, self._result = stage.log(f"steps-{seat}"), stage.log(f"result-{seat}")
        self._replaying = False
        scan = SiteRows(self._spec, source, self._answers)
        progress = stage.log("progress").append
        super().__init__(RehearsalSite(identity, stage.plan.roster, source, scan, progress))

    def answer(self, content: RecordDict) -> RecordDict:
        self._catch_up()
        known = set(self._answers)
        self._terms: list[Terms] | None = None
        self._pooled: Ints | None = None
        reply = super().answer(content)
        if self.ended:
            self._result.append(self.site.result)
        else:
            new = {query: self._answers[query] for query in self._answers.keys() - known}
            step = _Step(self.session.state, self.traffic, new, self._terms, self._pooled)
            self._steps.append(step)
        return reply

    def report(self, progress: Progress) -> None:
        if not self._replaying:
            super().report(progress)

    def _begin(self, terms: list[Terms]) -> None:
        self._terms = terms
        super()._begin(terms)

    def _advance(self, pooled: Ints | None) -> Reply:
        self._pooled = pooled
        return super()._advance(pooled)

    def _catch_up(self) -> None:
        """Take the steps that other actors took, from their sums and with no row read again."""
        self._replaying = True
        for step in self._steps.unread():
            self._session = Session(self.site.identity, self.site.roster, step.state)
            self.traffic = step.traffic
            self._answers.update(step.answers)
            if step.terms:
                self._begin(step.terms)
            if self._program:
                self._program.send(step.pooled)
        self._replaying = False


_seats: dict[tuple[Path, int], Seat] = {}


@contextmanager
def seated(stage: Stage, seat: int) -> Iterator[Seat]:
    key = stage.folder, seat
    participant = _seats.pop(key, None) or Seat(stage, seat)
    yield participant
    if not participant.ended:
        _seats[key] = participant
