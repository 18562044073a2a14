"""What the coordinator receives in real runs, and what happens when it cheats."""

import numpy as np
import pandas as pd
import pytest
import tenseal
from flwr.app import Error, Message

import fedvis_app
from fedvis_app.flower.grids import LocalGrid
from strategies import ckks, wire
from strategies.masks import centred
from strategies.messages import (
    PROTOCOL,
    Contribution,
    Done,
    Failure,
    ProtocolError,
    Total,
    Welcome,
    start_for,
)
from strategies.session import Session
from tasks.errors import DataError, RunFailed

MARKER, ROWS = "Zanzibar-7741", 1237
SPEC = {
    "charts": {
        "labels": {"type": "bar", "x": "place", "value": {"sum": "fare"}},
        "numbers": {"type": "histogram", "x": "fare"},
    }
}
COUNTS = {"charts": {"c": {"type": "bar", "x": {"column": "place", "categories": [MARKER]}}}}


def sites(rows=ROWS, place=MARKER):
    return [pd.DataFrame({"place": [place] * rows, "fare": 987654.25}) for _ in range(3)]


@pytest.fixture
def coordinator(monkeypatch):
    """Records every reply. `meddle(exchange, replies)` may change what the strategy gets."""

    class Coordinator:
        def __init__(self):
            self.exchanges = []
            self.meddle = lambda exchange, replies: replies

        def replies(self):
            return [reply for exchange in self.exchanges for reply in exchange]

    seen, deliver = Coordinator(), LocalGrid.send_and_receive

    def send_and_receive(grid, messages, *, timeout=None):
        seen.exchanges.append(list(deliver(grid, messages, timeout=timeout)))
        return seen.meddle(len(seen.exchanges), seen.exchanges[-1])

    monkeypatch.setattr(LocalGrid, "send_and_receive", send_and_receive)
    return seen


@pytest.fixture
def keys(monkeypatch):
    made, generate = [], ckks.Cipher.generate
    monkeypatch.setattr(ckks.Cipher, "generate", lambda: made.append(generate()) or made[-1])
    return made


def test_the_coordinator_receives_no_key_value_label_or_count(coordinator, keys):
    assert fedvis_app.run(SPEC, sites())["labels"].table["x"].tolist() == [MARKER]
    (secret_context,) = (key.save(with_key=True) for key in keys)
    for reply in coordinator.replies():
        assert set(reply.content) == {"arrays", "config"}
        assert dict(reply.content["config"]) == {"protocol": PROTOCOL}
        body, answer = wire.body(reply.content), wire.unpack(reply.content)
        assert isinstance(answer, Welcome | Contribution | Done)
        assert MARKER.encode() not in body
        assert secret_context[1000:1032] not in body
        if isinstance(answer, Welcome):
            assert answer.greeting.terms == {
                "min_count": 0,
                "coalition": 1,
                "min_sites": 0,
                "by_people": 0,
                "consents": 0,
            }
            if answer.keyless_context:
                assert not tenseal.context_from(answer.keyless_context).has_secret_key()


def test_message_lengths_do_not_follow_the_data_within_a_size_class(coordinator):
    def lengths(frames):
        coordinator.exchanges.clear()
        fedvis_app.run(SPEC, frames)
        answers = [wire.unpack(reply.content) for reply in coordinator.replies()]
        return [len(answer.ciphertexts) for answer in answers if isinstance(answer, Contribution)]

    varied = pd.DataFrame(
        {"place": [f"{MARKER} {n % 100}" for n in range(3000)], "fare": range(3000)}
    )
    assert lengths(sites(rows=5, place="a")) == lengths([varied, varied[:1], varied[:9]])
    assert lengths(sites(rows=1)) == lengths(sites())


def test_one_message_decrypted_with_the_run_key_is_noise(coordinator, keys):
    fedvis_app.run(COUNTS, sites())
    plain = keys[0].decrypt(wire.unpack(coordinator.exchanges[1][0].content).ciphertexts)
    assert ROWS not in plain
    octiles = np.histogram(plain, 8, (-(2**39), 2**39))[0]
    assert octiles.sum() == ckks.SLOTS
    assert octiles.min() > 170  # 256 are expected in each


