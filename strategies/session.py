"""One site's side of the sum, from the hello to the last total.

CKKS hides the sum from the coordinator. The masks hide each term from those who hold the key.
Masks and checks derive from a running hash of all that the site has been told, so sites that were
told different things produce only an error.

The masks are those of secure aggregation. Each pair of sites derives one; the first of the pair
adds it and the second subtracts it. For one value, with masks 70 (a, b), 20 (a, c) and 50 (b, c):

    site   value   it encrypts
    a      3       3 + 70 + 20 =  93
    b      4       4 - 70 + 50 = -16
    c      5       5 - 20 - 50 = -65      and the sum decrypts to 12

The CKKS key is sealed before the ephemeral keys of `handshake.py` are known, so a pinned key that
is stolen later opens it. The first site therefore also adds a group mask, say 31, which every site
takes off the 43 that it decrypts. Its seed is sealed under the fresh secrets, with the first sum.

Real masks are uniform modulo 2^40. A vector of n values is sent as [values, zeros, tag], padded to
a multiple of `ckks.SLOTS`. Call `greet`, `start`, and then `contribute` and `open` in turn.
"""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec.structs import replace
from numpy.typing import NDArray

from strategies import ckks
from strategies.handshake import Handshake
from strategies.masks import Pairs, PairStreams, centred, derive, stream
from strategies.messages import (
    PROTOCOL,
    Contribution,
    ProtocolError,
    Start,
    Total,
    Welcome,
)
from strategies.roster import Identity, Roster
from strategies.tag import PRIME, TAG_LENGTH, LinearMac

SIZE_CLASSES = (0, 2**13, 2**15, 2**17, 2**19, 2**20, 2**21, 2**22, 2**23, 2**24)
MAX_LENGTH = SIZE_CLASSES[-1]
_SEAL_NONCE = bytes(12)  # a sealing key is derived for one message


@dataclass(repr=False)  # it holds keys
class SessionState:
    history: bytes  # the running hash
    keys: bytes = b""  # the sites' secret, then the CKKS context
    seed: bytes = b""  # of the group mask; only the first site has it before the first total
    step: int = -1  # totals accepted; -1 until the start
    awaited: tuple[int, int] | None = None  # the length of the open sum, bare and padded


def _hash(*parts: object) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).digest()


