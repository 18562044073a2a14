"""Everything that passes between the coordinator and a site. A run of two sums:

    coordinator                                site
    Hello(spec)                            ->
                                           <-  Welcome(greeting, proofs, sealed keys)
    Start(greetings, proofs, sealed key)   ->
                                           <-  Contribution(sealed seeds)
    Total(sealed seeds)                    ->
                                           <-  Contribution
    Total                                  ->
                                           <-  Done

Only the first site on the roster seals anything. Outside any run, an Inquiry gets a Statement, and
a Proposal gets Done.
A site may answer with a Failure at any point, and the others are then sent an Abort.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from strategies.inquiry import Inquiry, Statement
from strategies.signed import Signed

Ciphertexts = list[memoryview]  # so that those of a message are read in place

PROTOCOL = 2  # changes whenever sites of two releases would compute different vectors


class ProtocolError(Exception):
    """A site was sent something that an honest run never sends. The run and its key are over."""


class _Message(Struct, tag=True, frozen=True):
    pass


class Hello(_Message, frozen=True):
    spec_text: str  # passed on unchanged
    request: Signed | None = None  # none if the coordinator itself asks
    consents: list[Signed] = []  # of the sites that are online and sit this run out

    @property
    def subject(self) -> str:
        """What all sites must have been told alike: the spec, and who asks."""
        asked = self.request
        return f"{asked.signer} {asked.nonce.hex()} {self.spec_text}" if asked else self.spec_text


class Proposal(_Message, frozen=True):
    """Puts a spec before a site's approver, while another site of its study is offline."""

    hello: Hello


class Greeting(Struct, frozen=True):
    """What every site learns of every other."""

    name: str
    ephemeral_key: bytes  # X25519, raw; made for this run
    terms: dict[str, int]


class Welcome(_Message, frozen=True):
    greeting: Greeting
    roster: list[str]
    roster_digest: bytes
    proofs: dict[str, bytes]  # of the greeting, by the peer that can check each
    keyless_context: bytes = b""  # these two come from the first site on the roster
    sealed_keys: dict[str, bytes] = {}

    @property
    def site(self) -> str:
        return self.greeting.name


class Start(_Message, frozen=True):
    greetings: list[Greeting]
    proofs: dict[str, bytes]  # for this site, by the peer that made each
    sealed_key: bytes


class Contribution(_Message, frozen=True):
    ciphertexts: Ciphertexts
    sealed_seeds: dict[str, bytes] = {}  # of the group mask, by peer; in the first sum only


class Total(_Message, frozen=True):
    ciphertexts: Ciphertexts
    sealed_seeds: dict[str, bytes] = {}


class Done(_Message, frozen=True):
    sealed_output: bytes = b""  # from the first site, for a requester who took no part


class Abort(_Message, frozen=True):
    """Tells the other sites that the run has failed, and why, as the requester was told."""

    reason: str


FailureKind = Literal[
    "refusal",
    "version",
    "spec",
    "data",
    "limit",
    "output",
    "folder",
    "disk",
    "memory",
    "check",
    "fault",
]


class Failure(_Message, frozen=True):
    kind: FailureKind
    site: str
    rule: str = ""  # of a refusal or a version; never taken from an error about rows
    roster: list[str] = []  # these two come with a refusal, which a wrong roster may have caused
    roster_digest: bytes = b""


def start_for(name: str, welcomes: Sequence[Welcome]) -> Start:
    """What one site needs of all the welcomes, which are in the roster's order."""
    proofs = {each.greeting.name: each.proofs[name] for each in welcomes if name in each.proofs}
    greetings = [each.greeting for each in welcomes]
    return Start(greetings, proofs, welcomes[0].sealed_keys.get(name, b""))


Instruction = Hello | Start | Total | Abort | Inquiry | Proposal
Reply = Welcome | Contribution | Done | Failure | Statement
