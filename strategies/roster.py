"""Who takes part: each site's long-term key, and the list of them that every site pins."""

import hashlib
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

MAX_SITES = 100


@dataclass(frozen=True, order=True)
class Member:
    name: str
    public_key: bytes  # X25519, raw


@dataclass(frozen=True)
class Roster:
    """Kept sorted by name, so that the order in which members were added does not matter."""

    members: tuple[Member, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "members", tuple(sorted(self.members)))

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(msgspec.msgpack.encode(self.members)).digest()

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    def among(self, names: Container[str] | None) -> "Roster":
        """The roster of one study, which by default has every site."""
        return Roster(tuple(each for each in self.members if names is None or each.name in names))


@dataclass(frozen=True, repr=False)
class Identity:
    name: str
    private_key: bytes  # X25519, raw

    @classmethod
    def generate(cls, name: str) -> Self:
        return cls(name, X25519PrivateKey.generate().private_bytes_raw())

    @cached_property
    def _key(self) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(self.private_key)

    @property
    def member(self) -> Member:
        return Member(self.name, self._key.public_key().public_bytes_raw())

    def agree(self, peer: Member) -> bytes:
        """The secret that only this site and that peer can compute."""
        return self._key.exchange(X25519PublicKey.from_public_bytes(peer.public_key))
