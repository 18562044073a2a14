"""How far off a count is that takes only a *piece* of some of the model's regions.

No sum measures how a selection is spread within a region, so the model spreads it as all rows are.
Say a region has 1,000 rows, a tenth of them at night, and a chart's cell holds half of the region.
Its estimate is 50 rows at night, with three errors:

    by chance   5 rows, as for coins
    by place    7 rows, if 14% of the next region's rows are at night
    by noise    3 rows, if the map's noisy cells leave that half unsure by 30 rows

Regions are numbered as the leaves of a tree, so the next one lies nearby. The weights below
were fitted on six public maps and a synthetic one, each in cells of several sizes.
"""

import numpy as np
from scipy.sparse import csr_array

from tasks.arrays import Floats, Ints

ALIKE_PIECES = 0.5  # the correlation of one cell's pieces, which often lie on the same slope
_MOST_BY_PLACE = 4  # relative; a larger step to the next region is a border between them
_BY_CLEAR_CELLS = 0.6  # the part of their noise's variance that denoising leaves
_BY_FAINT_CELLS = 0.55  # denoising guesses where their rows are: the relative variance of that
_FAINT = 2  # standard deviations of the noise


def variance_by_place(chances: Floats) -> Floats:
    """Of a selection's part of the rows, between a piece and the rest: as between regions."""
    steps = np.diff(chances, axis=0, prepend=chances[1:2], append=chances[-2:-1]) ** 2 / 2
    most = _MOST_BY_PLACE * (chances * (1 - chances)) ** 2
    return np.asarray(np.minimum((steps[:-1] + steps[1:]) / 2, most))


def variance_by_noise(rows: Floats, noise: float, regions: Ints) -> tuple[Floats, Floats]:
    """By region, a and b. The rows of its part p have the variance aq + bq², for q = p(1 - p)."""
    seen, faint = (
        np.bincount(regions, each).astype(float) for each in _seen_and_faint(rows, noise)
    )
    return _BY_CLEAR_CELLS * noise**2 * seen, _BY_FAINT_CELLS * faint**2


def _seen_and_faint(rows: Floats, noise: float) -> tuple[Floats, Floats]:
    """By cell: how far it keeps its noise, and its rows if they are within that."""
    return np.minimum(rows / max(noise, 1e-9), 1), rows * (rows < _FAINT * noise)


def variance_of_pieces(
    rows: Floats, noise: float, regions: Ints, cells: Ints, size: int, chances: Floats
) -> Floats:
    """In the shape (size, selections), for a chart with `size` cells.

    `rows`, `regions` and `cells` are by cell of the model's map; a negative cell is off the chart.
    `chances` has each selection's part of the rows, in the shape (regions, selections).
    """
    on = cells >= 0
    pieces, piece = np.unique_inverse(cells[on] * len(chances) + regions[on])
    cell, region = np.divmod(pieces, len(chances))

    def sums(by_value: Floats) -> tuple[Floats, Floats]:
        """For each piece: within it, and in the rest of its region."""
        within = np.bincount(piece, by_value[on], len(pieces)).astype(float)
        return within, (np.bincount(regions, by_value)[region] - within).clip(0)

    def added(by_piece: Floats, by_region: Floats) -> Floats:
        return np.asarray(csr_array((by_piece, (cell, region)), (size, len(chances))) @ by_region)

    within, rest = sums(rows)
    share = within / (within + rest + 1e-9)
    (seen, seen_in_rest), (faint, faint_in_rest) = map(sums, _seen_and_faint(rows, noise))
    by_noise = _BY_CLEAR_CELLS * noise**2 * (seen * (1 - share) ** 2 + seen_in_rest * share**2)
    by_noise += _BY_FAINT_CELLS * (faint * faint_in_rest / (faint + faint_in_rest + 1e-9)) ** 2
    by_place = variance_by_place(chances)
    return (
        added(share * rest, (chances * (1 - chances)).clip(0))
        + added((share * rest) ** 2, by_place) * (1 - ALIKE_PIECES)
        + added(share * rest, np.sqrt(by_place)) ** 2 * ALIKE_PIECES
        + added(by_noise, chances**2)
    )
