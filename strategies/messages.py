"""Everything that passes between the coordinator and a site. A run of two sums:

    coordinator                                site
    Hello(spec)                            ->
                                           <-  Welcome(greeting, sealed keys)
    Start(every greeting, its sealed key)  ->
                                           <-  Contribution
    Total                                  ->
                                           <-  Contribution
    Total                                  ->
                                           <-  Done

A site may answer with a Failure at any point, and the others are then sent an Abort.
"""

from typing import Literal

from msgspec import Struct

from strategies.ckks import Ciphertexts

PROTOCOL = 2  # changes whenever sites of two releases would compute different vectors


class ProtocolError(Exception):
    """A site was sent something that an honest run never sends. The run and its key are over."""


class _Message(Struct, tag=True, frozen=True):
    pass


class Hello(_Message, frozen=True):
    spec_text: str  # passed on unread


class Greeting(Struct, frozen=True):
    """What every site learns of every other."""

    name: str
    nonce: bytes
    terms: dict[str, int]


class Welcome(_Message, frozen=True):
    greeting: Greeting
    roster: list[str]
    roster_digest: bytes
    keyless_context: bytes = b""  # these two come from the first site on the roster
    sealed_keys: dict[str, bytes] = {}


class Start(_Message, frozen=True):
    greetings: list[Greeting]
    sealed_key: bytes


class Contribution(_Message, frozen=True):
    ciphertexts: Ciphertexts


class Total(_Message, frozen=True):
    ciphertexts: Ciphertexts


class Done(_Message, frozen=True):
    pass


class Abort(_Message, frozen=True):
    """Tells the other sites that the run has failed, and why, as the requester was told."""

    reason: str


FailureKind = Literal["refusal", "version", "spec", "data", "limit", "output", "check", "fault"]


class Failure(_Message, frozen=True):
    kind: FailureKind
    site: str
    rule: str = ""  # of a refusal or a version; never taken from an error about rows


Instruction = Hello | Start | Total | Abort
Reply = Welcome | Contribution | Done | Failure
