"""CKKS, with parameters under which a sum of 40-bit integers from 100 sites rounds exactly."""

from collections.abc import Sequence

import numpy as np
import tenseal
from numpy.typing import NDArray

from strategies.messages import Ciphertexts

DEGREE = 4096
MODULI = [60, 49]  # 109 bits: the most that this degree allows at 128-bit security
SCALE = 2.0**17
SLOTS = DEGREE // 2


def new_key() -> tuple[bytes, bytes]:
    """A context with a fresh secret key, and one with no key at all, which can only add."""
    context = tenseal.context(
        tenseal.SCHEME_TYPE.CKKS,
        DEGREE,
        coeff_mod_bit_sizes=MODULI,
        encryption_type=tenseal.ENCRYPTION_TYPE.SYMMETRIC,
        n_threads=1,
    )
    context.global_scale = SCALE
    no_keys = {"save_public_key": False, "save_galois_keys": False, "save_relin_keys": False}
    return (
        context.serialize(save_secret_key=True, **no_keys),
        context.serialize(save_secret_key=False, **no_keys),
    )


class Cipher:
    def __init__(self, context: bytes) -> None:
        self._context = tenseal.context_from(context, n_threads=1)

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
