"""Signs a member's requests with its node key, and checks them against a roster.

The coordinator checks a request to keep strangers out. Each site checks it again, because it does
not trust the coordinator to say who asked.
"""

import hashlib
import os
import time

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA384
from msgspec.structs import replace

from fedvis_app.federation.cards import RosterFile
from fedvis_app.federation.keys import SiteKeys
from strategies.roster import Identity
from strategies.signed import Purpose, Signed
from tasks.errors import Refusal

HEADER = "fedvis-request"
LIFE_SECONDS = 3600  # a request may queue behind other runs
THE_COORDINATOR = "the coordinator"  # who has asked, if nobody signed. No site's name has a space
REPLAYED = "rule request: this request has been used before. Each serves once, so submit again."

_ALGORITHM = ec.ECDSA(SHA384())


def sign(
    keys: SiteKeys, roster: RosterFile, purpose: Purpose, subject: str
) -> tuple[Signed, Identity]:
    """Also gives the private half of the nonce."""
    once = Identity(keys.name, os.urandom(32))
    now, nonce = int(time.time()), once.member.public_key
    draft = Signed(keys.name, purpose, _digest(subject), roster.fingerprint, now, nonce)
    return replace(draft, signature=keys.node_key.sign(_content(draft), _ALGORITHM)), once


def check_signature(signed: Signed, roster: RosterFile) -> None:
    """That a member made it, and lately. Raises `Refusal`."""
    if signed.signer not in roster.names:
        raise Refusal(
            f"rule request: {signed.signer[:40]!r} is not on the roster. The coordinator must add "
            "its card, and every site must pin the new roster."
        )
    try:
        key = roster.card(signed.signer).node_public_key
        key.verify(signed.signature, _content(signed), _ALGORITHM)
    except InvalidSignature:
        raise Refusal(
            f"rule request: it was not signed with the key that the roster has for {signed.signer}."
            " If that member has new keys, they must be added and pinned."
        ) from None
    if abs(time.time() - signed.time) > LIFE_SECONDS:
        raise Refusal(
            "rule request: it is dated over an hour from now. Set clocks by NTP, and submit again."
        )


def check_subject(signed: Signed, purpose: str, subject: str) -> None:
    if (signed.purpose, signed.subject) != (purpose, _digest(subject)):
        raise Refusal(f"rule request: {signed.signer} signed something else. Ask the coordinator.")


def verify(signed: Signed, pinned: RosterFile, purpose: str, subject: str) -> None:
    """All that a site checks, but for whether it has seen the request before."""
    check_signature(signed, pinned)
    check_subject(signed, purpose, subject)
    if signed.roster != pinned.fingerprint:
        raise Refusal(f"rule request: {signed.signer} has pinned another roster. Compare them.")


def _digest(subject: str) -> bytes:
    return hashlib.sha256(subject.encode()).digest()


def _content(signed: Signed) -> bytes:
    # Flower signs times of day with the same key, and none starts like this.
    return b"fedvis signed\0" + msgspec.msgpack.encode(replace(signed, signature=b""))
