"""The weights that training starts from, and how fast each layer learns.

From the usual random weights a ReLU network is nearly linear, and spends thousands of rounds on
growing the kinks that tell neighbouring cells apart. These weights have them from the start, and
depend on nothing but the number of axes.

The first layer is ramps that start at evenly spaced knots along each axis. Each unit of the second
adds them up to a zigzag through random heights at those knots. With one axis and four ramps:

    knot                       -1   -0.5      0    0.5      1
    height                    0.2   -0.6    0.4    0.8    0.0     the first is the bias
    rise to the next knot    -0.8    1.0    0.4   -0.8
    change of that rise      -0.8    1.8   -0.6   -1.2            over _RAMP_RISE: the weights

The other layers have He's uniform weights.
"""

import math

import numpy as np

from tasks.arrays import Floats
from tasks.regressors.paper.paper_network import WIDTH, Shape, layers, weight_count

_RAMP_RISE = 5 / 16  # from one knot to the next; keeps both layers within WEIGHT_LIMIT
_HEIGHT = 1.0
_OUTPUT_GAIN = 1 / 8  # so that the first prediction is near the mean everywhere

# A zigzag is a small difference of long ramps, and steps of the usual length would wipe it out.
_LAYER_RATES = (1 / 64, 1 / 2048, 1, 1, 1, 1)


def initial_weights(shape: Shape) -> Floats:
    random = np.random.RandomState(0)  # the one generator whose stream NumPy never changes
    weights = np.zeros(weight_count(shape))
    ramps, zigzags, *others = layers(shape, weights)
    for axis, units in enumerate(np.array_split(np.arange(WIDTH), len(shape))):
        ramps[axis, units] = _RAMP_RISE * len(units) / 2
        ramps[-1, units] = _RAMP_RISE * (len(units) / 2 - np.arange(len(units)))
        heights = random.uniform(-_HEIGHT, _HEIGHT, (len(units) + 1, WIDTH))
        zigzags[units] = np.diff(np.diff(heights, axis=0), axis=0, prepend=0) / _RAMP_RISE
        zigzags[-1] += heights[0]
    for layer in others:
        layer[:-1] = random.uniform(-1, 1, layer[:-1].shape) * math.sqrt(6 / WIDTH)
    others[-1] *= _OUTPUT_GAIN
    return weights


def layer_rates(shape: Shape) -> Floats:
    """For each weight, the factor on the schedule's learning rate."""
    sizes = [layer.size for layer in layers(shape, np.empty(weight_count(shape)))]
    return np.repeat(_LAYER_RATES, sizes)
