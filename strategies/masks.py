"""Keys and random streams derived from secrets, and the pairwise masks made of them."""

from collections.abc import Iterator

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray

RESIDUE_BITS = 40


def derive(secret: bytes, salt: bytes, purpose: str) -> bytes:
    return HKDF(SHA256(), 32, salt, f"fedvis {purpose}".encode()).derive(secret)


def stream(key: bytes, length: int) -> NDArray[np.uint64]:
    """Uniform 64-bit words. Each key is derived for one stream, so the counter starts at zero."""
    encryptor = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()
    return np.frombuffer(encryptor.update(bytes(8 * length)), "<u8")


def centred(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Residues modulo 2^40, on both sides of zero."""
    spare = 64 - RESIDUE_BITS
    return values << spare >> spare


class Pairs:
    """A site's secrets with each of its peers. What one of a pair adds, the other subtracts."""

    def __init__(self, name: str, secrets: dict[str, bytes]) -> None:
        self._name, self.secrets = name, secrets

    def mask(self, salt: bytes, length: int) -> NDArray[np.int64]:
        """Sums to zero over the roster modulo 2^64, and so modulo 2^40."""
        mask = np.zeros(length, np.uint64)
        for combine, words in self._streams(salt, "mask", length):
            combine(mask, words, out=mask)
        return mask.view(np.int64)

    def share_of_zero(self, salt: bytes, length: int, modulus: int) -> NDArray[np.int64]:
        """Sums to zero over the roster modulo any modulus under 2^62."""
        share = np.zeros(length, np.int64)
        for combine, words in self._streams(salt, "share", length):
            share = combine(share, (words % modulus).view(np.int64)) % modulus
        return share

    def _streams(
        self, salt: bytes, purpose: str, length: int
    ) -> Iterator[tuple[np.ufunc, NDArray[np.uint64]]]:
        for peer, secret in self.secrets.items():
            combine = np.add if self._name < peer else np.subtract
            yield combine, stream(derive(secret, salt, purpose), length)
