"""The encrypted sum, with real CKKS, driven without Flower."""

import numpy as np
import pytest
import tenseal
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from strategies.ckks import SLOTS, Cipher
from strategies.masks import centred, derive, stream
from strategies.messages import ProtocolError, Total, start_for
from strategies.roster import Identity, Roster
from strategies.session import Session
from strategies.tag import PRIME, LinearMac
from tasks.sums.program import concealed, summed, together


class Federation:
    def __init__(self, sites=3, spec_texts=None):
        self.identities = [Identity.generate(f"site-{index:03}") for index in range(sites)]
        self.roster = Roster(tuple(identity.member for identity in self.identities))
        greeted = [
            Session.greet(identity, self.roster, spec_text, {"min_count": 5})
            for identity, spec_text in zip(
                self.identities, spec_texts or ["spec"] * sites, strict=True
            )
        ]
        self.sessions, welcomes = zip(*greeted, strict=True)
        self.adder = Cipher.load(welcomes[0].keyless_context)
        self.starts = [start_for(name, welcomes) for name in self.roster.names]

    def start(self):
        for session, start in zip(self.sessions, self.starts, strict=True):
            session.start(start)
        return self

    def terms(self, vectors, conceal=False):
        sent = [
            session.contribute(np.array(vector, np.int64), conceal_length=conceal)
            for session, vector in zip(self.sessions, vectors, strict=True)
        ]
        self.seeds = sent[0].sealed_seeds
        return [each.ciphertexts for each in sent]

    def sum(self, vectors):
        total = Total(self.adder.add(self.terms(vectors)), self.seeds)
        return [session.open(total) for session in self.sessions]

    def assert_refused(self, ciphertexts):
        for session in self.sessions:
            with pytest.raises(ProtocolError, match="the sum failed its check"):
                session.open(Total(ciphertexts, self.seeds))


ROWS = [[1, 2, 3], [10, 20, 30], [100, 200, 300]]


@given(st.integers(3, 5), st.sampled_from([1, SLOTS - 2, SLOTS - 1, SLOTS, 5000]), st.integers(0))
def test_the_sum_is_exact_at_every_site(sites, length, seed):
    limit = 2**39 // sites
    vectors = np.random.default_rng(seed).integers(-limit, limit, (sites, length))
    for pooled in Federation(sites).start().sum(vectors):
        assert np.array_equal(pooled, vectors.sum(axis=0))


def test_a_hundred_sites_sum_exactly():
    vectors = np.random.default_rng(0).integers(-(2**32), 2**32, (100, 3000))
    assert np.array_equal(Federation(100).start().sum(vectors)[57], vectors.sum(axis=0))


@given(st.lists(st.integers(-(2**39), 2**39), min_size=1, max_size=50))
def test_the_tag_is_the_inner_product_in_exact_arithmetic(values):
    weights = stream(derive(b"secret", b"salt", "check weights"), len(values)).tolist()
    (pad,) = stream(derive(b"secret", b"salt", "check pads"), 1).tolist()
    high, low = LinearMac(b"secret", b"salt", 1).tag(np.array(values), 0, blind=0)
    expected = sum(weight * value for weight, value in zip(weights, values, strict=True)) + pad
    assert high * 2**31 + low == expected % PRIME


@pytest.mark.parametrize("chosen", [(0, 1), (0, 1, 1), (0, 1, 2, 2), (0,)])
def test_a_missing_or_repeated_contribution_is_refused(chosen):
    federation = Federation().start()
    terms = federation.terms(ROWS)
    federation.assert_refused(federation.adder.add([terms[index] for index in chosen]))


def test_a_stale_sum_or_contribution_is_refused():
    federation = Federation().start()
    earlier = federation.terms(ROWS)
    for session in federation.sessions:
        session.open(Total(federation.adder.add(earlier), federation.seeds))
    terms = federation.terms(ROWS)
    federation.assert_refused(federation.adder.add(earlier))
    federation.assert_refused(federation.adder.add([earlier[0], *terms[1:]]))


@pytest.mark.parametrize("slot", [0, 100, SLOTS - 1])
def test_one_added_to_one_slot_is_refused(slot):
    federation = Federation().start()
    (total,) = federation.adder.add(federation.terms(ROWS))
    vector = tenseal.ckks_vector_from(federation.adder._context, bytes(total))
    federation.assert_refused([(vector + np.eye(1, SLOTS, slot)[0].tolist()).serialize()])


def test_a_sum_scaled_to_zero_is_refused():
    federation = Federation().start()
    federation.terms(ROWS)
    holder = Cipher.load(federation.sessions[0].state.keys[32:])
    federation.assert_refused(holder.encrypt(np.zeros(SLOTS, np.int64)))


