"""The secrets of a deployment, each made on the machine that keeps it."""

import ipaddress
from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from pydantic import Field

from fedvis_app.federation.cards import NODE_CURVE, Card, SiteName
from fedvis_app.federation.files import VersionedFile
from strategies.roster import Identity

CERTIFICATE_LIFE = timedelta(days=3650)


class SiteKeys(VersionedFile):
    """The private halves of a card."""

    name: SiteName
    site_secret: str = Field(pattern=r"^[0-9a-f]{64}$", repr=False)
    node_secret: str = Field(pattern=r"^[0-9a-f]{96}$", repr=False)
    data: Literal[False] | None = None  # as on its card

    @classmethod
    def generate(cls, name: str, *, has_data: bool = True) -> Self:
        node_secret = ec.generate_private_key(NODE_CURVE).private_numbers().private_value
        site_secret = Identity.generate(name).private_key
        keys = {"site_secret": site_secret.hex(), "node_secret": f"{node_secret:096x}"}
        return cls.parse({"name": name, **keys, "data": None if has_data else False}, "")

    @property
    def identity(self) -> Identity:
        return Identity(self.name, bytes.fromhex(self.site_secret))

    @property
    def node_key(self) -> ec.EllipticCurvePrivateKey:
        return ec.derive_private_key(int(self.node_secret, 16), NODE_CURVE)

    @property
    def card(self) -> Card:
        point = self.node_key.public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
        site_key = self.identity.member.public_key
        return Card(name=self.name, site_key=site_key.hex(), node_key=point.hex(), data=self.data)


def make_certificate(host: str) -> tuple[str, str]:
    """A TLS certificate and its key, as PEM. Sites pin it, so no authority has to sign it."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "fedvis coordinator")])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + CERTIFICATE_LIFE)
        .add_extension(x509.SubjectAlternativeName([_host_name(host)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return certificate.public_bytes(Encoding.PEM).decode(), secret.decode()


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
