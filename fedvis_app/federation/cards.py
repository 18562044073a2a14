"""What members exchange in public: a card for each site, and the roster of all the cards."""

import hashlib
import json
import re
import textwrap
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic import AfterValidator, Field, field_validator, model_validator

from fedvis_app.federation.files import VersionedFile
from strategies.roster import MAX_SITES, Member, Roster

NODE_CURVE = ec.SECP384R1()
FINGERPRINT_DIGITS = 48  # 192 bits: the coordinator must not find two rosters that share one


def _site_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ValueError(f"{name!r} cannot name a site. Use up to 40 of a-z, 0-9, - and _.")
    return name


def split_address(address: str) -> tuple[str, int]:
    if re.fullmatch(r"([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\]):\d+", address):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise ValueError(f"{address!r} is not an address. Write HOST:PORT, as in hub.example.org:8443.")


def _address(address: str) -> str:
    split_address(address)
    return address


SiteName = Annotated[str, AfterValidator(_site_name)]
Address = Annotated[str, AfterValidator(_address)]


class Card(VersionedFile):
    """A site's public keys, in hexadecimal."""

    name: SiteName
    site_key: str = Field(pattern=r"^[0-9a-f]{64}$")  # X25519: shares secrets with other sites
    node_key: str  # ECDSA: signs in at the coordinator, and signs requests
    data: Literal[False] | None = None  # false: it only asks, and takes part in no run

    @field_validator("node_key")
    @classmethod
    def _on_the_curve(cls, key: str) -> str:
        try:
            _point(key)
        except ValueError:
            raise ValueError("this key is damaged. Ask the site for its card again.") from None
        return key

    @property
    def node_pem(self) -> bytes:
        """The node key as Flower knows it."""
        return self.node_public_key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)

    @property
    def node_public_key(self) -> ec.EllipticCurvePublicKey:
        return _point(self.node_key)

    @property
    def member(self) -> Member:
        return Member(self.name, bytes.fromhex(self.site_key))

    @property
    def has_data(self) -> bool:
        return self.data is None


def _point(key: str) -> ec.EllipticCurvePublicKey:
    return ec.EllipticCurvePublicKey.from_encoded_point(NODE_CURVE, bytes.fromhex(key))


class RosterFile(VersionedFile):
    """Where the coordinator is, how to recognise it, and who the members are."""

    address: Address
    certificate: str
    members: tuple[Card, ...] = Field((), max_length=MAX_SITES)

    @field_validator("certificate")
    @classmethod
    def _is_a_certificate(cls, pem: str) -> str:
        try:
            x509.load_pem_x509_certificate(pem.encode("ascii"))
        except ValueError:
            raise ValueError("it is damaged. Ask the coordinator for the roster again.") from None
        return pem

    @model_validator(mode="after")
    def _each_member_once(self) -> Self:
        owners: dict[str | bytes, str] = {}
        for card in self.members:
            for mark in (f"name {card.name.lower()}", card.site_key, card.node_pem):
                if mark in owners:
                    raise ValueError(
                        f"{owners[mark]} and {card.name} share a name or a key. "
                        "Each site needs a card of its own."
                    )
                owners[mark] = card.name
        return self

    @property
    def names(self) -> list[str]:
        return sorted(card.name for card in self.members)

    @property
    def roster(self) -> Roster:
        """Of the members with data. No other gets a key to a sum, or counts as a site."""
        return Roster(tuple(card.member for card in self.members if card.has_data))

    def card(self, name: str) -> Card:
        return next(card for card in self.members if card.name == name)

    @property
    def fingerprint(self) -> str:
        cards = sorted(
            [card.name, card.site_key, card.node_key] + ([] if card.has_data else ["no data"])
            for card in self.members
        )
        digest = hashlib.sha256(json.dumps([self.address, self.certificate, cards]).encode())
        return "-".join(textwrap.wrap(digest.hexdigest()[:FINGERPRINT_DIGITS], 4))

    @property
    def summary(self) -> str:
        names = [name + ("" if self.card(name).has_data else " (no data)") for name in self.names]
        return (
            f"coordinator  {self.address}\n"
            f"members      {', '.join(names) or 'none yet'}\n"
            f"fingerprint  {self.fingerprint}"
        )

    def has_fingerprint(self, typed: str) -> bool:
        return re.sub(r"[\s-]", "", typed.lower()) == self.fingerprint.replace("-", "")
