"""One local epoch: squared error, batches of 32, Adadelta.

At this size autograd and `torch.optim` cost several times the arithmetic, so both are written out,
in place. A test holds the result to theirs.
"""

import torch
from torch import Tensor

from tasks.grid.cell_grid import Grid
from tasks.regressors.paper.paper_network import layers

BATCH = 32
# The paper does not give Adadelta's constants. With an EPSILON of 1e-6, steps are so long that
# sites with different districts drift apart, and the error rises again after 1,000 rounds.
RHO = 0.95
EPSILON = 1e-8


def train_epoch(grid: Grid, start: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
    """The weights after one pass over the examples, in the order given."""
    weights = start.clone()
    gradient, squared_gradient, squared_step, step, scale = torch.zeros(5, len(weights))
    matrices = [(layer[:-1], layer[:-1].T, layer[-1]) for layer in layers(grid, weights)]
    slopes = [(layer[:-1], layer[-1]) for layer in layers(grid, gradient)]
    # Both running means are held with EPSILON added, which is how the step uses them.
    squared_gradient += EPSILON
    squared_step += EPSILON
    epsilon = torch.tensor(EPSILON)
    for at in range(0, len(inputs), BATCH):
        batch, wanted = inputs[at : at + BATCH], targets[at : at + BATCH, None]
        seen = [batch]
        for matrix, _, bias in matrices[:-1]:
            seen.append(torch.addmm(bias, seen[-1], matrix).relu_())
        matrix, _, bias = matrices[-1]
        error = torch.addmm(bias, seen[-1], matrix).sub_(wanted).mul_(2 / len(batch))
        for depth in reversed(range(len(matrices))):
            torch.mm(seen[depth].T, error, out=slopes[depth][0])
            torch.sum(error, 0, out=slopes[depth][1])
            if depth:
                error = torch.mm(error, matrices[depth][1]).mul_(seen[depth].sign_())

        squared_gradient.lerp_(epsilon, 1 - RHO).addcmul_(gradient, gradient, value=1 - RHO)
        torch.div(squared_step, squared_gradient, out=scale).sqrt_()
        torch.mul(scale, gradient, out=step)
        squared_step.lerp_(epsilon, 1 - RHO).addcmul_(step, step, value=1 - RHO)
        weights.sub_(step)
    return weights
