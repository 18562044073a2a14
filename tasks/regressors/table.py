"""One parameter a cell. A site's optimum is its own features, so their sum is exact.

A large grid is summed coarse to fine, each time only where the pooled parent is not empty, so it
costs what is occupied and not its size.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints, index_in
from tasks.errors import LimitError
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec
from tasks.statistics.features import COUNTS, Fit, Tally
from tasks.sums.program import Ask, Peers, Program, concealed
from tasks.sums.wide import blinded, from_residues, modulus, residues

WHOLE_CELLS = 2**19  # up to here a grid is sent whole; a refinement aims at as many cells
MAX_CANDIDATES = 2**22
_MAX_ROUNDS = 8
_FIRST_BITS = 17
_AT_ONCE = 2**18  # cells

Shifts = tuple[int, ...]  # how many times each axis has been halved


def check(grid: Grid, chart: ChartSpec) -> None:
    """Any grid that can be laid out will do; the limit is on its occupied cells."""


def fit(name: str, own: Tally, chart: ChartSpec, peers: Peers) -> Program[Fit]:
    shape, rounds = own.grid.shape, 1
    shifts: Shifts = (0,) * len(shape)
    if own.grid.size > WHOLE_CELLS:
        shifts = tuple((length - 1).bit_length() for length in shape)
        shifts = _finer(shifts, min(_FIRST_BITS, sum(shifts) - 1))
    candidates = np.arange(math.prod(_coarse(shape, shifts)))
    while any(shifts):
        counts = yield Ask(
            len(candidates), partial(_coarse_counts, own, shifts, candidates), rounds > 1
        )
        occupied = candidates[counts > 0]
        affordable = (WHOLE_CELLS // max(len(occupied), 1)).bit_length() - 1
        bits = min(max(affordable, -(-sum(shifts) // (_MAX_ROUNDS - rounds))), sum(shifts))
        if len(occupied) << bits > MAX_CANDIDATES:
            raise LimitError(
                f"{name}: refining its occupied cells would take over {MAX_CANDIDATES:,} values "
                "in one exchange. Use fewer bins or a narrower range."
            )
        finer = _finer(shifts, bits)
        candidates, shifts, rounds = _children(occupied, shape, shifts, finer), finer, rounds + 1
    program = sum_features(own.only(COUNTS), candidates, {}, peers)
    pooled = yield from (concealed(program) if rounds > 1 else program)
    return Fit(pooled.select(pooled.count > 0), rounds, own.grid.size)


def sum_features(own: Tally, cells: Ints, wide: dict[str, int], peers: Peers) -> Program[Tally]:
    """Pools these cells only. `wide` says how many values a large feature takes in each."""
    names = sorted(own.features)
    rows = [(name, at) for name in names for at in range(wide.get(name, 1))]

    def spread(some: list[tuple[str, int]]) -> Ints:
        slots, vector = index_in(cells, own.cells), np.zeros((len(some), len(cells) + 1), np.int64)
        for row, (name, at) in zip(vector, some, strict=True):  # the last slot is not sent
            values = own.features[name]
            row[slots] = residues(values, at) if name in wide else values
            if name in wide:
                row[:-1] = blinded(row[:-1], modulus(at), peers)
        return vector[:, :-1].ravel()

    # Ciphertexts take 32 bytes a value, so many cells' wide sums go one residue at a time.
    step = 1 if wide and len(cells) > _AT_ONCE else len(rows)
    sums: dict[str, list[NDArray[Any]]] = {name: [] for name in names}
    for some in (rows[first : first + step] for first in range(0, len(rows), step)):
        pooled = yield Ask(len(some) * len(cells), partial(spread, some))
        for row, (name, at) in zip(pooled.reshape(len(some), len(cells)), some, strict=True):
            sums[name].append((row % modulus(at)).astype(np.uint32) if name in wide else row)
    features = {
        name: from_residues(np.concatenate(its), len(its)) if name in wide else its[0]
        for name, its in sums.items()
    }
    return Tally(own.grid, cells, features)


def _coarse(shape: tuple[int, ...], shifts: Shifts) -> tuple[int, ...]:
    return tuple(((length - 1) >> shift) + 1 for length, shift in zip(shape, shifts, strict=True))


def _finer(shifts: Shifts, bits: int) -> Shifts:
    """Undo that many halvings, the coarsest axis first."""
    finer = list(shifts)
    for _ in range(bits):
        finer[finer.index(max(finer))] -= 1
    return tuple(finer)


def _coarse_counts(own: Tally, shifts: Shifts, candidates: Ints) -> Ints:
    places = np.array(np.unravel_index(own.cells, own.grid.shape)) >> np.array(shifts)[:, None]
    parents = np.ravel_multi_index(tuple(places), _coarse(own.grid.shape, shifts))
    slots = np.searchsorted(candidates, parents)
    return np.bincount(slots, own.count, len(candidates)).astype(np.int64)


def _children(parents: Ints, shape: tuple[int, ...], shifts: Shifts, finer: Shifts) -> Ints:
    factors = 1 << (np.array(shifts) - finer)
    corners = np.array(np.unravel_index(parents, _coarse(shape, shifts))) * factors[:, None]
    offsets = np.indices(tuple(factors)).reshape(len(shape), 1, -1)
    places = (corners[:, :, None] + offsets).reshape(len(shape), -1)
    fine_shape = _coarse(shape, finer)
    inside = (places < np.array(fine_shape)[:, None]).all(axis=0)
    return np.sort(np.ravel_multi_index(tuple(places[:, inside]), fine_shape))
