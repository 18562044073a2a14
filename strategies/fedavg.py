"""The coordinator's strategy. It holds ciphertext and a context with no key, and nothing else."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import count
from typing import TypeVar, cast

from flwr.app import ArrayRecord, ConfigRecord, Message, MessageType, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import FedAvg

from strategies import wire
from strategies.ckks import Cipher
from strategies.messages import (
    PROTOCOL,
    Abort,
    Contribution,
    Done,
    Failure,
    FailureKind,
    Hello,
    ProtocolError,
    Reply,
    Start,
    Total,
    Welcome,
    start_for,
)

R = TypeVar("R", bound=Reply)

ABORT_TIMEOUT = 5.0

_FAILURES: dict[FailureKind, str] = {
    "refusal": "refused",
    "version": "cannot take part",
    "spec": "does not accept the spec. The reason is shown at that site",
    "data": "could not read its data. The reason is shown at that site",
    "limit": "found a chart past a limit. The chart and the remedy are shown at that site",
    "output": "cannot write to its output folder. The reason is shown at that site",
    "folder": "cannot read or write a file in its own folder. The reason is shown at that site",
    "disk": "has a full disk. Free some room there, then run again",
    "memory": "ran out of memory. Use fewer charts or bins, or give that site more",
    "check": "rejected a message that failed its checks. The reason is shown at that site",
    "fault": "failed unexpectedly. The reason is shown at that site",
}


class Stopped(Exception):
    """The run cannot go on. The text holds only what the coordinator may know."""

    def __init__(self, reason: str, causes: Mapping[str, str] | None = None) -> None:
        super().__init__(reason)
        self.causes = dict(causes or {})  # by each site that failed, if that is the reason


class EncryptedFedAvg(FedAvg):
    """FedAvg with equal weights over every site, in every round.

    It adds, and the sites divide. Stock FedAvg would weigh by row counts, which it would learn,
    and would average whichever replies came; here a missing reply ends the run.
    """

    def __init__(self, hello: Hello, nodes: Iterable[int] | Mapping[int, str]) -> None:
        """A coordinator that has a roster gives each node's name."""
        self._has_roster = isinstance(nodes, Mapping)
        self._names = dict(nodes) if isinstance(nodes, Mapping) else {n: f"node {n}" for n in nodes}
        self.sealed_output = b""
        super().__init__(min_train_nodes=len(self._names), min_available_nodes=len(self._names))
        self._hello = hello
        self._waiting = set(self._names)  # sites with a run in memory
        self._starts: dict[int, Start] = {}

    def run(self, grid: Grid, timeout: float, on_exchange: Callable[[int], None]) -> None:
        """Stands in for `start`, which cannot stop when the sites do, nor deliver the last sum."""
        try:
            on_exchange(1)
            hellos = self._to(self._names, wire.pack(self._hello))
            self._prepare_starts(grid.send_and_receive(hellos, timeout=timeout))
            total: ArrayRecord | None = ArrayRecord()
            for server_round in count(1):
                if total is None:
                    return
                on_exchange(server_round + 1)
                messages = self.configure_train(server_round, total, ConfigRecord(), grid)
                replies = grid.send_and_receive(messages, timeout=timeout)
                messages, total = (), None  # they may be large, so they go as soon as they can
                total, _ = self.aggregate_train(server_round, replies)
                del replies
        except Stopped as stopped:
            with suppress(Exception):  # the first cause is the one to report
                aborts = self._to(self._waiting, wire.pack(Abort(str(stopped))))
                grid.send_and_receive(aborts, timeout=ABORT_TIMEOUT)
            raise

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        if server_round > 1:
            return self._to(self._names, wire.to_content(arrays))
        starts = self._starts.items()
        return [Message(wire.pack(start), node, MessageType.TRAIN) for node, start in starts]

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        """The encrypted sum, or none once every site has drawn its charts."""
        answers = self._one_from_each(replies)
        if all(isinstance(answer, Done) for answer in answers.values()):
            first = min(answers, key=self._names.__getitem__)
            self.sealed_output = cast(Done, answers[first]).sealed_output
            return None, None
        terms = self._all_of(Contribution, answers)
        seeds = terms[min(terms, key=self._names.__getitem__)].sealed_seeds
        try:
            added = self._adder.add([term.ciphertexts for term in terms.values()])
            return wire.to_arrays(Total(added, seeds)), None
        except (ValueError, RuntimeError):
            raise Stopped("the sites' ciphertexts do not fit together. Run again.") from None

    def _prepare_starts(self, replies: Iterable[Message]) -> None:
        welcomes = self._all_of(Welcome, self._one_from_each(replies))
        ordered = sorted(welcomes.values(), key=lambda welcome: welcome.greeting.name)
        self._adder = Cipher.load(ordered[0].keyless_context)
        self._starts = {node: start_for(name, ordered) for node, name in self._names.items()}

    def _one_from_each(self, replies: Iterable[Message]) -> dict[int, Reply]:
        answers: dict[int, Reply] = {}
        for reply in replies:
            node = reply.metadata.src_node_id
            if node in self._names and not reply.has_error():
                answers[node] = answer = self._read(node, reply.content)
                if isinstance(answer, Welcome):
                    self._names[node] = answer.greeting.name
                elif isinstance(answer, Failure) and not self._has_roster:
                    self._names[node] = answer.site
        self._waiting = {
            node for node, answer in answers.items() if isinstance(answer, Welcome | Contribution)
        }
        pinned = [a for a in answers.values() if isinstance(a, Welcome | Failure) and a.roster]
        if len(pinned) == len(self._names):  # first, or a wrong roster would wait for approval
            _check_rosters(pinned, self._has_roster)
        causes = {
            name: describe_failure(name, answers.get(node))
            for node, name in self._names.items()
            if isinstance(answers.get(node), Failure | None)
        }
        if causes:
            raise Stopped("\n".join(sorted(causes.values())), causes)
        return answers

    def _read(self, node: int, content: RecordDict) -> Reply:
        try:
            answer = wire.unpack(content)
        except wire.VersionError as error:
            versions = f"it speaks protocol {error.theirs} and the coordinator {PROTOCOL}"
            remedy = "Install the same release of fedvis everywhere."
            return Failure("version", self._names[node], f"{versions}. {remedy}")
        except ProtocolError:
            answer = None
        return answer if isinstance(answer, Reply) else Failure("fault", self._names[node])

    def _all_of(self, kind: type[R], answers: Mapping[int, Reply]) -> dict[int, R]:
        fitting = {node: answer for node, answer in answers.items() if isinstance(answer, kind)}
        if others := [self._names[node] for node in answers if node not in fitting]:
            raise Stopped(f"out of step with the other sites: {', '.join(others)}. Run again.")
        return cast(dict[int, R], fitting)

    def _to(self, nodes: Iterable[int], content: RecordDict) -> list[Message]:
        return [Message(content, node, MessageType.TRAIN) for node in nodes]


