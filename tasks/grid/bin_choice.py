"""The edges of an axis of numbers, from its keys and from where the values were found to lie."""

import math
from itertools import pairwise

from tasks.errors import LimitError
from tasks.grid.edges import (
    FINE_STEPS,
    even_edges,
    log_edges,
    round_out,
    round_step,
    stepped_edges,
    with_tails,
    written,
)
from tasks.grid.findings import Extent
from tasks.registry import Channel
from tasks.spec import AxisSpec
from tasks.spec.axis_spec import MAX_BINS

_FINEST = 2e-14  # a bin's width beside its edges' size; tables give an edge to 15 digits
_LARGEST = 1e305  # so that a bin beyond it, or the width of a range, is still a float


def choose_edges(axis: AxisSpec, defaults: Channel, extent: Extent | None) -> tuple[float, ...]:
    ends = [abs(end) for end in axis.edges or axis.numbers or () if math.isfinite(end)]
    if max(ends, default=0) > _LARGEST:
        raise LimitError(f"{axis.column}: edges reach at most {_LARGEST:g}. Narrow the range.")
    edges = axis.edges or _with_open_ends(axis, defaults, extent)
    if any(high - low < _FINEST * min(abs(low), abs(high)) for low, high in pairwise(edges)):
        raise LimitError(
            f"{axis.column}: numbers of that size have too few digits for such narrow bins. "
            "Widen them."
        )
    return edges


def _with_open_ends(axis: AxisSpec, defaults: Channel, extent: Extent | None) -> tuple[float, ...]:
    open_ends = axis.open or ("both" if defaults.open else None)
    below, above = open_ends in ("low", "both"), open_ends in ("high", "both")
    if axis.numbers:
        edges = _within(*axis.numbers, axis, defaults.bins)
    else:
        assert extent
        edges = _around(extent, axis, defaults.bins)
        below, above = below or extent.below, above or extent.above
        if defaults.open and not axis.log:
            edges = with_tails(edges)
    return (-math.inf,) * below + edges + (math.inf,) * above


def _within(low: float, high: float, axis: AxisSpec, usual_bins: int) -> tuple[float, ...]:
    if axis.log:
        return log_edges(low, high, axis.bins or usual_bins)
    if axis.width:
        if (high - low) / axis.width > MAX_BINS:
            raise LimitError(f"{axis.column}: that width gives over {MAX_BINS:,} bins. Widen it.")
        return stepped_edges(low, high, axis.width)
    steps = (written(high) - written(low)) / round_step((high - low) / usual_bins / 1.5)
    return even_edges(
        low, high, axis.bins or (int(steps) if steps.denominator == 1 else usual_bins)
    )


def _around(extent: Extent, axis: AxisSpec, usual_bins: int) -> tuple[float, ...]:
    """Round edges that hold an extent."""
    low, high = extent.low, extent.high
    if axis.log:
        return _within(float(1 / round_step(1 / low)), float(round_step(high)), axis, usual_bins)
    if axis.bins:
        step = round_step((high - low) / axis.bins, FINE_STEPS)
        while True:
            if extent.whole and step.denominator > 1:  # or some bins would hold one value more
                step = written(math.ceil(step))
            start = written(round_out(low, high, round_step(float(step) * axis.bins / 50))[0])
            if start + step * axis.bins >= written(high):
                return even_edges(float(start), float(start + step * axis.bins), axis.bins)
            step = round_step(float(step) * 1.01, FINE_STEPS)
    usual_width = float(round_step(max((high - low) / usual_bins / 1.5, extent.whole)))
    width = axis.width or extent.step or usual_width
    stepped = axis.model_copy(update={"width": width})
    return _within(*round_out(low, high, written(width)), stepped, usual_bins)
