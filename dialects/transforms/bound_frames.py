"""`pydsl-bound-frames`: move buffers from the stack to the heap, until no chain of calls has much.

A thread's stack may be as small as 32 KiB, and overflowing it ends the process. Other passes can
therefore use `memref.alloca` freely. The smallest buffers stay, since an allocation would cost
them the most. Nothing is freed here: that is left to the pass that frees all other buffers.
"""

from __future__ import annotations

import math

from dialects import func, memref
from dialects.analysis.accesses import accessors
from dialects.analysis.calls import CallGraph
from dialects.hints import PURE
from dialects.lowering.to_llvm.values import size_of
from dialects.py.from_upstream import register_pass
from dialects.transforms.place_buffers import MAX_CHAIN, escapes, loops_around
from ir import builder
from ir.core import Op

MAX_RECURSIVE_FRAME = 1 << 11
MAX_SCALAR = 64
"""A buffer this small becomes registers, and always stays."""


@register_pass("pydsl-bound-frames")
def bound_frames(module: Op) -> None:
    """Allocate on the heap what would make the stack deep."""
    graph = CallGraph(module)
    rooms = dict.fromkeys(graph.functions, MAX_CHAIN)
    for name in graph.callers_first:
        room = min(rooms[name], MAX_RECURSIVE_FRAME if name in graph.below_recursion else MAX_CHAIN)
        function = graph.functions[name]
        for op in sorted(function.find(memref.Alloca), key=_size):
            if (size := _size(op)) <= max(room, MAX_SCALAR):
                room -= int(size)
            elif PURE not in function.attributes:
                _move_to_heap(op, function)
        for callee in graph.callees[name]:
            rooms[callee] = min(rooms[callee], room)


def _size(op: memref.Alloca) -> float:
    if op.type.size is None or op.type.layout is not None:
        return math.inf
    return op.type.size * size_of(op.type.element)


def _move_to_heap(op: memref.Alloca, function: func.Func) -> None:
    has_address = any(
        isinstance(user, memref.ExtractAlignedPointerAsIndex) for user in accessors(op.result)
    )
    if op.operands:
        # Its address may be used after its last use, and nothing bounds how many there are.
        if has_address:
            return
        place = builder.before(op)
    elif has_address:
        place = builder.at_start(function.body.entry, op.location)
    else:
        loops = [] if escapes(op.result, through_branches=True) else loops_around(op)
        place = builder.before(loops[-1] if loops else op)
    with place:
        buffer = memref.Alloc(op.type, op.sizes, op.symbols, op.alignment)
    buffer.location = op.location
    op.replace([buffer.result])
    for end in function.find(func.Return) if has_address else ():
        with builder.before(end):
            memref.ExtractAlignedPointerAsIndex(buffer.result)
