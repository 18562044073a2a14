"""One local epoch: batches of 32, and Adadelta as in Zeiler (2012).

For each weight, with g its gradient on a batch, and G and S running means of squares:

    G = RHO G + (1 - RHO) g^2
    step = g sqrt((S + EPSILON) / (G + EPSILON))
    S = RHO S + (1 - RHO) step^2
    weight -= rate * step

With G = S = 0, a gradient of 0.001 gives a step of 0.001, and one of 1,000 a step of 0.045.

At this size autograd and `torch.optim` cost several times the arithmetic, and NumPy's calls cost
less than torch's, so both are written out, in place. A test holds the result to torch's.
Activations are (inputs + 1, BATCH), and their last row of ones multiplies the layer's bias.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats
from tasks.regressors.paper.paper_network import Paper, layer_sizes, layers

BATCH = 32
RHO = 0.95
# Steps follow small gradients in proportion, so the sites' steps average to the pooled one.
EPSILON = 1e-4

_LARGEST_LOG = 20  # keeps squared gradients within float32
_ALIGNMENT = 64  # bytes: vector instructions are slower across cache lines

Singles = NDArray[np.float32]


def train_epoch(
    network: Paper, rates: Floats, inputs: Floats, targets: Floats, exposure: float
) -> Singles:
    """The sum of each weight's steps over the examples, in the order given.

    `inputs` is (cells, axes). The loss is least where `exposure` times a prediction is its target.
    """
    backprop = _Backprop(network, exposure, len(targets) / math.ceil(len(targets) / BATCH))
    weights, gradient = backprop.weights, backprop.gradient
    start, rate, total, step, scratch, gradients, steps = (_zeros(len(weights)) for _ in range(7))
    start[:], rate[:] = weights, rates
    # These hold (G + EPSILON) / (1 - RHO) and the same of S, which saves passes over them.
    gradients[:] = steps[:] = EPSILON / (1 - RHO)

    def accumulate(running: Singles, values: Singles) -> None:
        running *= RHO
        running += np.square(values, out=scratch)
        running += EPSILON

    for at in range(0, len(targets), BATCH):
        backprop.run(inputs[at : at + BATCH], targets[at : at + BATCH])
        accumulate(gradients, gradient)
        np.sqrt(np.divide(steps, gradients, out=step), out=step)
        step *= gradient
        accumulate(steps, step)
        total += step
        # From the start each time: a slow layer's single step is below float32's resolution.
        np.subtract(start, np.multiply(rate, total, out=scratch), out=weights)
    return total


class _Backprop:
    """Writes the gradient at `weights` into `gradient`.

    The loss is a batch's sum over `mean_batch`, so the cells of a short one count no more.
    """

    def __init__(self, network: Paper, exposure: float, mean_batch: float) -> None:
        self.weights, self.gradient = _zeros(network.size), _zeros(network.size)
        self.weights[:] = network.rounded_weights().detach().numpy()
        self._log_link, self._exposure = bool(network.log_link), exposure
        self._mean_batch = mean_batch
        self._layers = layers(network.grid.shape, self.weights)
        self._gradients = layers(network.grid.shape, self.gradient)
        sizes = layer_sizes(network.grid.shape)
        self._seen = [_zeros(inputs + 1, BATCH) for inputs, _ in sizes]
        self._errors = [_zeros(outputs, BATCH) for _, outputs in sizes]
        self._zero = np.zeros_like(self._errors[0])  # faster to compare with than a scalar
        for seen in self._seen:
            seen[-1] = 1

    def run(self, inputs: Floats, targets: Floats) -> None:
        matrices, seen, errors, cells = self._layers, self._seen, self._errors, len(targets)
        seen[0][:-1, :cells] = inputs.T
        for depth, matrix in enumerate(matrices[:-1]):
            output = seen[depth + 1][:-1]
            np.maximum(np.dot(matrix.T, seen[depth], out=output), self._zero, out=output)
        output = np.dot(matrices[-1].T, seen[-1])[0, :cells]
        # Poisson loss on a log and squared error on a count both have this gradient.
        predicted = np.exp(np.minimum(output, _LARGEST_LOG)) if self._log_link else output
        errors[-1][0, :cells] = (self._exposure * predicted - targets) / self._mean_batch
        errors[-1][0, cells:] = 0
        for depth in reversed(range(len(matrices))):
            np.dot(seen[depth], errors[depth].T.copy(), out=self._gradients[depth])
            if depth:
                np.dot(matrices[depth][:-1], errors[depth], out=errors[depth - 1])
                errors[depth - 1] *= seen[depth][:-1] > self._zero


def _zeros(*shape: int) -> Singles:
    size = math.prod(shape)
    spacious = np.zeros(size + _ALIGNMENT, np.float32)
    skipped = -spacious.ctypes.data % _ALIGNMENT // spacious.itemsize
    return spacious[skipped : skipped + size].reshape(shape)
