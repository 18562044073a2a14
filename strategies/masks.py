"""Keys and random streams derived from secrets, and the pairwise masks made of them."""

from collections.abc import Iterator

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray

RESIDUE_BITS = 40
_WORDS_AT_ONCE = 2**14  # which stay in the processor's cache
_FROM_ZERO = modes.CTR(bytes(16))


def derive(secret: bytes, salt: bytes, purpose: str) -> bytes:
    return HKDF(SHA256(), 32, salt, f"fedvis {purpose}".encode()).derive(secret)


def stream(key: bytes, length: int) -> NDArray[np.uint64]:
    """Uniform 64-bit words."""
    return np.frombuffer(_keystream(key).update(bytes(8 * length)), "<u8")


def _keystream(key: bytes) -> CipherContext:
    """Each key is derived for one stream, so the counter starts at zero."""
    return Cipher(algorithms.AES(key), _FROM_ZERO).encryptor()


def centred(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Residues modulo 2^40, on both sides of zero."""
    spare = 64 - RESIDUE_BITS
    return values << spare >> spare


class Pairs:
    """A site's secrets with each of its peers. What one of a pair adds, the other subtracts."""

    def __init__(self, name: str, secrets: dict[str, bytes]) -> None:
        self._name, self.secrets = name, secrets

    def streams(self, history: bytes) -> "PairStreams":
        keys = {peer: derive(secret, history, "masks") for peer, secret in self.secrets.items()}
        added = [_keystream(key) for peer, key in keys.items() if self._name < peer]
        taken = [_keystream(key) for peer, key in keys.items() if self._name > peer]
        return PairStreams(added, taken)


class PairStreams:
    """One step's stream with each peer. Each draw goes on where the last ended, so no word is used
    twice. Starting a stream costs as much as thousands of its words, and a step draws several
    times.
    """

    def __init__(self, added: list[CipherContext], taken: list[CipherContext]) -> None:
        self._sides = (np.add, added), (np.subtract, taken)

    def mask(self, salt: bytes, length: int) -> NDArray[np.int64]:
        """The last draw. Sums to zero over the roster modulo 2^64, if all give the same salt."""
        for _, streams in self._sides:
            for each in streams:
                each.reset_nonce(salt[:16])
        mask = np.zeros(length, np.uint64)
        for combine, words in self._next_words(length):
            combine(mask, words.sum(axis=0) if len(words) > 1 else words[0], out=mask)
        return mask.view(np.int64)

    def share_of_zero(self, length: int, modulus: int) -> NDArray[np.int64]:
        """Sums to zero over the roster modulo any modulus under 2^62."""
        halves = np.zeros(2 * length, np.int64)  # of the words, whose sums cannot overflow
        for combine, words in self._next_words(length):
            combine(halves, words.view("<u4").sum(axis=0, dtype=np.int64), out=halves)
        low, high = (
            (halves % modulus).astype(np.uint64 if modulus < 2**32 else object).reshape(-1, 2).T
        )
        return np.asarray((high * 2**32 + low) % modulus, np.int64)

    def _next_words(self, length: int) -> Iterator[tuple[np.ufunc, NDArray[np.uint64]]]:
        """(peers, length) for some of the peers at a time."""
        zeros, at_once = bytes(8 * length), 1 + _WORDS_AT_ONCE // (length + 1)
        for combine, streams in self._sides:
            for start in range(0, len(streams), at_once):
                drawn = [each.update(zeros) for each in streams[start : start + at_once]]
                yield combine, np.frombuffer(b"".join(drawn), "<u8").reshape(len(drawn), length)
