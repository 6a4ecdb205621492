"""Writing the result of an elementwise op over an operand that nothing needs afterwards."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dialects import linalg, memref, scf
from dialects.analysis.accesses import accessors, keeps_no_reference, origin
from dialects.analysis.order import follows, precedes
from dialects.arith.expr import Expr
from dialects.py.attributes import PARALLEL
from dialects.transforms.fusion.motion import Motion
from dialects.transforms.fusion.nests import Nest
from dialects.transforms.fusion.targets import allocate_like
from ir import builder
from ir.core import Block, Op, Value
from ir.remarks import remark
from ir.types import MemRefType

Claim = Callable[[Value, Value], bool]
"""Makes sure, if it can, that a dying buffer is ours to use in place of a new one."""


def overwrite_dying(block: Block) -> None:
    _overwrite(block, lambda dying, _: _is_allocated_in(block, dying))
    loop = block.parent_op
    if not isinstance(loop, scf.For) or loop.unsigned or PARALLEL in loop.attributes:
        return
    if any(isinstance(value.type, MemRefType) for value in loop.carried):
        _overwrite(block, lambda dying, new: _claim_carried(loop, dying, new))


def _overwrite(block: Block, claim: Claim) -> None:
    for op in block:
        nest = Nest.of(op)
        if nest is None or not nest.is_parallel:
            continue
        taken = {origin(output) for output in nest.op.outputs}
        for output, old, _ in nest.writes:
            if old.is_used or not nest.spans(output) or not _is_new_at(output.buffer, op):
                continue
            for buffer, loops in (read.operand for read in nest.loads):
                is_alike = buffer.type is output.buffer.type and loops == output.loops
                if not is_alike or buffer in taken:
                    continue
                uses = {operand for operand in nest.operands if origin(operand.buffer) is buffer}
                if len(uses) == 1 and _dies_at(buffer, op) and claim(buffer, output.buffer):
                    output.buffer.replace_uses(buffer)
                    taken.add(buffer)
                    remark(op.location, "buffers", "written over an array that is no longer needed")
                    break


def _is_allocated_in(block: Block | None, buffer: Value) -> bool:
    return isinstance(buffer.owner, memref.Alloc) and buffer.block is block


def _is_new_at(buffer: Value, op: Op) -> bool:
    """Whether nothing uses a buffer between its allocation and this op."""
    is_first = all(user is op or follows(user, op) for user in buffer.users)
    return is_first and _is_allocated_in(op.parent, buffer)


def _dies_at(buffer: Value, op: Op) -> bool:
    others = (user for user in accessors(buffer) if user is not op)
    return all(keeps_no_reference(user) and precedes(user, op) for user in others)


def _claim_carried(loop: scf.For, dying: Value, new: Value) -> bool:
    """For `x = f(x)` in a loop: each new `x` is the loop's alone, and the first is made so."""
    if dying not in loop.carried or memref.type_of(dying).layout is not None:
        return False
    position, end = dying.index - 1, loop.body.entry.last
    if loop.yielded[position] is not new or not _passes_once(loop.yielded, new):
        return False
    if not all(user is end or keeps_no_reference(user) for user in accessors(new)):
        return False
    first = loop.inits[position]
    is_spare = _is_allocated_in(loop.parent, first) and _passes_once(loop.inits, first)
    if not (is_spare and _dies_at(first, loop)):
        if _may_change(loop, first):
            return False
        with builder.before(loop):
            # A loop that does not run must give the very array that it started with.
            (own,) = scf.if_else(
                Expr(loop.lower) < loop.upper, lambda: _copy_of(first), lambda: first
            )
        loop.inits = [own if n == position else value for n, value in enumerate(loop.inits)]
    return True


def _may_change(loop: scf.For, buffer: Value) -> bool:
    """Whether the loop may write an array, by any name, so that a copy cannot stand for it."""
    *_, module = loop.ancestors()
    motion = Motion(module)
    work = motion.effects(loop)
    return work.is_unknown or motion.any_overlap([buffer], work.writes)


def _passes_once(values: Sequence[Value], buffer: Value) -> bool:
    return sum(origin(value) is buffer for value in values) == 1


def _copy_of(buffer: Value) -> Value:
    copy = allocate_like(buffer)
    linalg.copy(buffer, copy)
    return copy
