"""MST or AIM, from dpmm, on pooled rows. Run it in an environment of its own.

    python graphical_models.py MST|AIM ROWS.npy SYNTHETIC.npz

The rows are whole numbers from 0, in the shape (axes, rows), as `linked_benchmark --rows` writes.
"""

import sys
import time
from importlib import import_module

import numpy as np
import pandas as pd

name, source, target = sys.argv[1:]
rows = pd.DataFrame({f"a{at}": codes.astype(int) for at, codes in enumerate(np.load(source))})
pipeline = getattr(import_module("dpmm.pipelines"), f"{name}Pipeline")(
    epsilon=1.0, delta=1e-9, n_jobs=1, disable_processing=True
)
start = time.process_time()
pipeline.fit(rows, domain={column: int(rows[column].max()) + 1 for column in rows})
seconds = time.process_time() - start
# Several times the rows, so that little of the error is from drawing them.
synthetic = pipeline.generate(n_records=4 * len(rows))[list(rows)]
np.savez(target, rows=synthetic.to_numpy(np.int16).T, seconds=seconds)
