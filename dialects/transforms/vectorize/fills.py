"""Letting a reduction start from the value that its output was filled with, without the fill."""

from __future__ import annotations

from dialects import linalg, memref
from dialects.transforms.vectorize.nest import Nest, Stream
from ir.core import Op, Value
from ir.types import element_type


def absorb_fills(op: linalg.Structured, nest: Nest) -> None:
    # In these cases, an empty loop would keep the nest from storing anything.
    reductions = sum(loop.is_reduction for loop in nest.loops)
    if nest.may_read_nothing or (reductions > 1 and not nest.inner.is_reduction):
        return
    for stream in filter(_is_written_whole, nest.totals):
        if (fill := _fill_before(op, stream.buffer)) is not None:
            stream.filling = fill.inputs[0]
            fill.erase()


def _is_written_whole(stream: Stream) -> bool:
    loops = [loop for loop in stream.axis_loops if loop is not None]
    return len(set(loops)) == len(loops) and set(stream.axes_without_loop()) <= {1}


def _fill_before(op: Op, buffer: Value) -> linalg.Fill | None:
    """The fill that is all that happens to a new buffer before an op."""
    if not isinstance(buffer.owner, memref.Allocation):
        return None
    users = (user for user in buffer.users if not isinstance(user, memref.Dim))
    match [user for user in users if not _is_at_or_after(user, op)]:
        case [linalg.Fill() as fill] if fill.parent is op.parent:
            return fill if fill.inputs[0].type is element_type(buffer.type) else None
    return None


def _is_at_or_after(user: Op, op: Op) -> bool:
    return any(x.parent is op.parent and not x.is_before(op) for x in (user, *user.ancestors()))
