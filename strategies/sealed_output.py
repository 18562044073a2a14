"""Carries a run's published output to a requester who took no part, past the coordinator.

The study's first site seals it under two secrets. That of the two pinned keys shows who sealed it.
That of two keys made for the occasion, of which the request's nonce is one, keeps it closed to
someone who steals a pinned key later.

    sealed = the site's ephemeral key (32 bytes), AES-GCM of [length, output, zeros]
"""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from strategies.masks import derive
from strategies.roster import Identity, Member

_SMALLEST = 2**16  # sizes go up by fours from here, so that they say little about the cells
_NONCE = bytes(12)  # the key seals one message


def seal_output(site: Identity, requester: Member, nonce: bytes, output: bytes) -> bytes:
    once = Identity(site.name, os.urandom(32))
    cipher = _cipher(site.agree(requester) + once.agree(Member(requester.name, nonce)), nonce)
    content, size = len(output).to_bytes(8) + output, _SMALLEST
    while size < len(content):
        size *= 4
    return once.member.public_key + cipher.encrypt(_NONCE, content.ljust(size, b"\0"), None)


def open_output(requester: Identity, once: Identity, site: Member, sealed: bytes) -> bytes | None:
    """None unless that site sealed it for the request whose nonce is `once`."""
    try:
        secret = requester.agree(site) + once.agree(Member(site.name, sealed[:32]))
        content = _cipher(secret, once.member.public_key).decrypt(_NONCE, sealed[32:], None)
    except (InvalidTag, ValueError):
        return None
    return content[8 : 8 + int.from_bytes(content[:8])]


def _cipher(secret: bytes, nonce: bytes) -> AESGCM:
    return AESGCM(derive(secret, nonce, "output seal"))