def test_a_recorded_run_stays_closed_to_someone_who_later_gets_every_pinned_key(
    coordinator, monkeypatch
):
    greeted, greet = [], Session.greet
    monkeypatch.setattr(Session, "greet", lambda *given: greeted.append(given) or greet(*given))
    fedvis_app.run(COUNTS, sites())
    welcomes, terms = ([wire.unpack(r.content) for r in each] for each in coordinator.exchanges[:2])

    def impersonate(site):
        """The site's own code and keys, with a new ephemeral key under the recorded greeting."""
        session, _ = greet(*greeted[site])
        session._handshake.greeting = welcomes[site].greeting
        if site == 0:
            session.state.keys = impersonate(1).state.keys
        session.start(start_for(welcomes[site].greeting.name, welcomes))
        return session

    for site, term in enumerate(terms):
        thief = impersonate(site)
        cipher = ckks.Cipher.load(thief.state.keys[32:])
        total = Total(cipher.add([each.ciphertexts for each in terms]), terms[0].sealed_seeds)
        assert 3 * ROWS not in centred(cipher.decrypt(total.ciphertexts))

        for length in range(1, 20):  # the masks depend on it
            thief.state.awaited = length, ckks.SLOTS
            masks = thief._streams().mask(thief._step_salt(), ckks.SLOTS)
            assert ROWS not in centred(cipher.decrypt(term.ciphertexts) - masks)
        with pytest.raises(ProtocolError, match="not sealed" if site else "failed its check"):
            thief.open(total)


def test_an_error_about_rows_reaches_the_coordinator_as_a_kind_alone(
    coordinator, tmp_path, monkeypatch
):
    # As at a deployed site, which reads no row before the run has begun.
    monkeypatch.setattr("fedvis_app.engines.rehearsal._read_ahead", lambda site: None)
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    for path, fare in zip(paths, ["1", MARKER, "2"], strict=True):
        path.write_text(f"place,fare\nx,3\nx,{fare}\n")
    with pytest.raises(DataError, match=f"site b: .*{MARKER}"):
        fedvis_app.run(SPEC, paths)
    answers = [wire.unpack(reply.content) for reply in coordinator.replies()]
    assert [answer for answer in answers if isinstance(answer, Failure)] == [Failure("data", "b")]


def test_an_unexpected_exception_does_not_reach_the_coordinator(coordinator, monkeypatch):
    def broken(*arguments, **keywords):
        raise ZeroDivisionError(MARKER)

    monkeypatch.setattr(Session, "contribute", broken)
    with pytest.raises(ZeroDivisionError):
        fedvis_app.run(COUNTS, sites())
    assert wire.unpack(coordinator.exchanges[1][0].content) == Failure("fault", "site-1")


def _replace_first(replies, content):
    replies[0].content = content
    return replies


def _altered(reply):
    sent = wire.unpack(reply.content)
    (ciphertext,) = sent.ciphertexts
    keyless = tenseal.context_from(ckks.Cipher.generate().save(with_key=False))
    vector = tenseal.ckks_vector_from(keyless, bytes(ciphertext))
    altered = (vector + np.eye(1, ckks.SLOTS)[0].tolist()).serialize()
    return wire.pack(Contribution([altered], sent.sealed_seeds))


@pytest.mark.parametrize("cheat", ["missing", "crashed", "repeated", "stale", "altered"])
def test_a_bad_contribution_ends_in_an_error_and_no_chart(coordinator, tmp_path, cheat):
    fedvis_app.run(COUNTS, sites())
    stale = coordinator.exchanges[1][0].content
    coordinator.exchanges.clear()

    def crashed(reply):
        return Message(error=Error(0, "gone"), metadata=reply.metadata)

    cheats = {
        "missing": lambda replies: replies[1:],
        "crashed": lambda replies: [crashed(replies[0]), *replies[1:]],
        "repeated": lambda replies: _replace_first(replies, replies[1].content),
        "stale": lambda replies: _replace_first(replies, stale),
        "altered": lambda replies: _replace_first(replies, _altered(replies[0])),
    }
    coordinator.meddle = lambda number, replies: cheats[cheat](replies) if number == 2 else replies
    with pytest.raises(RunFailed, match=r"site-1 did not answer|failed its check"):
        fedvis_app.run(COUNTS, sites(), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_site_that_saw_one_bad_sum_takes_no_good_one_afterwards(monkeypatch):
    deliver, second_tries = LocalGrid.send_and_receive, []

    def send_and_receive(grid, messages, *, timeout=None):
        messages = list(messages)
        if isinstance(wire.unpack(messages[0].content), Total):
            deliver(grid, [Message(wire.pack(Total([])), 1, "train")])
            second_tries.extend(deliver(grid, messages))
            return second_tries
        return deliver(grid, messages)

    monkeypatch.setattr(LocalGrid, "send_and_receive", send_and_receive)
    with pytest.raises(RunFailed):
        fedvis_app.run(COUNTS, sites())
    assert wire.unpack(second_tries[0].content) == Failure("check", "site-1")


def test_another_protocol_version_is_named():
    content = wire.pack(Done())
    content["config"]["protocol"] = PROTOCOL + 1
    both = f"protocol {PROTOCOL} and the other speaks protocol {PROTOCOL + 1}"
    with pytest.raises(ProtocolError, match=both):
        wire.unpack(content)
