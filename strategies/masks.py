"""Keys and random streams derived from secrets, and the pairwise masks made of them."""

import hashlib
from collections.abc import Iterator

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray

RESIDUE_BITS = 40
_WORDS_AT_ONCE = 2**13  # which stay in the processor's cache
_NONCE_BYTES, _TAG_WORDS = 12, 2  # of AES-GCM


def derive(secret: bytes, salt: bytes, purpose: str) -> bytes:
    return HKDF(SHA256(), 32, salt, f"fedvis {purpose}".encode()).derive(secret)


def stream(key: bytes, length: int) -> NDArray[np.uint64]:
    """Uniform 64-bit words. Each key is derived for one stream, so the counter starts at zero."""
    keystream = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()
    return np.frombuffer(keystream.update(bytes(8 * length)), "<u8")


def centred(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Residues modulo 2^40, on both sides of zero."""
    spare = 64 - RESIDUE_BITS
    return values << spare >> spare


class Pairs:
    """A site's secrets with each of its peers. What one of a pair adds, the other subtracts."""

    def __init__(self, name: str, secrets: dict[str, bytes]) -> None:
        self.secrets = secrets
        keys = {peer: derive(secret, b"", "masks") for peer, secret in secrets.items()}
        self._added = [key for peer, key in keys.items() if name < peer]
        self._taken = [key for peer, key in keys.items() if name > peer]

    def streams(self, history: bytes) -> "PairStreams":
        """A step's key is the keyed BLAKE2b of its history, which is six times as quick as HKDF."""
        added, taken = (
            [AESGCM(hashlib.blake2b(history, key=key, digest_size=32).digest()) for key in keys]
            for keys in (self._added, self._taken)
        )
        return PairStreams(added, taken)


class PairStreams:
    """One step's key with each peer. Each draw has a nonce of its own, so no word is used twice.

    A draw is AES in counter mode. It is taken from AES-GCM, without the tag, because the library
    starts that four times as quickly, and 100 sites start 9,900 streams a step.
    """

    def __init__(self, added: list[AESGCM], taken: list[AESGCM]) -> None:
        self._sides = (np.add, added), (np.subtract, taken)
        self._draws = 0

    def mask(self, salt: bytes, length: int) -> NDArray[np.int64]:
        """Once a step. Sums to zero over the roster modulo 2^64, if all give the same salt."""
        mask = np.zeros(length, np.uint64)
        for combine, words in self._words(salt[:_NONCE_BYTES], length):
            combine(mask, words.sum(axis=0) if len(words) > 1 else words[0], out=mask)
        return mask.view(np.int64)

    def share_of_zero(self, length: int, modulus: int) -> NDArray[np.int64]:
        """Sums to zero over the roster modulo any modulus under 2^62."""
        self._draws += 1
        wrapped, high = np.zeros((2, length), np.uint64)  # sums of the words, and their high halves
        for combine, words in self._words(self._draws.to_bytes(_NONCE_BYTES), length):
            combine(wrapped, words.sum(axis=0), out=wrapped)
            combine(high, (words >> 32).sum(axis=0), out=high)
        halves = np.array([wrapped - (high << 32), high]).view(np.int64) % modulus
        low, high = halves.astype(np.uint64 if modulus < 2**32 else object)
        return np.asarray((high * 2**32 + low) % modulus, np.int64)

    def _words(self, nonce: bytes, length: int) -> Iterator[tuple[np.ufunc, NDArray[np.uint64]]]:
        """(peers, length) for some of the peers at a time."""
        zeros, at_once = bytes(8 * length), 1 + _WORDS_AT_ONCE // (length + 1)
        for combine, keys in self._sides:
            for start in range(0, len(keys), at_once):
                drawn = [each.encrypt(nonce, zeros, None) for each in keys[start : start + at_once]]
                words = np.frombuffer(b"".join(drawn), "<u8").reshape(len(drawn), -1)
                yield combine, words[:, :-_TAG_WORDS]
