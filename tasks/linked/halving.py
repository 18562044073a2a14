"""Groups the values of a wide attribute, such as a map's cells, into a few hundred states.

The fullest box is halved across its longer side until there are enough, so boxes are small where
rows are dense. Four states of a map with these noisy counts:

    9 8 1 0        0 1 3 3
    7 9 0 1        0 1 3 3
    1 0 0 0        2 2 3 3
    0 1 0 1        2 2 3 3

States are numbered as the leaves of that tree, so a run of them is a district. Only integers are
compared, so every site finds the same boxes.
"""

import heapq
import math

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.grid.axes import Bins
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.privacy.differential.denoise import MIN_CELLS, denoised
from tasks.privacy.differential.noise import Noise

Box = tuple[tuple[int, int], ...]  # a start and an end in each dimension

_WIDEST = 100  # cells, over which cleared rows are averaged


def halve(counts: Ints, inside: tuple[int, ...], wanted: int) -> Ints:
    """Each value's state, flat. No state has values both within the axes and beyond them."""
    whole = tuple((0, length) for length in counts.shape)
    within = tuple((0, length) for length in inside)
    beyond = [
        (*within[:side], (inside[side], length), *whole[side + 1 :])
        for side, length in enumerate(counts.shape)
    ]

    def entry(path: tuple[int, ...], box: Box) -> tuple[bool, int, tuple[int, ...], Box]:
        part = counts[_slices(box)]
        return part.size == 1, -int(part.sum()), path, box

    boxes = [entry((at,), box) for at, box in enumerate([within, *beyond]) if _volume(box)]
    heapq.heapify(boxes)
    while len(boxes) < wanted and not boxes[0][0]:
        *_, path, box = heapq.heappop(boxes)
        side = max(range(len(box)), key=lambda side: box[side][1] - box[side][0])
        start, end = box[side]
        for at, half in enumerate([(start, (start + end) // 2), ((start + end) // 2, end)]):
            heapq.heappush(boxes, entry((*path, at), (*box[:side], half, *box[side + 1 :])))
    states = np.zeros(counts.shape, np.int64)
    for state, (*_, box) in enumerate(sorted(boxes, key=lambda each: each[2])):
        states[_slices(box)] = state
    return states.ravel()


def shares_within(
    counts: Ints, inside: tuple[int, ...], noise: Noise, states: Ints, totals: Floats
) -> Floats:
    """Each value's part of its state's rows, which the model takes to hold under any filter."""
    from scipy.ndimage import uniform_filter

    likely, within = counts.astype(float), tuple(map(slice, inside))
    if math.prod(inside) >= MIN_CELLS:
        sides: dict[str, Axis] = {
            str(at): Bins("", "", tuple(range(length + 1))) for at, length in enumerate(inside)
        }
        likely[within] = denoised(Grid(sides), likely[within].ravel(), noise).reshape(inside)
    likely = likely.clip(0)
    # Denoising clears thinly spread rows. They return near the cells that it kept, and where what
    # it cleared adds up to most, over enough cells for their density to show above the noise.
    lost = (totals - np.bincount(states, likely.ravel())).clip(1e-6)
    density = np.average(lost / np.bincount(states), weights=lost)
    width = min((noise.deviation / (0.6 * density)) ** (2 / counts.ndim), _WIDEST)
    cleared = uniform_filter(counts - likely, int(width) | 1).clip(0) / density
    near = ((uniform_filter(np.minimum(likely, 1), 7).clip(0) + 0.3) * (cleared + 0.1)).ravel()
    likely = likely.ravel()
    likely += (lost / np.bincount(states, near))[states] * near
    return np.asarray(likely / np.bincount(states, likely)[states])


def _slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(*side) for side in box)


def _volume(box: Box) -> int:
    return math.prod(end - start for start, end in box)
