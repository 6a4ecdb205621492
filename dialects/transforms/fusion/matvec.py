"""Prepares matrix-vector and dot products for fusion with the producer of their matrix."""

from __future__ import annotations

from dialects import arith, linalg, memref
from dialects.linalg.generalize import generalize
from ir.core import Block, Value


def generalize_matvecs(block: Block) -> None:
    """Make each such product a `linalg.generic`, marked so that it still uses FMA."""
    for op in block:
        if not isinstance(op, linalg.Dot | linalg.Matvec | linalg.Vecmat) or op.on_tensors:
            continue
        largest = [value for value in op.inputs if memref.type_of(value).rank == op.loop_count]
        if any(_is_computed_for(value, op) for value in largest):
            for inner in op.body:
                if isinstance(inner, arith.AddF | arith.MulF):
                    inner.fastmath |= {"contract"}
            generalize(op)


def _is_computed_for(buffer: Value, product: linalg.Structured) -> bool:
    if not isinstance(buffer.owner, memref.Alloc):
        return False
    match [user for user in buffer.users if user is not product]:
        case [linalg.Generic() as producer]:
            return producer.is_parallel and producer.parent is product.parent
    return False