def test_an_overflow_a_wrong_key_and_garbage_are_refused():
    federation = Federation().start()
    federation.assert_refused(federation.adder.add(federation.terms([[2**38]] * 3)))
    federation.assert_refused(Cipher.generate().encrypt(np.zeros(SLOTS, np.int64)))
    federation.assert_refused([b"not a ciphertext"])
    federation.assert_refused([])


def test_a_site_that_was_told_another_spec_does_not_start():
    with pytest.raises(ProtocolError, match="greeting of site-002"):
        Federation(spec_texts=["spec", "spec", "other"]).start()


def test_a_key_or_a_seed_from_another_run_is_refused():
    federation, other = Federation(), Federation().start()
    swapped = replace(federation.starts[1], sealed_key=other.starts[1].sealed_key)
    with pytest.raises(ProtocolError, match="not sealed"):
        federation.sessions[1].start(swapped)
    added = federation.start().adder.add(federation.terms(ROWS))
    other.terms(ROWS)
    for seeds in (other.seeds, {}):
        with pytest.raises(ProtocolError, match="not sealed"):
            federation.sessions[1].open(Total(added, seeds))


def test_a_site_sends_nothing_under_an_ephemeral_key_that_the_coordinator_put_in():
    federation = Federation()
    session, start = federation.sessions[0], federation.starts[0]
    own, *peers = start.greetings
    planted = Identity.generate("coordinator").member.public_key
    forged = [own, *(replace(peer, ephemeral_key=planted) for peer in peers)]
    for proofs in (start.proofs, {}):
        with pytest.raises(ProtocolError, match="not made with its pinned key"):
            session.start(replace(start, greetings=forged, proofs=proofs))
    with pytest.raises(ProtocolError, match="out of order"):
        session.contribute(np.arange(3), conceal_length=False)


def test_sites_that_were_told_different_terms_get_only_an_error():
    federation = Federation()
    first, *others = federation.starts[2].greetings
    lowered = [first, replace(others[0], terms={"min_count": 0}), others[1]]
    federation.starts[2] = replace(federation.starts[2], greetings=lowered)
    with pytest.raises(ProtocolError, match="greeting of site-001"):
        federation.start()


def test_a_site_starts_only_with_its_whole_roster_and_its_own_greeting():
    federation = Federation(4)
    session, start = federation.sessions[1], federation.starts[1]
    with pytest.raises(ProtocolError, match="pinned roster"):
        session.start(replace(start, greetings=start.greetings[:3]))
    replayed, _ = Session.greet(
        federation.identities[1], federation.roster, "spec", {"min_count": 5}
    )
    with pytest.raises(ProtocolError, match="fresh greeting"):
        replayed.start(start)


def test_each_step_is_answered_once_and_in_order():
    federation = Federation()
    with pytest.raises(ProtocolError, match="out of order"):
        federation.terms(ROWS)
    with pytest.raises(ProtocolError, match="not asked for"):
        federation.start().sessions[0].open(Total([]))
    federation.terms(ROWS)
    with pytest.raises(ProtocolError, match="out of order"):
        federation.terms(ROWS)
    with pytest.raises(ProtocolError, match="twice"):
        federation.start()


def test_a_member_who_reads_every_message_learns_only_the_others_sum():
    federation = Federation().start()
    member, terms = federation.sessions[0], federation.terms(np.zeros((3, 4000)))
    plain = Cipher.load(member.state.keys[32:]).decrypt(terms[1])
    shared = derive(member._pairs.secrets["site-001"], member._step_salt(), "mask")
    unmasked = centred(plain + stream(shared, len(plain)).view(np.int64))
    assert np.std(unmasked) == pytest.approx(2**40 / 12**0.5, rel=0.05)


def test_a_concealed_length_falls_in_a_size_class():
    lengths = [
        len(Federation().start().terms(np.ones((3, n)), True)[0])
        for n in (1, 2000, 3000, 10_000, 11_000, 30_000, 40_000)
    ]
    assert lengths == [1, 1, 5, 5, 17, 17, 65]


def test_shares_of_zero_are_fresh_and_cancel():
    sessions = Federation(4).start().sessions
    first, second = ([session.share_of_zero(50, 1009) for session in sessions] for _ in range(2))
    assert not (sum(first) % 1009).any()
    assert not (sum(second) % 1009).any()
    assert not np.array_equal(first[0], second[0])


def test_only_what_follows_the_data_is_padded():
    def ciphertexts(found):
        stated, discovered = np.ones(32 * 2048, np.int64), np.ones(found, np.int64)
        ask = next(together([summed(stated), concealed(summed(discovered))]))
        session = Federation().start().sessions[0]
        keys = {"conceal_length": ask.follows_data, "fixed_part": ask.fixed_part}
        return len(session.contribute(ask.compute(), **keys).ciphertexts)

    assert [ciphertexts(found) for found in (1, 2000, 3000, 10_000)] == [33, 33, 37, 37]
    assert next(concealed(together([summed(np.ones(5000, np.int64))]))).fixed_part == 0
