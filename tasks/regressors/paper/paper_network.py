"""The paper's network: a cell's coordinates, five dense ReLU layers of width 96, its count."""

import math
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn

from tasks.arrays import Floats
from tasks.grid.cell_grid import Grid
from tasks.regressors.network import Network

DEPTH = 5
WIDTH = 96

# Weights and activations are multiples of 1 / UNIT within these limits. A layer's sums then stay
# under 2^53 in units of 1 / UNIT^2, so they are exact in whatever order a processor adds them.
UNIT = 2**16
WEIGHT_LIMIT = 2**4
_ACTIVATION_LIMIT = 2**10

_CELLS_AT_ONCE = 1024


def layer_sizes(grid: Grid) -> list[tuple[int, int]]:
    """The inputs and outputs of each layer."""
    return list(pairwise([len(grid.shape), *[WIDTH] * DEPTH, 1]))


def weight_count(grid: Grid) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in layer_sizes(grid))


def layers(grid: Grid, weights: Tensor) -> list[Tensor]:
    """Views of a flat vector: a matrix for each layer, whose last row is the bias."""
    shapes = [(inputs + 1, outputs) for inputs, outputs in layer_sizes(grid)]
    parts = torch.split(weights, [math.prod(shape) for shape in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]


def coordinates(grid: Grid) -> Tensor:
    """The centre of every cell, from -1 to 1 along each axis."""
    axes = [(2 * torch.arange(n, dtype=torch.float64) + 1 - n) / n for n in grid.shape]
    return _fixed(torch.cartesian_prod(*axes).view(grid.size, -1))


def _fixed(values: Tensor) -> Tensor:
    return (values * UNIT).round() / UNIT


class Paper(Network):
    """It predicts a cell's count as a multiple of the mean count."""

    kind = "paper"
    rows: Tensor
    epochs: Tensor

    def __init__(self, grid: Grid, weights: Tensor, rows: int, epochs: int) -> None:
        super().__init__()
        self.grid = grid
        self.weights = nn.Parameter(_fixed(weights).float())
        self.register_buffer("rows", torch.tensor(rows))
        self.register_buffer("epochs", torch.tensor(epochs))

    @classmethod
    def untrained(cls, grid: Grid) -> Self:
        """Glorot's uniform weights and zero biases, the same in every run."""
        generator = torch.Generator().manual_seed(0)
        weights = torch.zeros(weight_count(grid), dtype=torch.float64)
        for layer in layers(grid, weights):
            matrix = layer[:-1]
            bound = int(UNIT * math.sqrt(6 / sum(matrix.shape)))
            matrix[:] = torch.randint(-bound, bound + 1, matrix.shape, generator=generator) / UNIT
        return cls(grid, weights, rows=0, epochs=0)

    @classmethod
    def restore(cls, grid: Grid, state: dict[str, Tensor]) -> Self:
        return cls(grid, state["weights"], int(state["rows"]), int(state["epochs"]))

    @property
    def size(self) -> int:
        return len(self.weights)

    def forward(self, cells: Tensor) -> Tensor:
        """The output at these coordinates. Its gradient ignores the rounding of activations."""
        *hidden, last = layers(self.grid, self.weights.double())
        units = cells * UNIT
        for layer in hidden:
            units = torch.addmm(layer[-1], units, layer[:-1], beta=UNIT)
            units.clamp_(0, _ACTIVATION_LIMIT * UNIT).data.round_()
        return torch.addmm(last[-1], units, last[:-1], beta=UNIT).flatten() / UNIT

    def counts(self) -> Floats:
        parts = torch.split(coordinates(self.grid), _CELLS_AT_ONCE)
        outputs = torch.cat([self.forward(part).detach() for part in parts])
        return (outputs.clamp(min=0) * (int(self.rows) / self.grid.size)).numpy()
