"""A member's word, as it passes through the coordinator. The keys are those of the roster."""

from typing import Literal

from msgspec import Struct

Purpose = Literal["run", "inquire", "no consent", "row-count consent", "consent"]


class Signed(Struct, frozen=True):
    signer: str
    purpose: Purpose
    subject: bytes  # SHA-256: of the spec, of the inquiry, or of the data set's name
    roster: str  # the fingerprint that the signer has pinned
    time: int  # in seconds from 1970
    nonce: bytes  # an X25519 key made for this once, to which an answer can be sealed
    signature: bytes = b""
