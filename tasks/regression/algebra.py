"""Matrix arithmetic that gives the same bits on every processor.

Its results decide whether there is another exchange. BLAS and LAPACK order and fuse their
operations by the processor, so this uses only those that IEEE 754 rounds exactly, one at a time.
"""

import math

import numpy as np

from tasks.arrays import Floats

_LEAST_PIVOT = 1e-9  # of a column's variance, unexplained by those before it


class Singular(Exception):
    """The last of these columns follows from the others."""

    def __init__(self, columns: list[int]) -> None:
        self.columns = columns


def dot(left: Floats, right: Floats) -> float:
    return math.fsum(left * right)


def times(matrix: Floats, vector: Floats) -> Floats:
    return np.array([dot(row, vector) for row in matrix])


def product(left: Floats, right: Floats) -> Floats:
    return np.array([times(right.T, row) for row in left])


def inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, by the sweep operator on its correlations."""
    for column in np.flatnonzero(~(np.diag(matrix) > 0)):
        raise Singular([int(column)])
    scales = np.outer(*[np.sqrt(np.diag(matrix))] * 2)
    swept = matrix / scales
    for at in range(len(swept)):
        column, pivot = swept[at].copy(), swept[at, at]
        if pivot < _LEAST_PIVOT:
            # So far, the column holds its coefficients on the earlier ones.
            raise Singular([*np.flatnonzero(np.abs(column[:at]) > 1e-4).tolist(), at])
        swept -= np.outer(column, column) / pivot
        swept[at] = swept[:, at] = column / pivot
        swept[at, at] = -1 / pivot
    return np.asarray(-swept / scales)