class Session:
    def __init__(self, handshake: Handshake, roster: Roster, state: SessionState) -> None:
        self.state = state
        self._names = roster.names
        self._name = handshake.greeting.name
        self._handshake: Handshake | None = handshake  # until the start
        self._step_streams: PairStreams | None = None

    @classmethod
    def greet(
        cls, identity: Identity, roster: Roster, spec_text: str, terms: dict[str, int]
    ) -> tuple["Session", Welcome]:
        if identity.member not in roster.members:
            raise ProtocolError("this site's own key is not on its roster. Pin the roster again.")
        state = SessionState(_hash(PROTOCOL, spec_text, roster.digest))
        handshake = Handshake(identity, roster, state.history, terms)
        session, greeting = cls(handshake, roster, state), handshake.greeting
        welcome = Welcome(greeting, roster.names, roster.digest, handshake.proofs())
        if not session._is_first:
            return session, welcome
        cipher = session._cipher = ckks.Cipher.generate()
        state.keys, state.seed = os.urandom(32) + cipher.save(with_key=True), os.urandom(32)
        sealed = {
            peer: _seal(handshake.pinned_key(peer, greeting, "seal"), state.keys)
            for peer in roster.names[1:]
        }
        keyless = cipher.save(with_key=False)
        return session, replace(welcome, keyless_context=keyless, sealed_keys=sealed)

    def start(self, start: Start) -> None:
        state, handshake = self.state, self._handshake
        if handshake is None:
            raise ProtocolError("the run was started twice.")
        if [greeting.name for greeting in start.greetings] != self._names:
            raise ProtocolError("the sites in this run are not those on the pinned roster.")
        if handshake.greeting not in start.greetings:
            raise ProtocolError("the run does not carry this site's fresh greeting.")
        self._pairs = Pairs(self._name, handshake.fresh_secrets(start.greetings, start.proofs))
        if not self._is_first:
            first = start.greetings[0]
            key = handshake.pinned_key(first.name, first, "seal")
            state.keys = self._unseal(key, start.sealed_key)
        state.history = _hash(state.history, start.greetings, state.keys)
        state.step, self._handshake = 0, None

    @property
    def shared_secret(self) -> bytes:
        """For the sites' own use, such as keyed hashes."""
        return derive(self.state.keys[:32], b"", "shared secret")

    def share_of_zero(self, length: int, modulus: int) -> NDArray[np.int64]:
        return self._streams().share_of_zero(length, modulus)

    def contribute(
        self, values: NDArray[np.int64], *, conceal_length: bool, fixed_part: int = 0
    ) -> Contribution:
        """`fixed_part` is how much of a concealed length the coordinator knows anyway."""
        state = self.state
        if state.step < 0 or state.awaited:
            raise ProtocolError("a step was asked for out of order.")  # masks are used once
        padded = np.zeros(_padded_length(len(values), conceal_length, fixed_part), np.int64)
        state.awaited = len(values), len(padded)
        padded[: len(values)] = values
        site, blind = self._names.index(self._name), int(self.share_of_zero(1, PRIME)[0])
        padded[-TAG_LENGTH:] = self._mac().tag(padded[:-TAG_LENGTH], site, blind)
        padded += self._streams().mask(self._step_salt(), len(padded))
        seeds = {}
        if self._is_first:
            padded += self._group_mask(len(padded))
            if state.step == 0:
                seeds = {peer: _seal(self._seed_key(peer), state.seed) for peer in self._names[1:]}
        return Contribution(self._cipher.encrypt(centred(padded)), seeds)

    def open(self, total: Total) -> NDArray[np.int64]:
        """The pooled vector. After a refusal the caller must drop the session and its key."""
        state = self.state
        if not state.awaited:
            raise ProtocolError("a sum came that was not asked for.")
        length, padded_length = state.awaited
        if not state.seed:
            sealed = total.sealed_seeds.get(self._name, b"")
            state.seed = self._unseal(self._seed_key(self._names[0]), sealed)
        try:
            masked = self._cipher.decrypt(total.ciphertexts)
            pooled = centred(masked - self._group_mask(len(masked)))
        except (ValueError, RuntimeError):
            pooled = np.zeros(0, np.int64)
        values, limbs = pooled[:-TAG_LENGTH], pooled[-TAG_LENGTH:]
        if len(pooled) != padded_length or not self._mac().accepts(values, limbs):
            raise ProtocolError(
                "the sum failed its check: a contribution was missing, repeated, stale or altered. "
                "Run again, and if it recurs, look into the coordinator."
            )
        state.history = _hash(state.history, hashlib.sha256(values.data).digest())
        state.step, state.awaited, self._step_streams = state.step + 1, None, None
        return values[:length]

    @property
    def _is_first(self) -> bool:
        return self._name == self._names[0]

    @cached_property
    def _cipher(self) -> ckks.Cipher:
        return ckks.Cipher.load(self.state.keys[32:])

    def _streams(self) -> PairStreams:
        self._step_streams = self._step_streams or self._pairs.streams(self.state.history)
        return self._step_streams

    def _step_salt(self) -> bytes:
        return _hash(self.state.history, self.state.step, self.state.awaited)

    def _mac(self) -> LinearMac:
        return LinearMac(self.state.keys[:32], self._step_salt(), len(self._names))

    def _group_mask(self, length: int) -> NDArray[np.int64]:
        key = derive(self.state.seed, self._step_salt(), "group mask")
        return stream(key, length).view(np.int64)

    def _seed_key(self, peer: str) -> bytes:
        return derive(self._pairs.secrets[peer], self.state.history, "seed seal")

    def _unseal(self, key: bytes, sealed: bytes) -> bytes:
        try:
            return AESGCM(key).decrypt(_SEAL_NONCE, sealed, None)
        except InvalidTag:
            raise ProtocolError(
                f"a key failed its check: it was not sealed by {self._names[0]} for this run. "
                "Run again, and if it recurs, look into the coordinator."
            ) from None


def _seal(key: bytes, secret: bytes) -> bytes:
    return AESGCM(key).encrypt(_SEAL_NONCE, secret, None)


def _padded_length(length: int, conceal: bool, fixed_part: int) -> int:
    """Whole ciphertexts. A size class has one to spare, so that a power of two still fits."""
    needed = length + TAG_LENGTH
    if not conceal:
        return -(-needed // ckks.SLOTS) * ckks.SLOTS
    known = fixed_part // ckks.SLOTS * ckks.SLOTS
    size = next(size for size in SIZE_CLASSES if known + size + ckks.SLOTS >= needed)
    return min(known + size, MAX_LENGTH) + ckks.SLOTS
