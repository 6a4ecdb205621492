"""The order in which an op's loops run through memory."""

from __future__ import annotations

import math

from dialects.transforms.fusion.nests import ArrayRef, OpNest
from dialects.transforms.fusion.tiles import TILE_BYTES
from dialects.transforms.vectorize.strides import likely_strides


def in_memory_order(nest: OpNest) -> OpNest | None:
    """The nest with its longest strides first, unless its full operands disagree on the shortest.

    The vectoriser transposes those in tiles of its own, which thinner ones would spoil.
    """
    orders = [_order(operand) for operand in reversed(nest.arrays) if nest.spans(operand)]
    if not orders or any(order[-1:] != orders[0][-1:] for order in orders):
        return None
    return nest.interchanged(orders[0])


def _order(operand: ArrayRef) -> list[int]:
    pairs = zip(operand.loops, likely_strides(operand.buffer), strict=True)
    strides = {loop: abs(stride) or math.inf for loop, stride in pairs if loop is not None}
    return sorted(strides, key=strides.__getitem__, reverse=True)


def is_small(nest: OpNest) -> bool:
    """Whether the op is known to have too few iterations to be worth tiles."""
    extents = nest.op.static_extents()
    return None not in extents and math.prod(filter(None, extents)) <= TILE_BYTES // 8
