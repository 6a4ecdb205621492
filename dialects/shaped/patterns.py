"""Canonical patterns that hold for memrefs and tensors alike."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from dialects.shaped import mixed
from dialects.shaped.extents import Axis, DimOp, trace_extent
from dialects.shaped.mixed import Index
from dialects.shaped.reshapes import Groups
from ir.core import Op, OpT
from ir.rewrite import Pattern, Replacement, canonical


def canonical_unless_marked(function: Callable[[OpT], Replacement]) -> Pattern:
    """A canonical pattern that spares ops with discardable attributes, which it would lose."""

    @functools.wraps(function)
    def guarded(op: OpT) -> Replacement:
        return None if op.attributes else function(op)

    return canonical(guarded)


@canonical
def dim_of_origin(op: DimOp) -> Op | None:
    """Ask the earliest container that has the extent, so that equal extents become one value."""
    found = None if op.axis is None else trace_extent(op.source, op.axis)
    if not isinstance(found, Axis) or found.container is op.source:
        return None
    if not op.definition.operands[0].constraint.accepts(found.container.type):
        return None
    return type(op)(found.container, mixed.as_value(found.number))


def constant_sizes(sizes: Sequence[Index]) -> list[Index] | None:
    """The sizes with numbers in place of constant values, if there are any of those."""
    folded = mixed.with_constants(sizes, least=0)
    return None if folded == list(sizes) else folded


def nested_groups(outer: Groups, inner: Groups) -> Groups:
    """One regrouping for two: `outer` lists axes of the middle rank, and `inner` the greatest."""
    return [[axis for middle in group for axis in inner[middle]] for group in outer]
