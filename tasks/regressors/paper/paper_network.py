"""The paper's network: a cell's coordinates, five dense ReLU layers of width 96, its count.

On two axes the flat vector of 37,633 weights is six matrices: (3, 96), four of (97, 96) and
(97, 1). The last row of each is its bias. The output is the log of the count over the mean count:
with 6,480 rows in 648 cells, an output of 0 stands for 10 rows, and one of 2.3 for 100.
"""

import math
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, Self, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tasks.arrays import Floats
from tasks.grid.cell_grid import Grid
from tasks.regressors.network import Network

DEPTH = 5
WIDTH = 96

# A prediction rounds weights and activations to multiples of 1 / UNIT within these limits. A
# layer's sums then stay under 2^53 in units of 1 / UNIT^2, so they are exact in any order.
UNIT = 2**16
WEIGHT_LIMIT = 2**4
_ACTIVATION_LIMIT = 2**10

_CELLS_AT_ONCE = 512
_SQUARINGS = 30
_LOWEST_LOG = -100  # far above where `_exp` would take the power of a negative number
_SMALLEST_COUNT = 0.005  # an exponential never reaches zero, and a table would show this as 0.00

Shape = tuple[int, ...]  # of a grid
Vector = TypeVar("Vector", Tensor, NDArray[Any])


def layer_sizes(shape: Shape) -> list[tuple[int, int]]:
    """The inputs and outputs of each layer."""
    return list(pairwise([len(shape), *[WIDTH] * DEPTH, 1]))


def weight_count(shape: Shape) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in layer_sizes(shape))


def layers(shape: Shape, weights: Vector) -> list[Vector]:
    """Views of a flat vector: a matrix for each layer, whose last row is the bias."""
    sizes = [(inputs + 1, outputs) for inputs, outputs in layer_sizes(shape)]
    spans = pairwise(accumulate(map(math.prod, sizes), initial=0))
    return [weights[a:b].reshape(size) for (a, b), size in zip(spans, sizes, strict=True)]


def coordinates(shape: Shape) -> Tensor:
    """The centre of every cell, from -1 to 1 along each axis."""
    axes = [(2 * torch.arange(n, dtype=torch.float64) + 1 - n) / n for n in shape]
    return _fixed(torch.cartesian_prod(*axes).view(-1, len(shape)))


def _fixed(values: Tensor) -> Tensor:
    """Rounded to multiples of 1 / UNIT. A gradient passes through unchanged."""
    units = values * UNIT
    units.data.round_()
    return units / UNIT


def _exp(values: Tensor) -> Tensor:
    """(1 + x / n)^n for a large n. Unlike a library's `exp`, every processor rounds it alike."""
    power: Tensor = 1 + values / 2**_SQUARINGS
    for _ in range(_SQUARINGS):
        power *= power
    return power


class Paper(Network):
    """The model after `epochs` epochs of a schedule of `schedule` rounds, on `rows` pooled rows.

    Without `log_link` the output is the multiple itself, as in files of format version 1.
    """

    kind = "paper"
    rows: Tensor
    epochs: Tensor
    schedule: Tensor
    log_link: Tensor

    def __init__(
        self,
        grid: Grid,
        weights: Tensor,
        rows: int = 0,
        epochs: int = 0,
        schedule: int = 0,
        log_link: bool = True,
    ) -> None:
        super().__init__()
        self.grid = grid
        self.weights = nn.Parameter(weights.clamp(-WEIGHT_LIMIT, WEIGHT_LIMIT).float())
        self.register_buffer("rows", torch.tensor(rows))
        self.register_buffer("epochs", torch.tensor(epochs))
        self.register_buffer("schedule", torch.tensor(schedule))
        self.register_buffer("log_link", torch.tensor(log_link))

    @classmethod
    def restore(cls, grid: Grid, state: dict[str, Tensor]) -> Self:
        schedule, log_link = int(state.get("schedule", 0)), bool(state.get("log_link", False))
        rows, epochs = int(state["rows"]), int(state["epochs"])
        return cls(grid, state["weights"], rows, epochs, schedule, log_link)

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def rounds(self) -> int:
        """So far. The first has no epoch: it finds the number of rows."""
        return int(self.epochs) + bool(self.rows)

    @property
    def mean_count(self) -> float:
        return int(self.rows) / self.grid.size

    def rounded_weights(self) -> Tensor:
        """What predictions use. The weights themselves are finer, so that small steps add up."""
        return _fixed(self.weights.double())

    def forward(self, cells: Tensor) -> Tensor:
        """The output at these coordinates."""
        return _output(layers(self.grid.shape, self.rounded_weights()), cells)

    def counts(self) -> Floats:
        outputs = _all_outputs(self.grid.shape, self.rounded_weights().detach().numpy().tobytes())
        if not self.log_link:
            return (outputs.clamp(min=0) * self.mean_count).numpy()
        counts = _exp(outputs.clamp(min=_LOWEST_LOG)).clamp(max=self.grid.size)
        counts *= self.mean_count
        return counts.where(counts >= _SMALLEST_COUNT, 0).numpy()


@lru_cache(maxsize=4)
def _all_outputs(shape: Shape, weights: bytes) -> Tensor:
    """Kept: a round's error and the next targets both need them, at each site of a rehearsal."""
    matrices = layers(shape, torch.frombuffer(bytearray(weights), dtype=torch.float64))
    parts = torch.split(coordinates(shape), _CELLS_AT_ONCE)
    return torch.cat([_output(matrices, part) for part in parts])


def _output(matrices: list[Tensor], cells: Tensor) -> Tensor:
    *hidden, last = matrices
    units = cells * UNIT
    for layer in hidden:
        units = torch.addmm(layer[-1], units, layer[:-1], beta=UNIT)
        units.clamp_(0, _ACTIVATION_LIMIT * UNIT).data.round_()
    return torch.addmm(last[-1], units, last[:-1], beta=UNIT).flatten() / UNIT
