"""One round of FedAvg under CKKS as tutorials set it up, with no masks and no check.

It runs in one process with no Flower, so a real federation on these parameters takes longer.
"""

import numpy as np
import tenseal

from scripts.peers.job import BINS, FILES, bin_files, draw

SLOTS = 4096

context = tenseal.context(tenseal.SCHEME_TYPE.CKKS, 2 * SLOTS, coeff_mod_bit_sizes=[60, 40, 40, 60])
context.global_scale = 2**40
sent = [
    [
        tenseal.ckks_vector(context, counts[start : start + SLOTS]).serialize()
        for start in range(0, len(counts), SLOTS)
    ]
    for counts in (bin_files([file]).ravel() for file in FILES)
]
totals = []
for terms in zip(*sent, strict=True):
    first, *others = (tenseal.ckks_vector_from(context, term) for term in terms)
    totals.append(sum(others, first).serialize())
for _ in FILES:  # each site decrypts
    pooled = np.concatenate([tenseal.ckks_vector_from(context, one).decrypt() for one in totals])
draw(np.rint(pooled).reshape(BINS))
print(f"{sum(map(len, sent[0]))} bytes sent")
