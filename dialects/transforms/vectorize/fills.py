"""Removing the `linalg.fill` before a reduction, whose accumulators start from its value."""

from __future__ import annotations

from dialects import linalg, memref
from dialects.analysis.order import follows
from dialects.transforms.vectorize.nest import OperandAccess, StridedNest
from ir.core import Op, Value
from ir.types import element_type


def absorb_fills(op: linalg.Structured, nest: StridedNest) -> None:
    # In these cases, an empty loop would keep the nest from storing anything.
    reductions = sum(loop.is_reduction for loop in nest.loops)
    if nest.may_read_nothing or (reductions > 1 and not nest.inner.is_reduction):
        return
    for operand in filter(_is_written_whole, nest.reduced):
        if (fill := _fill_before(op, operand.buffer)) is not None:
            operand.fill = fill.inputs[0]
            fill.erase()


def _is_written_whole(operand: OperandAccess) -> bool:
    loops = [loop for loop in operand.axis_loops if loop is not None]
    return len(set(loops)) == len(loops) and set(operand.axes_without_loop()) <= {1}


def _fill_before(op: Op, buffer: Value) -> linalg.Fill | None:
    """The fill of a new buffer, if nothing else touches the buffer before this op."""
    if not isinstance(buffer.owner, memref.Allocation):
        return None
    users = (user for user in buffer.users if not isinstance(user, memref.Dim))
    match [user for user in users if user is not op and not follows(user, op)]:
        case [linalg.Fill() as fill] if fill.parent is op.parent:
            return fill if fill.inputs[0].type is element_type(buffer.type) else None
    return None
