"""CKKS, with parameters under which a sum of 40-bit integers from 100 sites rounds exactly."""

from collections.abc import Sequence
from weakref import WeakValueDictionary

import numpy as np
import tenseal
from numpy.typing import NDArray

from strategies.messages import Ciphertexts

DEGREE = 4096
MODULI = [60, 49]  # 109 bits: the most that this degree allows at 128-bit security
SCALE = 2.0**17
SLOTS = DEGREE // 2


class Cipher:
    def __init__(self, context: tenseal.Context) -> None:
        self._context = context

    @classmethod
    def generate(cls) -> "Cipher":
        context = tenseal.context(
            tenseal.SCHEME_TYPE.CKKS,
            DEGREE,
            coeff_mod_bit_sizes=MODULI,
            encryption_type=tenseal.ENCRYPTION_TYPE.SYMMETRIC,
            n_threads=1,
        )
        context.global_scale = SCALE
        return cls(context)

    @classmethod
    def load(cls, saved: bytes) -> "Cipher":
        """That is slow, so the sites of one process share a cipher while any of them needs it."""
        if (cipher := _in_use.get(saved)) is None:
            cipher = _in_use[saved] = cls(tenseal.context_from(saved, n_threads=1))
        return cipher

    def save(self, *, with_key: bool) -> bytes:
        """Without its key, it can only add."""
        others = {"save_public_key": False, "save_galois_keys": False, "save_relin_keys": False}
        saved: bytes = self._context.serialize(save_secret_key=with_key, **others)
        if with_key:
            _in_use[saved] = self
        return saved

    def encrypt(self, values: NDArray[np.int64]) -> Ciphertexts:
        """Encrypt whole ciphertexts' worth of values: a short one would wrap the modulus."""
        rows = values.astype(np.float64).reshape(-1, SLOTS)
        return [memoryview(tenseal.ckks_vector(self._context, row).serialize()) for row in rows]

    def add(self, terms: Sequence[Ciphertexts]) -> Ciphertexts:
        totals = []
        for first, *others in zip(*terms, strict=True):
            total = tenseal.ckks_vector_from(self._context, bytes(first))
            for other in others:
                total.add_(tenseal.ckks_vector_from(self._context, bytes(other)))
            totals.append(memoryview(total.serialize()))
        return totals

    def decrypt(self, ciphertexts: Ciphertexts) -> NDArray[np.int64]:
        """Rounded at once, because the noise in a raw decryption can give the key away."""
        values = np.empty((len(ciphertexts), SLOTS))
        for row, ciphertext in zip(values, ciphertexts, strict=True):
            row[:] = tenseal.ckks_vector_from(self._context, bytes(ciphertext)).decrypt()
        with np.errstate(invalid="ignore"):  # garbage need not fit, and the check refuses it
            return np.rint(values.ravel()).astype(np.int64)


_in_use: WeakValueDictionary[bytes, Cipher] = WeakValueDictionary()
