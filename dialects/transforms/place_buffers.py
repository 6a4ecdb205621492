"""`pydsl-place-buffers`: keep temporaries off the heap, or at least allocate them seldom.

This concerns the buffers that are dead when the block that allocates them ends:

- one of a small, fixed size goes on the stack;
- in a loop, one as long as an axis of an existing array is allocated before the loop;
- any other in a loop gets some room on the stack, and uses the heap when it needs more.

It runs once the parallel loops are functions, so each thread has buffers of its own.
"""

from __future__ import annotations

import math
from collections.abc import Hashable

from dialects import func, memref, scf
from dialects.analysis.accesses import accessors, buffers, keeps_no_reference
from dialects.analysis.calls import CallGraph
from dialects.analysis.order import precedes
from dialects.analysis.overlap import item_size
from dialects.arith.expr import Expr
from dialects.py.attributes import PARALLEL
from dialects.py.from_upstream import register_pass
from dialects.shaped.mixed import Index, shape_of
from ir import builder
from ir.core import Op, Value
from ir.remarks import remark

MAX_CHAIN = 1 << 13
"""The bytes of buffers that `pydsl-bound-frames` leaves on the stack, in any chain of calls."""
MAX_BUFFER = 1 << 14
MIN_ROOM = 1 << 8
MAX_FRAME = 1 << 16
MAX_RECURSIVE_FRAME = 1 << 8
ALIGNMENT = 64


@register_pass("pydsl-place-buffers")
def place_buffers(module: Op) -> None:
    """Put small temporaries on the stack, and take the allocation of others out of loops."""
    graph = CallGraph(module)
    for name, function in graph.functions.items():
        if len(function.body.blocks) == 1:
            _place(function, MAX_RECURSIVE_FRAME if name in graph.below_recursion else MAX_FRAME)


def _place(function: func.Func, room: int) -> None:
    varying = []
    floor = max(room - MAX_CHAIN, 0)
    hoisted: dict[Hashable, list[tuple[Value, list[Op]]]] = {}
    for op in function.find(memref.Alloc):
        size = _fixed_bytes(op)
        if size is None or escapes(op.result, through_branches=not op.sizes):
            continue
        if not op.sizes and size <= room - floor:
            room -= size
            with builder.before(op):
                op.replace([_stack_buffer(op, op.mixed_sizes)])
            if op.type.shape:
                remark(op.location, "buffers", "kept on the stack")
        elif loops := loops_around(op):
            if (anchor := _hoisting_point(op, size, loops)) is not None:
                _hoist(op, anchor, hoisted)
            elif op.sizes:
                varying.append((op, size))
    share = min(MAX_BUFFER, max(room // max(len(varying), 1), MIN_ROOM))
    for op, size in varying[: room // share]:
        if 0 < size <= share:
            _prefer_stack(op, share // size, size)


def _fixed_bytes(op: memref.Allocation) -> int | None:
    """The size of a plain buffer, counting each dynamic extent as 1."""
    size = item_size(op.type.element)
    if size is None or op.type.layout is not None or op.type.memory_space is not None:
        return None
    return size * math.prod(extent for extent in op.type.shape if extent is not None)


def escapes(buffer: Value, through_branches: bool) -> bool:
    for user in accessors(buffer):
        branch = user.parent_op
        if through_branches and isinstance(user, scf.Yield) and isinstance(branch, scf.If):
            if any(escapes(result, through_branches) for result in buffers(branch.results)):
                return True
        elif not keeps_no_reference(user):
            return True
    return False


def _stack_buffer(op: memref.Alloc, shape: list[Index]) -> Value:
    slot = memref.Alloca(op.type.with_shape(shape_of(shape)), ())
    size = _fixed_bytes(slot) or 0
    slot.alignment = op.alignment or (ALIGNMENT if size >= MIN_ROOM else None)
    return slot.result


def loops_around(op: Op) -> list[Op]:
    """The loops that an allocation may leave, innermost first."""
    loops: list[Op] = []
    for outer in op.ancestors():
        if not isinstance(outer, scf.For | scf.While | scf.If) or PARALLEL in outer.attributes:
            break
        if not isinstance(outer, scf.If):
            loops.append(outer)
    return loops


def _hoisting_point(op: memref.Alloc, size: int, loops: list[Op]) -> Op | None:
    """The outermost loop that the allocation can be hoisted out of, with no risk that it fails."""
    if not op.sizes:
        return loops[-1] if size <= MAX_FRAME else None
    extent, *others = op.sizes
    if others or size > ALIGNMENT or not isinstance(extent.owner, memref.Dim):
        return None
    return None if loops[-1].contains(extent) else loops[-1]


def _hoist(
    op: memref.Alloc, loop: Op, hoisted: dict[Hashable, list[tuple[Value, list[Op]]]]
) -> None:
    """Allocate before the loop, unless an equal buffer from there is dead by now."""
    remark(op.location, "buffers", "allocated once, before the loop")
    alike = hoisted.setdefault((loop, op.parent, op.type, *op.sizes), [])
    users = list(accessors(op.result))
    for buffer, last_users in alike:
        if all(precedes(user, op) and keeps_no_reference(user) for user in last_users):
            last_users[:] = users
            op.replace([buffer])
            return
    alike.append((op.result, users))
    op.move_before(loop)


def _prefer_stack(op: memref.Alloc, capacity: int, size: int) -> None:
    """Use the stack whenever the product of the dynamic extents is at most `capacity`."""
    with builder.before(op):
        # Each factor and each partial product is bounded, so nothing wraps unnoticed.
        count = Expr(op.sizes[0])
        fits = count.compare("ule", capacity)
        for extent in map(Expr, op.sizes[1:]):
            count *= extent
            fits = fits & extent.compare("ule", capacity) & count.compare("ule", capacity)
        slot = _stack_buffer(op, [capacity * size // (item_size(op.type.element) or 1)])

        def on_stack() -> Value:
            sizes = op.mixed_sizes
            strides = [Expr.product(sizes[:axis:-1]).folded for axis in range(len(sizes))]
            return memref.cast(memref.reinterpret(slot, 0, sizes, strides), op.type)

        op.replace(scf.if_else(fits, on_stack, lambda: builder.insert(op.clone()).result))
    remark(op.location, "buffers", "kept on the stack when it is small")