def describe_failure(site: str, failure: Reply | None) -> str:
    if not isinstance(failure, Failure):
        return f"{site} did not answer. Check that it is running and connected, then run again."
    what = f"{site} {_FAILURES[failure.kind]}"
    return f"{what}: {failure.rule}" if failure.rule else f"{what}."


def _check_rosters(answers: list[Welcome | Failure], has_roster: bool) -> None:
    """Each site checks this for itself. Doing it here too lets the error name the cause."""
    usual_digest = Counter(answer.roster_digest for answer in answers).most_common(1)[0][0]
    roster = next(answer.roster for answer in answers if answer.roster_digest == usual_digest)
    present = Counter(answer.site for answer in answers)
    differing = [answer.site for answer in answers if answer.roster_digest != usual_digest]
    absent = (
        "the coordinator has removed {}, but the sites have pinned a roster with it. Have every "
        "site pin the new roster, or add its card again."
        if has_roster
        else "on the roster but offline: {}. Start it, then run again."
    )
    for names, problem in [
        (present - Counter(roster), "not on the roster: {}. Remove it, or pin a roster with it."),
        (differing, "a roster unlike the others' is pinned at {}. Compare fingerprints."),
        (Counter(roster) - present, absent),
    ]:
        if names:
            raise Stopped(problem.format(", ".join(sorted(names))))
