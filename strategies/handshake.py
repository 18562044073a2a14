"""How a site gets a secret with each peer that the pinned keys alone do not give.

Each site makes an ephemeral X25519 key pair for the run, and greets the others with its public
half. For sites a and b, with pinned keys A and B and ephemeral keys a' and b':

    pinned secret   X25519(A, B)                          the same in every run
    a's proof       HKDF(pinned secret, a's greeting)     tells b that a' is a's, and for this spec
    fresh secret    pinned secret, X25519(a', b')         known only while a' or b' is

The proofs are checked before anything is sent. Otherwise a coordinator could put in ephemeral keys
of its own, keep what a site sent before the run failed, and read it once it had that site's key.
"""

import hmac
import os

import msgspec

from strategies.masks import derive
from strategies.messages import Greeting, ProtocolError
from strategies.roster import Identity, Member, Roster


class Handshake:
    """Holds the ephemeral private key, so drop it once the fresh secrets are agreed."""

    def __init__(
        self, identity: Identity, roster: Roster, subject: bytes, terms: dict[str, int]
    ) -> None:
        """`subject` is a hash of what the sites must agree on: the spec and the roster."""
        self._subject = subject
        self._ephemeral = Identity(identity.name, os.urandom(32))
        self._pinned = {
            peer.name: identity.agree(peer) for peer in roster.members if peer.name != identity.name
        }
        self.greeting = Greeting(identity.name, self._ephemeral.member.public_key, terms)

    def proofs(self) -> dict[str, bytes]:
        """That this site made its greeting, for each peer."""
        return {peer: self.pinned_key(peer, self.greeting, "proof") for peer in self._pinned}

    def fresh_secrets(
        self, greetings: list[Greeting], proofs: dict[str, bytes]
    ) -> dict[str, bytes]:
        """By peer. `proofs` are the ones that the peers made for this site."""
        secrets = {}
        for greeting in greetings:
            if (peer := greeting.name) == self.greeting.name:
                continue
            expected = self.pinned_key(peer, greeting, "proof")
            if not hmac.compare_digest(expected, proofs.get(peer, b"")):
                raise ProtocolError(
                    f"the greeting of {peer} was not made with its pinned key for this spec and "
                    "roster. Compare roster fingerprints."
                )
            ephemeral = self._ephemeral.agree(Member(peer, greeting.ephemeral_key))
            secrets[peer] = self._pinned[peer] + ephemeral
        return secrets

    def pinned_key(self, peer: str, greeting: Greeting, purpose: str) -> bytes:
        """Tied to one greeting. Whoever later gets either site's pinned key can derive it too."""
        return derive(
            self._pinned[peer], msgspec.msgpack.encode((self._subject, greeting)), purpose
        )
