"""Destination passing: a result is written where it would have been copied to."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import linalg, memref, scf
from dialects.analysis.accesses import accessors, origin
from dialects.analysis.effects import summarize
from dialects.analysis.order import in_order
from dialects.arith.expr import Expr
from dialects.py.attributes import COLD
from dialects.shaped.extents import declared_extents
from dialects.shaped.shapes import shapes_agree
from dialects.transforms.fusion.code_motion import Motion
from ir import builder
from ir.attributes import UNIT
from ir.core import Block, Op, Value
from ir.remarks import remark


def guard_target(op: linalg.Structured, sources: Sequence[Value], motion: Motion) -> None:
    """Have an op write to a temporary first, if its target turns out to overlap a source."""
    (target,) = op.outputs
    type = memref.type_of(target)
    with builder.before(op):
        tests = [motion.build_test(target, source) for source in dict.fromkeys(sources)]
        is_apart = Expr.all(tests)
        common = memref.common_type(type, type.replace(layout=None))
        (chosen,) = scf.if_else(
            is_apart,
            lambda: memref.cast(target, common),
            lambda: memref.cast(allocate_like(target), common),
        )
    op.set_operand(len(op.inputs), chosen)
    with builder.after(op):
        scf.if_else(
            is_apart, lambda: None, lambda: linalg.copy(chosen, target).set_attribute(COLD, UNIT)
        )
    remark(op.location, "fusion", "written in place unless a test finds that the arrays overlap")


def allocate_like(buffer: Value) -> Value:
    return memref.alloc(declared_extents(memref.Dim, buffer), memref.type_of(buffer).element)


def forward_copies(block: Block, motion: Motion) -> None:
    """Have the ops that make a temporary write where it is then copied to."""
    for op in block:
        if isinstance(op, linalg.Copy) and not op.on_tensors and COLD not in op.attributes:
            _forward(op, motion)


def _forward(copy: linalg.Copy, motion: Motion) -> None:
    temporary, target = copy.operands
    if not isinstance(temporary.owner, memref.Allocation) or temporary.block is not copy.parent:
        return
    ours, theirs = temporary.owner.type, memref.type_of(target)
    if ours.element is not theirs.element or not shapes_agree(ours, theirs):
        return
    makers = _makers(temporary, copy)
    if makers is None or motion.may_overlap_itself(target):
        return
    work = summarize(makers)
    others = [buffer for buffer in (*work.reads, *work.writes) if buffer is not temporary]
    if work.events or work.is_unknown or motion.any_overlap([target], others):
        return
    if not all(motion.can_delay(motion.effects(op), op, copy, makers) for op in makers):
        return
    with builder.before(copy):
        view = memref.cast(target, theirs.with_shape(ours.shape))
    for op in makers:
        # A new op, since the effects of this one is remembered.
        with builder.before(copy, op.location):
            builder.insert(op.clone({temporary: view}))
        op.erase()
    remark(makers[-1].location, "fusion", "written straight into its target")
    copy.erase()


def _makers(temporary: Value, copy: Op) -> list[Op] | None:
    """The other ops that use a temporary, in order, if they all come first and write all of it."""
    found = [op for op in dict.fromkeys(accessors(temporary)) if op is not copy]
    for op in found:
        if not isinstance(op, linalg.Structured) or op.parent is not copy.parent:
            return None
        views = {value for value in op.operands if origin(value) is temporary}
        if copy.is_before(op) or views != {temporary} or temporary not in op.outputs:
            return None
    return in_order(found) or None
